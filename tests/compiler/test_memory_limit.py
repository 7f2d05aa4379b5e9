"""Programs that fit the memory unfused fit it fused too. The random search found each of these."""

import pytest
from random_programs.worlds import check

pytestmark = pytest.mark.devices("opencl", "cuda")

STENCIL_OVER_ITS_INPUT = """
x = data(1, (65536,), xp.float32)
x[1:-1] = x[1:-1] - (x[2:] + x[:-2] - 2 * x[1:-1]) * 3
read(x)
"""

# A read has to leave room for the work that stays pending.
NEWER_RESULT_FIRST = """
x = data(1, (2579, 3, 3), xp.float64)
y = data(2, (2579, 3, 3), xp.float64)
for i in range(3):
    y[i:, ...] -= xp.sin(y[i : i + 1, ...] * 2.7)
    rolled = xp.roll(x, 1, axis=0)
    y = (y + rolled) * 1.3 % 2.5 - 1.2
tiled = xp.tile(rolled * rolled, (2, 1, 1))
read(tiled)
read(y)
"""
OTHER_READERS_LEFT_BEHIND = """
spare = data(1, (20960,), xp.int8)
x = data(2, (20960,), xp.int8)
sums = data(3, (), xp.int64)
maxima = data(4, (), xp.int8)
for i in range(5):
    greatest = xp.max(x)
    total = xp.sum(x) // 3
    x[1:] -= x[:-1] * 7 // 3
    sums = sums + total
    maxima = maxima + greatest
read(maxima)
"""

# After a shortage, the oldest work has to get the room that is freed.
OLDEST_WORK_SKIPPED = """
x = data(1, (2, 310, 82), xp.float64)
y = x - xp.floor(data(2, (2, 310, 82), xp.float64))
x = xp.sin((x + xp.astype(xp.arange(1, 83) % 5, xp.float64)) * 2.7)
flips = data(3, (2, 310, 82), xp.bool)
for i in range(7):
    signs = y > 0
    y[:, 1:-1, 1:-1] = y[:, 1:-1, 1:-1] + (y[:, 2:, 1:-1] + y[:, :-2, 1:-1] \
        + y[:, 1:-1, 2:] + y[:, 1:-1, :-2] - 4 * y[:, 1:-1, 1:-1]) * 0.1
    flips = flips ^ signs
total = y + xp.astype(flips, xp.float64)
read(xp.sin(total))
"""

# Their plans store the values of several rounds before they use any, and so must not start.
ROUNDS_OF_A_WRITE = """
x = data(1, (80720,), xp.float32)
kept = data(2, (52224,), xp.float32)
y = data(3, (80720, 1), xp.float32)
for i in range(6):
    x[i:, ...] -= x[i : i + 1, ...] * 1.3 % 2.5 - 1.2
    column = x[:, None, ...]
    y = xp.sin((y + column) * 2.7)
read(x, y)
"""
ROUNDS_OF_A_STENCIL = """
x = data(1, (8604, 2), xp.float64)
y = data(2, (8604, 2, 2), xp.float64)
for i in range(24):
    x[1:-1, :] = x[1:-1, :] + (x[2:, :] + x[:-2, :] - 2 * x[1:-1, :]) * 0.1
    pairs = xp.stack([x, abs(x) - 1.3], axis=-1)
    y = (y + pairs) * 1.3 % 2.5 - 1.2
evaluate(x, y)
read(x, y)
"""


@pytest.mark.parametrize(
    "program",
    [STENCIL_OVER_ITS_INPUT, NEWER_RESULT_FIRST, OTHER_READERS_LEFT_BEHIND],
    ids=["stencil", "newer", "readers"],
)
def test_a_program_fits_before_its_kernels_are_built(device, monkeypatch, tmp_path, program):
    monkeypatch.setenv("GPKIT_CACHE_DIR", str(tmp_path))
    check("limit_memory()" + program, fused=["default"])


@pytest.mark.parametrize(
    "program",
    [OLDEST_WORK_SKIPPED, ROUNDS_OF_A_WRITE, ROUNDS_OF_A_STENCIL],
    ids=["oldest", "write", "stencil"],
)
def test_a_program_fits_with_its_generated_kernels(device, program):
    check("limit_memory()" + program, fused=["forced"])
