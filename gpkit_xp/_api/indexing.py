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
    reduce,
    reshape,
    unwrap,
    wrap,
)
from .._core.array import assign_masked, check_value
from .._core.indices import gather_later
from .._core.ranges import note_range
from .._runtime.primitives.gather_scatter import GatherScatter, taken_shape
from .._runtime.primitives.selection import Selection
from .._runtime.view import View
from .._spec import dtypes
from .._spec.errors import allow_extra
from .._spec.folds import FOLD
from .._spec.shapes import MAX_NDIM, broadcast_shapes, normalize_axis
from ._checks import common_backend, refuse_masked, require_array
from ._operands import flat

__all__ = ["take", "take_along_axis"]

_GET, _SET = "__getitem__", "__setitem__"
_ARRAYS = (Array, np.ndarray)
_INDEX_EVERY_AXIS = "give every axis an integer array, as in x[indices[..., None], xp.arange(n)]"


class Lookup(NamedTuple):
    """A key with integer arrays, as a view and the indices into consecutive axes of it."""

    base: Array  # what the rest of the key selects
    axes: list[int]  # the permutation of `base` that brings the indexed axes together
    axis: int  # the first of them, after that
    indices: list[View]  # broadcast to one shape


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the elements of `x` at the vector `indices` along `axis`.

    Only a vector `x` may leave out `axis`. A negative index counts from the end, and one that is
    out of range is an `IndexError`.

    >>> [int(v) for v in xp.take(xp.asarray([10, 20, 30]), xp.asarray([-1, 0, 0]))]
    [30, 10, 10]
    """
    require_array("take", x)
    require_array("take", indices, dtypes.INTEGER, "indices")
    common_backend("take", x, indices)
    if axis is None and x.ndim != 1:
        raise ValueError(f"take: axis is required unless x is a vector, got shape {x.shape}")
    if indices.ndim != 1:
        raise ValueError(
            f"take: indices must have 1 dimension, got shape {indices.shape}; "
            "flatten them with xp.reshape(indices, (-1,))"
        )
    axis = 0 if axis is None else normalize_axis("take", axis, x.ndim)
    return gather("take", unwrap(x), axis, [unwrap(indices)])


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Return, for each line of `x` along `axis`, its elements at the same line of `indices`.

    The other axes broadcast. A negative index counts from the end, and one that is out of range is
    an `IndexError`.

    >>> x = xp.asarray([[3, 1], [2, 4]])
    >>> bool(xp.all(xp.take_along_axis(x, xp.argsort(x)) == xp.sort(x)))
    True
    """
    name = "take_along_axis"
    require_array(name, x)
    require_array(name, indices, dtypes.INTEGER, "indices")
    backend = common_backend(name, x, indices)
    axis = normalize_axis(name, axis, x.ndim)
    fits = indices.ndim == x.ndim and all(
        at == axis or a == b or 1 in (a, b)
        for at, (a, b) in enumerate(zip(x.shape, indices.shape, strict=True))
    )
    if not fits:
        raise ValueError(
            f"{name}: x and indices must have as many dimensions, and broadcast apart from axis "
            f"{axis}, got shapes {x.shape} and {indices.shape}"
        )
    shape = [b if a == 1 else a for a, b in zip(x.shape, indices.shape, strict=True)]
    source, index = (
        unwrap(one).broadcast((*shape[:axis], one.shape[axis], *shape[axis + 1 :]))
        for one in (x, indices)
    )
    extent, strides = x.shape[axis], list(source.strides)
    step, strides[axis] = strides[axis], 0
    if (
        extent
        and (later := gather_later(source.strided(index.shape, strides), [index], [(extent, step)]))
        is not None
    ):
        return later
    out = backend.get(GatherScatter).take_along(_stored(source), axis, _stored(index))
    if out is None:
        raise out_of_range(name, [index], x.shape[axis:])
    _note_checked([unwrap(indices)], [extent], out)
    return wrap(out)


def gather(name: str, source: View, axis: int, indices: Sequence[View]) -> Array:
    """Return what `GatherScatter.take` does, or raise on behalf of function `name`."""
    extents = source.shape[axis : axis + len(indices)]
    if 0 not in extents and (later := _gather_unchecked(source, axis, indices)) is not None:
        return later
    out = source.backend.get(GatherScatter).take(_stored(source), axis, list(map(_stored, indices)))
    if out is None:
        raise out_of_range(name, indices, extents)
    _note_checked(indices, extents, out)
    return wrap(out)


def _gather_unchecked(source: View, axis: int, indices: Sequence[View]) -> Array | None:
    """Return a pending gather, if the indices are known to be in range and it can be as fast."""
    shape, strides, end = source.shape, source.strides, axis + len(indices)
    if source.itemsize < 4 and end < source.ndim:
        return None  # only the primitive moves several elements of a row in one word
    taken, rest = taken_shape(source, axis, indices), (0,) * (source.ndim - end)
    origin = source.strided(taken, strides[:axis] + (0,) * indices[0].ndim + strides[end:])
    spread = [index.strided(taken, (0,) * axis + index.strides + rest) for index in indices]
    return gather_later(origin, spread, list(zip(shape[axis:end], strides[axis:end], strict=True)))


def _stored(view: View) -> View:
    return for_read(wrap(view))


def _note_checked(indices: Sequence[View], extents: Sequence[int], out: View) -> None:
    """Spare the next gather by these indices its wait for the check."""
    for index, extent in zip(indices, extents, strict=True):
        if out.size:
            note_range(index, -extent, extent - 1)


def coordinates(positions: Array, shape: Sequence[int]) -> tuple[Array, ...]:
    """Split positions in C order into one index for each axis of `shape`."""
    found = []
    for extent in reversed(shape[1:]):
        found.append(positions % extent)
        positions = positions // extent
    return (positions, *reversed(found))


def out_of_range(name: str, indices: Sequence[View], extents: Sequence[int]) -> IndexError:
    """Return the error for `indices` that failed their check."""
    for index, extent in zip(indices, extents, strict=False):
        for fold in ("max", "min"):
            value = int(reduce(FOLD[fold], wrap(index), None, False))
            if not -extent <= value < extent:
                return IndexError(
                    f"{name}: index {value} is out of range for an axis of length {extent}"
                )
    return IndexError(f"{name}: an index was out of range, and changed during the call")


def get_indexed(x: Array, key: tuple[Any, ...]) -> Array:
    mask = _mask_in(_GET, x, key)
    if mask is None:
        key, is_basic = _without_0d(_GET, x, key)
        if is_basic:
            return x[key]
        if len(key) == x.ndim == 1:
            return gather(_GET, unwrap(x), 0, [_index_array(x, key[0])])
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
    rows = reshape(x, (mask.size, *rest))
    return wrap(backend.get(Selection).select(for_read(rows), flat(mask)))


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
    else:
        if mask.ndim == 0:
            x, mask = x[None, ...], mask[None]
        positions = wrap(backend_of(x).get(Selection).positions(flat(mask)))
        indices = [unwrap(index) for index in coordinates(positions, mask.shape)]
        write(Lookup(x, list(range(x.ndim)), 0, indices), value, trusted=True)


def write(lookup: Lookup, value: Array | complex, *, trusted: bool = False) -> None:
    """Put `value` into the elements that `lookup` selects, as `GatherScatter.put` does."""
    x, axes, axis, indices = lookup
    backend = backend_of(x)
    shape = taken_shape(unwrap(x).permute(axes), axis, indices)
    indices = list(map(_stored, indices))
    values = for_read(fitted(x, value, shape))
    target = for_write(x).permute(axes)
    if values.dtype != target.dtype or values.overlaps(target):
        values = backend.clone(values, target.dtype)
    indices = [backend.clone(index) if index.overlaps(target) else index for index in indices]
    if not backend.get(GatherScatter).put(
        target, axis, indices, values.broadcast(shape), trusted=trusted
    ):
        raise out_of_range(_SET, indices, target.shape[axis:])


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
    try:
        shape = broadcast_shapes(name, *(index.shape for index in arrays))
    except ValueError as error:
        raise IndexError(*error.args) from None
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
    return backend_of(x).from_numpy(np.asarray(item, f"{item.dtype.kind}{item.itemsize}"))
