"""The driver functions that are called too often for ctypes, and switching contexts with them."""

cimport cython
from cpython.pylifecycle cimport Py_IsInitialized
from libc.stdint cimport uintptr_t
from posix.types cimport pid_t
from posix.unistd cimport getpid

cdef tuple FUNCTIONS = (  # in the order of `Driver`
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuStreamSynchronize",
    "cuEventSynchronize",
    "cuEventRecord",
    "cuEventCreate",
    "cuMemHostAlloc",
    "cuMemcpyHtoDAsync_v2",
    "cuMemcpyDtoHAsync_v2",
    "cuPointerGetAttributes",
    "cuLaunchKernelEx",
)


def bind(address_of):
    """Take the driver's functions from `address_of(name)`."""
    for at, name in enumerate(FUNCTIONS):
        (<uintptr_t *>&driver)[at] = address_of(name)


def set_first_context(uintptr_t context):
    """Name the context of GPU 0."""
    global first_context
    first_context = context


cdef class Current:
    """Makes a context current on this thread for one `with` block."""

    cdef uintptr_t context, previous

    def __cinit__(self, uintptr_t context):
        self.context = context

    def __enter__(self):
        self.previous = enter(self.context)

    def __exit__(self, kind, error, traceback):
        leave(self.previous)


@cython.final
cdef class Owned:
    """Destroys a stream or an event when it dies. A `__del__` in Python could swallow Ctrl-C."""

    cdef uintptr_t context, destroy
    cdef readonly uintptr_t handle
    cdef pid_t process

    def __cinit__(self, uintptr_t context, uintptr_t handle, uintptr_t destroy):
        self.context, self.handle, self.destroy = context, handle, destroy
        self.process = getpid()

    def __dealloc__(self):
        cdef uintptr_t previous
        if self.process == getpid() and Py_IsInitialized():
            previous = enter(self.context)
            (<int (*)(uintptr_t) noexcept nogil>self.destroy)(self.handle)
            leave(previous)
