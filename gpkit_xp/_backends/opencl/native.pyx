"""The OpenCL calls that are made often, or that wait: launches and copies.

A daemon thread that is waiting inside PyOpenCL when Python exits would abort the process.
"""

from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uintptr_t

from ..._runtime.launch cimport Geometry, Kernel
from ..._runtime.runtime cimport Queue
from ..._runtime.view cimport Scalar, View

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

cdef enum:
    BATCH = 128  # launches of a kernel between two calls of the backend's `pace`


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
    cdef size_t launches

    def __init__(self, backend, name, kernel):
        Kernel.__init__(self, backend, name)
        self.owner = kernel
        self.handle = kernel.int_ptr
        self.commands = backend.commands.int_ptr

    cdef int launch(self, Geometry *shape, PyObject **args, int count, Queue queue) except -1:
        # The arguments are state of the kernel until it is queued, so the GIL is held throughout.
        cdef size_t[3] extents, group
        cdef uintptr_t memory
        cdef int64_t offset
        cdef int at, status = 0, position = 0
        self.launches += 1
        if self.launches % BATCH == 0:
            self.backend.pace()
        for at in range(count):
            value = <object>args[at]
            if type(value) is Scalar:
                value = bytes(value)
            if type(value) is bytes:
                status = self.set(&position, PyBytes_GET_SIZE(value), PyBytes_AS_STRING(value))
            else:
                memory = offset = 0
                if value is not None:
                    memory = (<View>value).buffer.block.handle.int_ptr
                    offset = (<View>value).offset
                status = (
                    self.set(&position, sizeof(memory), &memory)
                    or self.set(&position, sizeof(offset), &offset)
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
