from libc.stdint cimport int64_t

from .._runtime.runtime cimport Runtime
from .._runtime.view cimport View
from .graph cimport Node


cdef View defer(Runtime runtime, Node node, int code, int ndim, const int64_t *extents)
cdef View converted(View view, int code)
cdef int write(View target, Node node) except -1
