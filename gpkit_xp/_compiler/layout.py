"""The axes that a map or reduce kernel accesses, and how it gets the kernel for them."""

import math
import struct
from collections.abc import Sequence

from .._runtime.launch import Kernel
from .._runtime.view import View
from .axes import Axis, divider
from .operands import Access
from .target import Target

VECTOR_BYTES = 16
# Indices run past the end by less than this margin below 2^31.
_MAX_32_BIT_INDEX = 2**31 - 2**24
# A chain of this many elements repays its build at first sight.
_WORTH_BUILDING = 2**22


def accesses_along(axis: Axis) -> list[Access]:
    """Return how each operand walks `axis`."""
    return [{1: Access.UNIT, 0: Access.REPEAT}.get(step, Access.STRIDED) for step in axis.strides]


def is_wide(axes: Sequence[Axis]) -> bool:
    """Whether an index or an offset may need more than 31 bits."""
    reaches = zip(
        *([abs(step) * axis.extent for step in axis.strides] for axis in axes), strict=True
    )
    return max([math.prod(axis.extent for axis in axes), *map(sum, reaches)]) > _MAX_32_BIT_INDEX


def loads_vectors(axes: Sequence[Axis], inner: int, operands: Sequence[View], width: int) -> bool:
    """Whether every operand can move `width` elements of axis `inner` at once."""
    others = [axis for at, axis in enumerate(axes) if at != inner and axis.extent > 1]
    if others and axes[inner].extent % width:
        return False
    for k, (view, step) in enumerate(zip(operands, axes[inner].strides, strict=True)):
        alignment = min(view.itemsize * width, VECTOR_BYTES)
        starts = (view.address, *(axis.strides[k] * view.itemsize for axis in others))
        if step != 0 and (step != 1 or any(start % alignment for start in starts)):
            return False
    return True


def pack(axes: Sequence[Axis], *rest: int) -> bytes:
    """Return a gk_layout, if there are `axes`, followed by more 64-bit fields."""
    fields = [field for axis in axes for field in divider(axis.extent)]
    for strides in zip(*(axis.strides or (0,) for axis in axes), strict=True):
        fields += strides
    return struct.pack(f"{len(fields) + len(rest)}q", *fields, *rest)


_seen: set[tuple[int, str, str]] = set()


def kernel_for(
    backend: Target, path: str, name: str, preamble: str, size: int, wait: bool
) -> Kernel | None:
    """Return a kernel. Without `wait` it is built in the background, once it recurs or is large."""
    if wait:
        return backend.kernel(path, name, preamble=preamble)
    key = (id(backend), name, preamble)
    start = size >= _WORTH_BUILDING or key in _seen
    if len(_seen) > 4096:
        _seen.clear()
    _seen.add(key)
    return backend.kernel_if_ready(path, name, preamble=preamble, start=start)
