"""Parts of an ocean model."""

from typing import Any

from .common import Array, Inputs, Namespace, seeded, uniform


def tridiagonal_sweep_inputs(full: bool) -> Inputs:
    shape = (512, 512, 64) if full else (6, 5, 64)
    rng = seeded()
    return [uniform(rng, 0, 30, shape), uniform(rng, 0.1, 2, shape)]


def tridiagonal_sweep(xp: Namespace, tracer: Array, diffusivity: Array) -> Array:
    """Implicit vertical mixing in every column of an ocean grid, by the Thomas algorithm."""
    levels = tracer.shape[2]
    for _ in range(3):
        lower, upper = xp.zeros_like(tracer), xp.zeros_like(tracer)
        face = 0.5 * (diffusivity[:, :, 1:] + diffusivity[:, :, :-1])
        lower[:, :, 1:] = -face
        upper[:, :, :-1] = -face
        diagonal = 1 - lower - upper
        rhs = xp.asarray(tracer, copy=True)
        for k in range(1, levels):
            factor = lower[:, :, k] / diagonal[:, :, k - 1]
            diagonal[:, :, k] -= factor * upper[:, :, k - 1]
            rhs[:, :, k] -= factor * rhs[:, :, k - 1]
        tracer = xp.empty_like(rhs)
        tracer[:, :, -1] = rhs[:, :, -1] / diagonal[:, :, -1]
        for k in range(levels - 2, -1, -1):
            known = upper[:, :, k] * tracer[:, :, k + 1]
            tracer[:, :, k] = (rhs[:, :, k] - known) / diagonal[:, :, k]
    return tracer


# Made-up coefficients, in the form of the 75-term polynomials that ocean models use.
_SEAWATER = {
    (i, j, k): (-1) ** (i + j) / (1 + i + 2 * j + 3 * k) ** 2
    for k in range(5)
    for j in range(6 - k)
    for i in range(6 - k - j)
}


def equation_of_state_inputs(full: bool) -> Inputs:
    n = 1 << 23 if full else 500
    rng = seeded()
    return [uniform(rng, 30, 38, n), uniform(rng, -2, 30, n), uniform(rng, 0, 5000, n)]


def equation_of_state(xp: Namespace, salinity: Array, temperature: Array, pressure: Array) -> Array:
    """Density and thermal expansion from a 55-term polynomial in Horner form: about 190 ops."""
    s = xp.sqrt((salinity + 24) / 40)
    t = temperature / 40
    p = pressure * 1e-4

    def horner(x: Array, coefficients: list[Any]) -> Array:
        total = coefficients[-1]
        for coefficient in reversed(coefficients[:-1]):
            total = total * x + coefficient
        return total

    def in_salinity(j: int, k: int, scale: int = 1) -> Array:
        return horner(s, [scale * _SEAWATER[i, j, k] for i in range(6 - k - j)])

    volume = horner(p, [horner(t, [in_salinity(j, k) for j in range(6 - k)]) for k in range(5)])
    slope = horner(
        p, [horner(t, [in_salinity(j, k, j) for j in range(1, 6 - k)]) for k in range(5)]
    )
    return xp.stack([1 / volume, slope / volume])
