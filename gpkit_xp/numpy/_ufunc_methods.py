"""`reduce`, `accumulate`, `reduceat` and `at`, for any ufunc.

Where the core has a fold or a scan for the function, that does the work. Otherwise an associative
function takes a number of elementwise steps that grows with the logarithm of the length, and any
other one takes a step for each element.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import _core
from .._api import cumulative, searching, sorting
from .._api.scatter_add import add_at
from .._core import backend_of, joining, unwrap
from .._core.indices import iota
from .._core.shaping import broadcast_view, moveaxis
from .._runtime.primitives.gather_scatter import taken_shape
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.folds import FOLD
from .._spec.ops import OP
from .._spec.shapes import normalize_axis
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    as_axes,
    as_dtype,
    as_mask,
    asarray,
    beside,
    finish,
    from_strict,
    ndarray,
    require_out,
    to_strict,
)
from ._calls import compute
from ._ndarray import from_view
from ._subscripts import as_index, look_up

if TYPE_CHECKING:
    from ._ufunc import ufunc

_ASSOCIATIVE = {
    "add", "multiply", "maximum", "minimum", "fmax", "fmin", "logical_and", "logical_or",
    "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor", "gcd", "lcm", "hypot", "logaddexp",
    "logaddexp2",
}  # fmt: skip
_FOLDS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_BOOLEAN_FOLDS = {
    **dict.fromkeys(("add", "maximum", "fmax", "logical_or", "bitwise_or"), "any"),
    **dict.fromkeys(("multiply", "minimum", "fmin", "logical_and", "bitwise_and"), "all"),
}
_SCANS = {"add": cumulative.cumulative_sum, "multiply": cumulative.cumulative_prod}
_WIDENED = {"b": dtypes.int64, "i": dtypes.int64, "u": dtypes.uint64}


def require_binary(function: "ufunc", method: str) -> None:
    """Raise unless `function` has two operands and one result."""
    if (function.nin, function.nout) != (2, 1):
        raise ValueError(f"{function.__name__}.{method}: only a binary function has this method")


def _running_dtype(function: "ufunc", x: ndarray, dtype: DTypeLike, out: Any) -> DType:
    """Return the dtype in which `function` combines the elements of `x`."""
    if dtype is not None:
        wanted = as_dtype(dtype)
    elif isinstance(out, ndarray):
        wanted = out.dtype
    else:
        wanted = _WIDENED.get(x.dtype.kind, x.dtype) if function.__name__ in _SCANS else x.dtype
    first, _, result = function.loop_for(x, wanted, wanted)
    if first != result and not function.__name__.startswith("logical"):
        raise TypeError(f"{function.__name__}: results of {result} do not combine with {first}")
    running: DType = result
    return running


def _choose(condition: ndarray, a: ndarray, b: Any) -> ndarray:
    return compute(OP["where"], a.dtype, condition, a, b)


def _to_front(x: ndarray, axes: Sequence[int]) -> ndarray:
    """Return `x` with `axes` merged into its first axis."""
    if len(axes) == 1 and axes[0] == 0:
        return x
    moved = moveaxis(to_strict(x), tuple(axes), tuple(range(len(axes))))
    shape = (math.prod(moved.shape[: len(axes)]), *moved.shape[len(axes) :])
    return from_strict(_core.reshape(moved, shape))


def _from_front(x: ndarray, axis: int) -> ndarray:
    return from_strict(moveaxis(to_strict(x), 0, axis))


def _joined(*parts: ndarray) -> ndarray:
    return from_strict(joining.concat([to_strict(part) for part in parts]))


def _count(x: ndarray, count: int) -> ndarray:
    return from_strict(iota(count, backend_of(x)))


def _identity(function: "ufunc", x: ndarray) -> ndarray | None:
    if function.identity is None:
        return None
    return beside(x, function.identity, None if x.dtype.kind == "u" else x.dtype).astype(x.dtype)


def reduce(
    function: "ufunc",
    array: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: ArrayLike,
) -> ndarray:
    require_binary(function, "reduce")
    name, x = function.__name__, asarray(array)
    x = asarray(x, _running_dtype(function, x, dtype, out))
    axes = () if x.ndim == 0 and axis in (0, -1) else as_axes(name, axis, x.ndim)
    start = None if initial is None else beside(x, initial, x.dtype)
    mask = None
    if where is not True:
        mask = from_strict(broadcast_view(name, to_strict(as_mask(name, x, where)), x.shape))
    is_empty = any(x.shape[one] == 0 for one in axes)
    neutral = _identity(function, x) if is_empty or mask is not None else None
    if start is None and neutral is None and (is_empty or mask is not None):
        cause = "over an empty axis" if is_empty else "with where="
        raise ValueError(f"{name}: the function has no identity, so {cause} it needs initial=")
    shape = tuple([1 if at in axes else n for at, n in enumerate(x.shape)])
    if name not in _ASSOCIATIVE and len(axes) > 1:
        raise ValueError(f"{name}: the order of its operands matters, so it reduces one axis only")

    if is_empty:
        value = neutral if start is None else start
        result = from_strict(broadcast_view(name, to_strict(value), shape)).__copy__()
    elif name in _ASSOCIATIVE:
        if mask is not None:
            # The functions without an identity may see `start` any number of times.
            x = _choose(mask, x, start if neutral is None else neutral)
        result = _reduce_in_any_order(function, x, axes)
        result = result if start is None else function(start, result)
    else:
        masks = None if mask is None else _to_front(mask, axes)
        result = _reduce_in_order(function, _to_front(x, axes), start, masks)
    kept = shape if keepdims else tuple([n for at, n in enumerate(x.shape) if at not in axes])
    return finish(name, _core.reshape(to_strict(result), kept), out)


def _reduce_in_any_order(function: "ufunc", x: ndarray, axes: tuple[int, ...]) -> ndarray:
    name = function.__name__
    fold = (_BOOLEAN_FOLDS if x.dtype == dtypes.bool_ else _FOLDS).get(name)
    if fold is not None and (x.dtype.kind != "c" or name in _SCANS):
        dtype = x.dtype if fold in ("sum", "prod") else None
        return from_strict(_core.reduce(FOLD[fold], to_strict(x), axes, False, dtype))
    x = _to_front(x, axes)
    while (count := len(x)) > 1:
        pairs = function(x[0 : count - 1 : 2], x[1::2])
        x = _joined(pairs, x[-1:]) if count % 2 else pairs
    neutral = _identity(function, x)  # NumPy starts from it, and `gcd(0, x)` is not always `x`
    return x[0, ...].__copy__() if neutral is None else function(neutral, x[0, ...])


def _reduce_in_order(
    function: "ufunc", x: ndarray, start: ndarray | None, masks: ndarray | None
) -> ndarray:
    result = x[0, ...].__copy__() if start is None else start
    for at in range(start is None, len(x)):
        combined = function(result, x[at, ...])
        result = combined if masks is None else _choose(masks[at, ...], combined, result)
    return result


def _scan_segments(function: "ufunc", x: ndarray, ranks: ndarray | None, longest: int) -> ndarray:
    """Accumulate along the first axis. A row whose rank is 0 starts afresh."""
    x = x.__copy__()
    if ranks is not None:
        ranks = ranks[(slice(None), *[None] * (x.ndim - 1))]
    if function.__name__ in _ASSOCIATIVE:
        for shift in (1 << power for power in range((longest - 1).bit_length())):
            combined = function(x[:-shift], x[shift:])
            if ranks is not None:
                combined = _choose(ranks[shift:] >= shift, combined, x[shift:])
            x = _joined(x[:shift], combined)
    else:
        for rank in range(1, longest):
            if ranks is None:
                x[rank] = function(x[rank - 1], x[rank])
            else:
                x[1:] = _choose(ranks[1:] == rank, function(x[:-1], x[1:]), x[1:])
    return x


def accumulate(
    function: "ufunc", array: ArrayLike, axis: int, dtype: DTypeLike, out: Any
) -> ndarray:
    require_binary(function, "accumulate")
    name, x = function.__name__, asarray(array)
    if x.ndim == 0:
        raise TypeError(f"{name}.accumulate: the array must have an axis, got a 0-D one")
    dtype, axis = _running_dtype(function, x, dtype, out), normalize_axis(name, axis, x.ndim)
    if name in _SCANS and dtype != dtypes.bool_:
        # The scan widens as it reads, but reads only numbers, and drops no imaginary part.
        x = x.view(dtypes.uint8) if x.dtype == dtypes.bool_ else x
        x = asarray(x, dtype) if x.dtype.kind == "c" else x
        return finish(name, _SCANS[name](to_strict(x), axis=axis, dtype=dtype), out)
    x = _to_front(asarray(x, dtype), [axis])
    return finish(name, _from_front(_scan_segments(function, x, None, max(len(x), 1)), axis), out)


def reduceat(
    function: "ufunc", array: ArrayLike, indices: ArrayLike, axis: int, dtype: DTypeLike, out: Any
) -> ndarray:
    require_binary(function, "reduceat")
    name, x = f"{function.__name__}.reduceat", asarray(array)
    axis = normalize_axis(name, axis, x.ndim)
    x = _to_front(asarray(x, _running_dtype(function, x, dtype, out)), [axis])
    starts = asarray(as_index(x, indices), dtypes.int64)
    if starts.ndim != 1:
        raise ValueError(f"{name}: indices must have 1 dimension, got shape {starts.shape}")
    if starts.size == 0:
        return finish(name, _from_front(x[:0].__copy__(), axis), out)
    if ((starts < 0) | (starts >= len(x))).any():
        raise IndexError(f"{name}: the indices must lie from 0 to {len(x) - 1}")
    lengths = (_joined(starts[1:], beside(x, [len(x)])) - starts).clip(1)
    ends = lengths.cumsum()
    owners = _count(x, len(starts)).repeat(lengths)
    ranks = _count(x, len(owners)) - (ends - lengths)[owners]
    scanned = _scan_segments(function, x[starts[owners] + ranks], ranks, int(lengths.max()))
    return finish(name, _from_front(scanned[ends - 1], axis), out)


def at(function: "ufunc", a: ndarray, key: Any, b: ArrayLike) -> None:
    name = f"{function.__name__}.at"
    if function.nout != 1 or (b is None) != (function.nin == 1):
        raise ValueError(f"{name}: the function has {function.nin} operands, and needs one result")
    if function.__name__ == "add" and _is_plain_sum(a, key, b):
        add_at(name, to_strict(a), to_strict(key), to_strict(b))
        return
    base, axes, axis, indices = look_up(name, require_out(name, a, "a"), key)
    view, count = unwrap(base).permute(axes), len(indices)
    indexed = range(axis, axis + count)
    target = from_view(view.permute([*indexed, *range(axis), *range(axis + count, view.ndim)]))
    coordinates = tuple([from_view(index).reshape(-1) for index in indices])
    operands = []
    if b is not None:
        values = broadcast_view(name, to_strict(beside(a, b)), taken_shape(view, axis, indices))
        operands = [_to_front(from_strict(values), range(axis, axis + indices[0].ndim))]
    function.loop_for(target, target.dtype, *[x.dtype for x in operands])
    if function.__name__ == "add" and _sums_in(target.dtype, operands[0].dtype):
        _add_rows(name, target, coordinates, asarray(operands[0], target.dtype))
    else:
        _update_rows(function, target, coordinates, operands)


def _is_plain_sum(a: Any, key: Any, b: Any) -> bool:
    """Whether the arguments of `add.at` are the usual ones: a row of numbers for each index."""
    if not (type(a) is type(key) is type(b) is ndarray and a.device is key.device is b.device):
        return False
    fits = a.ndim > 0 and key.ndim == 1 and b.shape == (*key.shape, *a.shape[1:])
    is_usual = a.dtype is b.dtype and a.dtype.kind in "iufc" and key.dtype.kind == "i"
    return fits and is_usual and not unwrap(a).readonly


def _sums_in(target: DType, term: DType) -> bool:
    """Whether converting the terms before they are added is as good as converting each sum."""
    if target in dtypes.INTEGER:
        return term in dtypes.INTEGER_OR_BOOLEAN
    return target in dtypes.COMPLEX or (target in dtypes.FLOATING and term not in dtypes.COMPLEX)


def _row_numbers(target: ndarray, coordinates: tuple[ndarray, ...]) -> ndarray:
    """Check indices into the first axes of `target`, and return those into the merged axes."""
    target[coordinates]  # it is dropped without running, if the indices are known to be in range
    rows = beside(target, 0)
    for index, extent in zip(coordinates, target.shape, strict=False):
        rows = rows * extent + asarray(index, dtypes.int64) % max(extent, 1)
    return rows


def _add_rows(name: str, target: ndarray, coordinates: tuple[ndarray, ...], terms: ndarray) -> None:
    rows = coordinates[0] if len(coordinates) == 1 else _row_numbers(target, coordinates)
    merged = _to_front(target, range(len(coordinates)))
    add_at(name, to_strict(merged), to_strict(rows), to_strict(terms))
    target[...] = merged.reshape(target.shape)  # which does nothing unless `merged` is a copy


def _update_rows(
    function: "ufunc", target: ndarray, coordinates: tuple[ndarray, ...], operands: list[ndarray]
) -> None:
    """Apply `function` to the row of `target` at each of `coordinates`, one after the other."""
    rows = _row_numbers(target, coordinates)
    if rows.size == 0 or target.size == 0:
        return
    order = from_strict(sorting.argsort(to_strict(rows)))
    ordered = to_strict(rows[order])
    ranks = _count(target, len(rows)) - from_strict(searching.searchsorted(ordered, ordered))
    longest = int(ranks.max()) + 1
    coordinates = tuple([index[order] for index in coordinates])
    operands = [x[order] for x in operands]
    if function.__name__ in _ASSOCIATIVE:
        dtype = function.loop_for(target, target.dtype, operands[0].dtype)[-1]
        if dtype.kind == target.dtype.kind:
            # Of the writes to one row the last wins, and that one has seen all of its operands.
            totals = _scan_segments(function, asarray(operands[0], dtype), ranks, longest)
            target[coordinates] = function(target[coordinates], totals)
            return
    for rank in range(longest):
        (now,) = (ranks == rank).nonzero()
        key = tuple([index[now] for index in coordinates])
        target[key] = function(target[key], *[x[now] for x in operands])
