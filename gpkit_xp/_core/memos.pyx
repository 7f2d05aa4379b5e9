"""Keeps what a call has waited to learn about an array, for as long as its values stay."""

cimport cython

from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport View

cdef enum:
    PAGE_BYTES = 512  # which take no longer to download than one element
    READS_OF_A_LOOP = 4


cdef inline bint can_remember(View view) except -1:
    """Whether every write to `view` would be noticed."""
    return not view.buffer.shared and runtime_of(view).fuses


def memo_of(View view not None):
    """Return a dict that later calls get too, until the array is written or another view asks.

    What it holds must not keep the array alive.
    """
    cdef Buffer buffer = view.buffer
    if not can_remember(view):
        return {}
    layout = view.code, view.offset, view.shape, view.strides
    memo = buffer.memo
    if type(memo) is not tuple or memo[0] != layout:
        buffer.memo = memo = layout, {}
    return memo[1]


@cython.final
cdef class Page:
    """Neighbouring elements, which are downloaded together once a loop reads them one by one."""

    cdef Py_ssize_t place_of(self, View element) noexcept:
        return (element.offset - self.start) // element.itemsize


cdef Page page_of(View element):
    """Note that `element` is being read. Return its page if that is worth having on the host."""
    cdef Buffer buffer = element.buffer
    cdef Py_ssize_t itemsize = element.itemsize
    cdef Py_ssize_t start = element.offset - element.offset % PAGE_BYTES // itemsize * itemsize
    if buffer.nbytes == itemsize or not can_remember(element):
        return None
    cdef Page page = <Page>buffer.memo if type(buffer.memo) is Page else None
    if page is None or page.start != start or page.code != element.code:
        buffer.memo = page = Page.__new__(Page)
        page.code, page.start, page.last_read = element.code, start, -1
        page.size = min(PAGE_BYTES, buffer.nbytes - start) // itemsize
    if page.reads < READS_OF_A_LOOP:
        page.reads += element.offset != page.last_read
        page.last_read = element.offset
    return page if page.reads == READS_OF_A_LOOP else None
