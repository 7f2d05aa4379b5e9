"""xarray, opt_einsum, pandas and matplotlib on arrays of `gpkit_xp.numpy`."""

import warnings

import numpy as np
import opt_einsum
import pandas as pd
import pytest
import xarray
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import gpkit_xp as xp
import gpkit_xp.numpy as gnp

pytestmark = pytest.mark.filterwarnings("error:.*on the host")
wide = pytest.mark.devices("cpu", "cuda")
rng = np.random.default_rng(0)
VALUES = np.where(rng.random((24, 5, 20)) < 0.1, np.nan, rng.normal(size=(24, 5, 20)))
COORDINATES = {
    "time": pd.date_range("2001-01-01", periods=24, freq="MS"),
    "lat": np.array([-60, -20, 0, 10, 45.0]),
    "lon": np.arange(20) * 18.0,
}


def weights(a):
    return np.cos(np.deg2rad(a.lat))


REDUCTIONS = [
    "sum",
    "prod",
    "mean",
    "std",
    "var",
    "min",
    "max",
    "median",
    "count",
    "argmax",
    "argmin",
    "cumsum",
    "cumprod",
]
XARRAY = {
    **{name: lambda a, name=name: getattr(a, name)("time") for name in REDUCTIONS},
    "mean of all": lambda a: a.mean(),
    "std with ddof": lambda a: a.std(("lat", "lon"), ddof=1),
    "sum with min_count": lambda a: a.sum("lat", min_count=5),
    "quantile": lambda a: a.quantile([0.1, 0.9], "time"),
    "anomaly": lambda a: (a - a.mean("time")) / a.std("time"),
    "monthly anomaly": lambda a: a.groupby("time.month") - a.groupby("time.month").mean(),
    "groupby": lambda a: a.groupby("time.season").max(),
    "groupby_bins": lambda a: a.groupby_bins("lon", 3).sum(),
    "resample": lambda a: a.resample(time="YS").mean(),
    "rolling": lambda a: a.rolling(time=3, center=True).mean(),
    "rolling std": lambda a: a.rolling(time=4, min_periods=2).std(),
    "rolling max": lambda a: a.rolling(time=2, lon=3).max(),
    "coarsen": lambda a: a.coarsen(lon=4).mean(),
    "weighted": lambda a: a.weighted(weights(a)).mean(("lat", "lon")),
    "weighted std": lambda a: a.weighted(weights(a)).std("lat"),
    "shift": lambda a: a.shift(time=2, lon=-1),
    "roll": lambda a: a.roll(lon=3),
    "diff": lambda a: a.diff("time"),
    "differentiate": lambda a: a.differentiate("lat"),
    "integrate": lambda a: a.integrate("lat"),
    "where": lambda a: a.where(a > 0).fillna(a.lat),
    "clip": lambda a: np.exp(a.clip(-1, 1)).round(2),
    "dot": lambda a: xarray.dot(a.fillna(0), a.fillna(1), dim="time"),
    "corr": lambda a: xarray.corr(a, a * a, "time"),
    "sortby": lambda a: a.sortby("lat", ascending=False).isel(lon=[3, 1]).T,
}
# Nothing is downloaded from `cpu`, so only a device shows that these ask for no download.
ON_OPENCL = ("mean", "monthly anomaly", "shift")


def labelled(values):
    return xarray.DataArray(values, COORDINATES, list(COORDINATES))


@pytest.mark.parametrize(
    "name", [name if name in ON_OPENCL else pytest.param(name, marks=wide) for name in XARRAY]
)
def test_xarray_stays_on_the_device(device, name):
    with xp.extensions.host_copies("error"):
        ours = XARRAY[name](labelled(gnp.array(VALUES)))
    theirs = XARRAY[name](labelled(VALUES))
    assert type(ours.data) is gnp.ndarray
    assert ours.dtype == theirs.dtype
    xarray.testing.assert_allclose(ours.copy(data=ours.data.get()), theirs, rtol=1e-9)


@wide
def test_xarray_multiplies_without_opt_einsum_too(device):
    with xarray.set_options(use_opt_einsum=False):
        test_xarray_stays_on_the_device(device, "weighted")


@wide
@pytest.mark.parametrize("subscripts", ["ab,bc,cd->da", "ab,ab,cd->a", "aa,bc,cb"])
def test_opt_einsum_returns_the_kind_that_it_was_given(device, subscripts):
    first, second, third = values = np.arange(75.0).reshape(3, 5, 5)
    for operands in (
        [gnp.array(one) for one in values],
        [gnp.array(first), second, third],
        [xp.asarray(one) for one in values],
    ):
        with xp.extensions.host_copies("error"):
            result = opt_einsum.contract(subscripts, *operands)
        assert type(result) is type(operands[0])
        np.testing.assert_array_equal(
            xp.extensions.to_numpy(result), np.einsum(subscripts, *values)
        )
    assert not hasattr(xp, "einsum")


@wide
def test_results_go_into_a_data_frame(device):
    x = gnp.arange(30.0).reshape(10, 3)
    frame = pd.DataFrame({"mean": x.mean(1), "rank": gnp.argsort(-x[:, 0]), "large": x[:, 0] > 9})
    frame["median"] = gnp.median(x, 1)
    assert list(frame.dtypes) == [np.float64, np.int64, np.bool_, np.float64]
    assert frame.iloc[4].tolist() == [13, 5, True, 13]
    pd.testing.assert_frame_equal(pd.DataFrame(x), pd.DataFrame(x.get()))
    pd.testing.assert_series_equal(pd.Series(x[0]), pd.Series([0.0, 1, 2]))
    assert gnp.average(frame["mean"], weights=frame["large"]) == 20.5


@wide
def test_pandas_objects_meet_our_arrays_in_functions(device):
    warnings.filterwarnings("ignore", ".*on the host")

    def program(np_):
        x, column = np_.arange(3.0), pd.Series([4.0, 1, 0], list("abc"))
        table = column.to_frame("v")
        return [
            np_.maximum(column, x),
            np_.arctan2(x, column),
            np_.power(column, x.sum()),
            np_.clip(column, 0, x.max()),
            column.mask(column > 1).fillna(x.mean()),
            np_.squeeze(table),
            np_.transpose(np_.minimum(table, x[:, None])).iloc[0],
        ]

    for ours, theirs in zip(program(gnp), program(np), strict=True):
        assert type(ours.values) is np.ndarray
        pd.testing.assert_series_equal(ours, theirs)


@wide
def test_results_go_into_plots(device):
    warnings.filterwarnings("ignore", "numpy.broadcast_arrays is computed on the host")

    def drawn(np_):
        x = np_.linspace(0, 1, 32)
        grid = np_.outer(x, x * x)
        figure = Figure((4, 3), dpi=50, layout=None)
        axes = figure.subplots(2, 3).ravel()
        axes[0].plot(x, x * x)
        axes[0].axhline(np_.median(x))
        axes[1].scatter(x, x * x, c=x)
        axes[2].hist(x * x, bins=4)
        axes[2].bar(x[:4], x[4:8], yerr=x[:4])
        axes[3].stairs(*np_.histogram(x * x, 4))
        axes[4].imshow(grid)
        axes[5].contourf(x, x, grid)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    np.testing.assert_array_equal(drawn(gnp), drawn(np))
