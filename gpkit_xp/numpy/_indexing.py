"""Functions that read or write the elements that indices or conditions select."""

from collections.abc import Callable, Sequence
from typing import Any

from .._api import indexing, searching
from .._core import backend_of, unwrap
from .._core.indices import iota
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._arguments import (
    ArrayLike,
    as_arrays,
    as_mask,
    as_operands,
    asarray,
    beside,
    finish,
    from_strict,
    ndarray,
    promoted,
    promoted_dtype,
    require_out,
    to_strict,
    write_where,
)
from ._elementwise import clip, where
from ._joining import concatenate, resize, stack
from ._promotion import can_cast
from ._shaping import atleast_1d, broadcast_shapes, broadcast_to, ravel, reshape
from ._subscripts import as_index

__all__ = [
    "argwhere", "choose", "compress", "copyto", "extract", "flatnonzero", "nonzero", "piecewise",
    "place", "put", "put_along_axis", "putmask", "select", "take", "take_along_axis",
]  # fmt: skip


def positions(x: ndarray, count: int) -> ndarray:
    """Return 0, 1, ..., `count` - 1 on the device of `x`."""
    return from_strict(iota(count, backend_of(x)))


def integers_for(x: ndarray, indices: ArrayLike) -> ndarray:
    """Return `indices` as an array beside `x`. Booleans count as 0 and 1."""
    try:
        index = as_index(x, indices)
    except IndexError as error:
        raise TypeError(*error.args) from None
    return asarray(index, dtypes.int64) if index.dtype == dtypes.bool_ else index


def in_range(name: str, index: ndarray, extent: int, mode: str) -> ndarray:
    """Return `index` wrapped or clipped to an axis, or as it is if `mode` is "raise"."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{name}: mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    if mode == "raise" or extent == 0:
        return index
    index = asarray(index, dtypes.int64)
    return index % extent if mode == "wrap" else clip(index, 0, extent - 1)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: ndarray | None = None,
    mode: str = "raise",
) -> ndarray:
    """Return the elements of `a` at `indices` along `axis`, or in flattened `a`."""
    x = beside(indices, a)
    x = reshape(x, (x.size,)) if axis is None or x.ndim == 0 else x
    axis = normalize_axis("take", axis or 0, x.ndim)
    index = in_range("take", integers_for(x, indices), x.shape[axis], mode)
    return finish("take", indexing.gather("take", unwrap(x), axis, [unwrap(index)]), out)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> ndarray:
    """Return, for each line of `arr` along `axis`, its elements at the same line of `indices`."""
    x = beside(indices, arr)
    x, axis = (reshape(x, (x.size,)), 0) if axis is None else (x, axis)
    index = to_strict(as_index(x, indices))
    return from_strict(indexing.take_along_axis(to_strict(x), index, axis=axis))


def put_along_axis(arr: ndarray, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Write `values` where `take_along_axis` would read."""
    name = "put_along_axis"
    x = require_out(name, arr, "arr")
    index = as_index(x, indices)
    if index.ndim != (1 if axis is None else x.ndim):
        raise ValueError(f"{name}: indices of shape {index.shape} do not fit shape {x.shape}")
    if axis is None:
        set_flat(x, index, values)
        return
    key = [positions(x, n)[(..., *[None] * (x.ndim - 1 - at))] for at, n in enumerate(x.shape)]
    key[normalize_axis(name, axis, x.ndim)] = integers_for(x, index)
    x[tuple(key)] = values


def set_flat(x: ndarray, index: Any, values: ArrayLike) -> None:
    """Do `x.ravel()[index] = values`, even if `ravel` would copy."""
    if unwrap(x).can_reshape((x.size,)):
        reshape(x, (x.size,))[index] = values
    else:
        coordinates = indexing.coordinates(to_strict(positions(x, x.size)[index]), x.shape)
        x[coordinates] = values


def put(a: ndarray, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Write the values `v`, repeated as need be, at the flat positions `ind`."""
    x = require_out("put", a, "a")
    index, values = ravel(integers_for(x, ind)), beside(x, v, x.dtype)
    if values.size:
        set_flat(x, in_range("put", index, x.size, mode), resize(values, index.size))


def _mask_like(name: str, x: ndarray, mask: ArrayLike) -> ndarray:
    flags = beside(x, mask, dtypes.bool_)
    if flags.size != x.size:
        raise ValueError(f"{name}: the mask must have {x.size} elements, got {flags.size}")
    return reshape(flags, x.shape)


def putmask(a: ndarray, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` is true, write the element of `values`, repeated, at the same flat position."""
    x = require_out("putmask", a, "a")
    flags, source = _mask_like("putmask", x, mask), beside(x, values, x.dtype)
    if source.size:
        write_where("putmask", x, flags, resize(source, x.shape))


def place(arr: ndarray, mask: ArrayLike, vals: ArrayLike) -> None:
    """Where `mask` is true, write one after another of `vals`, repeated as need be."""
    x = require_out("place", arr, "arr")
    flags, values = _mask_like("place", x, mask), ravel(beside(x, vals, x.dtype))
    if values.size:
        ranks = (flags.cumsum() - 1) % values.size
        write_where("place", x, flags, reshape(values[ranks], x.shape))
    elif flags.any():
        raise ValueError("place: vals must not be empty")


def copyto(dst: ndarray, src: ArrayLike, casting: str = "same_kind", where: Any = True) -> None:
    """Broadcast `src` into `dst`, where `where` is true."""
    target, source = as_operands(require_out("copyto", dst, "dst"), src)
    dtype = source.dtype if type(source) is ndarray else promoted_dtype(target, source)
    if not can_cast(dtype, target.dtype, casting):
        raise TypeError(f"copyto: cannot cast {dtype} to {target.dtype} by the rule {casting!r}")
    if where is True:
        target[...] = source
    else:
        values = beside(target, source, target.dtype)
        write_where("copyto", target, as_mask("copyto", target, where), values)


def choose(
    a: ArrayLike, choices: Sequence[ArrayLike], out: ndarray | None = None, mode: str = "raise"
) -> ndarray:
    """Return at each position the element of the choice that `a` numbers there."""
    if not len(choices):
        raise ValueError("choose: at least one choice is needed")
    options = promoted(*as_operands(asarray(a, like=choices[0]), *choices)[1:])
    index = in_range("choose", integers_for(options[0], a), len(options), mode)
    if mode == "raise" and ((index < 0) | (index >= len(options))).any():
        raise ValueError(f"choose: the indices must lie from 0 to {len(options) - 1}")
    result = broadcast_to(options[0], broadcast_shapes(index.shape, options[0].shape)).__copy__()
    for number, option in enumerate(options[1:], 1):
        result = where(index == number, option, result)
    return finish("choose", result, out)


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> ndarray:
    """Return at each position the choice of the first condition that holds, or else `default`."""
    count = len(condlist)
    if count != len(choicelist) or not count:
        raise ValueError("select: there must be as many choices as conditions, and at least one")
    operands = as_operands(*as_arrays(*condlist), *choicelist, default)
    conditions, choices = operands[:count], operands[count:]
    result = beside(conditions[0], choices.pop(), promoted_dtype(conditions[0], *operands[count:]))
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        if condition.dtype != dtypes.bool_:
            raise TypeError(f"select: a condition must hold booleans, got {condition.dtype}")
        result = where(condition, choice, result)
    return result


def piecewise(
    x: ArrayLike,
    condlist: Any,
    funclist: Sequence[Callable[..., Any] | complex],
    *args: Any,
    **kw: Any,
) -> ndarray:
    """Apply each function or constant where its condition holds, and one more elsewhere."""
    values = asarray(x)
    masks = beside(values, condlist, dtypes.bool_)
    masks = masks[None] if masks.ndim == values.ndim else masks
    if len(funclist) == len(masks) + 1:
        masks = concatenate([masks, ~masks.any(0, keepdims=True)])
    elif len(funclist) != len(masks):
        raise ValueError(f"piecewise: {len(masks)} conditions need as many functions, or one more")
    result = broadcast_to(beside(values, 0, values.dtype), values.shape).__copy__()
    for mask, function in zip(masks, funclist, strict=True):
        if not callable(function):
            result[mask] = function
        elif (chosen := values[mask]).size:
            result[mask] = function(chosen, *args, **kw)
    return result


def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: ndarray | None = None
) -> ndarray:
    """Return the slices of `a` along `axis` for which the vector `condition` is true."""
    flags, x = as_arrays(condition, a)
    if flags.ndim != 1:
        raise ValueError(f"compress: condition must have 1 dimension, got shape {flags.shape}")
    return take(x, flatnonzero(flags), axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """Return the elements of flattened `arr` for which flattened `condition` is true."""
    flags, x = as_arrays(condition, arr)
    return take(x, flatnonzero(flags))


def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """Return the indices of the elements that are not zero: one array per axis. The call waits."""
    return tuple(map(from_strict, searching.nonzero(to_strict(a))))


def flatnonzero(a: ArrayLike) -> ndarray:
    """Return the flat positions of the elements that are not zero. The call waits."""
    return nonzero(ravel(a))[0]


def argwhere(a: ArrayLike) -> ndarray:
    """Return the index of each element that is not zero, as a row. The call waits."""
    x = asarray(a)
    return stack(nonzero(atleast_1d(x)), 1)[:, : x.ndim]
