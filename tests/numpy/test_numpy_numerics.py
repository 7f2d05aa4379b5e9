"""Calculus, convolution and polynomials, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from like_numpy import COMPLEX, EVERY, FLOATS, REAL, agree, arrays, layouts, refuse, sample, shapes

import gpkit_xp.numpy as gnp
from gpkit_xp.numpy import _convolution

pytestmark = pytest.mark.devices("cpu", "cuda")
NUMERIC = (*REAL, *COMPLEX)


@pytest.mark.parametrize("edge_order", [1, 2])
@given(data=st.data(), layout=layouts)
def test_gradient(device, edge_order, data, layout):
    a = data.draw(arrays(NUMERIC, shapes(1, min_side=edge_order + 1, max_side=5)))
    axis = data.draw(st.none() | st.integers(-a.ndim, a.ndim - 1))
    lengths = a.shape if axis is None else [a.shape[axis]]
    each = [st.sampled_from([0.5, np.arange(n) * 2, np.arange(n) ** 2 / 4]) for n in lengths]
    spacing = data.draw(st.sampled_from([(), (2,)]) | st.tuples(*each))
    agree("gradient", a, *spacing, axis=axis, edge_order=edge_order, layout=layout)


def test_gradient_over_even_points_skips_the_centre(device):
    agree("gradient", np.array([1, 2, np.nan, 4, 7]), np.arange(5.0))
    refuse("gradient", sample(1))
    refuse("gradient", sample(4), np.arange(3))
    refuse("gradient", sample((3, 3)), 1, 2, 3)


@given(data=st.data(), layout=layouts)
def test_trapezoid(device, data, layout):
    a = data.draw(arrays(NUMERIC, shapes(1)))
    axis = data.draw(st.integers(-a.ndim, a.ndim - 1))
    x = data.draw(st.none() | arrays(FLOATS, st.sampled_from([a.shape, (a.shape[axis],)])))
    agree("trapezoid", a, x, 0.5, axis, layout=layout)


@given(data=st.data(), layout=layouts, n=st.integers(1, 6))
def test_interp(device, data, layout, n):
    x, fp = data.draw(arrays(REAL, special=True)), data.draw(arrays(REAL, (n,), special=True))
    knots = np.sort(data.draw(arrays(REAL, (n,))))
    ends = data.draw(st.sampled_from([(), (-9,), (None, np.nan)]))
    agree("interp", x, knots, fp, *ends, layout=layout)
    agree("interp", sample(9), np.arange(n)[::-1] * 0.7, sample(n, "complex64"), period=-2.25)


@pytest.mark.parametrize("n", [1, 2])
def test_interp_at_nan_and_beyond_its_points(device, n):
    x, knots = np.array([np.nan, -np.inf, -1, 0, 1, 7, np.inf]), np.arange(n)
    agree("interp", x, knots, knots + 4.0)
    agree("interp", x, knots, knots + 4.0, -8, 9)


def test_interp_refuses_bad_points(device):
    refuse("interp", 1.0, [], [])
    refuse("interp", 1.0, [1, 2], [1])
    refuse("interp", 1.0, [1, 2], [1, 2], period=0)


@given(data=st.data(), layout=layouts)
def test_unwrap(device, data, layout):
    a = data.draw(arrays(("int32", *FLOATS), shapes(1, max_side=7)))
    options = data.draw(st.sampled_from([{}, {"period": 4}, {"period": 3}, {"discont": 4.5}]))
    agree("unwrap", a, axis=data.draw(st.integers(-1, 0)), layout=layout, **options)


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@given(data=st.data(), layout=layouts)
def test_convolution(device, name, mode, data, layout):
    dtypes, special = data.draw(st.sampled_from([(EVERY, False), (REAL, True)]))
    a, v = (data.draw(arrays(dtypes, shapes(1, 1, 1, 7), special=special)) for _ in range(2))
    agree(name, a, v, mode, layout=layout)


def test_a_long_convolution_goes_in_pieces(device, monkeypatch):
    monkeypatch.setattr(_convolution, "_MOST_TERMS", 20)
    agree("convolve", sample(31), np.array([1, np.inf, 2, 3, 1]))
    refuse("convolve", sample(3), [])
    refuse("correlate", sample(3), sample(3), "whole")


@given(data=st.data(), layout=layouts)
def test_polyval(device, data, layout):
    p, x = data.draw(arrays(NUMERIC, shapes(1, 1))), data.draw(arrays(NUMERIC))
    agree("polyval", p, x, layout=layout)


@given(data=st.data(), layout=layouts, deg=st.integers(0, 3))
def test_polyfit(device, data, layout, deg):
    x = np.arange(-4, 5).astype(data.draw(st.sampled_from(["int32", *FLOATS])))
    y = data.draw(arrays(REAL, st.sampled_from([(9,), (9, 2)])))
    w = data.draw(st.sampled_from([None, np.linspace(1, 2, 9)]))
    extra = data.draw(st.sampled_from([{}, {"cov": True}, {"cov": "unscaled"}]))
    agree("polyfit", x, y, deg, w=w, layout=layout, rtol=1e-10, atol=1e-12, **extra)
    agree(lambda np_, *args: np_.polyfit(*args, full=True)[:4], x, y, deg, rtol=1e-10, atol=1e-12)


def test_polyfit_warns_of_too_few_points(device):
    with pytest.warns(np.exceptions.RankWarning):
        gnp.polyfit([1, 2], [3, 4], 3)
    refuse("polyfit", sample(3), sample(4), 1)
