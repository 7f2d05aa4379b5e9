"""The axes that a kernel walks: joining them, and dividing an index by their extents."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._runtime.view import View


class Axis(NamedTuple):
    """An extent, and the stride of each operand along it."""

    extent: int
    strides: tuple[int, ...]


def axes_of(shape: tuple[int, ...], operands: Sequence[View]) -> list[Axis]:
    """Return the axes of `shape`, with every operand broadcast to it."""
    strides = [view.broadcast(shape).strides for view in operands]
    return [Axis(n, tuple(one[axis] for one in strides)) for axis, n in enumerate(shape)]


def collapse(axes: Iterable[Axis], operands: int) -> list[Axis]:
    """Drop axes of one element and join those that every operand walks as one. One axis remains."""
    joined: list[Axis] = []
    for axis in axes:
        if axis.extent == 1:
            continue
        if joined and joined[-1].strides == tuple(axis.extent * step for step in axis.strides):
            axis = Axis(joined.pop().extent * axis.extent, axis.strides)
        joined.append(axis)
    return joined or [Axis(1, (1,) * operands)]


def divider(extent: int) -> tuple[int, int, int]:
    """Return the fields of the gk_axis of csrc/portable/divide.h."""
    shift = (extent - 1).bit_length()
    return extent, (2**32 * (2**shift - extent)) // extent + 1, shift
