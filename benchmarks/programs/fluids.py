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


def spectral_vorticity_inputs(full: bool) -> Inputs:
    n = 1024 if full else 16
    wavenumbers = [np.fft.fftfreq(n, 1 / n)[:, None], np.fft.rfftfreq(n, 1 / n)[None, :]]
    return [uniform(seeded(), -50, 50, (n, n)), *wavenumbers]


def spectral_vorticity(xp: Namespace, vorticity: Array, kx: Array, ky: Array) -> Array:
    """Two-dimensional turbulence in a periodic box: pseudo-spectral, by the midpoint rule."""
    n = vorticity.shape[0]
    dt, viscosity = 1e-3, 1e-4
    k2 = kx**2 + ky**2
    inverse_k2 = 1 / xp.where(k2 == 0, 1.0, k2)
    dealias = xp.astype((xp.abs(kx) < n / 3) & (ky < n / 3), vorticity.dtype)

    def on_grid(spectrum: Array) -> Array:
        return xp.fft.irfftn(spectrum, s=(n, n), axes=(0, 1))

    def tendency(w: Array) -> Array:
        stream = w * inverse_k2
        u, v = on_grid(1j * ky * stream), on_grid(-1j * kx * stream)
        advection = u * on_grid(1j * kx * w) + v * on_grid(1j * ky * w)
        return -dealias * xp.fft.rfftn(advection) - viscosity * k2 * w

    w = dealias * xp.fft.rfftn(vorticity)
    for _ in range(10):
        w = w + dt * tendency(w + 0.5 * dt * tendency(w))
    return on_grid(w)


def weno_burgers_inputs(full: bool) -> Inputs:
    x = np.linspace(0, 1, 3_000_000 if full else 40, endpoint=False)
    return [0.5 + np.sin(2 * np.pi * x) + (x > 0.5)]


def weno_burgers(xp: Namespace, u: Array) -> Array:
    """A step of Burgers' equation: fifth-order WENO on split fluxes, third-order Runge-Kutta."""

    def reconstruct(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
        rough1 = 13 / 12 * (a - 2 * b + c) ** 2 + 0.25 * (a - 4 * b + 3 * c) ** 2
        rough2 = 13 / 12 * (b - 2 * c + d) ** 2 + 0.25 * (b - d) ** 2
        rough3 = 13 / 12 * (c - 2 * d + e) ** 2 + 0.25 * (3 * c - 4 * d + e) ** 2
        w1 = 0.1 / (1e-6 + rough1) ** 2
        w2 = 0.6 / (1e-6 + rough2) ** 2
        w3 = 0.3 / (1e-6 + rough3) ** 2
        blend = w1 * (2 * a - 7 * b + 11 * c) + w2 * (5 * c + 2 * d - b) + w3 * (2 * c + 5 * d - e)
        return blend / (6 * (w1 + w2 + w3))

    def change(q: Array) -> Array:
        speed = xp.max(xp.abs(q))
        q = xp.concat([q[-3:], q, q[:3]])
        right, left = 0.5 * (0.5 * q**2 + speed * q), 0.5 * (0.5 * q**2 - speed * q)
        flux = reconstruct(right[:-5], right[1:-4], right[2:-3], right[3:-2], right[4:-1])
        flux += reconstruct(left[5:], left[4:-1], left[3:-2], left[2:-3], left[1:-4])
        return -0.15 * (flux[1:] - flux[:-1])

    first = u + change(u)
    second = 0.75 * u + 0.25 * (first + change(first))
    return u / 3 + 2 / 3 * (second + change(second))
