"""`fft`, against array-api-strict on small arrays and against NumPy on larger ones."""

import conformance as c
import numpy as np
import pytest
from helpers import dev, host, same
from hypothesis import given
from hypothesis import strategies as st
from matrices import normal, wide

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._runtime.primitives.transforms import Transforms

FROM_REAL = ("rfft", "ihfft", "rfftn")
NORMS = st.sampled_from(["backward", "ortho", "forward"] * 3 + ["none"])


def signals(device, name, shape):
    usual = c.dtypes_on(device, c.REAL_FLOATING if name in FROM_REAL else c.COMPLEX)
    return c.pairs(usual, shape, elements=c.tame, views=device != "opencl")


def assert_transforms(name, x, a, **options):
    got = host(getattr(xp.fft, name)(x, **options))
    want = getattr(np.fft, name)(wide(a), **options)
    assert (got.shape, got.dtype.kind, got.real.dtype) == (
        want.shape,
        want.dtype.kind,
        a.real.dtype,
    )
    assert np.linalg.norm(got - want) <= 20 * np.finfo(a.dtype).eps * np.linalg.norm(want), options
    same(x, a)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@given(data=st.data())
def test_along_one_axis(device, name, data):
    x = data.draw(signals(device, name, c.shapes(1, 3, 1, 6)))
    options = {"n": st.none() | st.integers(0, 9), "axis": c.axis(x.ndim), "norm": NORMS}
    c.compare(f"fft.{name}", x, **data.draw(st.fixed_dictionaries(options)), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@given(data=st.data())
def test_along_many_axes(device, name, data):
    x = data.draw(signals(device, name, c.shapes(1, 5, 1, 3)))
    axes = data.draw(st.permutations(range(x.ndim)))[: data.draw(st.integers(1, x.ndim))]
    s = data.draw(st.none() | st.tuples(*[st.integers(1, 5)] * len(axes)))
    if name == "irfftn" and s is None and x.shape[axes[-1]] == 1:
        s = (1,) * len(axes)
    c.compare(f"fft.{name}", x, s=s, axes=tuple(axes), norm=data.draw(NORMS), rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@given(data=st.data())
def test_shifts(device, name, data):
    x = data.draw(c.pairs(c.dtypes_on(device, c.FLOATING), c.shapes(1), views=device != "opencl"))
    axes = st.none() | st.integers(-x.ndim, x.ndim - 1) | st.just(tuple(range(x.ndim)))
    c.compare(f"fft.{name}", x, axes=data.draw(axes))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@given(n=st.integers(1, 20), d=st.sampled_from([1.0, 0.1, -3.0]), data=st.data())
def test_frequencies(device, name, n, d, data):
    dtype = data.draw(st.sampled_from([None, *c.REAL_FLOATING]))
    c.compare(f"fft.{name}", n, d=d, dtype=dtype, rtol=1e-7)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(4096,), (3, 1009), (50, 64), (6, 9, 14), (3, 2, 4, 5, 6)], ids=str
)
def test_larger_transforms(device, shape, dtype):
    """The spectra are not Hermitian, and the signals start at an odd address."""
    a, z = normal(shape, dtype), normal(shape, np.result_type(dtype, np.complex64))
    x = xp.reshape(dev(np.append(0, a), dtype)[1:], shape)
    for name in ("rfft", "fft", "ifft", "irfft", "hfft"):
        for axis in {0, len(shape) - 1}:
            assert_transforms(name, *((x, a) if name in FROM_REAL else (dev(z), z)), axis=axis)
    for axes in {tuple(range(len(shape))), tuple(range(len(shape)))[::-1]}:
        assert_transforms("rfftn", x, a, axes=axes)
        assert_transforms("ifftn", dev(z), z, axes=axes)
        assert_transforms("irfftn", dev(z), z, axes=axes)
        assert_transforms("irfftn", dev(z), z, axes=axes, s=[shape[axis] | 1 for axis in axes])


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "lengths", [(9,), (64,), (1001,), (2018,), (8229,), (3**10,), (3, 1001), (3, 5, 33)], ids=str
)
def test_a_real_transform_keeps_the_signals_of_a_batch_apart(device, lengths, dtype):
    """A library may pack two real signals into one complex signal."""
    clean = [0, 2, 3, 5, 6]
    if len(lengths) == 1:
        names, options = ("rfft", "ihfft", "irfft", "hfft"), {"n": lengths[0]}
    else:
        names, options = ("rfftn", "irfftn"), {"s": lengths, "axes": range(-len(lengths), 0)}
    for name in names:
        a = normal((7, *lengths), dtype if name in FROM_REAL else np.result_type(dtype, 1j))
        want = getattr(np.fft, name)(wide(a[clean]), **options)
        for factor in (np.nan, np.inf, 1e20):
            spoiled = a.copy()
            spoiled.real[[1, 4], ..., 1] *= factor
            got = host(getattr(xp.fft, name)(dev(spoiled), **options))[clean]
            assert np.linalg.norm(got - want) <= 20 * np.finfo(dtype).eps * np.linalg.norm(want)


def test_empty_batches_and_axes(device):
    same(xp.fft.rfft(xp.ones((0, 6), dtype=xp.float32)), np.ones((0, 4)), np.complex64)
    same(xp.fft.irfft(xp.ones((0, 4), dtype=xp.complex64)), np.ones((0, 6)), np.float32)
    same(xp.fft.fft(xp.ones((2, 0), dtype=xp.complex64), n=3), np.zeros((2, 3)), np.complex64)
    with pytest.raises(ValueError, match="at least 1 point"):
        xp.fft.fft(xp.ones((2, 0), dtype=xp.complex64))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("fft", "float32"), ("irfftn", "float32"), ("rfft", "complex64"), ("fftshift", "int32")],
)
def test_wrong_dtype_is_refused(device, name, dtype):
    with pytest.raises(TypeError, match=f"^{name}: .*{dtype}"):
        getattr(xp.fft, name)(dev([1, 2], dtype))


@pytest.mark.devices("cuda")
def test_plans_are_bounded_and_dropped(device):
    backend, x = get_backend(device), xp.ones(64, dtype=xp.complex64)
    spectra = [xp.fft.fft(x, n=n) for n in range(2, 40)]
    plans = backend.get(Transforms).plans
    assert len(plans) == plans.limit < len(spectra)
    backend.drop_caches()
    assert len(plans) == 0
    np.testing.assert_allclose([complex(y[0]) for y in spectra], range(2, 40), 1e-5)
