"""Kernels, and the path from a call to the driver's launch function."""

from cpython.bytes cimport PyBytes_AS_STRING
from cpython.object cimport PyObject

from .runtime cimport Queue, Runtime
from .view cimport Scalar, View, address_of

import struct

import numpy as np

from . import trace

ctypedef int (*LaunchFunction)(
    void *function,
    unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
    unsigned int block_x, unsigned int block_y, unsigned int block_z,
    unsigned int shared, void *stream, void **arguments, void **extra,
) noexcept nogil
ctypedef int (*GetContext)(void **context) noexcept nogil
ctypedef int (*SetContext)(void *context) noexcept nogil

cdef LaunchFunction launch_function = NULL
cdef GetContext get_current = NULL
cdef SetContext set_current = NULL

cdef list listeners = trace.listeners
cdef object pack_int = struct.Struct("q").pack
cdef object pack_float = struct.Struct("d").pack
cdef object numpy_scalar = np.generic


def bind_native(size_t launch_kernel, size_t get_context, size_t set_context):
    """Give every `NativeKernel` the addresses of the three driver functions that it calls."""
    global launch_function, get_current, set_current
    launch_function = <LaunchFunction>launch_kernel
    get_current = <GetContext>get_context
    set_current = <SetContext>set_context


cdef int read_extents(object value, unsigned int *extents) except -1:
    extents[0] = extents[1] = extents[2] = 1
    if not isinstance(value, (tuple, list)):
        extents[0] = value
    elif len(value) > 3:
        raise ValueError(f"a grid or a block has at most 3 dimensions, got {value}")
    else:
        for axis in range(len(value)):
            extents[axis] = value[axis]
    return 0


cdef object packed(object value):
    if value is None or type(value) is View or type(value) is bytes:
        return value
    if isinstance(value, numpy_scalar):
        return value.tobytes()
    return pack_float(value) if isinstance(value, float) else pack_int(value)


cdef class Kernel:
    """A built kernel. A backend overrides `launch`, or uses `NativeKernel`."""

    def __init__(self, Runtime backend not None, str name):
        self.backend = backend
        self.name = name

    def __call__(self, grid, block, *args, unsigned int shared=0):
        """Launch `grid` groups of `block` threads.

        A `View` is passed as a pointer and None as a null one; an int as i64, a float as f64, a
        NumPy scalar as its own type, and bytes as a struct.
        """
        cdef Geometry shape
        cdef PyObject *pointers[MAX_ARGUMENTS]
        cdef list values = [packed(value) for value in args]
        cdef Queue queue = self.backend.current()
        cdef Py_ssize_t at
        if len(values) > MAX_ARGUMENTS:
            raise ValueError(f"a kernel takes at most {MAX_ARGUMENTS} arguments, got {len(values)}")
        read_extents(grid, shape.grid)
        read_extents(block, shape.block)
        shape.shared = shared
        if shape.grid[0] == 0 or shape.grid[1] == 0 or shape.grid[2] == 0:
            return
        self.backend.check()
        for at in range(len(values)):
            pointers[at] = <PyObject *>values[at]
        self.launch(&shape, pointers, len(values), queue)
        self.backend.launches += 1
        if listeners:
            nbytes = sum([value.nbytes for value in values if type(value) is View])
            trace.emit(trace.Record("kernel", self.name, str(self.backend.device), nbytes))

    cdef int launch(self, Geometry *shape, PyObject **args, int count, Queue queue) except -1:
        raise NotImplementedError


cdef class NativeKernel(Kernel):
    """A kernel that is launched with no Python in between. `owner` keeps `function` loaded."""

    cdef readonly size_t function
    cdef void *context
    cdef readonly object owner

    def __init__(self, backend, name, size_t function, size_t context, owner):
        if launch_function == NULL:
            raise RuntimeError("bind_native has not been called")
        Kernel.__init__(self, backend, name)
        self.function = function
        self.context = <void *>context
        self.owner = owner

    cdef int launch(self, Geometry *shape, PyObject **args, int count, Queue queue) except -1:
        cdef size_t addresses[MAX_ARGUMENTS]
        cdef void *arguments[MAX_ARGUMENTS]
        cdef void *previous = NULL
        cdef int at, status
        for at in range(count):
            value = <object>args[at]
            if type(value) is Scalar:
                arguments[at] = (<Scalar>value).data
            elif type(value) is bytes:
                arguments[at] = PyBytes_AS_STRING(value)
            else:
                addresses[at] = 0 if value is None else address_of(<View>value)
                arguments[at] = &addresses[at]
        status = get_current(&previous)
        if status == 0 and previous != self.context:
            status = set_current(self.context)
        if status == 0:
            status = launch_function(
                <void *>self.function,
                shape.grid[0], shape.grid[1], shape.grid[2],
                shape.block[0], shape.block[1], shape.block[2],
                shape.shared, <void *>queue.handle, arguments, NULL,
            )
        if previous != NULL and previous != self.context:
            set_current(previous)
        if status:
            self.backend.launch_failed(status, self.name)
        return 0
