"""The types that the programs share, and the makings of their inputs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Namespace = Any  # of any library that follows the standard
Array = Any  # of that library
Inputs = list[np.ndarray]
Program = tuple[Callable[[bool], Inputs], Callable[..., Array]]


def seeded() -> np.random.Generator:
    return np.random.default_rng(0)


def uniform(
    rng: np.random.Generator,
    low: float,
    high: float,
    shape: int | tuple[int, ...],
    dtype: type[np.floating] = np.float64,
) -> np.ndarray:
    values = rng.random(shape, dtype=dtype)
    values *= high - low
    values += low
    return values


def weights(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Return a float32 layer that keeps the variance of its input."""
    limit = math.sqrt(3 / rows)
    return uniform(rng, -limit, limit, (rows, columns), np.float32)


def bump(n: int) -> np.ndarray:
    """Return a Gaussian of height 1 in the middle of an n x n grid."""
    profile = np.exp(-(np.linspace(-3, 3, n) ** 2))
    return np.outer(profile, profile)
