"""Fits the polynomials of the special functions, and writes csrc/portable/maths/special/fits_*.h.

Run `python tools/fit_special.py`; it needs mpmath. Each polynomial interpolates its function at
Chebyshev points, which is within a bit of the best fit, and has the least degree that is enough.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mpmath import mp, mpf

mp.dps = 60

FOLDER = Path(__file__).parents[1] / "csrc" / "portable" / "maths" / "special"
HEADER = """\
// maths/special/fits_f{bits}: the polynomials of the special functions, for float{bits}.
//
// Written by tools/fit_special.py. Change that, not this.
"""


class Fit(NamedTuple):
    """A function of t between `low` and `high`, whose error counts against at least `floor`."""

    name: str
    meaning: str
    function: Callable[[mpf], mpf]
    low: float = -1
    high: float = 1
    floor: float = 0


def on_half_line(function: Callable[[mpf], mpf], middle: float) -> Callable[[mpf], mpf]:
    """Return `function` of x >= 0 as a function of t = (x - middle) / (x + middle)."""
    return lambda t: function(middle * (1 + t) / (1 - t))


def erfcx(x: mpf) -> mpf:
    return (x + 2) * mp.exp(x * x) * mp.erfc(x)


def psi(x: mpf) -> mpf:
    root = mp.findroot(mp.digamma, 1.46)
    return (mp.digamma(x) - mp.log((x + 1) / (root + 1))) * x / (x - root)


def stirling(t: mpf) -> mpf:
    x = 1 / t - 1
    return x * (mp.loggamma(x + 1) - (x + 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def near_modified(order: int) -> Callable[[mpf], mpf]:
    def function(t: mpf) -> mpf:
        x = 16 * mp.sqrt(t)
        return mp.besseli(order, x) / x**order

    return function


def far_modified(order: int) -> Callable[[mpf], mpf]:
    return lambda t: mp.besseli(order, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t)


def near_bessel(order: int) -> Callable[[mpf], mpf]:
    def function(t: mpf) -> mpf:
        x = mp.sqrt(16 * (t + 1))
        return mp.besselj(order, x) / x**order

    return function


def far_bessel(order: int, part: str) -> Callable[[mpf], mpf]:
    """Return Hankel's P or x Q, times 1 / sqrt(pi), as a function of t = 72 / x^2 - 1."""

    def function(t: mpf) -> mpf:
        x = mp.sqrt(72 / (t + 1))
        wave = mp.hankel1(order, x) * mp.expj((2 * order + 1) * mp.pi / 4 - x) * mp.sqrt(x / 2)
        return wave.real if part == "P" else x * wave.imag

    return function


FITS = (
    Fit("erfcx", "(x + 2) erfcx(x), at t = (x - 2) / (x + 2)", on_half_line(erfcx, 2)),
    Fit(
        "atanh", "(atanh(v) - v) / v^3, at t = v^2 up to 1/4",
        lambda t: (mp.atanh(mp.sqrt(t)) / mp.sqrt(t) - 1) / t, 0, 0.25, floor=2,
    ),
    Fit(
        "lgamma1p", "lgamma(1 + x) / x, at t = x - 1/2 for x from 0 to 1",
        lambda t: mp.loggamma(t + 1.5) / (t + 0.5), -0.5, 0.5, floor=0.5,
    ),
    Fit(
        "stirling", "x times the error of Stirling's lgamma(x), at t = 1 / (x + 1) for x from 1",
        stirling, 0, 0.5, floor=0.5,
    ),
    Fit(
        "psi", "(psi(x) - log((x + 1) / (root + 1))) x / (x - root), at t = (x - 2) / (x + 2)",
        on_half_line(psi, 2), floor=0.5,
    ),
    Fit("i0", "i0(x), at t = (x / 16)^2 for x up to 12", near_modified(0), 0, 0.5625),
    Fit("i1", "i1(x) / x, likewise", near_modified(1), 0, 0.5625),
    Fit("i0e", "i0e(x) sqrt(x), at t = 1 / x for x from 12", far_modified(0), 0, 1 / 12),
    Fit("i1e", "i1e(x) sqrt(x), likewise", far_modified(1), 0, 1 / 12),
    Fit("j0", "j0(x), at t = x^2 / 16 - 1 for x up to 6", near_bessel(0), -1, 1.25, 0.3),
    Fit("j1", "j1(x) / x, likewise", near_bessel(1), -1, 1.25, 0.05),
    Fit("p0", "Hankel's P0(x) / sqrt(pi), at t = 72 / x^2 - 1 for x from 6", far_bessel(0, "P")),
    Fit("q0", "x Q0(x) / sqrt(pi), likewise", far_bessel(0, "Q"), floor=2),
    Fit("p1", "P1(x) / sqrt(pi), likewise", far_bessel(1, "P")),
    Fit("q1", "x Q1(x) / sqrt(pi), likewise", far_bessel(1, "Q"), floor=2),
)  # fmt: skip


def coefficients(fit: Fit, tolerance: float) -> list[mpf]:
    """Return the shortest polynomial that is within `tolerance`, highest power first."""
    points = [fit.low + (fit.high - fit.low) * mp.sinpi(mpf(k) / 202) ** 2 for k in range(1, 101)]
    values = [fit.function(t) for t in points]
    for count in range(2, 40):
        nodes = [mp.sinpi(mpf(2 * k + 1) / (4 * count)) ** 2 for k in range(count)]
        nodes = [fit.low + (fit.high - fit.low) * node for node in nodes]
        powers = mp.matrix([[t**k for k in reversed(range(count))] for t in nodes])
        found = list(mp.lu_solve(powers, [fit.function(t) for t in nodes]))
        errors = (
            abs(mp.polyval(found, t, asc=False) - value) / max(abs(value), fit.floor)
            for t, value in zip(points, values, strict=True)
        )
        if max(errors) < tolerance:
            return found
    raise ValueError(f"{fit.name}: no polynomial is close enough")


def source(fit: Fit, dtype: type[np.floating]) -> str:
    found = coefficients(fit, float(np.finfo(dtype).eps) / 2)
    first, *rest = (np.format_float_scientific(dtype(float(c)), trim="0") for c in found)
    steps = "".join(f"    p = fma(p, t, {c});\n" for c in rest)
    return (
        f"\n// {fit.meaning}.\nGK_FN R gk_fit_{fit.name}(R t) {{\n"
        f"    R p = {first};\n{steps}    return p;\n}}\n"
    )


if __name__ == "__main__":
    for bits, dtype in ((32, np.float32), (64, np.float64)):
        functions = "".join(source(fit, dtype) for fit in FITS)
        (FOLDER / f"fits_f{bits}.h").write_text(HEADER.format(bits=bits) + functions)
