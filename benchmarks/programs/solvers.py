"""Iterative solvers."""

import math

from .common import Array, Inputs, Namespace, seeded, uniform


def conjugate_gradient_inputs(full: bool) -> Inputs:
    n = 2048 if full else 16
    return [uniform(seeded(), -1, 1, (n, n))]


def conjugate_gradient(xp: Namespace, b: Array) -> Array:
    """Solve a screened Poisson equation without a matrix, until the residual is small."""

    def operator(x: Array) -> Array:
        y = 4.2 * x
        y[1:, :] -= x[:-1, :]
        y[:-1, :] -= x[1:, :]
        y[:, 1:] -= x[:, :-1]
        y[:, :-1] -= x[:, 1:]
        return y

    x = xp.zeros_like(b)
    r = p = b
    squared = xp.sum(r * r)
    target = 1e-8 * math.sqrt(float(squared))
    for _ in range(200):
        q = operator(p)
        alpha = squared / xp.sum(p * q)
        x = x + alpha * p
        r = r - alpha * q
        previous, squared = squared, xp.sum(r * r)
        if float(xp.sqrt(squared)) < target:
            break
        p = r + (squared / previous) * p
    return x
