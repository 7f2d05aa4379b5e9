"""Where each special function is sampled, its exact value by mpmath, and how its error counts.

Run as a script, this measures the table of docs/special.md on a device:

    PYTHONPATH=tests/support python tests/support/special_cases.py cuda
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from batched import Expression, Step, run
from mpmath import mp, mpf

from gpkit_xp._spec import ops

BITS = 120
DTYPES = [np.dtype(name) for name in ("float32", "float64", "complex64", "complex128")]


class Draw:
    """Seeded samples for one dtype. A method returns `count` values."""

    def __init__(self, dtype, count):
        self.rng, self.limits, self.count = np.random.default_rng(0), np.finfo(dtype), count

    def even(self, low, high):
        return self.rng.uniform(low, high, self.count)

    def sizes(self, low=None, high=None):
        """Even in their logarithm, by default over all normal numbers."""
        low, high = low or float(self.limits.tiny), high or float(self.limits.max)
        return np.exp(self.even(np.log(low), np.log(high)))

    def signed(self, values):
        return values * self.rng.choice([-1, 1], self.count)

    def near(self, value):
        return value * (1 + self.signed(self.sizes(float(self.limits.eps), 1)))

    def mix(self, *parts):
        return np.choose(self.rng.integers(len(parts), size=self.count), parts)

    def positive(self, usual):
        return self.mix(self.even(0, 4), self.even(0, usual), self.sizes(1e-8, 1e8), self.sizes())

    def real(self, usual):
        return self.signed(self.positive(usual))

    def probability(self):
        return self.mix(
            self.even(0, 1), self.sizes(high=1), 1 - abs(self.near(1) - 1), self.near(0.5)
        )

    def parameter(self):
        halves = np.ceil(self.even(0, 12)) / 2
        usual = (halves, self.even(0, 2), self.sizes(1, 400), self.sizes(1e-3, 1e4))
        return self.mix(*usual, self.sizes(1e-12, 1e12))

    def deviations(self):
        """Distances from a mean, as far as a tail stays in range."""
        far = np.sqrt(-2 * np.log(float(self.limits.tiny)))
        return self.mix(self.even(-1, 1), self.even(-5, 5), self.even(-far, far))

    def plane(self, usual):
        parts = (self.mix(self.even(0, 2), self.even(0, usual), self.sizes(1e-9, 30)) for _ in "xy")
        re, im = map(self.signed, parts)
        return re + 1j * im


def pair(draw):
    x = draw.positive(20)
    return x, draw.mix(draw.positive(20), draw.near(x), x * draw.sizes(0.1, 10))


def boxcox_operands(draw):
    return draw.mix(draw.positive(20), draw.near(1)), draw.mix(draw.even(-3, 3), draw.real(20))


def betaln_operands(draw):
    return [draw.mix(draw.parameter(), draw.sizes(high=1e30), draw.even(-30, 30)) for _ in "ab"]


def gamma_operands(draw):
    a = draw.parameter()
    around = a * np.exp(draw.deviations() / np.sqrt(a + 1))
    return a, draw.mix(around, around, draw.even(0, 4), draw.sizes())


def f_operands(draw):
    a, b = draw.parameter(), draw.parameter()
    around = np.exp(draw.deviations() * np.sqrt(1 / (a + 1) + 1 / (b + 1)))
    return 2 * a, 2 * b, draw.mix(around, around, draw.sizes(0.1, 10) / a, draw.sizes())


def beta_operands(draw):
    a, b, f = f_operands(draw)
    return a / 2, b / 2, draw.mix(*[1 / (1 + b / a / f)] * 3, draw.probability())


# Exact values.


def integral_from(log_density, start, step):
    """The integral of a log-concave density from `start` on, in the direction of `step`."""
    top, edges = log_density(start), [0, 1]
    while log_density(start + edges[-1] * step) > top - 60:
        edges.append(3 * edges[-1])

    def density(u):
        with mp.extraprec(BITS):
            return mp.exp(log_density(start + u * step) - top)

    with mp.workprec(60):
        total = mp.quad(density, edges, method="gauss-legendre")
    return total * abs(step) * mp.exp(top)


def tails_of_peak(log_density, at, peak, width):
    """The lower and the upper tail of a density that is too narrow for a series."""
    step = width / (1 + abs(at - peak) / width)
    tail = integral_from(log_density, at, 2 * step if at > peak else -2 * step)
    return (1 - tail, tail) if at > peak else (tail, 1 - tail)


@cache
def gamma_tails(a, x):
    if a < 200:
        return tuple(mp.gammainc(a, *ends, regularized=True) for ends in ((0, x), (x, mp.inf)))
    scale = mp.loggamma(a)
    if x > 100 * a:
        return mpf(1), mpf(0)
    return tails_of_peak(lambda s: a * s - mp.exp(s) - scale, mp.log(x), mp.log(a), a**-0.5)


@cache
def beta_tails(a, b, odds):
    """The tails at x = odds / (1 + odds)."""
    if odds > 1:
        return beta_tails(b, a, 1 / odds)[::-1]
    x = odds / (1 + odds)
    if min(a, b) < 200 and b * x < 3000 and b * x > 0:
        with mp.workprec(BITS + 1100 if b * x > a + 30 or b > 1e20 else 2 * BITS):
            lower = mp.betainc(a, b, 0, x, regularized=True)
            return lower, 1 - lower
    scale = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    log_density = lambda s: a * s - (a + b) * mp.log1p(mp.exp(s)) - scale  # noqa: E731
    if a < 200 and b * x >= 3000:
        return mpf(1), mpf(0)
    return tails_of_peak(log_density, mp.log(odds), mp.log(a / b), mp.sqrt(1 / a + 1 / b))


def betainc(side, a, b, x):
    return beta_tails(a, b, x / (1 - x))[side] if x < 1 else 1 - side


def fdtr(side, m, n, f):
    return beta_tails(m / 2, n / 2, m * f / n)[side]


def stdtr(df, t):
    tail = fdtr(1, mpf(1), df, t * t) / 2
    return tail if t < 0 else 1 - tail


def stdtrit(df, p):
    if p in (0.5, 1):
        return mp.inf if p == 1 else 0
    side = int(abs(p - 0.5) > 0.25)
    target = 2 * min(p, 1 - p) if side else abs(2 * p - 1)

    def miss(log_odds):
        return mp.log(beta_tails(mpf(0.5), df / 2, mp.exp(log_odds))[side] / target)

    start = mp.log(mp.expm1(ndtri(p) ** 2 / df))
    log_odds = mp.findroot(miss, (start, start + 1e-6), tol=1e-40, verify=False)
    return mp.sign(p - 0.5) * mp.sqrt(df * mp.exp(log_odds))


def erfcx(x):
    if abs(x) > 1e10:
        return 1 / (x * mp.sqrt(mp.pi)) if x.real > 0 else mp.inf
    with mp.extraprec(80):
        return mp.exp(x * x) * mp.erfc(x)


def erfc(x):
    return mp.erfc(x) if abs(x) < 1e10 else erfcx(x) * mp.exp(-x * x) if x > 0 else mpf(2)


def ndtr(x):
    return erfc(-x / mp.sqrt(2)) / 2


def log_ndtr(x):
    return mp.log1p(-ndtr(-x)) if x.real > 0 else mp.log(ndtr(x))


def ndtri(p):
    if abs(p - 0.5) < 0.49:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    if p > 0.5:
        return -ndtri(1 - p) if p < 1 else mp.inf
    return mp.findroot(lambda x: log_ndtr(x) - mp.log(p), -mp.sqrt(-2 * mp.log(p)))


def gamma(x):
    return mp.nan if mp.isint(x) and x.real <= 0 else mp.gamma(x)


def gammaln(x):
    return mp.inf if mp.isint(x) and x <= 0 else mp.loggamma(x).real


def psi(x):
    if x.real < 0:
        return mp.nan if mp.isint(x) else psi(1 - x) - mp.pi * mp.cospi(x) / mp.sinpi(x)
    return mp.digamma(x)


def betaln(a, b):
    with mp.extraprec(240):
        return gammaln(a) + gammaln(b) - gammaln(a + b)


def kl_div(x, y):
    with mp.extraprec(BITS):
        return x * mp.log(x / y) - x + y


# What an error is a share of.


def relative(exact, *operands):
    return abs(exact)


def absolute_below_one(exact, *operands):
    return max(abs(exact), 1)


def absolute_on_the_left(exact, x):
    return max(abs(exact), x < 0)


def amplitude(exact, x):
    return abs(exact) if abs(x) < 1 else mp.sqrt(2 / (mp.pi * abs(x)))


def with_depth(exact, *operands):
    return exact * (1 - mp.log(exact)) if exact else 0


def with_digits(exact, *operands):
    return abs(exact) * (1 + abs(mp.log(abs(exact)))) if exact else 0


def with_square(exact, z):
    return abs(exact) * (1 + abs(z) ** 2)


class Case(NamedTuple):
    sample: Callable
    exact: Callable
    scale: Callable = relative


def on_line(usual, exact, scale=relative):
    return Case(lambda draw: [draw.real(usual)], exact, scale)


def around(value, usual, exact, scale):
    return Case(lambda draw: [draw.mix(*[draw.real(usual)] * 3, draw.near(value))], exact, scale)


REAL = {
    "erf": on_line(6, mp.erf),
    "erfc": on_line(28, erfc),
    "erfcx": on_line(28, erfcx),
    "erfinv": Case(lambda draw: [draw.signed(draw.probability())], mp.erfinv),
    "ndtr": on_line(39, ndtr),
    "log_ndtr": on_line(39, log_ndtr),
    "ndtri": Case(lambda draw: [draw.probability()], ndtri),
    "expit": on_line(750, lambda x: 1 / (1 + mp.exp(-x))),
    "logit": Case(lambda draw: [draw.probability()], lambda p: mp.log(p) - mp.log1p(-p)),
    "entr": Case(
        lambda draw: [draw.mix(draw.positive(20), draw.near(1))], lambda x: -x * mp.log(x)
    ),
    "rel_entr": Case(pair, lambda x, y: x * mp.log(x / y)),
    "kl_div": Case(pair, kl_div),
    "xlogy": Case(pair, lambda x, y: x * mp.log(y)),
    "xlog1py": Case(pair, lambda x, y: x * mp.log1p(y)),
    "exprel": on_line(720, lambda x: mp.expm1(x) / x),
    "boxcox": Case(boxcox_operands, lambda x, power: mp.expm1(power * mp.log(x)) / power),
    "gamma": around(-3, 180, gamma, relative),
    "gammaln": around(2, 180, gammaln, absolute_on_the_left),
    "psi": around(1.461632144968362, 30, psi, absolute_on_the_left),
    "betaln": Case(betaln_operands, betaln, absolute_below_one),
    "gammainc": Case(gamma_operands, lambda a, x: gamma_tails(a, x)[0], with_depth),
    "gammaincc": Case(gamma_operands, lambda a, x: gamma_tails(a, x)[1], with_depth),
    "chdtr": Case(gamma_operands, lambda df, x: gamma_tails(df / 2, x / 2)[0], with_depth),
    "chdtrc": Case(gamma_operands, lambda df, x: gamma_tails(df / 2, x / 2)[1], with_depth),
    "betainc": Case(beta_operands, partial(betainc, 0), with_depth),
    "betaincc": Case(beta_operands, partial(betainc, 1), with_depth),
    "fdtr": Case(f_operands, partial(fdtr, 0), with_depth),
    "fdtrc": Case(f_operands, partial(fdtr, 1), with_depth),
    "stdtr": Case(lambda draw: [draw.parameter(), draw.real(39)], stdtr, with_depth),
    "stdtrit": Case(
        lambda draw: [0.5 + draw.parameter(), draw.probability()], stdtrit, with_digits
    ),
    "i0": on_line(720, partial(mp.besseli, 0)),
    "i0e": on_line(30, lambda x: mp.besseli(0, x) * mp.exp(-abs(x))),
    "i1": on_line(720, partial(mp.besseli, 1)),
    "i1e": on_line(30, lambda x: mp.besseli(1, x) * mp.exp(-abs(x))),
    "j0": on_line(30, partial(mp.besselj, 0), amplitude),
    "j1": on_line(30, partial(mp.besselj, 1), amplitude),
    "gelu_exact": on_line(39, lambda x: x * ndtr(x)),
}


def on_plane(usual, exact, scale=with_square):
    return Case(lambda draw: [draw.plane(usual)], exact, scale)


def two_on_plane(exact):
    return Case(lambda draw: [draw.plane(9), draw.plane(9)], exact)


COMPLEX = {
    "erf": on_plane(8, mp.erf),
    "erfc": on_plane(8, erfc),
    "erfcx": on_plane(8, erfcx),
    "ndtr": on_plane(12, ndtr),
    "log_ndtr": on_plane(12, log_ndtr),
    "gamma": on_plane(20, gamma, lambda exact, z: abs(exact) * (1 + abs(z) / 10)),
    "psi": on_plane(20, psi, absolute_below_one),
    "xlogy": two_on_plane(lambda x, y: x * mp.log(y)),
    "xlog1py": two_on_plane(lambda x, y: x * mp.log1p(y)),
}


def cases_for(dtype):
    return COMPLEX if dtype.kind == "c" else REAL


def row(name):
    return ops.TABLE[ops.OP[name]]


def expression(dtype, names):
    """The named functions side by side, each with three inputs of its own."""
    steps = [
        Step(row(name), dtype, dtype, tuple(range(3 * k, 3 * k + row(name).arity)))
        for k, name in enumerate(names)
    ]
    return Expression([dtype] * 3 * len(steps), steps)


def evaluate(device, dtype, operands):
    """Every function of `dtype` in one kernel. `operands` maps names to columns of one length."""
    names = [name for name in REAL if dtype in row(name).accepts]
    blank = [np.ones_like(next(iter(operands.values()))[0])]
    columns = [x for name in names for x in (list(operands.get(name, blank)) * 3)[:3]]
    return dict(zip(names, run(device, expression(dtype, names), *columns), strict=True))


def samples(name, dtype, count):
    """Columns of operands. Real ones are finite, and neither 0 nor subnormal."""
    with np.errstate(all="ignore"):
        columns = [x.astype(dtype) for x in cases_for(dtype)[name].sample(Draw(dtype, count))]
    if dtype.kind == "c":
        return columns
    return [np.where(abs(x) < np.finfo(dtype).tiny, 1, np.nan_to_num(x)) for x in columns]


@cache
def reference(name, dtype, operands):
    """The exact result, and the scale of its error."""
    case = cases_for(dtype)[name]
    with mp.workprec(BITS):
        operands = [mp.mpmathify(x) for x in operands]
        exact = mp.mpmathify(case.exact(*operands))
        return exact, case.scale(exact, *operands)


def error(got, exact, scale):
    """The error in units of eps times `scale`. A result that is out of range must say so."""
    limits = np.finfo(got.dtype)
    if mp.isnan(exact):
        return 0 if np.isnan(got) else np.inf
    if abs(exact) > float(limits.max):
        is_right = np.isinf(got) and (got.dtype.kind == "c" or (got > 0) == (exact > 0))
        return 0 if is_right or (got.dtype.kind == "c" and abs(got) > limits.max / 2) else np.inf
    if not np.isfinite(got):
        return np.inf
    return float(abs(got.item() - exact) / max(scale, float(limits.tiny)) / float(limits.eps))


def worst_error(name, results, columns):
    """The largest error of a function's results, and the operands that gave it."""
    rows = zip(*(column.tolist() for column in columns), strict=True)
    errors = [
        (error(got, *reference(name, got.dtype, operands)), operands)
        for got, operands in zip(results, rows, strict=True)
    ]
    return max(errors, key=lambda pair: pair[0])


def worst_errors(device, dtype, count):
    """`worst_error` for each function of `dtype`, on `count` samples."""
    operands = {name: samples(name, dtype, count) for name in cases_for(dtype)}
    results = evaluate(device, dtype, operands)
    return {name: worst_error(name, results[name], operands[name]) for name in operands}


if __name__ == "__main__":
    for dtype in DTYPES:
        for name, (size, operands) in worst_errors(sys.argv[1], dtype, 2000).items():
            print(f"{dtype} {name}: {size:.1f} at {operands}")
