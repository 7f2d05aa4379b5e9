"""The OpenCL calls that are made often, or that wait: launches and copies.

A daemon thread that is waiting inside PyOpenCL when Python exits would abort the process.
"""

from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uintptr_t

from ..._runtime.launch cimport Argument, Geometry, Kernel
from ..._runtime.memory cimport Block
from ..._runtime.runtime cimport Queue
from ..._runtime.view cimport View

ctypedef int (*Transfer)(
    uintptr_t, uintptr_t, unsigned, size_t, size_t, void *, unsigned, void *, void *
) noexcept nogil

# Each function returns a status, which is 0 for success.
cdef struct Loader:
    int (*set_argument)(uintptr_t, unsigned, size_t, const void *) noexcept nogil
    int (*enqueue)(
        uintptr_t, uintptr_t, unsigned, size_t *, size_t *, size_t *, unsigned, void *, void *
    ) noexcept nogil
    int (*flush)(uintptr_t) noexcept nogil
    int (*finish)(uintptr_t) noexcept nogil
    int (*wait_for_events)(unsigned, uintptr_t *) noexcept nogil
    Transfer write
    Transfer read

cdef tuple FUNCTIONS = (  # in the order of `Loader`
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clFlush",
    "clFinish",
    "clWaitForEvents",
    "clEnqueueWriteBuffer",
    "clEnqueueReadBuffer",
)
cdef Loader loader


def bind(address_of):
    """Take the functions of PyOpenCL's loader from `address_of(name)`."""
    for at, name in enumerate(FUNCTIONS):
        (<uintptr_t *>&loader)[at] = address_of(name)


def finish(uintptr_t commands):
    """Wait for a queue, and return a status."""
    with nogil:
        status = loader.finish(commands)
    return status


def wait_for(uintptr_t event):
    """Wait for an event, and return a status."""
    with nogil:
        status = loader.wait_for_events(1, &event)
    return status


def copy(uintptr_t commands, View view not None, array, bint upward):
    """Copy between a contiguous view and a contiguous host array, wait, and return a status."""
    cdef Py_buffer host
    cdef Transfer transfer = loader.write if upward else loader.read
    cdef uintptr_t memory = view.buffer.block.handle.int_ptr
    PyObject_GetBuffer(array, &host, PyBUF_SIMPLE if upward else PyBUF_WRITABLE)
    with nogil:
        status = transfer(commands, memory, True, view.offset, host.len, host.buf, 0, NULL, NULL)
    PyBuffer_Release(&host)
    return status


cdef class OpenCLKernel(Kernel):
    """A kernel whose arrays are each a buffer and a byte offset, as `GK_ARRAY` declares them."""

    cdef object owner
    cdef uintptr_t handle, commands

    def __init__(self, backend, name, kernel):
        Kernel.__init__(self, backend, name)
        self.owner = kernel
        self.handle = kernel.int_ptr
        self.commands = backend.commands.int_ptr

    cdef int launch(self, Geometry *shape, Argument *args, int count, Queue queue) except -1:
        # The arguments are state of the kernel until it is queued, so the GIL is held throughout.
        cdef size_t[3] extents, group
        cdef uintptr_t memory
        cdef int at, status = 0, position = 0
        for at in range(count):
            if args[at].data != NULL:
                status = self.set(&position, args[at].nbytes, args[at].data)
            else:
                memory = 0 if args[at].block == NULL else (<Block>args[at].block).handle.int_ptr
                status = (
                    self.set(&position, sizeof(memory), &memory)
                    or self.set(&position, sizeof(args[at].offset), &args[at].offset)
                )
            if status:
                break
        for at in range(3):
            group[at] = shape.block[at]
            extents[at] = group[at] * shape.grid[at]
        status = (
            status
            or loader.enqueue(self.commands, self.handle, 3, NULL, extents, group, 0, NULL, NULL)
            or loader.flush(self.commands)
        )
        if status:
            self.backend.launch_failed(status, self.name)
        return 0

    cdef inline int set(self, int *position, size_t size, const void *value) noexcept:
        position[0] += 1
        return loader.set_argument(self.handle, position[0] - 1, size, value)
