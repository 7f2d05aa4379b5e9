"""Particles and pendulums, stepped through time."""

import math

from .common import Array, Inputs, Namespace, seeded, uniform


def nbody_inputs(full: bool) -> Inputs:
    n = 4096 if full else 24
    rng = seeded()
    return [rng.normal(size=(n, 3)), rng.normal(0, 0.3, (n, 3)), uniform(rng, 0.5, 1.5, n) / n]


def nbody(xp: Namespace, position: Array, velocity: Array, mass: Array) -> Array:
    """Softened gravity between all pairs, by leapfrog."""
    dt = 0.02

    def acceleration(x: Array) -> Array:
        offset = x[None, :, :] - x[:, None, :]
        inverse_cube = (xp.sum(offset**2, axis=-1) + 0.01) ** -1.5
        return xp.sum(offset * (mass * inverse_cube)[:, :, None], axis=1)

    a = acceleration(position)
    for _ in range(8):
        velocity = velocity + 0.5 * dt * a
        position = position + dt * velocity
        a = acceleration(position)
        velocity = velocity + 0.5 * dt * a
    return xp.concat([position, velocity], axis=1)


def ode_ensemble_small_inputs(full: bool) -> Inputs:
    n = 1000 if full else 16
    rng = seeded()
    return [uniform(rng, -1, 1, (2, n)), uniform(rng, 0.1, 0.5, n)]


def ode_ensemble_small(xp: Namespace, state: Array, damping: Array) -> Array:
    """Many Runge-Kutta steps on a small ensemble of driven, damped pendulums."""
    dt = 0.05

    def derivative(t: float, y: Array) -> Array:
        angle, speed = y[0, :], y[1, :]
        return xp.stack([speed, 0.2 * math.cos(0.7 * t) - damping * speed - xp.sin(angle)])

    for step in range(120):
        t = step * dt
        k1 = derivative(t, state)
        k2 = derivative(t + dt / 2, state + dt / 2 * k1)
        k3 = derivative(t + dt / 2, state + dt / 2 * k2)
        k4 = derivative(t + dt, state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return state
