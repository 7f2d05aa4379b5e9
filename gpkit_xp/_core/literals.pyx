"""Reads the short, plain lists that programs write as constants, without a call for each element.

Whatever is not such a list, a faulty one included, is left to `_api/conversion.py`.
"""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.string cimport memcpy

from .._runtime.runtime cimport Runtime
from .._runtime.view cimport (
    BOOL,
    COMPLEX128,
    FLOAT32,
    Scalar,
    code_of,
    dtype_of,
    is_complex,
    itemsize_of,
    make_scalar,
)
from .filling cimport scalar_code

import numpy as np

cdef enum:
    MOST_ELEMENTS = 1024  # NumPy converts longer lists as fast
    MOST_AXES = 8

cdef object empty = np.empty
cdef tuple KINDS = (bool, int, float, complex)  # each holds the values of those before it


cdef inline bint is_list(object value) noexcept:
    return type(value) is list or type(value) is tuple


cdef list flattened(object nested, list shape):
    """Return the leaves of lists that form a small array, not empty, and set its `shape`."""
    cdef list level = [nested], below
    while is_list(level[0]):
        shape.append(len(level[0]))
        if len(shape) > MOST_AXES or not 0 < len(level) * len(level[0]) <= MOST_ELEMENTS:
            return None
        below = []
        for entry in level:
            if not is_list(entry) or len(entry) != len(level[0]):
                return None
            below.extend(entry)
        level = below
    return level


cdef int rank_of(object value) noexcept:
    """Return the place in `KINDS` of the type of `value`, or one past the last."""
    cdef int rank = 0
    while rank < len(KINDS) and type(value) is not KINDS[rank]:
        rank += 1
    return rank


cdef inline int rank_held_by(int code) noexcept:
    """Return the place in `KINDS` of the widest type that a standard dtype holds."""
    return (code != BOOL) + (code >= FLOAT32) + is_complex(code)


def read_literal(nested, dtype, Runtime backend not None):
    """Return nested lists of Python scalars as a host array, or None if they are not plain."""
    if not is_list(nested):
        return None
    cdef list shape = [], leaves = flattened(nested, shape)
    cdef int rank = 0
    if leaves is None:
        return None
    for leaf in leaves:
        rank = max(rank, rank_of(leaf))
    if rank == len(KINDS):
        return None
    cdef int code = scalar_code(KINDS[rank], backend) if dtype is None else code_of(dtype)
    if code > COMPLEX128 or rank > rank_held_by(code):
        return None
    values = empty(shape, dtype_of(code))
    cdef Py_buffer memory
    cdef Scalar scalar
    cdef Py_ssize_t at, itemsize = itemsize_of(code)
    PyObject_GetBuffer(values, &memory, PyBUF_WRITABLE)
    try:
        for at in range(len(leaves)):
            scalar = make_scalar(leaves[at], code)
            memcpy(<char *>memory.buf + at * itemsize, scalar.data, itemsize)
    except OverflowError:
        return None
    finally:
        PyBuffer_Release(&memory)
    return values
