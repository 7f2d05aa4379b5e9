"""Fluid dynamics on grids."""

import numpy as np

from .common import Array, Inputs, Namespace, bump, seeded, uniform


def _cavity_inputs(n: int) -> Inputs:
    u = np.zeros((n, n))
    u[-1, :] = 1
    return [u, np.zeros((n, n)), np.zeros((n, n))]


def cavity_flow_inputs(full: bool) -> Inputs:
    return _cavity_inputs(1536 if full else 16)


def cavity_flow_small_inputs(full: bool) -> Inputs:
    return _cavity_inputs(64 if full else 12)


def cavity_flow(xp: Namespace, u0: Array, v0: Array, p0: Array, steps: int = 8) -> Array:
    """The lid-driven cavity, by projection with Jacobi sweeps for the pressure."""
    u, v, p = (xp.asarray(field, copy=True) for field in (u0, v0, p0))
    h = 1 / (u.shape[0] - 1)
    dt, viscosity = 0.1 * h, h

    def ddx(f: Array) -> Array:
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)

    def ddy(f: Array) -> Array:
        return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)

    def neighbours(f: Array) -> Array:
        return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]

    def tendency(f: Array) -> Array:
        diffusion = viscosity * (neighbours(f) - 4 * f[1:-1, 1:-1]) / h**2
        return diffusion - u[1:-1, 1:-1] * ddx(f) - v[1:-1, 1:-1] * ddy(f)

    for _ in range(steps):
        du, dv = tendency(u), tendency(v)
        u[1:-1, 1:-1] += dt * du
        v[1:-1, 1:-1] += dt * dv
        source = (ddx(u) + ddy(v)) / dt
        for _ in range(15):
            p[1:-1, 1:-1] = 0.25 * (neighbours(p) - h**2 * source)
            p[:, 0] = p[:, 1]
            p[:, -1] = p[:, -2]
            p[0, :] = p[1, :]
            p[-1, :] = 0.0
        u[1:-1, 1:-1] -= dt * ddx(p)
        v[1:-1, 1:-1] -= dt * ddy(p)
    return xp.stack([u, v, p])


def cavity_flow_small(xp: Namespace, u0: Array, v0: Array, p0: Array) -> Array:
    """The cavity at classroom size, where the cost of each call rules."""
    return cavity_flow(xp, u0, v0, p0, steps=25)


def shallow_water_inputs(full: bool) -> Inputs:
    return [1 + 0.3 * bump(2048 if full else 20)]


def shallow_water(xp: Namespace, depth: Array) -> Array:
    """Nonlinear shallow water between walls, by Lax-Friedrichs on whole-grid fluxes."""
    h = xp.asarray(depth, copy=True)
    hu, hv = xp.zeros_like(h), xp.zeros_like(h)
    gravity, ratio = 9.81, 0.1

    def advance(q: Array, f: Array, g: Array) -> Array:
        mean = 0.25 * (q[2:, 1:-1] + q[:-2, 1:-1] + q[1:-1, 2:] + q[1:-1, :-2])
        return mean - 0.5 * ratio * (f[2:, 1:-1] - f[:-2, 1:-1] + g[1:-1, 2:] - g[1:-1, :-2])

    for _ in range(15):
        u, v = hu / h, hv / h
        pressure = 0.5 * gravity * h**2
        new_h = advance(h, hu, hv)
        new_hu = advance(hu, hu * u + pressure, hu * v)
        new_hv = advance(hv, hv * u, hv * v + pressure)
        h[1:-1, 1:-1] = new_h
        hu[1:-1, 1:-1] = new_hu
        hv[1:-1, 1:-1] = new_hv
        h[0, :], h[-1, :] = h[1, :], h[-2, :]
        h[:, 0], h[:, -1] = h[:, 1], h[:, -2]
    return h


_D2Q9 = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]


_D2Q9_WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def lattice_boltzmann_inputs(full: bool) -> Inputs:
    nx, ny = (2048, 1024) if full else (20, 12)
    f = uniform(seeded(), 0.99, 1.01, (9, nx, ny), np.float32)
    f *= np.array(_D2Q9_WEIGHTS, np.float32)[:, None, None]
    f[1] *= 1.3
    x, y = np.ogrid[:nx, :ny]
    return [f, (x - nx // 4) ** 2 + (y - ny // 2) ** 2 < (ny // 5) ** 2]


def lattice_boltzmann(xp: Namespace, f: Array, solid: Array) -> Array:
    """D2Q9 flow past a cylinder: collide, bounce back, and stream with roll."""

    def per_direction(values: list[float]) -> Array:
        return xp.asarray(values, dtype=f.dtype, device=f.device)[:, None, None]

    cx = per_direction([float(c[0]) for c in _D2Q9])
    cy = per_direction([float(c[1]) for c in _D2Q9])
    w = per_direction(_D2Q9_WEIGHTS)
    opposite = [_D2Q9.index((-x, -y)) for x, y in _D2Q9]
    opposite = xp.asarray(opposite, dtype=xp.int64, device=f.device)
    for _ in range(15):
        rho = xp.sum(f, axis=0)
        ux = xp.sum(f * cx, axis=0) / rho
        uy = xp.sum(f * cy, axis=0) / rho
        cu = cx * ux + cy * uy
        equilibrium = w * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * (ux**2 + uy**2))
        f = xp.where(solid, xp.take(f, opposite, axis=0), f - 1.2 * (f - equilibrium))
        f = xp.stack([xp.roll(f[i, :, :], c, axis=(0, 1)) for i, c in enumerate(_D2Q9)])
    return xp.sum(f * cx, axis=0) / xp.sum(f, axis=0)
