"""`a[key]` and `a[key] = value` where the key holds arrays, lists or booleans."""

import contextlib
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._api import indexing
from .._api._checks import common_backend, refuse_masked
from .._api.searching import nonzero
from .._core import Array, BaseArray, backend_of, reshape, unwrap, wrap
from .._core.array import assign_masked
from .._core.ranges import is_within, note_range
from .._spec import dtypes
from ._conversion import ArrayLike, asarray, first_array_in
from ._ndarray import as_result, from_strict, ndarray, select_view, to_strict

_GET, _SET = "__getitem__", "__setitem__"


def as_index(x: BaseArray, value: ArrayLike) -> ndarray:
    """Return integers or booleans as an array beside `x`.

    The range of host integers is noted, so that indexing by them need not wait for a check.
    """
    if (
        isinstance(value, BaseArray)
        or hasattr(value, "__cuda_array_interface__")
        or (isinstance(value, list | tuple) and first_array_in(value) is not None)
    ):
        index = asarray(value)
    else:
        refuse_masked("index", value)
        host = np.asarray(value)
        host = host.astype(np.int64) if host.size == 0 and host is not value else host
        _require_index_dtype(host.dtype)
        index = asarray(host, like=x)
        if host.size and host.dtype.kind != "b":
            note_range(unwrap(index), int(host.min()), int(host.max()))
    _require_index_dtype(index.dtype)
    common_backend("index", to_strict(x), to_strict(index))
    return index


def _require_index_dtype(dtype: dtypes.DType) -> None:
    if dtype.kind not in "biu":
        raise IndexError(
            "an index is made of integers, slices, ..., None, and arrays of integers or booleans, "
            f"got {dtype}"
        )


def _part(x: ndarray, part: Any) -> Any:
    """Return one part of a key as a basic index or a strict array."""
    if part is None or part is ... or type(part) in (int, slice):
        return part
    if not isinstance(part, BaseArray | bool | np.bool_):
        refuse_masked("index", part)
        with contextlib.suppress(TypeError):
            return operator.index(part)
    return to_strict(as_index(x, part))


def _is_mask(part: Any) -> bool:
    return type(part) is Array and part.dtype == dtypes.bool_


def _width(part: Any) -> int:
    """Return how many axes `part` indexes, leaving out those of an ellipsis."""
    return 0 if part is None or part is ... else part.ndim if _is_mask(part) else 1


def _parts(x: ndarray, key: Sequence[Any]) -> list[Any]:
    """Return `key` with strict arrays, and its masks checked against `x`."""
    parts = [_part(x, part) for part in key]
    left = x.ndim - sum(map(_width, parts))
    if left < 0:
        raise IndexError(f"{x.ndim - left} indices are too many for an array of shape {x.shape}")
    if sum(part is ... for part in parts) > 1:
        raise IndexError("an index has at most one ellipsis")
    axis = 0
    for part in parts:
        if _is_mask(part):
            _require_fit(part.shape, x.shape[axis : axis + part.ndim])
        axis += left if part is ... else _width(part)
    return parts


def _require_fit(mask: tuple[int, ...], covered: tuple[int, ...]) -> None:
    if any(have not in (0, want) for have, want in zip(mask, covered, strict=True)):
        raise IndexError(
            f"a boolean index must have the shape of the axes that it covers, {covered}, got {mask}"
        )


def _with_integers(parts: list[Any]) -> list[Any]:
    """Read the 0-D integer arrays, unless other arrays make the index a gather anyway."""
    if any(type(part) is Array and (part.ndim or _is_mask(part)) for part in parts):
        return parts
    return [int(part) if type(part) is Array else part for part in parts]


def _look_up(name: str, x: ndarray, parts: list[Any]) -> indexing.Lookup:
    source, key = to_strict(x), []
    for at, part in enumerate(parts):
        if not _is_mask(part):
            key.append(part)
        elif part.ndim:
            key += nonzero(part)
        else:  # it indexes a new axis of one element
            has_ellipsis = any(one is ... for one in parts[:at])
            after = sum(map(_width, parts[at:]))
            before = source.ndim - after if has_ellipsis else sum(map(_width, key))
            source = select_view(source, (*[slice(None)] * before, None))
            key += nonzero(part[None])
    return indexing.look_up(name, source, key, select_view)


def look_up(name: str, x: ndarray, key: Any) -> indexing.Lookup:
    """Take apart any key, as if it held at least one array."""
    parts = _parts(x, key if isinstance(key, tuple) else (key,))
    if any(type(part) is Array for part in parts):
        return _look_up(name, x, parts)
    selected = select_view(x, tuple(parts))[None, ...]
    first = unwrap(as_index(x, 0))
    return indexing.Lookup(selected, list(range(selected.ndim)), 0, [first])


def _is_known_element(x: ndarray, parts: list[Any]) -> bool:
    """Whether 0-D arrays, which are sure to be in range, pick one element."""
    return len(parts) == x.ndim and all(
        is_within(unwrap(part), -n, n - 1) if type(part) is Array else type(part) is int
        for part, n in zip(parts, x.shape, strict=True)
    )


def _is_lone_array(x: ndarray, key: tuple[Any, ...], kinds: str) -> bool:
    """Whether `key` is the usual one, which needs no parsing: one array beside `x`, of a kind."""
    index = key[0]
    if len(key) != 1 or type(index) is not ndarray or not (index.ndim and x.ndim):
        return False
    return index.dtype.kind in kinds and index.device is x.device


def get_indexed(x: ndarray, key: tuple[Any, ...]) -> ndarray:
    if _is_lone_array(x, key, "iu"):
        return from_strict(indexing.gather(_GET, unwrap(x), 0, [unwrap(key[0])]))
    parts = _parts(x, key)
    if len(parts) == 1 and _is_mask(parts[0]):
        return from_strict(indexing.get_masked(to_strict(x), parts[0]))
    if not (backend_of(x).fuses and _is_known_element(x, parts)):
        parts = _with_integers(parts)
    if not any(type(part) is Array for part in parts):
        return x[tuple(parts)]
    return as_result(indexing.read(_look_up(_GET, x, parts)))


def set_indexed(x: ndarray, key: tuple[Any, ...], value: ArrayLike) -> None:
    is_masked = _is_lone_array(x, key, "b") and key[0].shape == x.shape
    if is_masked and type(value) in (int, float) and x.dtype in dtypes.ALL:
        assign_masked(to_strict(x), to_strict(key[0]), value)
        return
    parts = _with_integers(_parts(x, key))
    arrays = [part for part in parts if type(part) is Array]
    if not arrays:
        x[tuple(parts)] = value
        return
    value = to_strict(asarray(value, x.dtype, like=x))
    common_backend(_SET, to_strict(x), value)
    is_fill = value.ndim == 0 and x.dtype in dtypes.ALL
    if len(parts) == 1 and _is_mask(parts[0]):
        indexing.set_masked(to_strict(x), parts[0], value)
    elif is_fill and len(arrays) == 1 and _is_mask(arrays[0]) and arrays[0].size:
        _fill_masked(x, parts, value)
    else:
        indexing.write(_look_up(_SET, x, parts), value)


def _fill_masked(x: ndarray, parts: list[Any], value: Array) -> None:
    """Write one value through a key with one mask, without waiting to hear what it selects."""
    at = next(at for at, part in enumerate(parts) if _is_mask(part))
    mask, before, after = parts[at], parts[:at], parts[at + 1 :]
    target = select_view(x, (*before, *[slice(None)] * mask.ndim, *after))
    if any(part is ... for part in before):
        trailing = sum(type(part) is not int for part in after)
    else:
        trailing = target.ndim - mask.ndim - sum(type(part) is not int for part in before)
    assign_masked(target, reshape(mask, mask.shape + (1,) * trailing), value)


def assignable(value: ArrayLike, target: ndarray) -> Any:
    """Return `value` as the core can write it into `target`."""
    if isinstance(value, np.inexact) and value.dtype.kind == target.dtype.kind:
        return value.item()
    view = unwrap(asarray(value, target.dtype, like=target))
    extra = len(view.shape) - target.ndim
    if extra > 0 and set(view.shape[:extra]) == {1}:
        view = view.reshape(view.shape[extra:])
    return wrap(view)
