"""Launches a kernel with no Python in between."""

cimport cython
from libc.stdint cimport uintptr_t

from ...._runtime.launch cimport MAX_ARGUMENTS, Argument, Geometry, Kernel
from ...._runtime.memory cimport Block
from ...._runtime.runtime cimport Queue
from .native cimport LaunchAttribute, LaunchConfig, driver, enter, leave

from . import libcuda

cdef int OUT_OF_MEMORY = libcuda.OUT_OF_MEMORY
cdef LaunchAttribute early_start
early_start.name = 6  # CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
early_start.value[0] = 1


@cython.final
@cython.no_gc
cdef class Module:
    """A `CUmodule`. It joins `unused` when it dies, for launches of it may still be queued."""

    cdef readonly uintptr_t handle
    cdef object unused
    cdef bint starts_early

    def __cinit__(self, uintptr_t handle, unused, bint starts_early):
        self.handle = handle
        self.unused = unused
        self.starts_early = starts_early

    def __dealloc__(self):
        self.unused.append(self.handle)


cdef class CudaKernel(Kernel):
    """A `CUfunction` of `context`."""

    cdef readonly uintptr_t function
    cdef uintptr_t context
    cdef Module module

    def __init__(self, backend, name, uintptr_t function, uintptr_t context, Module module):
        Kernel.__init__(self, backend, name)
        self.function = function
        self.context = context
        self.module = module

    cdef int submit(self, LaunchConfig *config, void **arguments) noexcept:
        cdef uintptr_t previous = enter(self.context)
        cdef int status = driver.launch(config, self.function, arguments, NULL)
        leave(previous)
        return status

    cdef int launch(self, Geometry *shape, Argument *args, int count, Queue queue) except -1:
        cdef size_t addresses[MAX_ARGUMENTS]
        cdef void *arguments[MAX_ARGUMENTS]
        cdef int at
        for at in range(count):
            addresses[at] = args[at].offset
            if args[at].block != NULL:
                addresses[at] += (<Block>args[at].block).address
            arguments[at] = &addresses[at] if args[at].data == NULL else <void *>args[at].data
        cdef LaunchConfig config = LaunchConfig(
            shape[0], queue.handle, &early_start, self.module.starts_early
        )
        cdef int status = self.submit(&config, arguments)
        if status == OUT_OF_MEMORY:  # for the threads' stacks, which the pool may have left no room
            self.backend.pool.trim()
            status = self.submit(&config, arguments)
        if status:
            self.backend.launch_failed(status, self.name)
        return 0
