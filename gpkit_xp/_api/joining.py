"""The manipulation functions that copy: each is assignments to a new array, which fuse."""

import itertools
from collections.abc import Sequence

from .._core import Array, assign, backend_of, cast, empty, reshape, unwrap, wrap
from .._core.indices import undefined
from .._runtime.view import View
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._checks import (
    as_tuple,
    common_backend,
    require_array,
    require_int,
    require_ints,
    require_shape,
)

__all__ = ["concat", "roll", "stack", "tile"]

# Rolling k axes at once takes 2**k assignments.
_AXES_PER_ROLL = 3


def _require_arrays(name: str, arrays: Sequence[Array]) -> None:
    if not isinstance(arrays, tuple | list):
        raise TypeError(f"{name}: arrays must be a tuple or a list, got {type(arrays).__name__}")
    if not arrays:
        raise ValueError(f"{name}: at least one array is needed")
    for x in arrays:
        require_array(name, x, argument="each element of arrays")


def _result_for(name: str, arrays: Sequence[Array], shape: tuple[int, ...]) -> View:
    """Return a new array of `shape`, on the arrays' device and with their promoted dtype."""
    backend = common_backend(name, *arrays)
    dtype = arrays[0].dtype
    for x in arrays:
        if x.dtype is not dtype:
            dtype = dtypes.promote(name, dtype, x.dtype)
    return unwrap(undefined(shape, dtype, backend))


def join(name: str, arrays: Sequence[Array], axis: int) -> Array:
    """Concatenate along `axis`, which is in range for the first array, for function `name`."""
    shapes = [x.shape for x in arrays]
    first, total = shapes[0], 0
    before, after = first[:axis], first[axis + 1 :]
    for shape in shapes:
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(
                f"{name}: the shapes may differ only along axis {axis}, got {first} and {shape}"
            )
        total += shape[axis]
    out = _result_for(name, arrays, (*before, total, *after))
    start, strides = 0, out.strides
    for x, shape in zip(arrays, shapes, strict=True):
        assign(wrap(out.strided(shape, strides, start)), x)
        start += shape[axis] * strides[axis]
    return wrap(out)


def concat(arrays: tuple[Array, ...] | list[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis. With `axis=None` they are flattened first.

    >>> xp.concat([xp.ones((2, 1)), xp.zeros((2, 3))], axis=1).shape
    (2, 4)
    """
    _require_arrays("concat", arrays)
    if axis is not None:
        return join("concat", arrays, normalize_axis("concat", axis, arrays[0].ndim))
    out = _result_for("concat", arrays, (sum(x.size for x in arrays),))
    start = 0
    for x in arrays:
        if x.size:
            assign(wrap(out.slice(0, start, x.size).reshape(x.shape)), x)
        start += x.size
    return wrap(out)


def stack(arrays: tuple[Array, ...] | list[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis, which is axis `axis` of the result.

    >>> xp.stack([xp.ones(3), xp.zeros(3)], axis=-1).shape
    (3, 2)
    """
    _require_arrays("stack", arrays)
    shape = arrays[0].shape
    axis = normalize_axis("stack", axis, len(shape) + 1)
    for x in arrays:
        if x.shape != shape:
            raise ValueError(f"stack: the arrays must have one shape, got {shape} and {x.shape}")
    out = _result_for("stack", arrays, (*shape[:axis], len(arrays), *shape[axis:]))
    strides = list(out.strides)
    step = strides.pop(axis)
    for i, x in enumerate(arrays if out.size else ()):
        assign(wrap(out.strided(shape, strides, i * step)), x)
    return wrap(out)


def _rolled(x: Array, shifts: list[tuple[int, int]]) -> Array:
    """Return `x` rolled by each (axis, shift), where 0 < shift < the size of the axis."""
    source = unwrap(x)
    out = unwrap(undefined(x.shape, x.dtype, backend_of(x)))
    pieces = [
        ((axis, 0, shift, x.shape[axis] - shift), (axis, x.shape[axis] - shift, 0, shift))
        for axis, shift in shifts
    ]
    for block in itertools.product(*pieces):
        part, target = source, out
        for axis, origin, destination, length in block:
            part, target = (
                part.slice(axis, origin, length),
                target.slice(axis, destination, length),
            )
        assign(wrap(target), wrap(part))
    return wrap(out)


def roll(
    x: Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None = None
) -> Array:
    """Return a copy of `x` shifted cyclically along `axis`; by default, as if it were flat.

    >>> [int(n) for n in xp.roll(xp.arange(4), 1)]
    [3, 0, 1, 2]
    """
    require_array("roll", x)
    axis = as_tuple("roll", axis, "axes")
    axes = axis if isinstance(axis, tuple) else (axis,)
    if not isinstance(shift, tuple):
        steps = (require_int("roll", shift, "shift"),) * len(axes)
    elif isinstance(axis, tuple) and len(axis) == len(shift):
        steps = require_ints("roll", shift, "shift")
    else:
        raise ValueError(
            f"roll: a tuple of shifts needs a tuple of as many axes, got {shift} and {axis}"
        )
    if axis is None:
        return reshape(roll(reshape(x, (x.size,)), steps[0], axis=0), x.shape)
    totals = [0] * x.ndim
    for one, step in zip(axes, steps, strict=True):
        totals[normalize_axis("roll", one, x.ndim)] += step
    shifts = [(one, totals[one] % n) for one, n in enumerate(x.shape) if n and totals[one] % n]
    if not shifts or not x.size:
        return cast(x, x.dtype)
    for start in range(0, len(shifts), _AXES_PER_ROLL):
        x = _rolled(x, shifts[start : start + _AXES_PER_ROLL])
    return x


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    """Return `x` repeated `repetitions[i]` times along axis `i`, both aligned at the last axis.

    >>> xp.tile(xp.ones(3), (2, 2)).shape
    (2, 6)
    """
    require_array("tile", x)
    counts = require_ints("tile", repetitions, "repetitions")
    if any(count < 0 for count in counts):
        raise ValueError(f"tile: repetitions must not be negative, got {counts}")
    counts = (1,) * (x.ndim - len(counts)) + counts
    shape = (1,) * (len(counts) - x.ndim) + x.shape
    tiled = tuple([c * n for c, n in zip(counts, shape, strict=True)])
    if 0 in require_shape("tile", tiled, x.dtype.itemsize):
        return empty(tiled, x.dtype, backend_of(x))
    source = unwrap(x).reshape(shape)
    axes = zip(counts, shape, source.strides, strict=True)
    return stretched(source, [axis for c, n, step in axes for axis in ((c, 0), (n, step))], tiled)


def stretched(source: View, axes: Sequence[tuple[int, int]], shape: tuple[int, ...]) -> Array:
    """Return a new array of `shape`, read from `source` by an extent and a stride for each axis."""
    # Leaving out extents of 1 keeps the axes within the most that an array can have.
    long = [(extent, stride) for extent, stride in axes if extent > 1]
    view = source.strided([extent for extent, _ in long], [stride for _, stride in long])
    return reshape(cast(wrap(view), source.dtype), shape)
