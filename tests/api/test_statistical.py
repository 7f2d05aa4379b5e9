"""The statistical and utility functions against array-api-strict.

test_reductions.py takes the kernels through their layouts; these tests are about the calls.
"""

import numpy as np
import pytest
from conformance import (
    ALL,
    FLOATING,
    NUMERIC,
    REAL,
    REAL_FLOATING,
    axes,
    axis,
    compare,
    dtypes_on,
    pair,
    pairs,
    shapes,
    tame,
)
from helpers import dev, same
from hypothesis import given
from hypothesis import strategies as st

import gpkit_xp as xp

TAKES = {
    "all": ALL, "any": ALL, "max": REAL, "min": REAL, "sum": NUMERIC, "prod": NUMERIC,
    "mean": FLOATING, "std": REAL_FLOATING, "var": REAL_FLOATING,
}  # fmt: skip
TOLERANCE = {"rtol": 2e-5, "atol": 1e-5}


@pytest.mark.parametrize("name", TAKES)
@given(data=st.data())
def test_reduction(device, name, data):
    rounds = name not in ("all", "any", "max", "min")
    elements = (lambda dtype: tame(dtype, 2)) if rounds else None
    x = data.draw(pairs(dtypes_on(device, TAKES[name]), elements=elements))
    options = {"axis": data.draw(axes(x.ndim)), "keepdims": data.draw(st.booleans())}
    if not x.ndim and options["axis"] in (0, -1):
        options["axis"] = 1  # the oracle inherits an allowance for 0-D arrays from NumPy
    if name in ("sum", "prod"):
        wider = [dtype for dtype in dtypes_on(device, NUMERIC) if xp.can_cast(x.dtype, dtype)]
        options["dtype"] = data.draw(st.sampled_from([None, *wider]))
    compare(name, x, **options, **TOLERANCE)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", TAKES)
def test_every_dtype(device, name):
    for dtype in ALL:
        result = compare(name, pair([[1, 2], [0, 3]], dtype), axis=0, **TOLERANCE)
        assert (result is not None) == (dtype in TAKES[name])


@pytest.mark.parametrize("name", TAKES)
def test_on_a_view(device, name):
    x = pair(np.random.default_rng(0).uniform(0.5, 1.5, (5, 8, 3)), np.float32)

    def call(xp, x):
        return getattr(xp, name)(x[::-2, 1:, :], axis=(0, -1), keepdims=True)

    assert compare(call, x, **TOLERANCE) is not None


@pytest.mark.parametrize("name", ["std", "var"])
def test_correction(device, name):
    x = pair([1, 2, 4], np.float32)
    for correction in (0, 1, 2.5):
        assert compare(name, x, correction=correction, **TOLERANCE) is not None
    for correction in (3, 4):  # the standard asks for NaN, where the oracle gives infinity
        same(getattr(xp, name)(x.ours, correction=correction), np.nan, np.float32)
    with pytest.raises(TypeError, match=f"^{name}: correction"):
        getattr(xp, name)(x.ours, correction=None)


@given(data=st.data())
def test_diff(device, data):
    x = data.draw(pairs(dtypes_on(device, NUMERIC), shapes(1, 3), elements=tame))
    along, n = data.draw(axis(x.ndim)), data.draw(st.integers(1, 5))
    shape = tuple(2 if i == along % x.ndim else extent for i, extent in enumerate(x.shape))
    ends = st.none() | pairs(x.dtype, shape, elements=tame)
    compare("diff", x, axis=along, n=n, prepend=data.draw(ends), append=data.draw(ends))


def test_diff_of_order_zero_or_beyond_the_length(device):
    x = dev([1, 4, 9], np.int32)
    same(xp.diff(x, n=0, append=x[:1]), [1, 4, 9, 1], np.int32)
    same(xp.diff(x, n=2), [2], np.int32)
    same(xp.diff(x, n=10**30), [], np.int32)
    for error, call in [
        (ValueError, lambda: xp.diff(x, n=-1)),
        (TypeError, lambda: xp.diff(x > 1)),
        (TypeError, lambda: xp.diff(x, prepend=0)),
        (ValueError, lambda: xp.diff(x, append=x[None, :])),
    ]:
        with pytest.raises(error, match=r"^diff: "):
            call()


@pytest.mark.parametrize("value", [1.1e200, 1.6e308])
def test_a_huge_constant_has_no_variance(device, value):
    x = dev(np.full((20, 3), value))
    same(xp.var(x, axis=0), np.zeros(3))
    same(xp.std(x), 0.0)
