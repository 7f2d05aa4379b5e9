"""Running sums and products, and `repeat`, which is built on them."""

from math import prod

from .._core import (
    Array,
    assign,
    backend_of,
    binary,
    cast,
    empty,
    for_read,
    reduce,
    reshape,
    unwrap,
    wrap,
)
from .._core.indices import iota, scan_later
from .._core.joining import stretched
from .._runtime.primitives.scans import Scans
from .._runtime.primitives.sorts import Sorts
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.folds import FOLD
from .._spec.ops import OP
from .._spec.shapes import normalize_axis
from ._checks import (
    common_backend,
    refuse_complex_to_real,
    require_array,
    require_dtype,
    require_int,
    require_shape,
)
from ._operands import flat, picked

__all__ = ["cumulative_prod", "cumulative_sum", "repeat"]


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running product along `axis`, with the rules of `cumulative_sum`.

    On a GPU a long real product keeps its exponent apart, so one result that overflows or
    underflows does not spoil those after it.
    """
    return _scan("cumulative_prod", "multiply", 1, x, axis, dtype, bool(include_initial))


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sum along `axis`, which only a vector may leave out.

    Elements are converted to `dtype` first; by default integers become 64 bits wide. With
    `include_initial`, the result starts with the empty sum. Terms are grouped in a way that depends
    on shape, dtype and device alone, so every run gives the same bits.

    >>> [int(v) for v in xp.cumulative_sum(xp.asarray([1, 2, 3]), include_initial=True)]
    [0, 1, 3, 6]
    """
    return _scan("cumulative_sum", "add", 0, x, axis, dtype, bool(include_initial))


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeat each element along `axis`, or of flattened `x`, `repeats` times.

    An array gives one count for each element, or one for all. The call then waits for the device,
    because the shape of the result depends on the data.

    >>> [int(v) for v in xp.repeat(xp.asarray([7, 8, 9]), xp.asarray([2, 0, 1]))]
    [7, 7, 9]
    """
    require_array("repeat", x)
    if axis is not None:
        axis = normalize_axis("repeat", axis, x.ndim)
    length = x.size if axis is None else x.shape[axis]
    if isinstance(repeats, Array):
        require_array("repeat", repeats, dtypes.INTEGER, "repeats")
        common_backend("repeat", x, repeats)
        if repeats.shape not in ((), (1,), (length,)):
            raise ValueError(
                f"repeat: repeats must have shape (1,) or ({length},), got {repeats.shape}"
            )
        if repeats.size == 1:
            repeats = int(repeats[0] if repeats.ndim else repeats)
        elif repeats.size == 0:
            repeats = 0
    else:
        repeats = require_int("repeat", repeats, "repeats")
    source, axis = (unwrap(reshape(x, (x.size,))), 0) if axis is None else (unwrap(x), axis)
    if isinstance(repeats, Array):
        return _repeat_each(source, axis, repeats)
    return _repeat_all(source, axis, repeats)


def _repeat_all(source: View, axis: int, count: int) -> Array:
    if count < 0:
        raise ValueError(f"repeat: repeats must not be negative, got {count}")
    backend, shape, strides = source.backend, source.shape, source.strides
    split = axis + 1
    longer = (*shape[:axis], shape[axis] * count, *shape[split:])
    if 0 in require_shape("repeat", longer, source.itemsize):
        return empty(longer, source.dtype, backend)
    axes = list(zip(shape, strides, strict=True))
    axes.insert(split, (count, 0))
    return stretched(source, axes, longer)


def _repeat_each(source: View, axis: int, repeats: Array) -> Array:
    backend = source.backend
    counts = cast(repeats, dtypes.int64)
    ends = cumulative_sum(counts)
    # The first sum that overflows is negative.
    if int(reduce(FOLD["min"], binary(OP["minimum"], counts, ends), None, False)) < 0:
        least = int(reduce(FOLD["min"], repeats, None, False))
        if least < 0:
            raise ValueError(f"repeat: repeats must not be negative, got {least}")
        raise ValueError("repeat: the sum of repeats does not fit in 64 bits")
    total = int(ends[-1])
    shape = (*source.shape[:axis], total, *source.shape[axis + 1 :])
    if 0 in require_shape("repeat", shape, source.itemsize):
        return empty(shape, source.dtype, backend)
    owners = backend.get(Sorts).search(for_read(ends), for_read(iota(total, backend)), True)
    return wrap(picked(for_read(wrap(source)), owners, axis))


def _scan(
    name: str,
    op: str,
    initial: int,
    x: Array,
    axis: int | None,
    dtype: DType | None,
    include_initial: bool,
) -> Array:
    require_array(name, x, dtypes.NUMERIC)
    shape, backend = x.shape, backend_of(x)
    if not shape:
        raise ValueError(
            f"{name}: x must have at least 1 dimension, got a 0-d array; "
            "add one with xp.reshape(x, (1,))"
        )
    if axis is None and len(shape) > 1:
        raise ValueError(f"{name}: axis is required unless x is a vector, got shape {shape}")
    axis = 0 if axis is None else normalize_axis(name, axis, len(shape))
    dtype = _result_dtype(name, x, dtype)
    if backend.fuses and x.size >= backend.tuning.scan.least_pending:
        result = scan_later(unwrap(x), FOLD[name.partition("_")[2]], axis, dtype, include_initial)
        if include_initial:
            assign(wrap(unwrap(result).slice(axis, 0, 1)), initial)
        return result
    outer, length, inner = prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])
    out = backend.empty((*shape[:axis], length + include_initial, *shape[axis + 1 :]), dtype)
    if out.size:
        lines = out.reshape((outer, length + include_initial, inner))
        if include_initial:
            backend.fill(lines.slice(1, 0, 1), initial)
            lines = lines.slice(1, 1, length)
        if length:
            backend.get(Scans).scan(lines, flat(x).reshape((outer, length, inner)), op)
    return wrap(out)


def _result_dtype(name: str, x: Array, dtype: DType | None) -> DType:
    if dtype is None:
        return {"i": dtypes.int64, "u": dtypes.uint64}.get(x.dtype.kind, x.dtype)
    dtype = require_dtype(name, dtype, backend_of(x))
    if dtype not in dtypes.NUMERIC:
        raise TypeError(f"{name}: dtype must be numeric, got {dtype}")
    refuse_complex_to_real(name, x.dtype, dtype)
    return dtype
