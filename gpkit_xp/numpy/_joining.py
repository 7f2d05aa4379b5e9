"""Joining, splitting and repeating arrays."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from .._api import cumulative
from .._core import BaseArray, joining
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    Shape,
    as_arrays,
    as_dtype,
    as_integers,
    asarray,
    beside,
    finish,
    from_strict,
    ndarray,
    promoted,
    require_out,
    to_strict,
)
from ._promotion import can_cast
from ._shaping import atleast_1d, atleast_2d, atleast_3d, ravel, reshape

__all__ = [
    "append", "array_split", "block", "column_stack", "concat", "concatenate", "dsplit", "dstack",
    "hsplit", "hstack", "repeat", "resize", "roll", "split", "stack", "tile", "vsplit", "vstack",
]  # fmt: skip


def _entries(name: str, arrays: Any) -> list[Any]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name}: the arrays must come as a sequence, got {type(arrays).__name__}")
    if not (entries := list(arrays)):
        raise ValueError(f"{name}: at least one array is needed")
    return entries


def _of_one_dtype(name: str, values: list[Any], out: Any, dtype: Any, casting: str) -> list[Any]:
    """Return `values` as strict arrays with the dtype of the result."""
    if dtype is None and out is None:
        return list(map(to_strict, promoted(*values)))
    if dtype is not None and out is not None:
        raise TypeError(f"{name}: give either out or dtype, not both")
    dtype = require_out(name, out).dtype if dtype is None else as_dtype(dtype)
    arrays = as_arrays(*values)
    for x in arrays:
        if not can_cast(x.dtype, dtype, casting):
            raise TypeError(f"{name}: cannot cast {x.dtype} to {dtype} by the rule {casting!r}")
    return [to_strict(asarray(x, dtype)) for x in arrays]


def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> ndarray:
    """Join arrays along an existing axis. With `axis=None` they are flattened first."""
    name = "concatenate"
    parts = _of_one_dtype(name, _entries(name, arrays), out, dtype, casting)
    if axis is None:
        return finish(name, joining.concat(parts, axis=None), out)
    return finish(name, joining.join(name, parts, normalize_axis(name, axis, parts[0].ndim)), out)


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike],
    axis: int = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> ndarray:
    """Join arrays of one shape along a new axis, which is axis `axis` of the result."""
    parts = _of_one_dtype("stack", as_arrays(*_entries("stack", arrays)), out, dtype, casting)
    return finish("stack", joining.stack(parts, axis=axis), out)


def vstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind"
) -> ndarray:
    """Join arrays along their first axis. A vector is a row."""
    parts = list(map(atleast_2d, as_arrays(*_entries("vstack", tup))))
    return concatenate(parts, dtype=dtype, casting=casting)


def hstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind"
) -> ndarray:
    """Join arrays along their second axis, or vectors end to end."""
    parts = list(map(atleast_1d, as_arrays(*_entries("hstack", tup))))
    return concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike]) -> ndarray:
    """Join arrays along their third axis."""
    return concatenate(list(map(atleast_3d, as_arrays(*_entries("dstack", tup)))), 2)


def column_stack(tup: Sequence[ArrayLike]) -> ndarray:
    """Join arrays along their second axis. A vector is a column."""
    parts = as_arrays(*_entries("column_stack", tup))
    return concatenate([x if x.ndim > 1 else reshape(x, (x.size, 1)) for x in parts], 1)


def _leaves(blocks: Any, depth: int = 0) -> list[tuple[int, Any]]:
    """Return each entry of nested lists, with its depth."""
    if isinstance(blocks, tuple):
        raise TypeError("block: the blocks must be nested in lists, got a tuple")
    if not isinstance(blocks, list):
        return [(depth, blocks)]
    if not blocks:
        raise ValueError("block: a list of blocks must not be empty")
    return [leaf for entry in blocks for leaf in _leaves(entry, depth + 1)]


def block(arrays: Any) -> ndarray:
    """Join nested lists of blocks: the innermost lists along the last axis, and so on outwards."""
    depths, values = zip(*_leaves(arrays), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"block: the blocks must be equally deep, got {sorted(set(depths))}")
    parts = as_arrays(*values)
    ndim = max(depths[0], *(x.ndim for x in parts))
    remaining = (x[(*[None] * (ndim - x.ndim), ...)] for x in parts)

    def assemble(blocks: Any, depth: int) -> ndarray:
        if depth == 0:
            return next(remaining)
        return concatenate([assemble(entry, depth - 1) for entry in blocks], -depth)

    return assemble(arrays, depths[0]) if depths[0] else parts[0][...].__copy__()


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> ndarray:
    """Return `arr` and `values` joined along `axis`, or flattened and then joined."""
    return concatenate(as_arrays(arr, values), axis)


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Return views of `ary`, cut at some indices or into so many parts of about one size."""
    x = asarray(ary)
    axis = normalize_axis("array_split", axis, x.ndim)
    if _is_count(indices_or_sections):
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError(f"array_split: the number of sections must be positive, got {count}")
        each, longer = divmod(x.shape[axis], count)
        cuts = tuple([at * each + min(at, longer) for at in range(1, count)])
    else:
        cuts = as_integers(indices_or_sections)
    before = (slice(None),) * axis
    return [x[*before, start:stop] for start, stop in itertools.pairwise((0, *cuts, None))]


def _is_count(value: Any) -> bool:
    return not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Return views of `ary`, cut at some indices or into so many equal parts."""
    parts = array_split(ary, indices_or_sections, axis)
    if _is_count(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError("array split does not result in an equal division; use array_split")
    return parts


def _split_along(name: str, x: ndarray, cuts: Any, axis: int, least: int) -> list[ndarray]:
    if x.ndim < least:
        raise ValueError(f"{name}: the array needs {least} or more axes, got shape {x.shape}")
    return split(x, cuts, axis)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """Do what `split` does along the second axis, or along a vector."""
    x = asarray(ary)
    return _split_along("hsplit", x, indices_or_sections, int(x.ndim > 1), 1)


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """Do what `split` does along the first axis."""
    return _split_along("vsplit", asarray(ary), indices_or_sections, 0, 2)


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """Do what `split` does along the third axis."""
    return _split_along("dsplit", asarray(ary), indices_or_sections, 2, 3)


def tile(A: ArrayLike, reps: Shape) -> ndarray:
    """Return `A` repeated `reps[i]` times along axis `i`, both aligned at the last axis."""
    return from_strict(joining.tile(to_strict(A), as_integers(reps)))


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> ndarray:
    """Repeat each element along `axis`, or of flattened `a`. An array of counts makes it wait."""
    x = atleast_1d(a)
    if isinstance(repeats, BaseArray) or not _is_count(repeats):
        counts = beside(x, repeats)
        is_whole = counts.dtype.kind == "b" or isinstance(repeats, list | tuple)
        repeats = to_strict(asarray(counts, dtypes.int64) if is_whole else counts)
    else:
        repeats = int(repeats)
    return from_strict(cumulative.repeat(to_strict(x), repeats, axis=axis))


def resize(a: ArrayLike, new_shape: Shape) -> ndarray:
    """Return a new array of `new_shape`, filled with as many repeats of `a` as it takes."""
    x, shape = ravel(a), as_integers(new_shape)
    if min(shape, default=0) < 0:
        raise ValueError(f"resize: a size must not be negative, got shape {shape}")
    x = x if x.size else beside(x, [0], x.dtype)
    size = math.prod(shape)
    return reshape(tile(x, -(-size // x.size))[:size], shape)


def roll(a: ArrayLike, shift: Shape, axis: Axes = None) -> ndarray:
    """Return a copy of `a` shifted cyclically along `axis`; by default, as if it were flat."""
    shifts = as_integers(shift)
    if axis is None:
        return from_strict(joining.roll(to_strict(a), sum(shifts)))
    axes = as_integers(axis)
    axes = axes * len(shifts) if len(axes) == 1 else axes
    shifts = shifts * len(axes) if len(shifts) == 1 else shifts
    return from_strict(joining.roll(to_strict(a), shifts, axis=axes))
