# cython: boundscheck=False, wraparound=False
"""Tells beforehand whether the steps of a plan will find their memory.

Steps do not follow the order of the calls. If they stopped halfway, they could leave values stored
that the program never held together, and no room to go on in any order.
"""

from .._runtime.memory cimport Buffer, block_bytes
from .._runtime.steps cimport NO_DONOR, Step
from .keys cimport Selection, escapes


cdef bint steps_fit(Selection selection, tuple steps, Py_ssize_t room) except -1:
    """Whether `steps` never hold more than `room` bytes beyond what is in use now."""
    cdef Py_ssize_t total = 0
    for step in steps:
        total += bytes_taken(selection, <Step>step)
    return total <= room or peak_of(selection, steps) <= room


cdef Py_ssize_t bytes_taken(Selection selection, Step step) except -1:
    """Return the new memory of a step: its scratch, and the outputs that have no donor."""
    cdef Py_ssize_t nbytes = 0
    cdef int at
    for at in range(step.outputs.count):
        if step.donors.at[at] == NO_DONOR:
            nbytes += block_bytes((<Buffer>selection.buffers[step.outputs.at[at]]).nbytes)
    for scratch in step.scratch:
        nbytes += block_bytes(scratch)
    return nbytes


cdef Py_ssize_t peak_of(Selection selection, tuple steps) except -1:
    cdef list buffers = selection.buffers
    cdef dict sizes = {}  # of the block that each value has by now
    cdef Py_ssize_t held = 0, peak = 0
    cdef Buffer buffer
    cdef Step step
    cdef int at, value
    for value in range(selection.stored):
        buffer = <Buffer>buffers[value]
        if buffer.block is not None and not buffer.block.foreign:
            sizes[value] = buffer.block.nbytes
    for step in steps:
        peak = max(peak, held + bytes_taken(selection, step))
        for at in range(step.outputs.count):
            value = step.outputs.at[at]
            if step.donors.at[at] == NO_DONOR:
                sizes[value] = block_bytes((<Buffer>buffers[value]).nbytes)
                held += sizes[value]
            else:
                sizes[value] = sizes.pop(step.donors.at[at], 0)
        for at in range(step.done.count):
            buffer = <Buffer>buffers[step.done.at[at]]
            if not escapes(buffer, buffer.visit):
                held -= sizes.pop(step.done.at[at], 0)
    return peak
