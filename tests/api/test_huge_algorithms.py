"""Scans, gathers and masks on more than 2**32 elements."""

import numpy as np
import pytest
from helpers import dev, same

import gpkit_xp as xp

pytestmark = pytest.mark.devices("cuda")

PERIOD = 4099  # a prime, so that an index that wraps at a power of two lands on another value
ROWS = 2**32 // PERIOD + 300
N = ROWS * PERIOD
PATTERN = np.random.default_rng(0).integers(-128, 128, PERIOD, np.int8)
SPOTS = np.array([0, 5, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1, N - 1])


@pytest.fixture
def x(device):
    """`PATTERN`, again and again."""
    return xp.tile(dev(PATTERN), (ROWS,))


def picked(x, positions):
    return [int(x[int(at)]) for at in positions]


def test_huge_scans(x):
    sums = PATTERN.cumsum()
    want = (SPOTS // PERIOD * sums[-1] + sums[SPOTS % PERIOD]).astype("int8")
    got = xp.cumulative_sum(x, dtype=xp.int8)
    assert picked(got, SPOTS) == want.tolist()
    assert bool(xp.all(got[1:] - got[:-1] == x[1:]))
    matrix = xp.reshape(x, (ROWS, PERIOD))
    del got
    got = xp.cumulative_sum(matrix, axis=1, dtype=xp.int8)
    assert bool(xp.all(got == dev(sums.astype("int8"))))
    del got
    got = xp.cumulative_sum(matrix, axis=0, dtype=xp.int8)
    counts = dev(np.arange(1, ROWS + 1).astype("int8"))
    assert bool(xp.all(got == counts[:, None] * dev(PATTERN)))


def test_huge_take_and_assignment(x):
    same(xp.take(x, dev(SPOTS)), PATTERN[SPOTS % PERIOD])
    same(x[dev(SPOTS - N)], PATTERN[SPOTS % PERIOD])
    with pytest.raises(IndexError):
        x[dev([N])]
    x[dev(SPOTS)] = xp.arange(SPOTS.size, dtype=xp.int8)
    assert picked(x, SPOTS) == list(range(SPOTS.size))
    matrix = xp.reshape(x, (ROWS, PERIOD))
    flipped = xp.take(matrix, xp.arange(ROWS - 1, -1, -1), axis=0)
    assert bool(xp.all(flipped == matrix[::-1, :]))


def test_huge_masks(x):
    mask = xp.zeros(N, dtype=xp.bool)
    for at in SPOTS.tolist():
        mask[at] = True
    same(xp.nonzero(mask)[0], SPOTS)
    same(x[mask], PATTERN[SPOTS % PERIOD])
    kept = x[~mask]
    assert kept.shape == (N - SPOTS.size,)
    for skipped, (start, stop) in enumerate(zip(SPOTS[:-1] + 1, SPOTS[1:], strict=True), 1):
        assert bool(xp.all(kept[start - skipped : stop - skipped] == x[start:stop]))
    del kept
    x[mask] = 3
    assert picked(x, SPOTS) == [3] * SPOTS.size


def test_huge_concat(x):
    matrix = xp.reshape(x, (N // PERIOD, PERIOD))[:, :600]
    joined = xp.concat([matrix[:, ::-1], *[matrix] * 6], axis=1)
    assert joined.size > 2**32
    assert bool(xp.all(joined == dev(np.concatenate([PATTERN[599::-1], *[PATTERN[:600]] * 6]))))
