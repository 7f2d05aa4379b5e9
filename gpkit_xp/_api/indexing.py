"""Indexing functions, and the indexing of arrays by masks and integer arrays."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .._core import (
    Array,
    backend_of,
    empty,
    for_read,
    for_write,
    full,
    reshape,
    unwrap,
    wrap,
)
from .._core.array import assign_masked, check_value
from .._core.gathering import (
    gather,
    gather_by_key,
    index_shape,
    is_sure,
    out_of_range,
    take,
    take_along_axis,
)
from .._core.ranges import inherit_range
from .._runtime.primitives.gather_scatter import GatherScatter, taken_shape
from .._runtime.primitives.selection import Selection
from .._runtime.view import View
from .._spec import dtypes
from .._spec.errors import allow_extra
from .._spec.shapes import MAX_NDIM
from ._checks import common_backend, refuse_masked
from ._operands import counted, true_positions
from .transfer import upload

__all__ = ["gather", "take", "take_along_axis"]

_GET, _SET = "__getitem__", "__setitem__"
_ARRAYS = (Array, np.ndarray)
_INDEX_EVERY_AXIS = "give every axis an integer array, as in x[indices[..., None], xp.arange(n)]"


class Lookup(NamedTuple):
    """A key with integer arrays, as a view and the indices into consecutive axes of it."""

    base: Array  # what the rest of the key selects
    axes: list[int]  # the permutation of `base` that brings the indexed axes together
    axis: int  # the first of them, after that
    indices: list[View]  # broadcast to one shape


def coordinates(positions: Array, shape: Sequence[int]) -> tuple[Array, ...]:
    """Split positions in C order into one index for each axis of `shape`."""
    found = []
    for extent in reversed(shape[1:]):
        found.append(positions % extent)
        positions = positions // extent
    return (positions, *reversed(found))


def get_indexed(x: Array, key: tuple[Any, ...]) -> Array:
    if (gathered := gather_by_key(_GET, x, key)) is not None:
        return gathered
    mask = _mask_in(_GET, x, key)
    if mask is None:
        key, is_basic = _without_0d(_GET, x, key)
        if is_basic:
            return x[key]
        return read(_parse(_GET, x, key))
    return get_masked(x, mask)


def read(lookup: Lookup) -> Array:
    """Return the elements that `lookup` selects."""
    base, axes, axis, indices = lookup
    return gather(_GET, unwrap(base).permute(axes), axis, indices)


def get_masked(x: Array, mask: Array) -> Array:
    """Return `x[mask]`, for a `mask` with the shape of the leading axes of `x`."""
    backend, rest = backend_of(x), x.shape[mask.ndim :]
    if mask.size == 0:
        return empty((0, *rest), x.dtype, backend)
    vector, tally = counted(mask)
    rows = for_read(reshape(x, (mask.size, *rest)))
    out = backend.get(Selection).select(rows, vector, tally)
    inherit_range(out, rows)
    return wrap(out)


def set_indexed(x: Array, key: tuple[Any, ...], value: Any) -> None:
    mask = _mask_in(_SET, x, key)
    check_value(x, value)
    if mask is not None:
        set_masked(x, mask, value)
        return
    key, is_basic = _without_0d(_SET, x, key)
    if is_basic:
        x[key] = value
        return
    allow_extra(
        IndexError, _SET, "assignment through an integer array", "use a boolean mask or xp.where"
    )
    write(_parse(_SET, x, key), value)


def set_masked(x: Array, mask: Array, value: Array | complex) -> None:
    """Do `x[mask] = value`, for a `mask` with the shape of the leading axes of `x`."""
    rest = x.shape[mask.ndim :]
    varies = isinstance(value, Array) and prod(value.shape[: max(value.ndim - len(rest), 0)]) != 1
    if mask.size == 0:
        fitted(x, value, (0, *rest))
        for_write(x)
    elif not varies and x.dtype in dtypes.ALL:
        # Every selected row gets the same value, so there is no need to wait for their number.
        chosen = reshape(mask, mask.shape + (1,) * len(rest)) if rest else mask
        row = fitted(x, value, rest) if isinstance(value, Array) else value
        assign_masked(x, chosen, row)
    elif unwrap(x).can_reshape((mask.size, *rest)):
        _place(reshape(x, (mask.size, *rest)), mask, value)
    else:
        indices = [unwrap(index) for index in coordinates(true_positions(mask), mask.shape)]
        write(Lookup(x, list(range(x.ndim)), 0, indices), value, by_mask=True)


def _place(rows: Array, mask: Array, value: Array | complex) -> None:
    """Do `rows[mask] = value`, for a `mask` of any shape with an element for each of `rows`."""
    vector, tally = counted(mask)
    shape = (tally.total, *rows.shape[1:])
    values = for_read(fitted(rows, value, shape))
    target = for_write(rows)
    values = _apart(values, target, target.dtype).broadcast(shape)
    backend_of(rows).get(Selection).place(target, _apart(vector, target), values, tally)


def write(lookup: Lookup, value: Array | complex, *, by_mask: bool = False) -> None:
    """Put `value` into the elements that `lookup` selects, as `GatherScatter.put` does.

    Indices that were found `by_mask` are in range, and distinct.
    """
    x, axes, axis, indices = lookup
    layout = unwrap(x).permute(axes)
    shape, extents = taken_shape(layout, axis, indices), layout.shape[axis:]
    trusted = by_mask or all(map(is_sure, indices, extents))
    indices = [for_read(wrap(index)) for index in indices]
    values = for_read(fitted(x, value, shape))
    target = for_write(x).permute(axes)
    values = _apart(values, target, target.dtype).broadcast(shape)
    indices = [_apart(index, target) for index in indices]
    put = backend_of(x).get(GatherScatter).put
    if not put(target, axis, indices, values, trusted=trusted, distinct=by_mask):
        raise out_of_range(_SET, indices, extents)


def _apart(operand: View, target: View, dtype: dtypes.DType | None = None) -> View:
    """Return `operand`, or a copy if it overlaps `target` or is wanted in another `dtype`."""
    if operand.overlaps(target) or (dtype is not None and dtype != operand.dtype):
        return operand.backend.clone(operand, dtype)
    return operand


def fitted(x: Array, value: Array | complex, shape: tuple[int, ...]) -> Array:
    """Return a value for `x` without the leading axes that `shape` lacks, if it broadcasts."""
    if not isinstance(value, Array):
        return full((), value, x.dtype, backend_of(x))
    extra = max(value.ndim - len(shape), 0)
    wanted = (1,) * extra + shape
    if any(a not in (1, b) for a, b in zip(value.shape[::-1], wanted[::-1], strict=False)):
        raise ValueError(
            f"{_SET}: a value of shape {value.shape} does not broadcast to the selection, "
            f"whose shape ends with {shape}"
        )
    return reshape(value, value.shape[extra:]) if extra else value


def _mask_in(name: str, x: Array, key: tuple[Any, ...]) -> Array | None:
    """Return the boolean array in `key`, checked against `x`, if there is one."""
    for item in key:
        if not (isinstance(item, Array) and item.dtype == dtypes.bool_):
            continue
        if len(key) != 1:
            raise IndexError(
                f"{name}: a boolean array must be the only index, got {len(key)} indices; "
                "put the integer arrays of xp.nonzero(mask) in its place"
            )
        common_backend(name, x, item)
        if item.shape != x.shape[: item.ndim] and (
            item.ndim > x.ndim
            or any(a not in (0, b) for a, b in zip(item.shape, x.shape, strict=False))
        ):
            raise IndexError(
                f"{name}: a mask must have the shape of the array's leading axes, "
                f"got shape {item.shape} for an array of shape {x.shape}"
            )
        return item
    return None


def _parse(name: str, x: Array, key: tuple[Any, ...]) -> Lookup:
    named = sum(item is not None and item is not ... for item in key)
    if named > x.ndim:
        raise IndexError(f"{name}: {named} indices are too many for an array of shape {x.shape}")
    if named < x.ndim and not any(item is ... for item in key):
        raise IndexError(
            f"{name}: the index must name all {x.ndim} axes, got {named}; end it with an ellipsis, "
            f"as in x[indices, ...], or, to stay in the standard, {_INDEX_EVERY_AXIS}"
        )
    if any(item is None or item is ... or isinstance(item, slice) for item in key):
        beside = "an integer array beside a slice, an ellipsis or None"
        allow_extra(IndexError, name, beside, _INDEX_EVERY_AXIS)
    return look_up(name, x, key, Array.__getitem__)


def look_up(
    name: str, x: Array, key: Sequence[Any], select: Callable[[Array, tuple[Any, ...]], Array]
) -> Lookup:
    """Take apart a key with integer arrays. `select` applies the rest of it, to give a view."""
    named = sum(item is not None and item is not ... for item in key)
    basic: list[Any] = []
    arrays: list[View] = []
    indexed: list[int] = []  # the axis of `base` that each array indexes
    zipped: list[int] = []  # where the arrays and integers stand in the key
    axis = 0
    for place, item in enumerate(key):
        if item is None or item is ... or isinstance(item, slice):
            axis += x.ndim - named if item is ... else 1
        else:
            zipped.append(place)
            if isinstance(item, _ARRAYS):
                arrays.append(_index_array(x, item))
                indexed.append(axis)
                axis += 1
                item = slice(None)
        basic.append(item)
    base = select(x, tuple(basic))
    shape = index_shape(name, arrays)
    if base.ndim - len(arrays) + len(shape) > MAX_NDIM:
        raise IndexError(f"{name}: the selection would have more than {MAX_NDIM} dimensions")
    indices = [index.broadcast(shape) for index in arrays]
    if zipped[-1] - zipped[0] < len(zipped):
        return Lookup(base, list(range(base.ndim)), indexed[0], indices)
    # As in NumPy, indices that something separates put their axes first.
    others = [axis for axis in range(base.ndim) if axis not in indexed]
    return Lookup(base, indexed + others, 0, indices)


def _without_0d(name: str, x: Array, key: tuple[Any, ...]) -> tuple[tuple[Any, ...], bool]:
    """Check the arrays in `key`. Return it with integers for the 0-d ones, and if none is left."""
    items, is_basic = [], True
    for item in key:
        if isinstance(item, _ARRAYS):
            _check_index(name, x, item)
            is_basic &= item.ndim == 0
            item = item if item.ndim else int(item)
        items.append(item)
    return tuple(items), is_basic


def _check_index(name: str, x: Array, item: "Array | np.ndarray[Any, Any]") -> None:
    if item.dtype.kind not in "iu":
        got = str(item.dtype) if isinstance(item, Array) else f"a NumPy array of {item.dtype}"
        raise IndexError(
            f"{name}: an index array must hold integers or be a boolean gpkit_xp array, got {got}; "
            "convert it with xp.asarray or xp.astype"
        )
    if isinstance(item, Array):
        common_backend(name, x, item)
    else:
        allow_extra(IndexError, name, "a NumPy array as an index", "convert it with xp.asarray")
        refuse_masked(name, item)


def _index_array(x: Array, item: "Array | np.ndarray[Any, Any]") -> View:
    if isinstance(item, Array):
        return unwrap(item)
    return unwrap(upload(np.asarray(item, f"{item.dtype.kind}{item.itemsize}"), backend_of(x)))
