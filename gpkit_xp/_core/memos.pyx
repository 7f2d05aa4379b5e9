"""Keeps what a call has waited to learn about an array, for as long as its values stay."""

from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport View


def memo_of(View view not None):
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
