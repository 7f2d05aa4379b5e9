cimport cython

from .memory cimport Link


@cython.final
cdef class LruCache:
    cdef readonly Py_ssize_t limit
    cdef dict entries
    cdef Link by_use  # the entry that was used longest ago comes first

    cpdef object get(self, object key, object default=*)
    cpdef object keep(self, object key, object value)
