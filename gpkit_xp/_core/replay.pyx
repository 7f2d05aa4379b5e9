# cython: boundscheck=False, wraparound=False
"""Runs the steps of a plan on the buffers of a graph.

Each step first does all that may call Python: it allocates, and orders streams. Then it launches
and stores its outputs without a call to Python. So an exception or an interrupt leaves each value
pending or stored.
"""

from cpython.mem cimport PyMem_Free, PyMem_Malloc

from .._runtime.launch cimport Argument
from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport Queue, Runtime, is_tight, keep_pace
from .._runtime.steps cimport MAX_SCRATCH, NO_DONOR, Launch, Step
from .graph cimport Node, name_of, node_of
from .keys cimport Selection
from .room cimport steps_fit

from .._runtime import trace

cdef enum:
    FEW = 16  # values whose arguments fit on the stack

cdef list listeners = trace.listeners


class RoomNeeded(Exception):
    """A plan would not fit, or would take memory that the work outside its graph may need."""


cdef bint replay(Runtime runtime, Selection selection, tuple steps, object reason) except -1:
    """Run `steps`. Return False if a finalizer or a signal handler changed the graph meanwhile."""
    cdef Argument few[FEW]
    cdef Argument *values = few
    if selection.must_fit and len(steps) > 1:
        if not steps_fit(selection, steps, runtime.pool.limit - runtime.pool.in_use):
            raise RoomNeeded()
    if len(selection.buffers) > FEW:
        values = <Argument *>PyMem_Malloc(len(selection.buffers) * sizeof(Argument))
        if values == NULL:
            raise MemoryError()
    try:
        for step in steps:
            if not run_step(runtime, selection, <Step>step, values, reason):
                return False
        return True
    finally:
        if values != few:
            PyMem_Free(values)


cdef Buffer new_memory(Runtime runtime, Py_ssize_t nbytes, Queue queue, Node node):
    cdef Buffer buffer = runtime.pool.reserve(nbytes)
    runtime.provide(buffer, queue, name_of(node))
    return buffer


cdef bint run_step(
    Runtime runtime, Selection selection, Step step, Argument *values, object reason
) except -1:
    cdef Queue queue = runtime.current()
    cdef list buffers = selection.buffers, sources = []  # where each output's memory is
    cdef list nodes = []
    cdef Argument scratch[MAX_SCRATCH]
    cdef Buffer buffer, source
    cdef Node node = None
    cdef int at, value
    keep_pace(runtime)
    for at in range(step.outputs.count):
        if runtime.epoch != selection.epoch:
            return False
        buffer = <Buffer>buffers[step.outputs.at[at]]
        node = node_of(buffer)
        if step.donors.at[at] == NO_DONOR:
            if selection.spares_room and is_tight(runtime, buffer.nbytes):
                raise RoomNeeded()
            sources.append(new_memory(runtime, buffer.nbytes, queue, node))
        else:
            sources.append(buffers[step.donors.at[at]])
    for at in range(len(step.scratch)):
        source = new_memory(runtime, step.scratch[at], queue, node)
        sources.append(source)
        scratch[at] = Argument(<void *>source.block, 0, NULL, 0)
    for at in range(step.inputs.count):
        if runtime.epoch != selection.epoch:
            return False
        value = step.inputs.at[at]
        buffer = <Buffer>buffers[value]
        runtime.use(buffer, queue)
        values[value] = Argument(<void *>buffer.block, buffer.origin, NULL, 0)
    if listeners:
        trace.begin(runtime)
    if runtime.epoch != selection.epoch:
        return False

    for at in range(step.outputs.count):
        value = step.outputs.at[at]
        buffer, source = <Buffer>buffers[value], <Buffer>sources[at]
        values[value] = Argument(<void *>source.block, buffer.origin, NULL, 0)
    for launch in step.launches:
        (<Launch>launch).start(values, scratch, selection.scalars, queue)

    for at in range(step.inlined.count):
        node_of(<Buffer>buffers[step.inlined.at[at]]).was_computed = True
    for at in range(step.outputs.count):
        buffer, source = <Buffer>buffers[step.outputs.at[at]], <Buffer>sources[at]
        node = node_of(buffer)
        node.detach()
        nodes.append(node)
        buffer.block, buffer.borrows, buffer.pending = source.block, False, None
        source.block = None
        buffer.recount()
        source.recount()
    for at in range(step.done.count):
        sources.append(buffers[step.done.at[at]])
        buffers[step.done.at[at]] = None
    for node in nodes:  # this may call Python, so it waits until all are stored
        node.retire()
    if listeners:
        step.report(runtime.device, reason, node.location or "")
    return True
