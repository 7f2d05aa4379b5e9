"""Counting and adding up by bin. Every run gives the same bits."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from .._api.scatter_add import sum_by_index
from .._core import backend_of, unwrap
from .._core.ranges import is_within, note_range
from .._spec import dtypes
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    as_arrays,
    asarray,
    beside,
    device_of,
    from_strict,
    ndarray,
    on_host,
    to_strict,
)
from ._bins import Bins, bins_for, bounds_of
from ._shaping import broadcast_to, ndim
from ._sorting import searchsorted

__all__ = [
    "bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd",
]  # fmt: skip


def _totals(name: str, index: ndarray, weights: ndarray | None, extent: int) -> ndarray:
    """Return the count, or the weight, of each value below `extent` in the vector `index`."""
    terms = broadcast_to(beside(index, 1), index.shape) if weights is None else weights
    return from_strict(sum_by_index(name, to_strict(index), to_strict(terms), extent))


def _weights(name: str, x: ndarray, weights: ArrayLike, shape: tuple[int, ...]) -> ndarray | None:
    if weights is None:
        return None
    given = beside(x, weights)
    if given.shape != shape:
        raise ValueError(f"{name}: weights must have shape {shape}, got {given.shape}")
    return given.reshape(-1)


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """Return how often each of 0, 1, ... occurs in the vector `x`, or the sum of its `weights`.

    It waits for the least and the greatest of `x`, unless that is known to be below `minlength`.

    >>> gnp.bincount([0, 2, 2]).tolist()
    [1, 0, 2]
    """
    index, extent = beside(weights, x), operator.index(minlength)
    if index.ndim != 1:
        raise ValueError(f"bincount: x must have 1 dimension, got shape {index.shape}")
    if extent < 0:
        raise ValueError(f"bincount: minlength must not be negative, got {extent}")
    if index.size == 0 or index.dtype == dtypes.bool_:
        index = asarray(index, dtypes.uint8)
    if index.dtype.kind not in "iu":
        raise TypeError(f"bincount: x must hold integers, got {index.dtype}")
    terms = _weights("bincount", index, weights, index.shape)
    if terms is not None:
        terms = terms.astype(backend_of(index).default_float, casting="same_kind", copy=False)
    if index.size and not is_within(unwrap(index), 0, extent - 1):
        least, greatest = bounds_of(index).tolist()
        if least < 0:
            raise ValueError(f"bincount: x must not be negative, got {least}")
        note_range(unwrap(index), least, greatest)
        extent = max(extent, greatest + 1)
    return _totals("bincount", index, terms, extent)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> ndarray:
    """Return the number of the bin of each element. `bins` rise or fall, and are read to see."""
    values, edges = as_arrays(x, bins)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError("digitize: x and bins must be real")
    if edges.ndim != 1:
        raise ValueError(f"digitize: bins must have 1 dimension, got shape {edges.shape}")
    known, side = on_host(bins), "left" if right else "right"
    if not (known[1:] < known[:-1]).any():
        return searchsorted(edges, values, side)
    if (known[1:] > known[:-1]).any():
        raise ValueError("digitize: bins must be monotonically increasing or decreasing")
    return len(edges) - searchsorted(edges[::-1], values, side)


def _sample(name: str, a: ArrayLike, *others: ArrayLike) -> ndarray:
    x = asarray(a, device=device_of((a, *others)))
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: the data must be real, got {x.dtype}")
    return asarray(x, dtypes.uint8) if x.dtype == dtypes.bool_ else x


def _binned(name: str, columns: Sequence[ndarray], bins: Sequence[Bins], weights: Any) -> ndarray:
    """Return the totals in a grid of bins. All that falls outside goes to a slot before them."""
    shape = [one.count for one in bins]
    size = math.prod(shape)
    if size == 0:
        return _totals(name, beside(columns[0], [], dtypes.int64), None, 0).reshape(shape)
    if weights is None and len(bins) == 1 and (counts := bins[0].counts(columns[0])) is not None:
        return counts
    if size >= 2**63:
        raise ValueError(f"{name}: too many bins: {shape}")
    dtype = next(one for one in dtypes.STANDARD[2:5] if size < 2 ** (8 * one.itemsize - 1))
    index: Any = 0
    inside: Any = True
    for x, one in zip(columns, bins, strict=True):
        index = index * one.count + asarray(one.index_of(x), dtype)
        inside = inside & one.hold(x)
    return _totals(name, (index + 1) * inside, weights, size + 1)[1:].reshape(shape)


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None
) -> ndarray:
    """Return the edges that `histogram` would use."""
    name = "histogram_bin_edges"
    return _bins_of_vector(name, _sample(name, a, bins).reshape(-1), bins, range, weights).edges


def _bins_of_vector(name: str, x: ndarray, bins: Any, range: Any, weights: ArrayLike) -> Bins:
    if isinstance(bins, str) and weights is not None:
        raise TypeError(f"{name}: the number of bins cannot be estimated for weighted data")
    return bins_for(name, x, bins, range, like_data=True)


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray]:
    """Return the count or the weight in each bin, and the edges.

    `bins` is a number, edges, or the name of an estimator. Without edges or a `range`, the call
    waits for the least and the greatest element.

    >>> gnp.histogram([1, 2, 2, 9], bins=2)[0].tolist()
    [3, 1]
    """
    x = _sample("histogram", a, bins, weights)
    terms = _weights("histogram", x, weights, x.shape)
    x = x.reshape(-1)
    found = _bins_of_vector("histogram", x, bins, range, weights)
    totals = _binned("histogram", [x], [found], terms)
    totals = totals if terms is None else asarray(totals, terms.dtype)
    if density:
        totals = totals / asarray(found.widths(), backend_of(x).default_float) / totals.sum()
    return totals, found.edges


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, list[ndarray]]:
    """Return the histogram of the rows of a matrix, or of a sequence of columns, and its edges."""
    name = "histogramdd"
    x = _sample(name, sample, weights)
    if x.ndim not in (1, 2):
        raise ValueError(f"{name}: sample must have 1 or 2 dimensions, got shape {x.shape}")
    columns = [x] if x.ndim == 1 else list(x.T if hasattr(sample, "shape") else x)
    each_bins = bins if isinstance(bins, list | tuple) or ndim(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    if not len(each_bins) == len(ranges) == len(columns):
        raise ValueError(f"{name}: bins and range need an entry for each of {len(columns)} axes")
    found = [
        bins_for(name, *arguments, like_data=False)
        for arguments in zip(columns, each_bins, ranges, strict=True)
    ]
    real = backend_of(x).default_float
    terms = _weights(name, x, weights, columns[0].shape)
    terms = None if terms is None else terms.astype(real, casting="same_kind", copy=False)
    totals = asarray(_binned(name, columns, found, terms), real)
    if density:
        volumes = found[0].widths()
        for one in found[1:]:
            volumes = ufuncs.multiply.outer(asarray(volumes, real), one.widths())
        totals = totals / volumes / totals.sum()
    return totals, [one.edges for one in found]


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """Return the histogram of the points `(x, y)`, and its edges along each axis."""
    if (isinstance(bins, list | tuple) or ndim(bins)) and len(bins) != 2:
        bins = [bins, bins]
    totals, (x_edges, y_edges) = histogramdd([x, y], bins, range, density, weights)
    return totals, x_edges, y_edges
