cimport cython
from cpython.pythread cimport PyThread_type_lock
from libc.stdint cimport int64_t, uint64_t

from .lru cimport LruCache
from .memory cimport Buffer, Link, Pool
from .view cimport Role, View


@cython.final
cdef class Queue:
    cdef readonly size_t handle
    cdef readonly object owner


cdef class Runtime


cdef class Scheduler:
    cdef int run_to_free_memory(self, Runtime runtime, bint tight) except -1


cdef class Runtime:
    cdef public Pool pool
    cdef public object device
    cdef public bint fuses, has_float64
    cdef public Py_ssize_t launches, compiles
    cdef public Py_ssize_t builds_done  # grows, on any thread, once a build's kernels can be had
    cdef public Py_ssize_t next_pace  # the count of launches at which `pace` is due
    cdef public Py_ssize_t largest_buffer  # in bytes; the driver may refuse any larger one
    cdef public object failure
    cdef readonly Queue default_queue
    cdef object chosen  # each thread's queue; None until some thread chooses one
    cdef readonly LruCache plans
    cdef public object interpreter  # a `_compiler.tape.Interpreter`, once there is work for one
    cdef PyThread_type_lock mutex
    cdef long owner
    cdef int depth
    # The core's part.
    cdef Scheduler scheduler  # None until some work is pending
    cdef Link waiting  # all pending work, oldest first
    cdef Py_ssize_t waiting_count
    cdef Py_ssize_t unstorable  # how much of it outlasted the last cut for lack of memory
    cdef uint64_t epoch  # changes whenever pending work is walked, run or overwritten
    cdef bint freeing_memory

    cpdef int check(self) except -1
    cdef int lock(self) except -1
    cdef void unlock(self) noexcept
    cdef Queue current(self)
    cdef int use(self, Buffer buffer, Queue queue) except -1
    cdef View reserve(self, Role role, int code, int ndim, const int64_t *extents, object name)
    cdef int provide(self, Buffer buffer, Queue queue, object name) except -1
    cdef int make_room(self, Py_ssize_t nbytes) except -1
    cdef int run_to_free_memory(self, bint tight) except -1
    cdef View allocated(self, Role role, int code, int ndim, const int64_t *extents, object name)
    cdef object exhausted(self, Py_ssize_t nbytes, object name)


cdef inline int require_usable(Runtime runtime) except -1:
    # Calling a cpdef method looks for an override first.
    return 0 if runtime.failure is None else runtime.check()


cdef inline bint is_tight(Runtime runtime, Py_ssize_t nbytes) noexcept:
    """Whether, with `nbytes` more in use, pending work might not fit even one call at a time."""
    if runtime.waiting_count == 0:
        runtime.pool.promised_peak = 0
        return False
    return runtime.pool.in_use + runtime.pool.promised_peak + nbytes > runtime.pool.limit


cdef inline int keep_pace(Runtime runtime) except -1:
    if runtime.launches >= runtime.next_pace:
        runtime.pace()
    return 0


cdef inline Runtime runtime_of(View view):
    return <Runtime>view.buffer.pool.backend
