"""Two ways to find the distinct values of an array: counting them in a table, and sorting."""

from functools import cached_property

from .._core import Array, assign, backend_of, cast, for_read, wrap
from .._runtime.primitives.gather_scatter import GatherScatter
from .._runtime.primitives.scans import Scans
from .._runtime.primitives.selection import Selection
from .._runtime.primitives.sorts import Detail, Histogram, Sorts
from .._runtime.view import View
from .._spec import dtypes
from ._checks import require_array
from ._operands import flat, picked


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


def _ranks(mask: View) -> View:
    """Return the rank of each true element of a vector among the true ones."""
    backend = mask.backend
    size = mask.size
    counts = backend.empty((1, size, 1), dtypes.int64)
    if size:
        backend.get(Scans).scan(counts, mask.reshape(counts.shape), "add")
    return for_read(wrap(counts.reshape((size,))) - 1)


class Counted:
    """A vector of integers, and how often it holds each one of a narrow range."""

    def __init__(self, source: View, histogram: Histogram) -> None:
        self._source = source
        self._table = histogram.table
        self._least = (histogram.least + 2**63) % 2**64 - 2**63  # as an int64; both wrap alike
        occurs = self._row(0)
        self._occurs = occurs if occurs.dtype == dtypes.bool_ else for_read(wrap(occurs) != 0)
        self._slots = source.backend.get(Selection).positions(self._occurs)

    def values(self) -> Array:
        return cast(wrap(self._slots) + self._least, self._source.dtype)

    def indices(self) -> Array:
        leads = wrap(picked(self._row(1), self._slots))
        return self._source.size - cast(leads, dtypes.int64)

    def counts(self) -> Array:
        return cast(wrap(picked(self._row(0), self._slots)), dtypes.int64)

    def inverse(self) -> View:
        slots = self._source
        if self._least or slots.dtype == dtypes.bool_:
            slots = for_read(cast(wrap(slots), dtypes.int64) - self._least)
        return picked(_ranks(self._occurs), slots)

    def _row(self, row: int) -> View:
        span = self._table.shape[1]
        return self._table.strided((span,), (1,), row * span)


class Sorted:
    """The elements of a vector, sorted, and the mask of those that start a run of equal ones."""

    def __init__(self, source: View, with_order: bool) -> None:
        self._backend = backend = source.backend
        size = source.size
        if size == 0:
            self._order = backend.empty((0,), dtypes.int64)
            self._ordered = source
        elif with_order or source.dtype in dtypes.COMPLEX:
            self._order = _order_of(source)
            self._ordered = picked(source, self._order)
        else:
            row = backend.get(Sorts).sort(source.reshape((1, size)), False)
            self._ordered = row.reshape((size,))
        self._starts = backend.empty((size,), dtypes.bool_)
        if size:
            ordered, starts = wrap(self._ordered), wrap(self._starts)
            assign(starts[:1], True)
            assign(starts[1:], ordered[1:] != ordered[:-1])

    @cached_property
    def _firsts(self) -> View:
        return self._backend.get(Selection).positions(self._starts)

    def values(self) -> Array:
        if "_firsts" in vars(self):
            return wrap(picked(self._ordered, self._firsts))
        return wrap(self._backend.get(Selection).select(self._ordered, self._starts))

    def indices(self) -> Array:
        return wrap(picked(self._order, self._firsts))

    def counts(self) -> Array:
        firsts = wrap(self._firsts)
        counts = wrap(self._backend.empty(firsts.shape, dtypes.int64))
        if firsts.size:
            assign(counts[:-1], firsts[1:] - firsts[:-1])
            assign(counts[-1:], self._starts.size - firsts[-1:])
        return counts

    def inverse(self) -> View:
        out = self._backend.empty(self._order.shape, dtypes.int64)
        self._backend.get(GatherScatter).put(
            out, 0, [self._order], _ranks(self._starts), trusted=True, distinct=True
        )
        return out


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
