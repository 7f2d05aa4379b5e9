"""A built kernel, and how Python calls it."""

from cpython.bytes cimport PyBytes_AS_STRING

from .runtime cimport Queue, Runtime, keep_pace
from .view cimport PINNED, View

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


cdef Argument argument_for(object value) except *:
    if value is None:
        return Argument(NULL, 0, NULL, 0)
    if type(value) is bytes:
        return Argument(NULL, 0, PyBytes_AS_STRING(value), len(<bytes>value))
    return array_argument(<View>value)


cdef Argument array_argument(View view) except *:
    if view.role != PINNED:
        raise RuntimeError("a kernel was given a view that did not pass a gate")
    return Argument(<void *>view.buffer.block, view.offset, NULL, 0)


cdef class Kernel:
    """A built kernel. A backend overrides `launch`."""

    def __init__(self, Runtime backend not None, str name):
        self.backend = backend
        self.name = name

    def __call__(self, grid, block, *args, unsigned int shared=0, nbytes=None):
        """Launch `grid` groups of `block` threads.

        A `View` is passed as a pointer and None as a null one; an int as i64, a float as f64, a
        NumPy scalar as its own type, and bytes as a struct. `nbytes` tells `explain` what it moves,
        if that is not all of each view.
        """
        cdef Geometry shape
        cdef Argument arguments[MAX_ARGUMENTS]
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
        keep_pace(self.backend)
        if listeners:
            trace.begin(self.backend)
        for at in range(len(values)):
            arguments[at] = argument_for(values[at])
        self.launch(&shape, arguments, len(values), queue)
        self.backend.launches += 1
        if listeners:
            if nbytes is None:
                nbytes = sum([value.distinct_nbytes for value in values if type(value) is View])
            trace.emit(trace.Record("kernel", self.name, str(self.backend.device), nbytes))

    cdef int launch(self, Geometry *shape, Argument *args, int count, Queue queue) except -1:
        raise NotImplementedError
