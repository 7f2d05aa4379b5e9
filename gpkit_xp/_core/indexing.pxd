from .._runtime.view cimport View

# The rules of an index: the standard's for a read or a write, or NumPy's.
cdef enum Rules:
    READING, WRITING, LENIENT


cdef View select(View view, tuple key, Rules rules)
