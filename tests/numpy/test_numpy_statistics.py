"""Quantiles, the reductions that skip NaN, covariances and histograms, against NumPy."""

import numpy as np
import pytest
from helpers import fusion
from hypothesis import given
from hypothesis import strategies as st
from like_numpy import (
    EVERY,
    FLOATS,
    REAL,
    agree,
    arrays,
    axes_of,
    layouts,
    ours,
    refuse,
    sample,
    shapes,
)

import gpkit_xp as xp
import gpkit_xp.numpy as gnp

wide = pytest.mark.devices("cpu", "cuda")
filled = shapes(min_side=1, max_side=6)
METHODS = [
    "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf",
    "hazen", "weibull", "linear", "median_unbiased", "normal_unbiased", "lower", "higher",
    "midpoint", "nearest",
]  # fmt: skip


def with_nan(data, dtypes, shape=filled):
    a = data.draw(arrays(dtypes, shape, special=data.draw(st.booleans())))
    return np.where(np.isinf(a), np.nan, a).astype(a.dtype) if a.dtype.kind in "fc" else a


def reduction(data, a):
    return {"axis": data.draw(axes_of(a)), "keepdims": data.draw(st.booleans())}


@wide
@pytest.mark.parametrize("name", ["median", "nanmedian"])
@given(data=st.data(), layout=layouts)
def test_median(device, name, data, layout):
    a = data.draw(arrays(("bool", "float16", *REAL), filled, special=True))
    agree(name, a, layout=layout, **reduction(data, a))


@wide
@pytest.mark.parametrize("method", METHODS)
@given(data=st.data(), layout=layouts, prefix=st.sampled_from(["", "nan"]))
def test_quantile(device, method, data, layout, prefix):
    a = with_nan(data, ("int16", "uint8", *FLOATS), shapes(1, min_side=1, max_side=6))
    q = data.draw(st.sampled_from([0.0, 0.3, 0.5, 1.0, [0.25, 0.75], np.linspace(0, 1, 9)]))
    axis = data.draw(axes_of(a).filter(lambda axis: axis != ()))
    options = {"axis": axis, "method": method, "layout": layout, "rtol": 1e-6}
    if prefix and np.isnan(a).all(axis).any():  # NumPy's dtype then depends on where that is
        a = a.astype(np.float64)
    agree(f"{prefix}quantile", a, q, keepdims=data.draw(st.booleans()), **options)
    agree(f"{prefix}percentile", a, np.multiply(q, 100).tolist(), **options)


@wide
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
@given(data=st.data())
def test_weighted_quantile(device, name, data):
    a = with_nan(data, REAL, (4, 7))
    a[:, 3] = 1
    weights = np.tile([0, 2, 1, 4, 0, 1, 8], (4, 1))
    agree(name, a, [0, 0.25, 0.6, 1], axis=1, weights=weights, method="inverted_cdf")


@wide
def test_quantiles_at_their_edges(device):
    a = sample((3, 5), "int8")
    agree("quantile", a, [0, 1], axis=0)
    agree("quantile", a, [[0.1, 0.2], [0.3, 0.9]], 1, np.empty((2, 2, 3)))
    agree("median", sample(6, "complex128"))
    agree("median", np.empty((2, 0)), axis=1)
    agree("median", np.empty((0, 2)), axis=1)
    assert float(gnp.quantile(gnp.asarray([-128, 127], "int8"), 0.5)) == -0.5
    for q in (-0.1, 1.5, np.nan):
        refuse("quantile", a, q)
    refuse("percentile", a, 50, method="fast")
    refuse("quantile", a, 0.5, weights=np.ones((3, 5)))
    refuse("quantile", a, 0.5, weights=-np.ones((3, 5)), method="inverted_cdf")
    refuse("quantile", a, 0.5, weights=np.full((3, 5), 1e308), method="inverted_cdf")
    refuse("quantile", sample(4, "complex64"), 0.5)


@wide
def test_long_rows_are_ranked_without_a_wait(device):
    a = np.random.default_rng(0).normal(size=(3, 20_000))
    a[1, ::3] = np.nan
    x = ours(a)
    with xp.extensions.explain() as report:
        found = gnp.median(x, 1), gnp.nanquantile(x, [0.1, 0.5], 1)
        xp.extensions.evaluate(*found)
    assert "download" not in [step.kind for step in report.transfers]
    np.testing.assert_allclose(found[0].get(), np.median(a, 1))
    np.testing.assert_allclose(found[1].get(), np.nanquantile(a, [0.1, 0.5], 1))


@wide
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "min", "max"])
@given(data=st.data(), layout=layouts)
def test_nan_reduction(device, name, data, layout):
    is_ordered = name in ("min", "max")
    a = data.draw(arrays(REAL, special=True)) if is_ordered else with_nan(data, EVERY, shapes())
    options = reduction(data, a)
    if name in ("var", "std") and a.dtype.kind in "fc":
        options["ddof"] = data.draw(st.integers(0, 2))
    if a.size and data.draw(st.booleans()):
        options["where"] = sample(a.shape[-1:], "bool")
        options |= {"initial": 1} if is_ordered else {}
    agree(f"nan{name}", a, layout=layout, may_raise=True, **options)


@wide
@pytest.mark.parametrize("name", ["nanargmin", "nanargmax", "nancumsum", "nancumprod"])
@given(data=st.data(), layout=layouts)
def test_nan_search_or_scan(device, name, data, layout):
    a = with_nan(data, REAL)
    agree(name, a, data.draw(axes_of(a, several=False)), layout=layout, may_raise=True)


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize(
    "name", ["nanmean", pytest.param("nanmax", marks=pytest.mark.devices("cuda"))]
)
def test_skipping_nan_takes_one_pass(device, name):
    x = ours(sample((500, 400), special=True))
    xp.extensions.evaluate(x)
    with fusion("force"), xp.extensions.explain() as report:
        xp.extensions.evaluate(getattr(gnp, name)(x))
    assert x.nbytes <= sum(step.nbytes for step in report.kernels) < 1.1 * x.nbytes


@wide
@given(data=st.data(), layout=layouts, returned=st.booleans())
def test_average_and_ptp(device, data, layout, returned):
    a = data.draw(arrays(REAL, filled))
    options = {"layout": layout, **reduction(data, a)}
    axis = options["axis"]
    along = a.shape if axis is None else tuple(a.shape[at] for at in np.atleast_1d(axis).tolist())
    weights = data.draw(st.none() | arrays(REAL, st.sampled_from([a.shape, along])))
    agree("average", a, weights=weights, returned=returned, may_raise=True, **options)
    agree("ptp", a, **options)


@wide
@given(data=st.data(), layout=layouts, rowvar=st.booleans())
def test_covariance(device, data, layout, rowvar):
    a = data.draw(arrays(("int8", "float32", "complex128"), st.sampled_from([(5,), (5, 5)])))
    b = data.draw(st.none() | arrays(FLOATS, a.shape))
    agree("corrcoef", a, b, rowvar, layout=layout)
    options = {
        "bias": st.booleans(),
        "ddof": st.integers(0, 2),
        "fweights": st.just([1, 2, 0, 3, 1]),
        "aweights": st.just(np.linspace(0.5, 1, 5)),
        "dtype": st.just("complex64"),
    }
    options = data.draw(st.fixed_dictionaries({}, optional=options))
    agree("cov", a, b, rowvar, layout=layout, rtol=1e-5 if "dtype" in options else None, **options)


@wide
@pytest.mark.parametrize("name", ["nanmean", "nanvar", "nanstd"])
def test_skipping_nan_refuses_a_result_that_has_none(device, name):
    refuse(name, sample((2, 3)), dtype=int)
    refuse(name, sample((2, 3)), 1, out=np.zeros(2, int))


def test_bad_weights_are_refused(device):
    a = sample((2, 3))
    refuse("average", a, weights=np.ones(3))
    refuse("average", a, 0, np.ones(3))
    with pytest.raises(ZeroDivisionError):
        gnp.average(a, 1, [1, -1, 0])
    refuse("cov", a, fweights=[1, 0.5, 1])
    refuse("cov", a, aweights=[1, -1, 1])
    refuse("cov", sample((2, 2, 2)))


@wide
@given(data=st.data(), layout=layouts, minlength=st.integers(0, 12))
def test_bincount(device, data, layout, minlength):
    a = data.draw(arrays(("bool", "int8", "uint16", "int64"), shapes(1, 1, max_side=20)))
    a = np.abs(a) if data.draw(st.booleans()) else a
    weights = data.draw(st.none() | arrays(REAL, a.shape, special=True)) if a.size else None
    agree("bincount", a, weights, minlength, layout=layout, may_raise=True)


@wide
@given(data=st.data(), layout=layouts, right=st.booleans(), step=st.sampled_from([1, -1]))
def test_digitize(device, data, layout, right, step):
    a = data.draw(arrays(REAL, special=True))
    agree("digitize", a, np.array([-2, 0, 0, 1.5])[::step], right, layout=layout)


BINS = [1, 4, 10, [-1, 0, 0.25, 2], np.arange(-3, 4)]
RANGES = st.sampled_from([None, (-1, 2), (0.1, 0.7), (1, 1)])


@wide
@pytest.mark.parametrize("bins", BINS, ids=str)
@given(data=st.data(), layout=layouts, range=RANGES, density=st.booleans())
def test_histogram(device, bins, data, layout, range, density):
    a = data.draw(arrays(REAL, special=range is not None))
    weights = data.draw(st.none() | arrays(("int32", *FLOATS, "complex128"), a.shape))
    agree("histogram", a, bins, range, density, weights, layout=layout, rtol=1e-6)


@wide
@pytest.mark.parametrize("bins", ["auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"])
def test_estimated_bins(device, bins):
    a = np.random.default_rng(0).gamma(2, size=500)
    for values, range in ((a, None), (a, (1, 3)), (a.astype(int), None), (a[:0], None)):
        agree("histogram_bin_edges", values, bins, range)
    agree("histogram", np.ones(5), bins)


@wide
def test_elements_on_the_edges_of_many_bins(device):
    for count in (49, 40_000):
        edges = np.linspace(-0.3, 1.1, count + 1)
        a = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)])
        agree("histogram", a, count, (-0.3, 1.1))
    agree("bincount", np.arange(9000) % 5000, sample(9000))


@wide
@given(data=st.data(), layout=layouts, density=st.booleans())
def test_histograms_of_several_dimensions(device, data, layout, density):
    a = data.draw(arrays(("int16", *FLOATS), (30, 3)))
    weights = data.draw(st.none() | arrays(FLOATS, (30,)).map(np.abs))
    options = {"density": density, "weights": weights, "layout": layout, "rtol": 1e-6}
    bins = data.draw(st.sampled_from([3, (2, 4, 1), [2, np.array([-1, 0, 3]), 3]]))
    range = data.draw(st.sampled_from([None, [(-1, 2), None, (0, 3)]]))
    agree("histogramdd", a, bins, range, **options)
    agree("histogramdd", [a[:, 0], a[:, 1], a[:, 2]], bins, range, **options)
    bins = data.draw(st.sampled_from([3, (2, 4), [-2, 0, 1], [np.array([0, 1, 3]), 2]]))
    agree("histogram2d", a[:, 0], a[:, 1], bins, range and range[:2], **options)


@wide
def test_bad_bins_are_refused(device):
    a = sample(5)
    for bins in (0, 2.5, [2, 1], [[1, 2]], "many"):
        refuse("histogram", a, bins)
    for range in ((2, 1), (0, np.inf), (1, 1 + 1e-15)):
        refuse("histogram", a, 10, range)
    refuse("histogram", np.array([1, np.nan]))
    refuse("histogram", a, weights=np.ones(4))
    refuse("histogramdd", sample((4, 2)), (1, 2, 3))
    refuse("histogramdd", np.ones((1, 10)), 1024)
    refuse("histogram2d", a, a[1:])
    refuse("digitize", a, [0, 2, 1])
    refuse("bincount", a)
    refuse("bincount", np.ones((2, 2), int))
