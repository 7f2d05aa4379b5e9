from .._runtime.view cimport View


cdef View select(View view, tuple key, bint writing)
