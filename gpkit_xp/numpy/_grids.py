"""Coordinates of grids, and arrays that are spelled as an index."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._api.indexing import coordinates
from .._core import unwrap
from .._core.ranges import is_within
from .._spec import dtypes
from ._arguments import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    Shape,
    as_arrays,
    as_integers,
    as_result,
    asarray,
    device_of,
    ndarray,
    promoted,
    to_strict,
)
from ._conversion import read_order
from ._data_types import iscomplexobj
from ._indexing import in_range, integers_for, nonzero
from ._joining import concatenate, stack
from ._making import arange, empty, linspace
from ._shaping import broadcast_arrays, ravel, reshape
from ._subscripts import as_index

__all__ = [
    "c_", "fromfunction", "indices", "ix_", "meshgrid", "mgrid", "ogrid", "r_",
    "ravel_multi_index", "unravel_index",
]  # fmt: skip


def _each_on_its_axis(vectors: Sequence[ndarray]) -> tuple[ndarray, ...]:
    count = len(vectors)
    return tuple([x[*[None] * at, :, *[None] * (count - 1 - at)] for at, x in enumerate(vectors)])


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """Return, for each of some vectors, its coordinate at every point of their grid.

    With "ij" the axes are in the order of the vectors; "xy" swaps the first two.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', got {indexing!r}")
    grids = _each_on_its_axis([ravel(x) for x in as_arrays(*xi)])
    if indexing == "xy" and len(grids) > 1:
        grids = tuple([x.swapaxes(0, 1) for x in grids])
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple([x.copy() for x in grids]) if copy else grids


def indices(
    dimensions: Iterable[int],
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: DeviceLike = None,
) -> Any:
    """Return the index along each axis at every point of a grid, stacked unless `sparse`."""
    vectors = [asarray(arange(n, device=device), dtype) for n in dimensions]
    grids = _each_on_its_axis(vectors)
    if sparse:
        return grids
    return stack(broadcast_arrays(*grids)) if grids else empty(0, dtype, device=device)


def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DTypeLike = float,
    like: ArrayLike = None,
    **kwargs: Any,
) -> Any:
    """Return what `function` makes of the arrays of `indices`."""
    return function(*indices(shape, dtype, device=device_of([like])), **kwargs)


def ix_(*args: ArrayLike) -> tuple[ndarray, ...]:
    """Return an index that selects the cross product of some vectors of indices or booleans."""
    like = empty(0, bool, device=device_of(args))
    vectors = [as_index(like, x) for x in args]
    if any(x.ndim != 1 for x in vectors):
        raise ValueError("ix_: each index must have 1 dimension")
    return _each_on_its_axis([nonzero(x)[0] if x.dtype == dtypes.bool_ else x for x in vectors])


def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[ndarray, ...]:
    """Split flat positions into one index for each axis of `shape`."""
    flat = asarray(integers_for(empty(0, bool, like=indices), indices), dtypes.int64)
    extents, step = as_integers(shape), -1 if read_order(order) == "F" else 1
    if _is_outside(flat, math.prod(extents)):
        raise ValueError(f"unravel_index: an index is out of range for shape {extents}")
    found = coordinates(to_strict(flat.copy()), extents[::step]) if extents else ()
    return tuple(map(as_result, found[::step]))


def _is_outside(index: ndarray, extent: int) -> bool:
    if is_within(unwrap(index), 0, extent - 1):
        return False
    return bool(((index < 0) | (index >= extent)).any())


def ravel_multi_index(
    multi_index: Sequence[ArrayLike], dims: Shape, mode: Any = "raise", order: str = "C"
) -> ndarray:
    """Return the flat positions of one index for each axis of the shape `dims`."""
    name, extents = "ravel_multi_index", as_integers(dims)
    if len(multi_index) != len(extents):
        raise ValueError(f"{name}: shape {extents} needs {len(extents)} indices")
    modes = [mode] * len(extents) if isinstance(mode, str) else mode
    flat = asarray(0, device=device_of(multi_index))
    axes = list(zip(multi_index, extents, modes, strict=True))
    for given, extent, rule in axes[::-1] if read_order(order) == "F" else axes:
        index = in_range(name, asarray(integers_for(flat, given), dtypes.int64), extent, rule)
        if _is_outside(index, extent):
            raise ValueError(f"{name}: an index is out of range for shape {extents}")
        flat = flat * extent + index
    return flat


def _values_of(key: slice, device: DeviceLike = None) -> ndarray:
    """Return the range that a slice spells. An imaginary step counts points, up to the stop."""
    start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
    if iscomplexobj(step):
        points: ndarray = linspace(start, key.stop, int(abs(step)), device=device)
        return points
    return arange(start, key.stop, step, device=device)


class _Grid:
    """Indexed by slices, it gives the coordinates of their grid: stacked, or each on its axis."""

    def __init__(self, *, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _values_of(key)
        grids = _each_on_its_axis(promoted(*map(_values_of, key)))
        return grids if self._sparse else stack(broadcast_arrays(*grids))


class _Concatenator:
    """Indexed by arrays, numbers and slices, it joins them.

    A first entry "axis", "axis,ndmin" or "axis,ndmin,place" sets the axis to join along, the least
    number of axes, and where an entry with fewer has its own.
    """

    def __init__(self, axis: int, ndmin: int, place: int) -> None:
        self._settings: tuple[int, ...] = (axis, ndmin, place)

    def __getitem__(self, key: Any) -> ndarray:
        entries, settings = list(key) if isinstance(key, tuple) else [key], self._settings
        if entries and isinstance(entries[0], str):
            given = tuple(map(int, entries.pop(0).split(",")))
            settings = given + settings[len(given) :]
        axis, ndmin, place = settings
        device = device_of(entries)
        parts = promoted(*[_values_of(x, device) if isinstance(x, slice) else x for x in entries])
        return concatenate([_with_axes(x, ndmin, place) for x in parts], axis)


def _with_axes(x: ndarray, ndmin: int, place: int) -> ndarray:
    added = max(ndmin - x.ndim, 0)
    before = place % (added + 1)
    return reshape(x, (1,) * before + x.shape + (1,) * (added - before))


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
r_, c_ = _Concatenator(0, 1, -1), _Concatenator(-1, 2, 0)
