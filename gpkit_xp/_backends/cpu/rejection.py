"""One attempt at each element of a draw, as csrc/portable/random/rejection.h makes it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime.primitives.sampling import INVERTED_BELOW, LONGEST_INVERSION, Law

Values = NDArray[Any]

_REJECTED = -1.0
_SHORT_TAILS = np.array(
    [math.lgamma(z) - ((z - 0.5) * math.log(z) - z + math.log(math.tau) / 2) for z in range(1, 32)]
)


def _long_unit(bits: Values, lane: int) -> Any:
    return ((bits.view("<u8")[:, lane] >> 12) + 0.5) * 2.0**-52


def _short_unit(bits: Values, lane: int) -> Any:
    return (bits[:, lane] + 0.5) * 2.0**-32


def _try_gamma(bits: Values, shape: Values) -> Values:
    normal = np.sqrt(-2 * np.log(_long_unit(bits, 0))) * np.cos(math.tau * _short_unit(bits, 2))
    d = shape - 1 / 3
    step = normal / (3 * np.sqrt(d))
    growth = step * (3 + step * (3 + step))
    bound = normal * normal / 2 + d * (3 * np.log1p(step) - growth)
    fails = (step <= -1) | (np.log(_short_unit(bits, 3)) >= bound)
    return np.where(fails, _REJECTED, d * ((1 + step) * (1 + step) * (1 + step)))


def _stirling_tail(z: Values) -> Values:
    series = (1 / 12 - (1 / 360 - 1 / 1260 / (z * z)) / (z * z)) / z
    return np.where(z < 32, _SHORT_TAILS.take(z.astype(np.int64) - 1, mode="clip"), series)


def _log_poisson(k: Values, rate: Values) -> Any:
    excess = k + 1 - rate
    leading = excess - k * np.log1p(excess / rate)
    return leading - np.log(math.tau * (k + 1)) / 2 - _stirling_tail(k + 1)


def _invert(u: Values, mass: Values, first: Values, fall: Values, wanted: Values) -> Values:
    found = np.full(u.shape, _REJECTED)
    places = np.flatnonzero(wanted)
    u, mass = u[places], mass[places]
    for k in range(LONGEST_INVERSION):
        ends = u < mass
        found[places[ends]] = k
        places, u, mass = places[~ends], u[~ends], mass[~ends]
        if not places.size:
            break
        u = u - mass
        mass = mass * ((first[places] - fall[places] * k) / (k + 1))
    return found


def _try_poisson(bits: Values, rate: Values) -> Values:
    is_small = rate < INVERTED_BELOW
    inverted = _invert(_long_unit(bits, 0), np.exp(-rate), rate, np.zeros_like(rate), is_small)
    u, v = _long_unit(bits, 0) - 0.5, _long_unit(bits, 1)
    edge = 0.5 - np.abs(u)
    b = 0.931 + 2.53 * np.sqrt(rate)
    a = -0.059 + 0.02483 * b
    k = np.floor((2 * a / edge + b) * u + rate + 0.43)
    is_inside = (edge >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
    height = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
    passes = is_inside | (np.log(v * height) <= _log_poisson(k, rate))
    return np.where(is_small, inverted, np.where(passes, k, _REJECTED))


def _log_binomial(k: Values, n: Values, p: Values) -> Any:
    return _log_poisson(k, n * p) + _log_poisson(n - k, n * (1 - p))


def _try_binomial(bits: Values, n: Values, p: Values) -> Values:
    is_small, odds = n * p < INVERTED_BELOW, p / (1 - p)
    inverted = _invert(_long_unit(bits, 0), np.exp(n * np.log1p(-p)), n * odds, odds, is_small)
    u, v = _long_unit(bits, 0) - 0.5, _long_unit(bits, 1)
    edge = 0.5 - np.abs(u)
    spread = np.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    k = np.floor((2 * a / edge + b) * u + n * p + 0.5)
    is_inside = (edge >= 0.07) & (v <= 0.92 - 4.2 / b)
    height = (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)
    ratio = _log_binomial(k, n, p) - _log_binomial(np.floor((n + 1) * p), n, p)
    passes = (k <= n) & (is_inside | (np.log(v * height) <= ratio))
    return np.where(is_small, inverted, np.where(passes, k, _REJECTED))


# Each takes a block of bits and the parameters for each element. A negative result is a rejection.
TRIES: dict[Law, Callable[..., Values]] = {
    "gamma": _try_gamma,
    "poisson": _try_poisson,
    "binomial": _try_binomial,
}
