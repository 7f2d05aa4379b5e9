"""Iterative solvers."""

import math

import numpy as np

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


def multigrid_inputs(full: bool) -> Inputs:
    n = 4097 if full else 17
    return [uniform(seeded(), -1, 1, (n, n))]


def multigrid(xp: Namespace, source: Array) -> Array:
    """Poisson's equation, by V-cycles with red-black Gauss-Seidel smoothing."""

    def smooth(u: Array, f: Array, h: float) -> None:
        n = u.shape[0]
        for i, j in ((1, 1), (2, 2), (1, 2), (2, 1)):
            rows, columns = slice(i, n - 1, 2), slice(j, n - 1, 2)
            vertical = u[i - 1 : n - 2 : 2, columns] + u[i + 1 : n : 2, columns]
            horizontal = u[rows, j - 1 : n - 2 : 2] + u[rows, j + 1 : n : 2]
            u[rows, columns] = 0.25 * (vertical + horizontal + h**2 * f[rows, columns])

    def cycle(u: Array, f: Array, h: float) -> Array:
        if u.shape[0] == 3:
            u[1, 1] = 0.25 * h**2 * f[1, 1]
            return u
        smooth(u, f, h)
        residual = xp.zeros_like(u)
        neighbours = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        residual[1:-1, 1:-1] = f[1:-1, 1:-1] + (neighbours - 4 * u[1:-1, 1:-1]) / h**2
        # The points beside a coarse one were smoothed last, and have no residual.
        coarse = 0.5 * residual[::2, ::2]
        error = cycle(xp.zeros_like(coarse), coarse, 2 * h)
        u[::2, ::2] += error
        u[1::2, ::2] += 0.5 * (error[1:, :] + error[:-1, :])
        u[::2, 1::2] += 0.5 * (error[:, 1:] + error[:, :-1])
        u[1::2, 1::2] += 0.25 * (error[1:, 1:] + error[1:, :-1] + error[:-1, 1:] + error[:-1, :-1])
        smooth(u, f, h)
        return u

    solution = xp.zeros_like(source)
    for _ in range(2):
        solution = cycle(solution, source, 1 / (source.shape[0] - 1))
    return solution


def sinkhorn_inputs(full: bool) -> Inputs:
    sources, targets = (5000, 4000) if full else (12, 9)
    rng = seeded()
    return [rng.random((sources, 2), np.float32), rng.random((targets, 2), np.float32) ** 2]


def sinkhorn(xp: Namespace, x: Array, y: Array) -> Array:
    """Where entropic optimal transport moves each point of a cloud, in the log domain."""
    blur = 0.02

    def logsumexp(a: Array, axis: int) -> Array:
        top = xp.max(a, axis=axis, keepdims=True)
        return top + xp.log(xp.sum(xp.exp(a - top), axis=axis, keepdims=True))

    cost = xp.sum((x[:, None, :] - y[None, :, :]) ** 2, axis=2)
    g = xp.zeros_like(cost[:1, :])
    for _ in range(15):
        f = -blur * (logsumexp((g - cost) / blur, 1) + math.log(x.shape[0]))
        g = -blur * (logsumexp((f - cost) / blur, 0) + math.log(y.shape[0]))
    plan = xp.exp((f + g - cost) / blur)
    return plan @ y / xp.sum(plan, axis=1, keepdims=True)


def pagerank_inputs(full: bool) -> Inputs:
    pages, links = (1 << 20, 1 << 24) if full else (30, 200)
    rng = seeded()
    sources = rng.integers(pages, size=links)
    starts = np.concatenate([[0], np.sort(rng.integers(links, size=pages - 1)), [links]])
    return [sources, starts, np.bincount(sources, minlength=pages).astype(np.float64)]


def pagerank(xp: Namespace, sources: Array, starts: Array, out_degree: Array) -> Array:
    """Power iteration on a graph whose links are sorted by their target, which `starts` marks."""
    pages, damping = out_degree.shape[0], 0.85
    rank = xp.full_like(out_degree, 1 / pages)
    for _ in range(15):
        share = rank / xp.clip(out_degree, min=1.0)
        running = xp.cumulative_sum(xp.take(share, sources), include_initial=True)
        received = xp.diff(xp.take(running, starts))
        dangling = xp.sum(xp.where(out_degree == 0, rank, 0.0))
        rank = (1 - damping) / pages + damping * (received + dangling / pages)
    return rank
