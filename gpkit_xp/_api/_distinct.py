"""Two ways to find the distinct values of an array: counting them in a table, and sorting."""

from functools import cached_property

from .._core import Array, backend_of, cast, empty, for_read, full, wrap
from .._core.gathering import take
from .._core.joining import concat
from .._core.ranges import note_range
from .._runtime.primitives.gather_scatter import GatherScatter
from .._runtime.primitives.scans import Scans
from .._runtime.primitives.sorts import Detail, Histogram, Sorts
from .._runtime.view import View
from .._spec import dtypes
from ._checks import require_array
from ._operands import flat, picked, true_positions
from .elementwise import clip


def distinct(
    name: str, x: Array, *, counts: bool = False, indices: bool = False, inverse: bool = False
) -> "Counted | Sorted":
    """Find the distinct values of `x`. The keywords name what else will be asked of the result."""
    require_array(name, x, dtypes.ALL)
    source = flat(x)
    backend = backend_of(x)
    if x.size > backend.tuning.histogram.counted_above and x.dtype in dtypes.INTEGER_OR_BOOLEAN:
        detail = Detail.LEADS if indices else Detail.COUNTS if counts else Detail.PRESENCE
        histogram = backend.get(Sorts).histogram(source, detail)
        if histogram is not None:
            return Counted(source, histogram)
    return Sorted(source, indices or inverse)


def _ranks(mask: Array) -> Array:
    """Return the rank of each true element of a vector among the true ones."""
    backend = backend_of(mask)
    counts = backend.empty((1, mask.size, 1), dtypes.int64)
    if mask.size:
        backend.get(Scans).scan(counts, for_read(mask).reshape(counts.shape), "add")
    return wrap(counts.reshape(mask.shape)) - 1


class Counted:
    """A vector of integers, and how often it holds each one of a narrow range."""

    def __init__(self, source: View, histogram: Histogram) -> None:
        self._source = wrap(source)
        self._table = wrap(histogram.table)
        self._least = (histogram.least + 2**63) % 2**64 - 2**63  # as an int64; both wrap alike
        occurs = self._table[0, :]
        self._occurs = occurs if occurs.dtype == dtypes.bool_ else occurs != 0
        self._slots = true_positions(self._occurs)

    def values(self) -> Array:
        return cast(self._slots + self._least, self._source.dtype)

    def indices(self) -> Array:
        return self._source.size - cast(take(self._table[1, :], self._slots), dtypes.int64)

    def counts(self) -> Array:
        return cast(take(self._table[0, :], self._slots), dtypes.int64)

    def inverse(self) -> Array:
        slots = cast(self._source, dtypes.int64) - self._least
        return take(_ranks(self._occurs), clip(slots, 0, self._occurs.size - 1))


class Sorted:
    """The elements of a vector, sorted, and the mask of those that start a run of equal ones."""

    def __init__(self, source: View, with_order: bool) -> None:
        self._backend = backend = source.backend
        size = source.size
        if size == 0:
            self._order = empty((0,), dtypes.int64, backend)
            self._ordered = wrap(source)
            self._starts = empty((0,), dtypes.bool_, backend)
            return
        if with_order or source.dtype in dtypes.COMPLEX:
            order = _order_of(source)
            note_range(order, 0, size - 1)
            self._order = wrap(order)
            self._ordered = take(wrap(source), self._order)
        else:
            row = backend.get(Sorts).sort(source.reshape((1, size)), False)
            self._ordered = wrap(row.reshape((size,)))
        first = full((1,), True, dtypes.bool_, backend)
        self._starts = concat([first, self._ordered[1:] != self._ordered[:-1]])

    @cached_property
    def _firsts(self) -> Array:
        return true_positions(self._starts)

    def values(self) -> Array:
        if "_firsts" in vars(self):
            return take(self._ordered, self._firsts)
        return self._ordered[self._starts]

    def indices(self) -> Array:
        return take(self._order, self._firsts)

    def counts(self) -> Array:
        end = full((1,), self._starts.size, dtypes.int64, self._backend)
        bounds = concat([self._firsts, end])
        return bounds[1:] - bounds[:-1]

    def inverse(self) -> Array:
        out = self._backend.empty(self._order.shape, dtypes.int64)
        order, ranks = for_read(self._order), for_read(_ranks(self._starts))
        self._backend.get(GatherScatter).put(out, 0, [order], ranks, trusted=True, distinct=True)
        return wrap(out)


def _order_of(source: View) -> View:
    """Return the positions that sort a vector; a complex one by real, then by imaginary part."""
    backend = source.backend
    size = source.size
    if source.dtype not in dtypes.COMPLEX:
        row = backend.contiguous(source).reshape((1, size))
        return backend.get(Sorts).argsort(row, False).reshape((size,))
    parts = source.reinterpret(dtypes.real_of(source.dtype))
    real, imaginary = (parts.strided((size,), (2,), skip) for skip in (0, 1))
    minor = _order_of(imaginary)
    return picked(minor, _order_of(picked(real, minor)))
