"""Axes and shapes. `name` is the public function on whose behalf an error is raised."""

import operator
from collections.abc import Sequence
from typing import Any

from numpy.exceptions import AxisError

MAX_NDIM = 64


def normalize_axis(name: str, axis: Any, ndim: int) -> int:
    """Return `axis` counted from the front. Out of range, it is an IndexError and a ValueError."""
    if isinstance(axis, bool) or not hasattr(type(axis), "__index__"):
        raise TypeError(f"{name}: an axis must be an integer, got {axis!r}")
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise AxisError(f"{name}: axis {index} is out of range for {ndim} dimensions")
    return index % ndim


def normalize_axes(name: str, axis: Any, ndim: int) -> tuple[int, ...]:
    """Return an axis, a tuple of distinct axes or None (all of them) as a tuple, in its order."""
    if axis is None:
        return tuple(range(ndim))
    given = axis if isinstance(axis, tuple) else (axis,)
    axes = tuple([normalize_axis(name, one, ndim) for one in given])
    if len(set(axes)) != len(axes):
        raise ValueError(f"{name}: an axis is repeated in {axis}")
    return axes


def broadcast_shapes(name: str, *shapes: Sequence[int]) -> tuple[int, ...]:
    """Return the shape that all of `shapes` broadcast to."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " and ".join(str(tuple(one)) for one in shapes)
                raise ValueError(f"{name}: shapes {listed} cannot be broadcast together")
    return tuple(result)


def ceil_div(a: int, b: int) -> int:
    """Return `a / b`, rounded up."""
    return -(-a // b)


def ceil_pow2(n: int) -> int:
    """Return the least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()


def floor_pow2(n: int) -> int:
    """Return the greatest power of two that is at most `n`, or 0 if `n` is."""
    return ceil_pow2(n + 1) // 2


def floor_log2(n: int) -> int:
    """Return the exponent of `floor_pow2(n)`, for a positive `n`."""
    return n.bit_length() - 1


def round_up(n: int, unit: int) -> int:
    """Return the least multiple of `unit` that is at least `n`."""
    return ceil_div(n, unit) * unit
