from .._runtime.view cimport View


cpdef dict memo_of(View view)
cdef View page_around(View element)
