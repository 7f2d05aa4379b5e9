"""Keeps what a call has waited to learn about an array, for as long as its values stay."""

from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport View

cdef enum:
    PAGE_BYTES = 512  # which take no longer to download than one element


cpdef dict memo_of(View view):
    """Return a dict that later calls get too, until the array is written or another view asks.

    What it holds must not keep the array alive.
    """
    cdef Buffer buffer = view.buffer
    if buffer.shared or not runtime_of(view).fuses:  # writes would go unnoticed
        return {}
    layout = view.code, view.offset, view.shape, view.strides
    cdef tuple memo = buffer.memo
    if memo is None or memo[0] != layout:
        buffer.memo = memo = layout, {}
    return memo[1]


cdef View page_around(View element):
    """Return a vector of one element's neighbours in memory, itself among them."""
    cdef Py_ssize_t size = element.itemsize, before = element.offset % PAGE_BYTES // size
    cdef Py_ssize_t rest = (element.buffer.nbytes - element.offset) // size
    return element.strided((min(PAGE_BYTES // size, before + rest),), (1,), -before)
