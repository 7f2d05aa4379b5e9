from .keys cimport Selection


cdef bint steps_fit(Selection selection, tuple steps, Py_ssize_t room) except -1
