"""A built kernel, and how Python calls it."""

from cpython.object cimport PyObject

from .runtime cimport Queue, Runtime
from .view cimport View

import struct

import numpy as np

from . import trace

cdef list listeners = trace.listeners
cdef object pack_int = struct.Struct("q").pack
cdef object pack_float = struct.Struct("d").pack
cdef object numpy_scalar = np.generic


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
    """A built kernel. A backend overrides `launch`."""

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
