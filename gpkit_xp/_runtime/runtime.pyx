"""The part of a backend that every call touches: its lock, its queues and new memory."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_get_thread_ident,
    PyThread_release_lock,
)
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .lru cimport LruCache
from .memory cimport Block, Buffer, clear_link
from .view cimport (
    COMPLEX128,
    FLOAT64,
    MAX_NDIM,
    PINNED,
    Role,
    View,
    address_of,
    code_of,
    dense_view,
    dtype_of,
    read_shape,
)

import gc
import threading

from .._spec.errors import DeviceError

cdef enum:
    MAX_PLANS = 4096
    FULL_ALIGNMENT = 256  # no kernel or library asks for more
    WORTH_FREEING = 16 << 20  # bytes that only pending work keeps alive


cdef object UNPLANNED = object()


cdef bytes layout_of(View view, tuple arguments):
    """Return all that a plan may know of `view`, which is one of `arguments`."""
    cdef bytes layout = PyBytes_FromStringAndSize(NULL, (2 + 2 * view.ndim) * sizeof(int64_t))
    cdef int64_t *words = <int64_t *>PyBytes_AS_STRING(layout)
    cdef int64_t first_here = 0
    for other in arguments:
        if type(other) is View and address_of(<View>other) == address_of(view):
            break
        first_here += 1
    words[0] = first_here << 16 | view.code << 8 | address_of(view) % FULL_ALIGNMENT
    words[1] = <size_t><void *>view.buffer.pool
    memcpy(words + 2, view.extents, 2 * view.ndim * sizeof(int64_t))  # the strides follow
    return layout


cdef str amount(Py_ssize_t nbytes):
    for unit, shift in (("GiB", 30), ("MiB", 20)):
        if nbytes >> shift:
            return f"{nbytes} bytes ({float(nbytes) / (1 << shift):.1f} {unit})"
    return f"{nbytes} bytes"


@cython.final
cdef class Queue:
    """A stream of work. `owner` keeps the native `handle` alive."""

    def __init__(self, size_t handle, owner=None):
        self.handle = handle
        self.owner = owner


cdef class Scheduler:
    """What a device asks of whoever defers work on it."""

    cdef int run_to_free_memory(self, Runtime runtime, bint tight) except -1:
        """Run the work that frees much more than it takes; if memory is `tight`, all work."""
        raise NotImplementedError


cdef class Runtime:
    """The base of `Backend`."""

    def __cinit__(self):
        self.mutex = PyThread_allocate_lock()
        if self.mutex == NULL:
            raise MemoryError()
        self.has_float64 = True
        self.next_pace = PY_SSIZE_T_MAX
        self.default_queue = Queue(0)
        self.plans = LruCache(MAX_PLANS)
        clear_link(&self.waiting)

    def __dealloc__(self):
        if self.mutex != NULL:
            PyThread_free_lock(self.mutex)

    cpdef int check(self) except -1:
        """Raise if the device can no longer be used."""
        if self.failure is not None:
            raise DeviceError(self.failure)
        return 0

    cdef int lock(self) except -1:
        """Keep other threads from running pending work. A device that defers none needs no lock."""
        require_usable(self)
        if not self.fuses:
            return 0
        cdef long thread = PyThread_get_thread_ident()
        if self.depth == 0 or self.owner != thread:
            if not PyThread_acquire_lock(self.mutex, NOWAIT_LOCK):
                with nogil:
                    PyThread_acquire_lock(self.mutex, WAIT_LOCK)
            self.owner = thread
        self.depth += 1
        return 0

    cdef void unlock(self) noexcept:
        if self.fuses:
            self.depth -= 1
            if self.depth == 0:
                PyThread_release_lock(self.mutex)

    cdef Queue current(self):
        if self.chosen is None:
            return self.default_queue
        return getattr(self.chosen, "queue", self.default_queue)

    @property
    def queue(self):
        """The queue that this thread's work goes to."""
        return self.current()

    def set_queue(self, Queue queue not None):
        """Send this thread's work to `queue`, and return the queue that it went to before."""
        previous = self.current()
        chosen = threading.local()
        if self.chosen is None:
            self.chosen = chosen
        self.chosen.queue = queue
        return previous

    cdef int use(self, Buffer buffer, Queue queue) except -1:
        """Order `queue` after whichever queue used the memory of `buffer` last."""
        cdef Block block = buffer.block
        if block.queue is not queue:
            if block.queue is not None:
                self.order(block.queue, queue)
            block.queue = queue
        return 0

    cdef View reserve(self, Role role, int code, int ndim, const int64_t *extents, object name):
        """Return a contiguous view whose buffer has no memory yet, for function `name`."""
        require_usable(self)
        if not self.has_float64 and (code == FLOAT64 or code == COMPLEX128):
            raise TypeError(
                f"{name}: {self.device} has no {dtype_of(code)}; use single precision there"
            )
        cdef View view = dense_view(code, ndim, extents)
        view.bind(self.pool.reserve(view.size * view.itemsize), role)
        return view

    cdef int provide(self, Buffer buffer, Queue queue, object name) except -1:
        """Give `buffer` its memory if it has none, for use on `queue`."""
        cdef Block block
        if buffer.block is None:
            block = self.pool.take(buffer.nbytes, queue)
            if block is None:
                raise self.exhausted(buffer.nbytes, name)
            if buffer.block is None:
                buffer.block = block
            else:  # a finalizer or a signal handler got there first
                self.pool.give(block)
        return self.use(buffer, queue)

    cdef object exhausted(self, Py_ssize_t nbytes, object name):
        if self.largest_buffer < nbytes <= self.pool.limit:
            return MemoryError(
                f"{name}: {self.device} allows one array {amount(self.largest_buffer)} at most, "
                f"and this one needs {amount(nbytes)}; split it into several"
            )
        bound = "limit" if self.pool.limit < self.pool.capacity else "memory"
        return MemoryError(
            f"{name}: out of memory on {self.device}: asked for {amount(nbytes)} while arrays hold "
            f"{amount(self.pool.in_use)}; the device's {bound} is {amount(self.pool.limit)}"
        )

    cdef int make_room(self, Py_ssize_t nbytes) except -1:
        """Bound what pending work keeps alive, while there is still room to run that work."""
        if is_tight(self, nbytes):
            return self.run_to_free_memory(True)
        if self.pool.held_by_pending - self.pool.excused >= WORTH_FREEING:
            return self.run_to_free_memory(False)
        return 0

    cdef int run_to_free_memory(self, bint tight) except -1:
        if self.freeing_memory or self.waiting_count == 0:
            return 0
        self.freeing_memory = True
        try:
            self.scheduler.run_to_free_memory(self, tight)
        finally:
            self.freeing_memory = False
        self.pool.excused = self.pool.held_by_pending
        return 0

    cdef View allocated(self, Role role, int code, int ndim, const int64_t *extents, object name):
        """Return a contiguous view of new memory, for function `name`."""
        cdef View view = self.reserve(role, code, ndim, extents, name)
        if view.buffer.nbytes > self.pool.limit:
            raise self.exhausted(view.buffer.nbytes, name)
        self.make_room(view.buffer.nbytes)
        try:
            self.provide(view.buffer, self.current(), name)
            return view
        except MemoryError:
            pass
        gc.collect()  # arrays in a cycle of garbage hold memory
        self.run_to_free_memory(True)
        self.drop_caches()
        self.provide(view.buffer, self.current(), name)
        return view

    def plan_for(self, *call):
        """Return `call[0](*call[1:])`, which is worked out once for all calls that are alike.

        Views are alike in device, dtype, shape, strides, alignment, and which of them start at one
        address. The plan must keep no view, and so no memory.
        """
        key = tuple([layout_of(<View>x, call) if type(x) is View else x for x in call])
        plan = self.plans.get(key, UNPLANNED)
        if plan is UNPLANNED:
            plan = self.plans.keep(key, call[0](*call[1:]))
        return plan

    def empty(self, shape, dtype):
        """Return a contiguous view of new memory."""
        cdef int64_t[MAX_NDIM] extents
        cdef int ndim = read_shape(shape, extents)
        return self.allocated(PINNED, code_of(dtype), ndim, extents, "allocation")
