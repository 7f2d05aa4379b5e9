"""The creation functions against array-api-strict, and at the ends of their ranges."""

import numpy as np
import pytest
from conformance import ALL, FLOATING, NUMERIC, compare, dtypes_on, pair, pairs, shapes, tame
from helpers import dev, host, same
from hypothesis import given
from hypothesis import strategies as st

import gpkit_xp as xp

SIZES = st.integers(-1, 5)


def optional(dtypes):
    return st.none() | st.sampled_from(dtypes)


def blank(name):
    """The elements of an empty array are arbitrary, so compare an array made like it."""
    return lambda xp, *args, **kwargs: xp.zeros_like(getattr(xp, name)(*args, **kwargs))


@pytest.mark.parametrize("name", ["empty", "ones", "zeros"])
@given(data=st.data())
def test_constant_arrays(device, name, data):
    dtype = data.draw(optional(dtypes_on(device)))
    shape = data.draw(shapes() | SIZES | st.tuples(SIZES, SIZES))
    x = data.draw(pairs(dtypes_on(device)))
    for function, first in ((name, shape), (f"{name}_like", x)):
        compare(blank(function) if name == "empty" else function, first, dtype=dtype)


@given(data=st.data())
def test_full(device, data):
    dtype = data.draw(st.sampled_from(dtypes_on(device)))
    value, shape = data.draw(tame(dtype)), data.draw(shapes() | SIZES)
    compare("full", shape, value)
    compare("full", shape, value, dtype=dtype)
    compare("full_like", data.draw(pairs(dtype)), value)
    compare("full_like", data.draw(pairs(ALL)), value, dtype=dtype)


def test_full_keeps_every_bit(device):
    same(xp.full(2, 2**64 - 1, dtype=xp.uint64), [2**64 - 1] * 2, np.uint64)
    same(xp.full(2, -(2**63)), [-(2**63)] * 2)
    assert np.signbit(host(xp.full(2, -0.0))).all()


@given(data=st.data())
def test_eye(device, data):
    rows, cols, k = data.draw(st.tuples(SIZES, st.none() | SIZES, st.integers(-6, 6)))
    compare("eye", rows, cols, k=k, dtype=data.draw(optional(dtypes_on(device))))


@given(data=st.data())
def test_arange(device, data):
    dtype = data.draw(st.sampled_from(dtypes_on(device, NUMERIC)))
    real = np.dtype("float64") if dtype.kind == "c" else dtype
    start, stop = data.draw(st.tuples(tame(real), st.none() | tame(real)))
    step = data.draw(tame(real, 3).filter(bool))
    assert compare("arange", start, stop, step) is not None
    if stop is not None:
        assert compare("arange", start, stop, step, dtype=dtype) is not None


def test_arange_is_exact_for_large_integers(device):
    top = 2**64 - 1
    same(xp.arange(top, top - 5, -2, dtype=xp.uint64), [top, top - 2, top - 4], np.uint64)
    same(xp.arange(-(2**63), 2**63 - 1, 2**63 - 1), [-(2**63), -1, 2**63 - 2])
    same(xp.arange(2**24, 2**24 + 3, dtype=xp.float32), [2**24, 2**24, 2**24 + 2], np.float32)


@given(data=st.data())
def test_linspace(device, data):
    dtype = data.draw(st.sampled_from(dtypes_on(device, FLOATING)))
    ends, num = data.draw(st.tuples(tame(dtype), tame(dtype))), data.draw(st.integers(-1, 9))
    options = {"dtype": data.draw(optional([dtype])), "endpoint": data.draw(st.booleans())}
    compare("linspace", *ends, num, **options, rtol=1e-6, atol=1e-12)


def test_linspace_hits_both_ends(device):
    same(xp.linspace(-1.5e308, 1.5e308, 3), [-1.5e308, 0, 1.5e308])
    same(xp.linspace(0, 1e-323, 5), [0, 0, 5e-324, 1e-323, 1e-323])
    assert float(xp.linspace(0.1, 0.7, 50)[-1]) == 0.7


@given(data=st.data())
def test_meshgrid(device, data):
    dtype = data.draw(st.sampled_from(dtypes_on(device)))
    vectors = data.draw(st.lists(pairs(dtype, shapes(1, 1)), max_size=3))
    compare("meshgrid", *vectors, indexing=data.draw(st.sampled_from(["xy", "ij"])))
    compare("meshgrid", pair([1], "int8"), pair([1], "int16"))


@pytest.mark.parametrize("name", ["tril", "triu"])
@given(data=st.data())
def test_triangles(device, name, data):
    compare(
        name, data.draw(pairs(dtypes_on(device), shapes(1, 3))), k=data.draw(st.integers(-5, 5))
    )


def test_a_triangle_hides_nan_and_takes_any_diagonal(device):
    x = dev(np.full((2, 2), np.nan))
    same(xp.tril(x), [[np.nan, 0], [np.nan, np.nan]])
    same(xp.tril(x, k=-(10**30)), np.zeros((2, 2)))
    same(xp.eye(2, k=10**30), np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("error", "name", "args", "kwargs"),
    [
        (TypeError, "zeros", (2.0,), {}),
        (TypeError, "zeros", (None,), {}),
        (TypeError, "zeros", ((2, True),), {}),
        (TypeError, "zeros", ("23",), {}),
        (TypeError, "zeros", (2,), {"dtype": "float32"}),
        (TypeError, "zeros", (2,), {"dtype": float}),
        (TypeError, "zeros", (2,), {"dtype": np.dtype(">f4")}),
        (ValueError, "zeros", ((1,) * 65,), {}),
        (ValueError, "zeros", ((1,) * 1_000_000,), {}),
        (ValueError, "ones", (10**30,), {}),
        (ValueError, "ones", ((0, 2**40, 2**40),), {}),
        (ValueError, "empty", ((2**30, 2**30),), {}),
        (ValueError, "eye", (2**40,), {}),
        (TypeError, "full", (2, "1"), {}),
        (TypeError, "full", (2, [1, 2]), {}),
        (TypeError, "full", (2, 1j), {"dtype": xp.float64}),
        (OverflowError, "full", (2, 300), {"dtype": xp.int8}),
        (OverflowError, "full", (2, 2**63), {}),
        (ValueError, "full", (2, float("nan")), {"dtype": xp.int8}),
        (ValueError, "arange", (0, 1, 0), {}),
        (ValueError, "arange", (float("inf"),), {}),
        (ValueError, "arange", (0, 1e308, 1e-308), {}),
        (ValueError, "arange", (2**62,), {}),
        (OverflowError, "arange", (200,), {"dtype": xp.int8}),
        (TypeError, "arange", (0, 2, 0.5), {"dtype": xp.int8}),
        (TypeError, "arange", (1j,), {}),
        (TypeError, "arange", (2,), {"dtype": xp.bool}),
        (TypeError, "linspace", (0, 1, 2.0), {}),
        (TypeError, "linspace", (0, 1j, 2), {"dtype": xp.float32}),
        (ValueError, "linspace", (0, 1, 2**62), {}),
        (TypeError, "zeros_like", (np.ones(2),), {}),
        (ValueError, "meshgrid", (), {"indexing": "yx"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_refused_by_name(device, error, name, args, kwargs):
    with pytest.raises(error, match=f"^{name}: "):
        getattr(xp, name)(*args, **kwargs)


def test_new_arrays_go_where_they_are_asked_to(device):
    x = xp.ones(2, device="cpu")
    assert xp.zeros_like(x).device == x.device
    assert xp.full_like(x, 2, device=device).device == xp.ones(1).device
    assert xp.ones((1,) * 64).ndim == 64
