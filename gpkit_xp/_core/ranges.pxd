from .._runtime.memory cimport Buffer
from .._runtime.view cimport View
from .graph cimport Node


cdef void infer_range(Node node, Buffer result) noexcept
cdef bint lies_within(View view, double least, double greatest) noexcept
