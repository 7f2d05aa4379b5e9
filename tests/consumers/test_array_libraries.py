"""array-api-compat, array-api-extra, einops and xarray on our arrays."""

import re
from pathlib import Path

import array_api_compat as compat
import array_api_extra as xpx
import numpy as np
import pytest
import xarray
from einops import array_api as einops
from helpers import dev, host, same
from manual import names, table
from packaging.version import Version

import gpkit_xp as xp

rng = np.random.default_rng(0)
MATRIX = rng.normal(size=(4, 6))
IMAGES = rng.normal(size=(2, 4, 6))


def close(x, expected):
    assert x.__array_namespace__() is xp
    np.testing.assert_allclose(host(x), expected, rtol=1e-12, atol=1e-14, strict=True)


def test_compat_helpers(device):
    x = dev(MATRIX) + 1
    assert compat.array_namespace(x, 2.0, None) is xp
    assert compat.is_array_api_obj(x)
    assert compat.is_writeable_array(x)
    assert not compat.is_lazy_array(x)
    assert not compat.is_numpy_array(x)
    assert compat.size(x) == 24
    assert compat.device(x) == xp.__array_namespace_info__().default_device()
    moved = compat.to_device(x, "cpu")
    assert str(compat.device(moved)) == "cpu"
    same(compat.to_device(moved, compat.device(x)), MATRIX + 1)
    with pytest.raises(TypeError, match="Multiple namespaces"):
        compat.array_namespace(x, MATRIX)


EXTRA = {
    "at.add": lambda x: xpx.at(x)[1, ...].add(2.0),
    "at.set": lambda x: xpx.at(x)[x > 0].set(0.0),
    "apply_where": lambda x: xpx.apply_where(x > 0, (x,), lambda x: x**0.5, fill_value=0.0),
    "atleast_nd": lambda x: xpx.atleast_nd(x, ndim=4),
    "cov": xpx.cov,
    "create_diagonal": lambda x: xpx.create_diagonal(x[0, :], offset=1),
    "kron": lambda x: xpx.kron(x, x[:2, :2]),
    "nan_to_num": lambda x: xpx.nan_to_num(x / xpx.at(x)[0, 0].set(np.nan, copy=True)),
    "pad": lambda x: xpx.pad(x, 1, constant_values=7),
    "setdiff1d": lambda x: xpx.setdiff1d(x[0, :], x[0, :2]),
    "sinc": xpx.sinc,
}


@pytest.mark.parametrize("name", EXTRA)
def test_array_api_extra(device, name):
    close(EXTRA[name](dev(MATRIX)), EXTRA[name](MATRIX.copy()))


def test_array_api_extra_with_other_dtypes(device):
    same(xpx.one_hot(dev([2, 0]), 3), [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]])
    same(xpx.isclose(dev([1.0, 1.0]), dev([1 + 1e-9, 1.1])), [True, False])
    assert int(xpx.nunique(dev([3, 1, 3, 2]))) == 3


def test_einops(device):
    x = dev(IMAGES)
    patches = einops.rearrange(x, "b (h p) (w q) -> b (h w) (p q)", p=2, q=3)
    close(patches, IMAGES.reshape(2, 2, 2, 2, 3).transpose(0, 1, 3, 2, 4).reshape(2, 4, 6))
    close(einops.reduce(x, "b h (w 2) -> b h w", "max"), IMAGES.reshape(2, 4, 3, 2).max(3))
    close(einops.reduce(x, "b h w -> w", "mean"), IMAGES.mean((0, 1)))
    close(einops.repeat(x, "b h w -> b (h 2) w"), IMAGES.repeat(2, 1))
    packed, shapes = einops.pack([x, x[..., 0]], "b *")
    close(einops.unpack(packed, shapes, "b *")[1], IMAGES[..., 0])


def labelled(values):
    coordinates = {"time": np.arange(4), "site": list("abcdef"), "wet": ("time", [0, 1, 1, 0])}
    return xarray.DataArray(values, dims=("time", "site"), coords=coordinates)


XARRAY = {
    "anomaly": lambda a: a - a.mean("time", skipna=False),
    "align": lambda a: a[1:] * a[:-1].T,
    "sum": lambda a: a.sum("site", skipna=False),
    "sel": lambda a: a.sel(site=["e", "a"], time=slice(1, 2)),
    "where": lambda a: a.where(a > 0, 0.0),
    "fillna": lambda a: (a**0.5).fillna(0.0),
    "concat": lambda a: xarray.concat([a, a], "member"),
    "stack": lambda a: a.stack(sample=("site", "time")),
    "coarsen": lambda a: a.coarsen(time=2).reduce(a.data.__array_namespace__().max),
    "groupby": lambda a: a.groupby("wet").sum(skipna=False),
    "copy": lambda a: a.copy(),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", XARRAY)
def test_xarray(device, name):
    ours, theirs = XARRAY[name](labelled(dev(MATRIX))), XARRAY[name](labelled(MATRIX))
    assert ours.dims == theirs.dims
    close(ours.data, theirs.data)


def test_xarray_skips_nan_and_gives_values(device):
    values = np.where(MATRIX > 1, np.nan, MATRIX)
    means = labelled(dev(values)).mean("time")
    np.testing.assert_allclose(means.values, np.nanmean(values, 0))
    assert type(means.data) is type(labelled(dev(values)).cumsum("time").data) is np.ndarray


XARRAY_FAILS = {
    "rolling": lambda a: a.rolling(time=2).mean(),
    "dot": lambda a: a.dot(a),
    "std": lambda a: a.std(skipna=False),
    "var": lambda a: a.var(skipna=False),
    "where": lambda a: a.where(a > 0),
}


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("name", "need"),
    [
        (name, names(need)[0])
        for what, need in table("What fails in xarray")
        for name in names(what)
    ],
)
def test_xarray_fails_as_the_manual_says(device, name, need):
    with (
        xarray.set_options(use_opt_einsum=False),
        pytest.raises((AttributeError, TypeError, ValueError), match=need),
    ):
        XARRAY_FAILS[name](labelled(dev(MATRIX)))


TESTS = {
    "scikit-learn": "test_sklearn.py",
    "SciPy": "test_scipy.py",
    "Cubed": "test_cubed.py",
    "opt_einsum": "test_data_libraries.py",
}


@pytest.mark.parametrize(("library", "versions", "works"), table("Library"), ids=lambda s: s[:16])
def test_the_manual_names_only_what_is_tested(library, versions, works):
    here = Path(__file__)
    source = here.with_name(TESTS.get(library, here.name)).read_text()
    assert [name for name in names(works) if not re.search(rf"\b{name}\b", source)] == []
    requirements = (here.parents[2] / "pyproject.toml").read_text()
    (oldest,) = set(re.findall(rf'"{library.lower()}>=([\d.]+)"', requirements))
    assert Version(oldest) <= Version(versions.split(",")[0])
