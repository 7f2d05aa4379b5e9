from .._runtime.memory cimport Buffer
from .._runtime.view cimport View
from .graph cimport Node


cdef void infer_range(Node node, Buffer result) noexcept
cdef bint lies_within(View view, double least, double greatest) noexcept
cdef bint is_whole(View view) noexcept
cpdef int note_range(View view, double least, double greatest) except -1
cpdef int inherit_range(View result, View source) except -1
