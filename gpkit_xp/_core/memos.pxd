cimport cython

from .._runtime.view cimport View


@cython.final
cdef class Page:
    cdef int code
    cdef Py_ssize_t start, size  # the offset of its first element, and how many it has
    cdef Py_ssize_t last_read
    cdef int reads  # each of another element than the one before
    cdef object values

    cdef Py_ssize_t place_of(self, View element) noexcept


cdef Page page_of(View element)
