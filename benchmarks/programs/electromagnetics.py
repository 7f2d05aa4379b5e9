"""Maxwell's equations."""

import numpy as np

from .common import Array, Inputs, Namespace, bump, seeded, uniform


def fdtd_inputs(full: bool) -> Inputs:
    n = 200 if full else 8
    pulse = (bump(n)[:, :, None] * np.hanning(n)).astype(np.float32)
    return [pulse, uniform(seeded(), 1, 4, (n, n, n), np.float32)]


def fdtd(xp: Namespace, pulse: Array, permittivity: Array) -> Array:
    """A pulse in a box of uneven dielectric, on Yee's grid; it gives the energy density."""
    ez = xp.asarray(pulse, copy=True)
    ex, ey, hx, hy, hz = (xp.zeros_like(ez) for _ in range(5))
    courant = 0.5
    c = courant / permittivity
    for _ in range(6):
        hx[:, :-1, :-1] -= courant * (
            ez[:, 1:, :-1] - ez[:, :-1, :-1] - ey[:, :-1, 1:] + ey[:, :-1, :-1]
        )
        hy[:-1, :, :-1] -= courant * (
            ex[:-1, :, 1:] - ex[:-1, :, :-1] - ez[1:, :, :-1] + ez[:-1, :, :-1]
        )
        hz[:-1, :-1, :] -= courant * (
            ey[1:, :-1, :] - ey[:-1, :-1, :] - ex[:-1, 1:, :] + ex[:-1, :-1, :]
        )
        ex[:, 1:, 1:] += c[:, 1:, 1:] * (
            hz[:, 1:, 1:] - hz[:, :-1, 1:] - hy[:, 1:, 1:] + hy[:, 1:, :-1]
        )
        ey[1:, :, 1:] += c[1:, :, 1:] * (
            hx[1:, :, 1:] - hx[1:, :, :-1] - hz[1:, :, 1:] + hz[:-1, :, 1:]
        )
        ez[1:, 1:, :] += c[1:, 1:, :] * (
            hy[1:, 1:, :] - hy[:-1, 1:, :] - hx[1:, 1:, :] + hx[1:, :-1, :]
        )
    return 0.5 * (permittivity * (ex**2 + ey**2 + ez**2) + hx**2 + hy**2 + hz**2)
