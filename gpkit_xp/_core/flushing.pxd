from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport Runtime, Scheduler

cdef enum Mode:
    OFF, ON, FORCE

cdef Mode mode


cdef class MemoryKeeper(Scheduler):
    pass


cdef int run_work(Runtime runtime, list targets, str reason) except -1
cdef int run_if_room(Runtime runtime, list targets, str reason) except -1
cdef int compute(Buffer buffer, str reason) except -1
cdef int run_readers(Buffer buffer, str reason) except -1
