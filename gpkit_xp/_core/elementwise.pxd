from .._runtime.view cimport View


cdef View apply(int op, object a, object b, object c)
cdef View apply_as(int op, int code, object a, object b, object c)
cdef int apply_in_place(int op, View target, object other, int code=*) except -1
cdef object checked_value(View target, object value)
cdef int assign_view(View target, object value) except -1
cdef int assign_masked_view(View target, View mask, object value) except -1
cdef int require_writable(object name, View target) except -1
cdef int not_an_array(object name, object value) except -1
cdef int require_same_device(object name, View a, View b) except -1
cdef int promote(object name, int a, int b) except -1
