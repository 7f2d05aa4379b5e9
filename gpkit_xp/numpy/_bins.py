"""The bins of a histogram along one axis: how they are chosen, and which one a value falls in."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._api._operands import flat
from .._core import BaseArray, backend_of, for_read, joining
from .._runtime.primitives.sorts import Sorts
from .._spec import dtypes
from ._arguments import as_inexact, asarray, beside, ndarray, on_host, promoted, to_strict
from ._ndarray import from_view
from ._promotion import available
from ._quantiles import percentile
from ._shaping import ndim
from ._sorting import searchsorted


class Bins(NamedTuple):
    """Each bin holds its lower edge, and the last one its upper edge too."""

    edges: ndarray
    is_even: bool

    @property
    def count(self) -> int:  # type: ignore[override]
        return max(len(self.edges) - 1, 0)

    def widths(self) -> ndarray:
        return self.edges[1:] - self.edges[:-1]

    def counts(self, x: ndarray) -> ndarray | None:
        """Return how many of the vector `x` lie in each bin, if the device has a kernel for it."""
        if not (self.is_even and x.size and x.dtype == self.edges.dtype):
            return None
        sorts = backend_of(x).get(Sorts)
        found = sorts.count_in_bins(flat(to_strict(x)), for_read(self.edges))
        return None if found is None else from_view(found)

    def hold(self, x: ndarray) -> ndarray:
        """Return whether each element lies in some bin."""
        return (x >= self.edges[:1]) & (x <= self.edges[-1:])

    def index_of(self, x: ndarray) -> ndarray:
        """Return the bin of each element, or any bin if it has none."""
        last = self.count - 1
        if not self.is_even:
            return (searchsorted(self.edges, x, "right") - 1).clip(0, last)
        x, edges = promoted(x, self.edges)
        if x.dtype in dtypes.HALF:
            x, edges = asarray(x, dtypes.float32), asarray(edges, dtypes.float32)
        share = (x - edges[:1]) / (edges[-1:] - edges[:1])
        guess = asarray(share * self.count, dtypes.int32).clip(0, last)
        # Rounding may put an element that is close to an edge on its wrong side.
        return (guess - (x < edges[guess]) + (x >= edges[guess + 1])).clip(0, last)


def bounds_of(x: ndarray) -> NDArray[Any]:
    """Wait for the least and the greatest element."""
    ends = joining.stack([to_strict(x.min()), to_strict(x.max())])
    return backend_of(x).to_numpy(for_read(ends))


def _freedman_diaconis(x: ndarray, span: float) -> float:
    lower, upper = percentile(x, [25, 75]).tolist()
    return float(2 * (upper - lower) * x.size ** (-1 / 3))


def _doane(x: ndarray, span: float) -> float:
    n, deviation = x.size, float(x.std())
    if n <= 2 or not deviation:
        return 0
    skew = float((((x - x.mean()) / deviation) ** 3).mean())
    skew_error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return span / (1 + math.log2(n) + math.log2(1 + abs(skew) / skew_error))


def _automatic(x: ndarray, span: float) -> float:
    robust = max(_freedman_diaconis(x, span), _ESTIMATORS["sqrt"](x, span) / 2)
    return min(robust, _ESTIMATORS["sturges"](x, span))


# Each gives the width of a bin, for data and the distance between their extremes.
_ESTIMATORS: dict[str, Callable[[ndarray, float], float]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x, span: span / (2 * x.size ** (1 / 3)),
    "scott": lambda x, span: (24 * math.sqrt(math.pi) / x.size) ** (1 / 3) * float(x.std()),
    "sqrt": lambda x, span: span / math.sqrt(x.size),
    "sturges": lambda x, span: span / (math.log2(x.size) + 1),
}


def _estimated_count(name: str, estimator: str, x: ndarray, ends: Any, is_cut: bool) -> int:
    if estimator not in _ESTIMATORS:
        raise ValueError(f"{name}: the estimators are {', '.join(_ESTIMATORS)}, got {estimator!r}")
    low, high = map(float, ends)
    data = as_inexact(x)
    data = data[(data >= low) & (data <= high)] if is_cut else data
    width = _ESTIMATORS[estimator](data, float(np.ptp(bounds_of(data)))) if data.size else 0
    if not width:
        return 1
    return math.ceil((high - low) / (max(width, 1) if x.dtype.kind in "iu" else width))


def _ends(name: str, x: ndarray, range: Any) -> tuple[Any, Any]:
    if range is not None:
        low, high = (on_host(end)[()] if isinstance(end, BaseArray) else end for end in range)
    else:
        low, high = bounds_of(x) if x.size else (0, 1)
    if not (-math.inf < low <= high < math.inf):
        whose = "the range of the data" if range is None else "range"
        raise ValueError(f"{name}: {whose} must be finite and must not fall, got [{low}, {high}]")
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def bins_for(name: str, x: ndarray, bins: Any, range: Any, *, like_data: bool) -> Bins:
    """Return the bins of the vector `x`. Even edges promote with its dtype if `like_data`."""
    if not isinstance(bins, str) and ndim(bins):
        edges = on_host(bins)
        if edges.ndim != 1 or (edges[1:] < edges[:-1]).any():
            raise ValueError(f"{name}: the edges must be a vector that increases monotonically")
        return Bins(beside(x, bins, available(edges.dtype, backend_of(x))), False)
    ends = _ends(name, x, range)
    if isinstance(bins, str):
        count = _estimated_count(name, bins, x, ends, range is not None)
    elif (count := operator.index(bins)) < 1:
        raise ValueError(f"{name}: the number of bins must be positive, got {count}")
    dtype = np.result_type(*ends, 0.0, *[x.dtype] * like_data)
    edges = np.linspace(*ends, count + 1, dtype=available(dtype, backend_of(x)))
    if not (edges[1:] > edges[:-1]).all():
        raise ValueError(f"{name}: too many bins: {dtype} has no {count} between {ends}")
    return Bins(beside(x, edges), True)
