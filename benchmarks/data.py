"""Seeded inputs, made on the default device and kept until the group ends."""

from collections.abc import Callable
from functools import cache

import gpkit_xp as xp
from gpkit_xp._core import Array
from gpkit_xp.extensions import random

Shape = tuple[int, ...]
DType = type(xp.float32)


@cache
def uniform(shape: Shape, dtype: DType = xp.float32, seed: int = 0) -> Array:
    """Return values from [0, 1)."""
    return random.Generator(3 * seed).uniform(shape=shape, dtype=dtype)


@cache
def normal(shape: Shape, dtype: DType = xp.float32, seed: int = 0) -> Array:
    """Return standard normal values."""
    return random.Generator(3 * seed + 1).normal(shape=shape, dtype=dtype)


@cache
def integers(shape: Shape, low: int, high: int, dtype: DType = xp.int64, seed: int = 0) -> Array:
    """Return integers from `low` up to, but without, `high`."""
    return random.Generator(3 * seed + 2).integers(low, high, shape, dtype=dtype)


def several(shape: Shape, count: int) -> Callable[[], list[Array]]:
    """Return the `inputs` of a case that takes `count` different float32 arrays of one shape."""
    return lambda: [uniform(shape, xp.float32, seed) for seed in range(count)]


def forget() -> None:
    """Drop the arrays made so far."""
    for maker in (uniform, normal, integers):
        maker.cache_clear()
