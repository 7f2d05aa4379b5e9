"""How many launches common pieces of programs take, and that fusing them changes no bit."""

import numpy as np
import pytest
from helpers import counter, dev, fusion, host

import gpkit_xp as xp
from gpkit_xp.extensions import evaluate, synchronize

pytestmark = pytest.mark.devices("opencl", "cuda")

N = 1024


def laplacian(xp, z):
    around = [xp.roll(z, shift, axis=axis) for axis in (0, 1) for shift in (1, -1)]
    return sum(around[1:], around[0]) - 4 * z


def gray_scott(xp, u, v):
    reaction = u * v * v
    return (
        u + 0.16 * laplacian(xp, u) - reaction + 0.035 * (1 - u),
        v + 0.08 * laplacian(xp, v) + reaction - 0.1 * v,
    )


def heat(xp, t, _):
    inner = t[1:-1, 1:-1]
    inner += 0.1 * (t[2:, 1:-1] + t[:-2, 1:-1] + t[1:-1, 2:] + t[1:-1, :-2] - 4 * inner)
    t[0, :] = 1.0
    t[-1, :] = t[-2, :]
    t[:, 0] = t[:, 1]
    t[:, -1] = 0.0
    return (t,)


def statistics(xp, x, _):
    return xp.min(x), xp.max(x), xp.sum(x), xp.sum(x * x)


def softmax(xp, x, _):
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return (e / xp.sum(e, axis=1, keepdims=True),)


def layernorm(xp, x, y):
    centred = x - xp.mean(x, axis=1, keepdims=True)
    deviation = xp.sqrt(xp.mean(centred**2, axis=1, keepdims=True) + 1e-5)
    return (centred / deviation * y[0, :] + y[1, :],)


def forces(xp, x, y):
    offset = x[None, :, :3] - x[:, None, :3]
    weight = y[0, :] * (xp.sum(offset**2, axis=-1) + 0.01) ** -1.5
    return (xp.sum(offset * weight[:, :, None], axis=1),)


def stacked(xp, x, y):
    return (xp.stack([x * 2 + 1, xp.sqrt(y) - x]) * 3,)


def small_products(xp, x, y):
    a, b = (xp.reshape(z, (-1, 4, 4)) for z in (x, y))
    return (((a + 1) @ b) * 2,)


def scanned(xp, x, y):
    return (xp.cumulative_sum(x * y, axis=1) / 2 + y,)


def nine_points(xp, x, _):
    parts = [x[i : N - 2 + i, j : N - 2 + j] for i in range(3) for j in range(3)]
    return (sum(parts[1:], parts[0]) / 9,)


def sine_and_cosine(xp, x, y):
    t = x * y
    return xp.sin(t), xp.cos(t)


def views_of_pending(xp, x, y):
    z = xp.flip(x + y, axis=0)[1:, ::2]
    return (z[1:, :] - z[:-1, :],)


def masks_and_ranges(xp, x, y):
    steps = xp.astype(xp.arange(N), x.dtype)
    return (xp.tril(x) + xp.eye(N, dtype=x.dtype) * steps + xp.tile(y[:1, :64], (N, 16)),)


def gathered(xp, x, y):
    return (xp.take(x * 2, (xp.arange(N) * 7) % N, axis=0) + y,)


def joined(xp, x, y):
    return (xp.concat([x[:, :100] + 1, xp.repeat(y[:, :462], 2, axis=1)], axis=1) * y,)


@pytest.mark.parametrize(
    ("program", "launches"),
    [
        (gray_scott, 1),
        (heat, 1),
        (statistics, 2),
        (softmax, 1),
        (layernorm, 1),
        (forces, 1),
        (stacked, 1),
        (small_products, 1),
        (scanned, 1),
        (nine_points, 1),
        (sine_and_cosine, 1),
        (views_of_pending, 1),
        (masks_and_ranges, 1),
        (gathered, 1),
        (joined, 1),
    ],
    ids=lambda case: getattr(case, "__name__", ""),
)
def test_launches(device, program, launches):
    inputs = np.random.default_rng(0).random((2, N, N), np.float32)
    with fusion("force"):
        operands = [dev(values) for values in inputs]
        synchronize()
        before = counter("launches")
        fused = program(xp, *operands)
        evaluate(*fused)
        assert counter("launches") - before == launches
    with fusion("0"):
        unfused = program(xp, *map(dev, inputs))
    expected = program(np, *inputs.astype(np.float64))
    for ours, alone, exact in zip(fused, unfused, expected, strict=True):
        assert host(ours).tobytes() == host(alone).tobytes()
        np.testing.assert_allclose(host(ours), exact, atol=1e-5 * abs(exact).max())


def lorenz(state):
    x, y, z = state[0, :], state[1, :], state[2, :]
    return xp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])


@pytest.mark.parametrize("steps", [30, 301])
def test_a_runge_kutta_loop_builds_few_kernels_however_long_it_runs(device, steps):
    state, dt = dev(np.random.default_rng(0).random((3, 500), np.float32)), 0.01
    synchronize()
    compiles, launches = counter("compiles"), counter("launches")
    with fusion("force"):
        for _ in range(steps):
            k1 = lorenz(state)
            k2 = lorenz(state + dt / 2 * k1)
            k3 = lorenz(state + dt / 2 * k2)
            k4 = lorenz(state + dt * k3)
            state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        assert np.isfinite(host(state)).all()
    assert counter("compiles") - compiles <= 6
    assert counter("launches") - launches <= steps
