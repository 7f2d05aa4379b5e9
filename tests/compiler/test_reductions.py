"""The map and reduce kernels against NumPy, at sizes on both sides of every change of plan."""

import numpy as np
import pytest
from helpers import dev, fusion, host, same

import gpkit_xp as xp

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
