from libc.stdint cimport int64_t, uint64_t

from .._runtime.runtime cimport Runtime
from .._runtime.view cimport View
from .graph cimport Node


cdef struct Folding:
    int fold
    int promoted
    uint64_t axes
    double correction


cdef View defer(Runtime runtime, Node node, int code, int ndim, const int64_t *extents)
cdef View converted(View view, int code)
cdef int compute(View view, str reason) except -1
cdef int compute_all(list views, str reason) except -1
cdef int run_readers(View view, str reason) except -1
cdef int write(View target, Node node, int code) except -1
cdef int fold(View result, View operand, Folding *folding) except -1
