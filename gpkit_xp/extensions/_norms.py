"""Normalizations: one kernel where the device has one, else composed from the core's ops."""

import math
import sys
from numbers import Real

import numpy as np

from .._api._matrices import ceil_pow2
from .._api.elementwise import maximum, minimum, square
from .._api.products import widened, with_dtype
from .._core import Array, cast, for_read, reduce, unary, wrap
from .._runtime.primitives.norms import Norms
from .._runtime.view import View
from .._spec.folds import FOLD
from .._spec.ops import OP
from .._spec.shapes import normalize_axis
from ._kinds import either_kind
from ._operands import require_parameter, require_rows

__all__ = ["layernorm", "rmsnorm", "softmax"]


def _require_eps(name: str, eps: float) -> float:
    if type(eps) is not float and (isinstance(eps, bool) or not isinstance(eps, Real)):
        raise TypeError(f"{name}: eps must be a real number, got {eps!r}")
    if not 0 <= eps <= sys.float_info.max:
        raise ValueError(f"{name}: eps must be finite and not negative, got {eps}")
    return float(eps)


def _require_vector(name: str, vector: Array | None, argument: str, x: Array) -> None:
    if vector is not None:
        require_parameter(name, vector, argument, x, x.shape[-1:], or_float32=True)


def _read(vector: Array | None) -> View | None:
    return None if vector is None else for_read(vector)


def _scale_and_shift(x: Array, gamma: Array | None, beta: Array | None) -> Array:
    if gamma is not None:
        x = x * widened(gamma)
    return x if beta is None else x + widened(beta)


def _row_mean(x: Array) -> Array:
    return reduce(FOLD["mean"], x, -1, True)


def _row_units(x: Array, eps: float) -> tuple[Array, Array]:
    """Return powers of two that bring each row of `x`, or the root of `eps`, to about 1.

    The second result is `eps` in those units. Unless it is 0, it stays positive.
    """
    limits = np.finfo(x.dtype)
    root = math.sqrt(eps)
    size = maximum(reduce(FOLD["max"], abs(x), -1, True), root)
    bound = float(limits.eps / limits.smallest_normal)
    unit = 1 / ceil_pow2(minimum(maximum(size, 1 / bound), bound))
    return unit, maximum(square(unit * root), float(limits.smallest_normal) if eps else 0.0)


def _to_unit_size(x: Array, eps: Array) -> Array:
    return x / unary(OP["sqrt"], _row_mean(x * x) + eps)


@either_kind
def layernorm(
    x: Array, gamma: Array | None = None, beta: Array | None = None, eps: float = 1e-5
) -> Array:
    """Return `(x - mean) / sqrt(variance + eps) * gamma + beta`, over the last axis of `x`.

    `gamma` and `beta` are vectors with the dtype of `x`, or float32 beside a 16-bit `x`. None
    leaves that step out. The variance divides by the row's length.

    >>> x = xp.asarray([[1.0, 3.0], [10.0, 30.0]])
    >>> float(xp.extensions.layernorm(x, xp.ones(2), xp.zeros(2), eps=0.0)[0, 1])
    1.0
    """
    backend = require_rows("layernorm", x)
    _require_vector("layernorm", gamma, "gamma", x)
    _require_vector("layernorm", beta, "beta", x)
    eps = _require_eps("layernorm", eps)
    if not x.size:
        return cast(x, x.dtype)
    if norms := backend.find(Norms):
        out = backend.empty(x.shape, x.dtype)
        if norms.layernorm(out, for_read(x), _read(gamma), _read(beta), eps):
            return wrap(out)
        del out
    wide = widened(x)
    unit, floor = _row_units(wide, eps)
    wide = wide * unit
    # Taken from one of its elements, the mean of a constant row is exact.
    first = widened(x[..., :1]) * unit
    centred = wide - (first + _row_mean(wide - first))
    # The mean was rounded, which matters where it is large beside the spread.
    centred = centred - _row_mean(centred)
    return with_dtype(_scale_and_shift(_to_unit_size(centred, floor), gamma, beta), x.dtype)


@either_kind
def rmsnorm(x: Array, gamma: Array | None = None, eps: float = 1e-6) -> Array:
    """Return `x / sqrt(mean(x * x) + eps) * gamma`, over the last axis of `x`.

    `gamma` is a vector with the dtype of `x`, or float32 beside a 16-bit `x`. None leaves it out.

    >>> float(xp.extensions.rmsnorm(xp.asarray([2.0, -2.0]), xp.ones(2), eps=0.0)[1])
    -1.0
    """
    backend = require_rows("rmsnorm", x)
    _require_vector("rmsnorm", gamma, "gamma", x)
    eps = _require_eps("rmsnorm", eps)
    if not x.size:
        return cast(x, x.dtype)
    if norms := backend.find(Norms):
        out = backend.empty(x.shape, x.dtype)
        if norms.rmsnorm(out, for_read(x), _read(gamma), eps):
            return wrap(out)
        del out
    wide = widened(x)
    unit, floor = _row_units(wide, eps)
    return with_dtype(_scale_and_shift(_to_unit_size(wide * unit, floor), gamma, None), x.dtype)


@either_kind
def softmax(x: Array, axis: int = -1) -> Array:
    """Return `exp(x) / sum(exp(x))` along `axis`, without overflow.

    An element of -inf gets 0. A slice that holds NaN or +inf, or nothing but -inf, is all NaN.

    >>> float(xp.extensions.softmax(xp.asarray([1000.0, 1000.0]))[0])
    0.5
    """
    backend = require_rows("softmax", x)
    axis = normalize_axis("softmax", axis, x.ndim)
    if not x.size:
        return cast(x, x.dtype)
    if norms := backend.find(Norms):
        out = backend.empty(x.shape, x.dtype)
        if norms.softmax(out, for_read(x), axis):
            return wrap(out)
        del out
    wide = widened(x)
    weights = unary(OP["exp"], wide - reduce(FOLD["max"], wide, axis, True))
    return with_dtype(weights / reduce(FOLD["sum"], weights, axis, True), x.dtype)
