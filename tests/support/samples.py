"""Seeded data for the tests of kernels that work tile by tile."""

import hypothesis
import numpy as np
from helpers import host
from hypothesis import strategies as st


def random_array(shape, dtype, seed=0):
    """Integers from the whole range of `dtype`, or floats of both signs."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.standard_normal(shape)
    return (values + 1j * rng.standard_normal(shape) if dtype.kind == "c" else values).astype(dtype)


def whole_numbers(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.integers(-3, 4, shape, np.int8)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return values.astype(dtype)


def exact_product(a, b):
    if a.dtype.kind in "iu":
        return a @ b
    wide = np.complex128 if a.dtype.kind == "c" else np.float64
    return (a.astype(wide) @ b.astype(wide)).astype(a.dtype)


def around(*edges):
    """Each of `edges`, and the sizes beside it."""
    return sorted({edge + step for edge in edges for step in (-1, 0, 1)})


def same_bits(x, expected):
    """Assert equal shape, dtype and values, and equal signs of zeros. NaN equals NaN."""
    got = host(x)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if got.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(got, expected)
        zeros = expected == 0
        assert got[zeros].tobytes() == expected[zeros].tobytes()


def examples(test):
    """Run `test(device, data)` under Hypothesis: with few examples where each new dtype or layout
    costs a build, and with many on `cpu`.
    """
    usual = hypothesis.settings().max_examples

    def run(device):
        seeded = hypothesis.seed(0)(hypothesis.given(data=st.data())(test))
        count = 4 * usual if device == "cpu" else max(usual // 2, 1)
        hypothesis.settings(max_examples=count)(seeded)(device)

    return run
