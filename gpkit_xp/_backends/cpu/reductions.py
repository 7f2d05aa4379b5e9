"""Reductions on NumPy, done again with care where an intermediate value left the range."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._spec import dtypes

# NumPy sums pairwise only along contiguous memory, so single precision accumulates in double.
_ACCUMULATOR = {dtypes.float32: dtypes.float64, dtypes.complex64: dtypes.complex128}
_FRACTIONS_PER_PRODUCT = 64  # so many do not leave the range of float32


def fold_on_host(name: str, x: NDArray[Any], axes: tuple[int, ...], correction: float) -> Any:
    """Return the fold called `name`. The caller has silenced floating-point warnings."""
    if name in ("argmax", "argmin"):
        return getattr(np, name)(x, axis=axes[0] if len(axes) == 1 else None)
    if name == "sum":
        return np.sum(x, axis=axes, dtype=_ACCUMULATOR.get(x.dtype, x.dtype))
    if name not in ("prod", "mean", "var", "std", "norm"):
        return getattr(np, name)(x, axis=axes)
    try:
        with np.errstate(over="raise", under="raise"):
            return _plain(name, x, axes, correction)
    except FloatingPointError:
        return _product_apart(x, axes) if name == "prod" else _scaled(name, x, axes, correction)


def _plain(name: str, x: NDArray[Any], axes: tuple[int, ...], correction: float) -> Any:
    count = math.prod(x.shape[axis] for axis in axes)
    accumulator = _ACCUMULATOR.get(x.dtype, x.dtype)
    if name == "prod":
        return np.prod(x, axis=axes, dtype=x.dtype, keepdims=True)
    if name == "norm":
        return np.sqrt(np.sum(np.square(x, dtype=accumulator), axis=axes, keepdims=True))
    if name == "mean":
        total = np.array(np.sum(x, axis=axes, dtype=accumulator, keepdims=True))
        # Dividing each component keeps a NaN in one of them out of the other.
        for part in _parts(total):
            part /= count
        return total
    scale = count / (count - correction) if count > correction else math.nan
    variance = np.var(x, axis=axes, dtype=accumulator, keepdims=True) * scale
    return np.sqrt(variance) if name == "std" else variance


def _parts(x: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    return (x.real, x.imag) if x.dtype in dtypes.COMPLEX else (x,)


def _exponents(x: NDArray[Any]) -> NDArray[Any]:
    """Return the exponent of the larger component of each element, or 0 if it has none."""
    largest = np.max(np.abs(_parts(x)), axis=0)
    return np.where(np.isfinite(largest), np.frexp(largest)[1], 0)


def _times_power_of_two(x: Any, exponents: NDArray[Any]) -> NDArray[Any]:
    scaled = np.array(x)
    for part in _parts(scaled):
        np.ldexp(part, np.clip(exponents, -(1 << 16), 1 << 16).astype(np.int32), out=part)
    return scaled


def _scaled(name: str, x: NDArray[Any], axes: tuple[int, ...], correction: float) -> Any:
    if name == "mean":
        plain = _plain(name, x, axes, correction)
        shrunken = _plain(name, _times_power_of_two(x, np.array(-64)), axes, correction)
        for part, spare in zip(_parts(plain), _parts(shrunken), strict=True):
            np.copyto(part, np.ldexp(spare, 64), where=~np.isfinite(part))
        return plain
    exponents = _exponents(np.max(np.abs(x), axis=axes, keepdims=True))
    scaled = _times_power_of_two(x, -exponents)
    if name != "norm":
        # Scaled back, the rounding of the mean alone could give a constant an infinite variance.
        scaled -= np.max(scaled, axis=axes, keepdims=True)
    result = _plain(name, scaled, axes, correction)
    return _times_power_of_two(result, exponents * (2 if name == "var" else 1))


def _product_apart(x: NDArray[Any], axes: tuple[int, ...]) -> NDArray[Any]:
    """Multiply the fractions of the elements, and add their exponents."""
    rows = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    rows = rows.reshape(-1, math.prod(x.shape[axis] for axis in axes))
    total = np.zeros((len(rows), 1), np.int64)
    while rows.shape[1] > 1:
        exponents = _exponents(rows)
        total += exponents.sum(axis=1, keepdims=True)
        starts = np.arange(0, rows.shape[1], _FRACTIONS_PER_PRODUCT)
        rows = np.multiply.reduceat(_times_power_of_two(rows, -exponents), starts, axis=1)
    return _times_power_of_two(rows, total)
