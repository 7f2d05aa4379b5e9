"""Conversions between every two dtypes, against exact arithmetic."""

import bisect
import math
from functools import cache

import numpy as np
import pytest
from batched import EVERY_DTYPE, all_casts, run
from helpers import dev, host

import gpkit_xp as xp
from gpkit_xp._spec import dtypes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NARROW = [dtype for dtype in EVERY_DTYPE if dtype in dtypes.HALF or dtype in dtypes.FP8]


def every_value(dtype):
    return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


@cache
def ladder(dtype):
    """The finite values from zero up, then the power of two where 16-bit floats overflow."""
    values = every_value(dtype)[: 256**dtype.itemsize // 2].astype(np.float64)
    finite = values[np.isfinite(values)].tolist()
    return [*finite, 2 * finite[-1] - finite[-2]]


def round_to_narrow(value, dtype):
    """Python compares ints and floats exactly, so this rounds once."""
    steps, size = ladder(dtype), abs(value)
    if math.isnan(value) or (math.isinf(value) and dtype.name != "float8_e4m3fn"):
        return value
    index = min(bisect.bisect_left(steps, size), len(steps) - 1)
    middle = (steps[index - 1] + steps[index]) / 2
    if index and (size < middle or (size == middle and index % 2)):
        index -= 1
    if index == len(steps) - 1:
        return math.copysign(steps[-2] if dtype in dtypes.FP8 else math.inf, value)
    return math.copysign(steps[index], value)


def truncate(value, dtype):
    limits = np.iinfo(dtype)
    return 0 if math.isnan(value) else int(min(max(value, limits.min), limits.max))


def expected(x, dtype):
    if x.dtype in NARROW:
        x = x.astype(np.float32)
    if dtype in NARROW:
        return np.array([round_to_narrow(value, dtype) for value in x.real.tolist()]).astype(dtype)
    if dtype.kind in "iu" and x.dtype.kind in "fc":
        return np.array([truncate(value, dtype) for value in x.real.tolist()], dtype)
    return (x if dtype.kind in "cb" else x.real).astype(dtype)


def hard_values(dtype):
    """The ends of every range, and the ties of every narrow float with their neighbours."""
    rng = np.random.default_rng(0)
    if dtype.kind == "b":
        return np.array([0, 1, 2, 255], np.uint8).view(bool)
    if dtype.itemsize <= 2:
        values = every_value(dtype)
        return values if dtype.itemsize == 1 else np.concatenate([values[::128], values[::37]])
    ties = []
    for narrow in NARROW:
        steps = np.array(ladder(narrow))
        middles = (steps[1:] + steps[:-1]) / 2
        ties += [*middles[:20], *rng.choice(middles, 300), *middles[-4:]]
    marks = [0.0, 0.5, 1.5, *ties, *(2.0**n for n in (7, 8, 15, 16, 31, 32, 63, 64))]
    if dtype.kind in "iu":
        near = [sign * int(mark) + d for mark in marks for d in (-1, 0, 1) for sign in (1, -1)]
        return np.array(sorted({truncate(value, dtype) for value in near}), dtype)
    x = np.array([*marks, 1e-300, 1e300, np.inf, np.nan]).astype(dtypes.real_of(dtype))
    x = np.concatenate([x, np.nextafter(x, 0), np.nextafter(x, np.inf)])
    z = np.concatenate([x, -x]).astype(dtype)
    if dtype.kind == "c":
        z.imag = rng.choice([0.0, -0.0, 0.1, np.nan], z.size)
    return z


@pytest.mark.parametrize("source", EVERY_DTYPE, ids=str)
def test_cast_to_every_dtype(device, source):
    x = hard_values(source)
    results = run(device, all_casts(source, EVERY_DTYPE), x)
    for target, got in zip(EVERY_DTYPE, results, strict=True):
        assert got.dtype == target
        if target == source:
            assert got.tobytes() == x.tobytes()
            continue
        want = expected(x != 0 if source.kind == "b" else x, target)
        if target in NARROW:
            got, want = got.astype(np.float32), want.astype(np.float32)
        for part in (np.real, np.imag):
            np.testing.assert_array_equal(part(got), part(want), f"to {target}")
            assert (np.signbit(part(got)) == np.signbit(part(want)))[part(want) == 0].all()


@pytest.mark.parametrize(
    ("name", "values", "rounded"),
    [
        ("float8_e4m3fn", [17, 19, 465, -1e30, np.inf, np.nan], [16, 20, 448, -448, 448, np.nan]),
        ("float8_e5m2", [9, 11, 7e4, -np.inf, np.nan], [8, 12, 57344, -np.inf, np.nan]),
    ],
)
def test_fp8_rounds_to_even_and_saturates(device, name, values, rounded):
    narrow = xp.astype(dev(values, np.float32), getattr(xp.extensions, name))
    np.testing.assert_array_equal(host(narrow).astype(np.float64), rounded)


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_a_python_scalar_rounds_once(device, dtype):
    tie = 1 + xp.finfo(dtype).eps / 2
    for value in (tie, tie + 2**-40, -1e300):
        for x in (xp.full((), value, dtype=dtype), xp.asarray(value, dtype=dtype)):
            assert float(x) == round_to_narrow(value, dtype)
