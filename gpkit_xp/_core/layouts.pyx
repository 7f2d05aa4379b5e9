"""A key for what a function has worked out from the layouts of its arguments."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .._runtime.view cimport View, address_of

from .array import for_read


def read_layouts(tuple arrays):
    """Return `for_read` of each array, or None for None, and a key.

    Keys are equal if the devices, dtypes, shapes, strides and alignments are.
    """
    cdef list views = [None if x is None else for_read(x) for x in arrays]
    cdef View view
    cdef Py_ssize_t count = 0
    for view in views:
        count += 1 if view is None else 2 + 2 * view.ndim
    cdef bytes key = PyBytes_FromStringAndSize(NULL, count * sizeof(int64_t))
    cdef int64_t *word = <int64_t *>PyBytes_AS_STRING(key)
    for view in views:
        if view is None:
            word[0] = -1
            word += 1
            continue
        word[0] = view.ndim << 16 | view.code << 8 | address_of(view) % 256
        word[1] = <size_t><PyObject *>view.buffer.pool
        memcpy(word + 2, view.extents, view.ndim * sizeof(int64_t))
        memcpy(word + 2 + view.ndim, view.steps, view.ndim * sizeof(int64_t))
        word += 2 + 2 * view.ndim
    return views, key
