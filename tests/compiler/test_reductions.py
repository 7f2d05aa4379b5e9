"""The map and reduce kernels against NumPy, at sizes on both sides of every change of plan."""

import numpy as np
import pytest
from helpers import dev, fusion, host, same

import gpkit_xp as xp

pytestmark = pytest.mark.usefixtures("compiled")

SHAPES = [
    (1, 1),
    (3, 5),
    (16, 16),
    (33, 257),
    (2, 40_001),
    (40_001, 2),
    (20_000, 16),
    (700, 1028),
    (1030, 701),
]


def sample(shape, dtype=np.float32):
    return np.random.default_rng(7).normal(1, 50, shape).astype(dtype)


@pytest.mark.parametrize("name", ["sum", "mean", "var"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_rounding_folds_agree_with_float64(device, name, axis):
    for shape in SHAPES:
        values = sample(shape)
        exact = values.astype(np.float64)
        scale = (exact**2).mean(axis) if name == "var" else getattr(np, name)(abs(exact), axis)
        error = abs(
            host(getattr(xp, name)(dev(values), axis=axis)) - getattr(np, name)(exact, axis)
        )
        assert np.all(error <= 2e-6 * scale), shape


@pytest.mark.parametrize(("name", "dtype"), [("max", "f4"), ("argmin", "i1"), ("sum", "i4")])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_exact_folds_equal_numpy(device, name, dtype, axis):
    for shape in SHAPES:
        values = sample(shape).astype(np.int64).astype(dtype)
        same(getattr(xp, name)(dev(values), axis=axis), getattr(np, name)(values, axis))


@pytest.mark.parametrize("axes", [(0, 2), (1,), (0, 1), ()])
def test_several_axes_of_a_view(device, axes):
    values = sample((9, 70, 66), np.int32)
    x = xp.permute_dims(dev(values)[::-1, 1:, ::2], (2, 0, 1))
    same(xp.sum(x, axis=axes), values[::-1, 1:, ::2].transpose(2, 0, 1).sum(axes))


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize(
    ("fold", "axis"), [(xp.sum, None), (xp.sum, 0), (xp.sum, 1), (xp.var, 0), (xp.var, 1)]
)
def test_the_bits_of_a_fold_do_not_depend_on_layout_or_fusion(device, fold, axis):
    for shape in [(33, 257), (40_000, 16), (8, 70_000), (19, 30_001), (130, 8192), (5001, 131)]:
        values = sample(shape)
        expected = host(fold(dev(values), axis=axis))
        shifted = xp.reshape(dev(np.append(np.float32(0), values))[1:], shape)
        same(fold(shifted, axis=axis), expected)
        same(fold(dev(values.T.copy()).T, axis=axis), expected)
        with fusion("force"):
            same(fold(dev(values * 2) * 0.5, axis=axis), expected)


def test_large_permuted_operands(device):
    values = sample((70, 90, 101)).round()
    x = xp.permute_dims(dev(values), (2, 0, 1))
    for axis in (None, 1, 2, (0, 2)):
        expected = values.transpose(2, 0, 1).sum(axis, dtype=np.float64)
        same(xp.sum(x, axis=axis, dtype=xp.float64), expected)
    assert int(xp.argmax(x)) == values.transpose(2, 0, 1).argmax()


def test_a_long_sum_is_accurate_and_repeats_its_bits(device):
    x = dev(np.full(1 << 23, 0.1, np.float32))
    totals = {float(xp.sum(x)) for _ in range(5)}
    assert len(totals) == 1
    assert totals.pop() == pytest.approx(float(np.float32(0.1)) * (1 << 23), rel=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_large_mean_costs_the_variance_no_accuracy(device, axis):
    values = (sample((3000, 200)) / 50 + 1e5).astype(np.float32)
    expected = values.astype(np.float64).var(axis)
    np.testing.assert_allclose(host(xp.var(dev(values), axis=axis)), expected, rtol=1e-5)


def test_nan_wins_and_the_first_index_breaks_a_tie(device):
    values = np.zeros(100_000, np.float32)
    values[[60_000, 99_999]] = 1
    assert int(xp.argmax(dev(values))) == 60_000
    values[[70_000, 80_000]] = np.nan
    assert int(xp.argmax(dev(values))) == 70_000
    assert np.isnan(float(xp.max(dev(values))))


@pytest.mark.parametrize("dtype", ["i1", "f4", "c16"])
def test_maps_over_shifted_broadcast_and_transposed_operands(device, dtype):
    for rows, columns in [(3, 5), (64, 64), (130, 67), (5, 3001), (2050, 20)]:
        a, b = sample((2, rows, columns), np.int32).astype(dtype)
        x, y = dev(a), dev(b)
        same(x + dev(b.T.copy()).T, a + b)
        same(x + y[0, :], a + b[0])
        same(x + y[:, :1], a + b[:, :1])
        same(xp.reshape(x, (-1,))[1:] + xp.reshape(y, (-1,))[:-1], a.ravel()[1:] + b.ravel()[:-1])


@pytest.mark.devices("cuda")
def test_huge_maps_and_reductions_pass_32_bits(device):
    n = 2**32 + 2**16
    x = xp.ones(n, dtype=xp.int8)
    x[n - 3] = 7
    y = x + x
    same(y[n - 4 :], [2, 14, 2, 2], np.int8)
    assert int(xp.sum(y)) == 2 * n + 12
    assert int(xp.argmax(y)) == n - 3
    assert int(xp.argmax(xp.flip(y))) == 2
    assert int(xp.count_nonzero(y)) == n
    matrix = xp.reshape(x, (n // 2**16, 2**16))
    same(xp.sum(matrix, axis=0)[-4:], np.array([0, 6, 0, 0]) + n // 2**16)
    same(xp.sum(matrix, axis=1)[-2:], np.array([0, 6]) + 2**16)
    del y
    assert int(xp.argmax(xp.reshape(matrix.T, (-1,)))) == (2**16 - 2) * (n // 2**16) - 1


@pytest.mark.parametrize("name", ["sum", "mean", "prod"])
def test_large_complex128_folds_return(device, name):
    values = np.exp(1j * sample((2, 1 << 18), np.float64))
    for x, expected in ((dev(values), values), (dev(values).T, values.T)):
        got = complex(getattr(xp, name)(x))
        np.testing.assert_allclose(got, getattr(np, name)(expected), rtol=1e-8)
    np.testing.assert_allclose(host(xp.vecdot(dev(values), dev(values))), 1 << 18)


def exactly(function, values, axis):
    """`function` of `values` in a precision whose range they do not leave."""
    wide = np.clongdouble if values.dtype.kind == "c" else np.longdouble
    with np.errstate(over="ignore"):
        return function(values.astype(wide), axis=axis).astype(values.dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_moments_whose_sums_or_squares_leave_the_range(device, dtype, axis):
    limits = np.finfo(dtype)
    values = np.random.default_rng(0).uniform(-0.5, 1, (2000, 40))
    tolerance = {"rtol": 300 * limits.eps, "atol": 2 * limits.smallest_subnormal}
    scales = np.geomspace(float(limits.smallest_normal), float(limits.max) / 2, 13) * 2
    # Every scale alone, and then all of them in one array.
    for scale in (*scales, np.resize(scales, 2000)[:, None], np.resize(scales, 40)):
        scaled = (values * scale).astype(dtype)
        for name in ("mean", "std", "var"):
            expected = exactly(getattr(np, name), scaled, axis)
            slack = 300 * limits.eps * exactly(np.max, abs(scaled), axis) * (name == "mean")
            got = host(getattr(xp, name)(dev(scaled), axis=axis))
            apart = ~np.isclose(got, expected, **tolerance)
            assert np.all(abs(got[apart] - expected[apart]) <= np.asarray(slack)[apart])


def test_moments_of_values_that_are_not_finite(device):
    values = np.array([[1, np.inf], [np.inf, -np.inf], [np.nan, 1], [3e38, 3e38]], np.float32)
    same(xp.mean(dev(values), axis=1), [np.inf, np.nan, np.nan, 3e38], np.float32)
    same(xp.std(dev(values), axis=1), [np.nan, np.nan, np.nan, 0], np.float32)
    same(xp.mean(dev([3e38 + 1j, 3e38 + 2j], "c8")), 3e38 + 1.5j, "c8")


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_products_whose_partial_products_leave_the_range(device, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    huge = np.exp2(rng.uniform(0, limits.maxexp - 2, (3, 3000)))
    factors = np.concatenate([huge, rng.uniform(0.99, 1.01, huge.shape) / huge], axis=1)
    values = (factors * (np.exp(1j * rng.random(factors.shape)) if "c" in dtype else -1)).astype(
        dtype
    )
    pairs = values[:, :3000].astype(np.clongdouble) * values[:, 3000:]
    expected = pairs.prod(axis=1)
    for x, axis in ((dev(values), 1), (dev(values.T.copy()), 0)):
        np.testing.assert_allclose(host(xp.prod(x, axis=axis)), expected, rtol=1000 * limits.eps)
    same(xp.prod(dev(np.arange(400), dtype)), 0, dtype)
    same(xp.prod(dev(np.arange(400)[::-1], dtype)), 0, dtype)


def test_products_that_do_leave_the_range(device):
    rows = [[1e30, 1e30, 1], [1e-30, -1e-30, 1], [np.inf, 0, 1], [np.inf, 1e-45, 1e-45]]
    got = host(xp.prod(dev(rows, np.float32), axis=1))
    np.testing.assert_array_equal(got, [np.inf, 0, np.nan, np.inf])
    assert np.signbit(got[1])
    same(xp.prod(dev([2.0**-100, 2.0**-100, 2.0**60], np.float32)), 2.0**-140, np.float32)
