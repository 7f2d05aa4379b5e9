"""Runs pending work: by its fused kernels, else by tapes, else one call at a time."""

from libc.stdint cimport int64_t, uint64_t

from .._compiler.tape cimport Interpreter, count_run, interpreter_of
from .._runtime.memory cimport Buffer, Link, has_links
from .._runtime.runtime cimport Runtime, Scheduler, is_tight
from .._runtime.steps cimport Plan
from .._runtime.view cimport View
from .graph cimport UPDATE, Node, next_visit, node_of, read_by, reader_at
from .keys cimport Selection, select_work
from .replay cimport replay
from .taping cimport write_tapes

import gc
import os

from .._compiler.tape import NotBuilt
from .replay import RoomNeeded

cdef extern from "Python.h":
    bint PyGC_Disable()
    bint PyGC_Enable()

cdef enum:
    PENDING_SHARE = 20  # pending work may keep 1/20 of the device's memory alive
    KEPT_PER_BYTE = 8  # below that, it may keep this many times what its result would take

cdef enum Care:  # about memory; each raises `RoomNeeded` where the one before would go on
    ANY_ROOM
    MUST_FIT  # a plan starts only if all of it fits
    SPARE_ROOM  # and takes no memory that other work may need

cdef dict MODES = {"0": OFF, "1": ON, "force": FORCE}
mode = ON


def set_fusion(str setting):
    """Choose a mode by its value of GPKIT_FUSION, and return the previous one."""
    global mode
    if setting not in MODES:
        raise ValueError(f"GPKIT_FUSION must be 0, 1 or force, got {setting!r}")
    previous = list(MODES)[mode]
    mode = MODES[setting]
    return previous


set_fusion(os.environ.get("GPKIT_FUSION") or "1")


cdef int run_graph(Runtime runtime, list targets, str reason, bint wait, Care care) except -1:
    """Store the pending `targets`. With `wait`, their fused kernels are built if need be.

    The lock is not held while Python plans or compiles, so the graph is found anew afterwards.
    """
    cdef Selection selection
    cdef Plan plan
    cdef list calls
    cdef int64_t count
    cdef bint has_counted = False, wants_kernels
    cdef int missing_level = -1, loaded_level = -1
    while True:
        runtime.lock()
        try:
            selection = select_quietly(runtime, targets)
            if len(selection.buffers) == 0:
                return 0
            count = len(selection.buffers) - selection.stored
            selection.must_fit = care != ANY_ROOM
            selection.spares_room = care == SPARE_ROOM and count < runtime.waiting_count
            plan = <Plan>runtime.plans.get(selection.key)
            if plan is None:
                plan = <Plan>runtime.plans.keep(selection.key, Plan())
            if plan.steps is not None:
                plan.tapes = None
                if replay(runtime, selection, plan.steps, reason):
                    return 0
                continue
            wants_kernels = not has_counted and count_run(runtime, plan, count, selection.points)
            wants_kernels |= wait
            has_counted = True
            if not wants_kernels:
                try:
                    if interpret(runtime, selection, plan, reason):
                        return 0
                except NotBuilt as error:
                    missing_level = error.args[0]
            if runtime.epoch != selection.epoch:
                continue
        finally:
            runtime.unlock()
        calls, selection.buffers = selection.buffers[selection.stored:], None
        if missing_level > loaded_level:
            loaded_level = missing_level
            if runtime.load_interpreter(missing_level, False):
                calls = None
                continue
        if not plan.is_refused and (wants_kernels or selection.is_one_call):
            calls = None
            runtime.prepare(plan, selection.key, wait or not wants_kernels)
            runtime.plans.keep(selection.key, plan)
            continue
        assert not selection.is_one_call
        run_one_by_one(runtime, calls, care)


cdef Selection select_quietly(Runtime runtime, list targets):
    """Python 3.11 may collect garbage at any allocation, and a finalizer could change the graph."""
    cdef bint was_collecting = PyGC_Disable()
    try:
        return select_work(runtime, targets)
    finally:
        if was_collecting:
            PyGC_Enable()


cdef tuple write_tapes_quietly(Interpreter interpreter, Selection selection):
    cdef bint was_collecting = PyGC_Disable()
    try:
        return write_tapes(interpreter, selection)
    finally:
        if was_collecting:
            PyGC_Enable()


cdef bint interpret(Runtime runtime, Selection selection, Plan plan, str reason) except -1:
    """Run the graph by tapes, and return whether that was done. It may raise `NotBuilt`."""
    cdef Interpreter interpreter = interpreter_of(runtime)
    is_current = runtime.epoch == selection.epoch  # else a finalizer has changed the graph
    if plan.tapes is None and interpreter.enabled and is_current:
        plan.tapes = write_tapes_quietly(interpreter, selection)
    return plan.tapes is not None and replay(runtime, selection, plan.tapes, reason)


cdef int run_one_by_one(Runtime runtime, list buffers, Care care) except -1:
    """Store `buffers`, which are in the order of recording, and empty the list meanwhile."""
    buffers.reverse()
    while buffers:
        run_alone(runtime, <Buffer>buffers.pop(), care)
    return 0


cdef int run_alone(Runtime runtime, Buffer buffer, Care care) except -1:
    cdef Buffer reader
    while buffer.pending is not None:
        reader = earlier_reader(node_of(buffer))
        if reader is None:
            reason = "its fused kernel is not built yet"
            return run_graph(runtime, [buffer], reason, False, care)
        reason = "an array that it reads is about to be written"
        run_graph(runtime, [reader], reason, False, care)
    return 0


cdef Buffer earlier_reader(Node node):
    """Return the result of other work that reads what `node` replaces, if there is any."""
    if node.kind != UPDATE:
        return None
    cdef Link *first = node.frame.buffer.readers.after
    return None if reader_at(first) is node else <Buffer>reader_at(first).buffer


cdef list all_pending(Runtime runtime):
    cdef list buffers = []
    cdef Link *link = runtime.waiting.after
    while link != &runtime.waiting:
        buffers.append(<Buffer>reader_at(link).buffer)
        link = link.after
    return buffers


cdef list held_pending(Runtime runtime):
    return [buffer for buffer in all_pending(runtime) if (<Buffer>buffer).holders]


cdef list storable(Runtime runtime, list buffers):
    cdef Py_ssize_t room = runtime.pool.limit
    return [buffer for buffer in buffers if (<Buffer>buffer).nbytes <= room]


cdef int run_what_fits(Runtime runtime) except -1:
    """Run all pending work as one call at a time would have, short of what finds no memory."""
    gc.collect()  # arrays in a cycle of garbage hold memory
    runtime.drop_caches()
    cdef list buffers = all_pending(runtime), skipped = []
    cdef Buffer buffer
    cdef Py_ssize_t in_use
    buffers.reverse()
    while buffers:
        buffer = <Buffer>buffers.pop()
        if buffer.pending is None or not (buffer.holders or has_links(&buffer.readers)):
            continue
        in_use = runtime.pool.in_use
        if reads_pending(node_of(buffer)) or not fits_alone(runtime, buffer):
            skipped.append(buffer)  # if it stays pending, it fails when its value is needed
        elif runtime.pool.in_use < in_use:  # older work has the first claim on that room
            buffers.extend(reversed(skipped))
            skipped.clear()
    runtime.pool.promised_peak = runtime.pool.promised
    return 0


cdef bint fits_alone(Runtime runtime, Buffer buffer) except -1:
    """Try to run the one call behind `buffer`, and return whether it found its memory."""
    try:
        run_alone(runtime, buffer, ANY_ROOM)
    except MemoryError:
        return False
    return True


cdef bint reads_pending(Node node) noexcept:
    cdef View view
    cdef int at
    for at in range(node.arity + 1):
        view = read_by(node, at)
        if view is not None and view.buffer.pending is not None:
            return True
    return False


cdef int run_work(Runtime runtime, list targets, str reason) except -1:
    """Store the pending `targets`, in whichever way fits the device's memory."""
    try:
        if not is_tight(runtime, 0):
            try:
                return run_graph(runtime, targets, reason, mode == FORCE, SPARE_ROOM)
            except RoomNeeded:
                pass
        # Older work may need room that the targets would take for good.
        others = storable(runtime, held_pending(runtime))
        run_graph(runtime, targets + others, reason, mode == FORCE, MUST_FIT)
        runtime.pool.promised_peak = runtime.pool.promised
        return 0
    except (MemoryError, RoomNeeded):
        others = None
    run_what_fits(runtime)
    return run_graph(runtime, targets, reason, True, ANY_ROOM)


cdef int run_if_room(Runtime runtime, list targets, str reason) except -1:
    """Store those of `targets` that fit. Nobody has asked for them yet, so the rest may wait."""
    try:
        return run_work(runtime, storable(runtime, targets), reason)
    except MemoryError:
        return 0


cdef int run_or_refuse(Runtime runtime, list targets, str reason) except -1:
    cdef Buffer buffer
    try:
        return run_work(runtime, targets, reason)
    except MemoryError:
        for buffer in targets:
            if buffer.pending is not None:
                node_of(buffer).was_refused = True
        raise


cdef int compute(Buffer buffer, str reason) except -1:
    """Store `buffer` if it is pending."""
    cdef Runtime runtime
    while buffer.pending is not None:
        runtime = <Runtime>buffer.pool.backend
        run_or_refuse(runtime, [buffer], reason)
        if runtime.pool.held_by_pending:
            runtime.make_room(0)
    return 0


cdef list results_after(Buffer buffer):
    """Return the nearest results that arrays show, of the work that reads `buffer`."""
    cdef uint64_t visit = next_visit()
    cdef list waiting = [buffer], found = []
    cdef Buffer result
    cdef Link *link
    while waiting:
        buffer = <Buffer>waiting.pop()
        link = buffer.readers.after
        while link != &buffer.readers:
            result = <Buffer>reader_at(link).buffer
            link = link.after
            if result.visit != visit:
                result.visit = visit
                is_last = result.holders or not has_links(&result.readers)
                (found if is_last else waiting).append(result)
    return found


cdef int run_readers(Buffer buffer, str reason) except -1:
    """Store the pending work that reads `buffer`."""
    while has_links(&buffer.readers):
        run_work(<Runtime>buffer.pool.backend, results_after(buffer), reason)
    return 0


def key_of(list views):
    """Return the key of the graph that would store `views`, for tests of the scheduler."""
    cdef Runtime runtime = <Runtime>(<View?>views[0]).buffer.pool.backend
    runtime.lock()
    try:
        return select_work(runtime, [(<View?>view).buffer for view in views]).key
    finally:
        runtime.unlock()


def flush(Runtime backend not None):
    """Launch all pending work on a device whose result some array shows.

    An array that finds no memory is an error only once, or the device would be of no more use.
    """
    if backend.waiting_count == 0:
        return
    cdef list held = storable(backend, held_pending(backend))
    cdef list refused = [buffer for buffer in held if node_of(<Buffer>buffer).was_refused]
    held = [buffer for buffer in held if not node_of(<Buffer>buffer).was_refused]
    run_or_refuse(backend, held, "the device was flushed")
    if refused:
        run_if_room(backend, refused, "the device was flushed")


cdef int64_t bytes_kept_by(Buffer buffer) except -1:
    """Return the memory behind a pending buffer that only pending work keeps alive."""
    cdef uint64_t visit = next_visit()
    cdef list waiting = [buffer]
    cdef int64_t nbytes = 0
    cdef Node node
    cdef View view
    cdef int at
    while waiting:
        node = node_of(<Buffer>waiting.pop())
        for at in range(node.arity + 1):
            view = read_by(node, at)
            if view is None or view.buffer.visit == visit:
                continue
            view.buffer.visit = visit
            if view.buffer.pending is not None:
                waiting.append(view.buffer)
            elif view.buffer.is_held_by_pending:
                nbytes += view.buffer.nbytes
    return nbytes


cdef class MemoryKeeper(Scheduler):
    """Bounds the memory that waiting costs."""

    cdef int run_to_free_memory(self, Runtime runtime, bint tight) except -1:
        cdef bint is_much = runtime.pool.held_by_pending > runtime.pool.limit // PENDING_SHARE
        cdef int64_t least = 1 if is_much else KEPT_PER_BYTE
        cdef list targets = [
            buffer
            for buffer in held_pending(runtime)
            if tight or bytes_kept_by(<Buffer>buffer) // least >= (<Buffer>buffer).nbytes
        ]
        if targets:
            run_if_room(runtime, targets, "its inputs kept too much memory alive")
        if tight:
            runtime.pool.promised_peak = runtime.pool.promised
        return 0
