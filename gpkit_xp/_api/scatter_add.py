"""Adding up values by an index, with the same bits on every run."""

from math import prod

from .._core import (
    Array,
    assign,
    backend_of,
    cast,
    for_read,
    for_write,
    full,
    reshape,
    unwrap,
    wrap,
)
from .._core.gathering import gather, out_of_range
from .._core.ranges import is_within, note_range
from .._runtime.primitives.gather_scatter import GatherScatter
from .._spec import dtypes
from ._operands import flat
from .searching import searchsorted, where
from .sorting import sort


def sum_by_index(name: str, index: Array, values: Array, extent: int) -> Array:
    """Return, for each position below `extent`, the sum of the `values` whose `index` it is.

    `index` is a vector with an entry for each row of `values`; a negative one counts from the end.
    Sums of integers are int64, and those of 16-bit floats are float32. The call waits for the
    device unless the indices are known to be in range.
    """
    backend = backend_of(values)
    if values.dtype == dtypes.bool_:
        values = cast(values, dtypes.uint8)
    elif values.dtype in dtypes.HALF:
        values = cast(values, dtypes.float32)
    dtype = dtypes.int64 if values.dtype in dtypes.INTEGER else values.dtype
    shape = (extent, *values.shape[1:])
    if values.size == 0 or extent == 0:
        _require_in_range(name, index, extent)
        return full(shape, 0, dtype, backend)
    terms = for_read(reshape(values, (index.size, prod(shape[1:]))))
    if dtype in dtypes.COMPLEX:
        terms = backend.contiguous(terms).reinterpret(dtypes.real_of(dtype))
    trusted = is_within(unwrap(index), -extent, extent - 1)
    positions = flat(index)
    sums = backend.get(GatherScatter).sum_by_index(positions, terms, extent, trusted=trusted)
    if sums is None:
        raise out_of_range(name, [positions], [extent])
    note_range(unwrap(index), -extent, extent - 1)
    return wrap(sums.reinterpret(dtype).reshape(shape))


def add_at(name: str, target: Array, index: Array, values: Array) -> None:
    """Add each row of `values` to the row of `target` that the vector `index` gives for it.

    `values` has the dtype of `target`. If an index is out of range, nothing is written.
    """
    backend, extent = backend_of(target), target.shape[0]
    if extent <= index.size * backend.tuning.scatter_add.rows_per_index:
        assign(target, _plus(target, sum_by_index(name, index, values, extent)))
    elif index.size:
        # Each row that occurs gets one of as many slots as there are indices.
        before = gather(name, unwrap(target), 0, [unwrap(index)])
        rows = cast(index, dtypes.int64) % extent
        slots = searchsorted(sort(rows), rows) % index.size
        sums = sum_by_index(name, slots, values, index.size)
        after = _plus(before, gather(name, unwrap(sums), 0, [unwrap(slots)]))
        # The writes to one row all have the same value, so they need no order.
        places, sources = for_read(rows), for_read(after)
        backend.get(GatherScatter).put(
            for_write(target), 0, [places], sources, trusted=True, distinct=True
        )


def _plus(x: Array, sums: Array) -> Array:
    """Return `x + sums` in the dtype of `x`. A negative zero that gets nothing stays one."""
    return where(sums == 0, x, cast(cast(x, sums.dtype) + sums, x.dtype))


def _require_in_range(name: str, index: Array, extent: int) -> None:
    nothing = full((extent, 0), 0, dtypes.uint8, backend_of(index))
    gather(name, unwrap(nothing), 0, [unwrap(index)])
