"""`pad`. It extends one axis after another, so a corner follows from the padding beside it."""

import operator
from typing import Any

import numpy as np

from .._core import BaseArray
from .._spec.shapes import normalize_axis
from ._arguments import ArrayLike, asarray, beside, ndarray
from ._conversion import first_array_in
from ._joining import concatenate
from ._making import full, linspace
from ._quantiles import median
from ._reductions import max as greatest
from ._reductions import mean
from ._reductions import min as least
from ._shaping import broadcast_to, moveaxis
from ._ufuncs import rint

__all__ = ["pad"]

_STATISTICS: dict[str, Any] = {
    "maximum": greatest,
    "minimum": least,
    "mean": mean,
    "median": median,
}
# The option that each mode takes, with its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    **{mode: {"stat_length": None} for mode in _STATISTICS},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {} for mode in ("edge", "wrap", "empty")},
}


def _pairs(value: Any, ndim: int) -> list[Any]:
    """Return a value, a pair, or a pair for each axis, as the last of these."""
    if isinstance(value, list | tuple) and first_array_in(value) is not None:
        value = asarray(value)
    if isinstance(value, BaseArray):
        return list(broadcast_to(value, (ndim, 2)))
    pairs: list[Any] = np.broadcast_to(np.array(value, object), (ndim, 2)).tolist()
    return pairs


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis("pad", axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [_pairs(by_axis.get(axis, 0), 1)[0] for axis in range(ndim)]
    widths = [[operator.index(width) for width in pair] for pair in _pairs(pad_width, ndim)]
    if any(min(pair) < 0 for pair in widths):
        raise ValueError(f"pad: a width must not be negative, got {widths}")
    return widths


def pad(array: ArrayLike, pad_width: Any, mode: str = "constant", **kwargs: Any) -> ndarray:
    """Return `array` with so many elements before and after each axis, in any of NumPy's modes.

    >>> gnp.pad(gnp.arange(1, 4), (2, 1), "reflect").tolist()
    [3, 2, 1, 2, 3, 2]
    """
    x = asarray(array)
    if not isinstance(mode, str) or mode not in _OPTIONS:
        raise ValueError(f"pad: mode must be one of {', '.join(_OPTIONS)}, got {mode!r}")
    if unknown := kwargs.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"pad: mode {mode!r} does not take {', '.join(unknown)}")
    widths = _widths(pad_width, x.ndim)
    option = next(iter((_OPTIONS[mode] | kwargs).values()), 0)
    if mode in ("constant", "empty") and np.isscalar(option):
        shape = [before + n + after for n, (before, after) in zip(x.shape, widths, strict=True)]
        out = full(shape, option, x.dtype, like=x)
        out[*[slice(w[0], w[0] + n) for n, w in zip(x.shape, widths, strict=True)], ...] = x
        return out
    for axis, (pair, options) in enumerate(zip(widths, _pairs(option, x.ndim), strict=True)):
        if not any(pair):
            continue
        if x.shape[axis] == 0 and mode != "constant":
            raise ValueError(f"pad: mode {mode!r} cannot extend the empty axis {axis}")
        rows = moveaxis(x, axis, 0)
        before = _following(rows[::-1], pair[0], mode, options[0])[::-1]
        after = _following(rows, pair[1], mode, options[1])
        x = concatenate([moveaxis(before, 0, axis), x, moveaxis(after, 0, axis)], axis)
    return x if any(map(any, widths)) else x.copy()


def _following(rows: ndarray, width: int, mode: str, option: Any) -> ndarray:
    """Return the `width` rows that come after `rows`."""
    if mode == "linear_ramp":
        ramp: ndarray = linspace(option, rows[-1, ...], width, False, dtype=rows.dtype)
        return ramp[::-1]
    if mode == "constant":
        row = beside(rows, option, rows.dtype)
    elif mode in _STATISTICS:
        length = len(rows) if option is None else option
        if length < 0:
            raise ValueError(f"pad: stat_length must not be negative, got {length}")
        row = _STATISTICS[mode](rows[max(len(rows) - length, 0) :], 0)
        row = asarray(rint(row) if row.dtype != rows.dtype else row, rows.dtype)
    elif mode == "edge" or len(rows) == 1:
        row = rows[-1:]
    else:
        return _repeated(rows, width, mode, is_odd=option == "odd")
    return broadcast_to(row, (width, *rows.shape[1:]))


def _repeated(rows: ndarray, width: int, mode: str, *, is_odd: bool) -> ndarray:
    """Wrap or mirror `rows`. Where that is too short, do the same to the result."""
    image = rows if mode == "wrap" else rows[::-1] if mode == "symmetric" else rows[-2::-1]
    image = asarray(2 * rows[-1:] - image[:width], rows.dtype) if is_odd else image[:width]
    if len(image) == width:
        return image
    further = _repeated(concatenate([rows, image]), width - len(image), mode, is_odd=is_odd)
    return concatenate([image, further])
