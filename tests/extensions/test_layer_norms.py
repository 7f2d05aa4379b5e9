"""layernorm, rmsnorm and softmax, against their formulas in extended precision."""

import ml_dtypes
import numpy as np
import pytest
from helpers import counter, dev, host, same
from layers import assert_close, call, check_norm, formula, operands
from layouts import LAYOUTS, laid_out

import gpkit_xp as xp
from gpkit_xp._backends import get_backend

ext = xp.extensions
DTYPES = [xp.float32, xp.float64, ext.float16, ext.bfloat16]
KINDS = ["layernorm", "rmsnorm", "softmax"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(1, 1), (7,), (127, 129), (3, 5, 768)], ids=str)
def test_float32(device, kind, shape):
    check_norm(kind, shape, xp.float32)


@pytest.mark.parametrize("kind", KINDS)
def test_bfloat16(device, kind):
    check_norm(kind, (3, 5, 768), ext.bfloat16)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_every_length(device, kind, dtype):
    """From part of a warp through a block and a cluster to rows that stay in memory."""
    lengths = (2, 12, 100, 131, 1024, 4099, 32768, 35_001, 100_001, 600_002)
    for n in lengths if kind == "layernorm" else lengths[DTYPES.index(dtype) % 2 :: 2]:
        check_norm(kind, (37 if n < 5000 else 2, n), dtype)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_of_millions(device, kind):
    check_norm(kind, (2**22 + 5,), xp.float32)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize(
    ("kind", "dtype"),
    list(zip(KINDS, [ext.bfloat16, xp.float32, xp.float32], strict=True)),
    ids=str,
)
def test_any_strides(device, kind, dtype):
    for shape in ((3, 4, 256), (5, 1031)):
        results = [host(check_norm(kind, shape, dtype, layout)) for layout in LAYOUTS]
        if device != "cpu":
            assert len({result.tobytes() for result in results}) == 1


def check_parameters(kind, shape, dtype, gamma_dtype, beta_dtype, layout="C"):
    """A dtype of None leaves that parameter out."""
    x, gamma, beta = operands(shape, np.float64)
    x = x.astype(dtype)
    gamma = np.ones_like(gamma) if gamma_dtype is None else gamma.astype(gamma_dtype)
    beta = np.zeros_like(beta) if beta_dtype is None else beta.astype(beta_dtype)
    result = call(
        kind,
        dev(x),
        None if gamma_dtype is None else laid_out(gamma, layout),
        None if beta_dtype is None else laid_out(beta, layout),
    )
    assert_close(kind, result, formula(kind, x, gamma, beta), dtype)


def test_float32_gamma_beside_bfloat16_and_no_beta(device):
    check_parameters("layernorm", (3, 5, 768), ext.bfloat16, xp.float32, None)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("shape", [(9, 3), (9, 12), (9, 768), (9, 1031), (2, 600_002)], ids=str)
def test_parameters_may_be_absent_or_float32(device, shape):
    check_parameters("layernorm", shape, ext.bfloat16, xp.float32, xp.float32)
    check_parameters("layernorm", shape, ext.float16, None, xp.float32, "stepped")
    check_parameters("layernorm", shape, xp.float32, None, None)
    check_parameters("rmsnorm", shape, ext.float16, xp.float32, None, "offset")
    check_parameters("rmsnorm", shape, xp.float64, None, None)


@pytest.mark.parametrize("kind", KINDS)
def test_broadcast_operands(device, kind):
    x, gamma, beta = (values[..., :1] for values in operands((6, 129), np.float32))
    spread = [(x, (6, 129)), (gamma, (129,)), (beta, (129,))]
    result = call(kind, *(xp.broadcast_to(dev(values), shape) for values, shape in spread))
    want = formula(kind, *(np.broadcast_to(values, shape) for values, shape in spread))
    assert_close(kind, result, want, np.float32)


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_softmax_axis(device, axis):
    check_norm("softmax", (5, 70, 9), xp.float32, axis=axis)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("dtype", DTYPES[:3], ids=str)
def test_softmax_of_columns(device, dtype):
    for shape in ((1, 5), (20, 300), (500, 33), (3000, 40), (20_000, 9), (70_000, 9), (600_000, 2)):
        check_norm("softmax", shape, dtype, axis=0)
    check_norm("softmax", (3, 40, 1), dtype, axis=1)
    for layout in ("F", "stepped"):
        check_norm("softmax", (3, 40, 5, 2), dtype, layout, axis=1)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("kind", KINDS)
def test_one_kernel(device, kind):
    long = 600_002 if get_backend(device).card.has_clusters else 60_002
    for shape, layout in (((3, 4, 256), "C"), ((3, 4, 256), "stepped"), ((2, long), "C")):
        arrays = [laid_out(values, layout) for values in operands(shape, np.float32)]
        ext.evaluate(*arrays)
        before = counter("launches")
        ext.evaluate(call(kind, *arrays))
        assert counter("launches") == before + 1


@pytest.mark.parametrize("n", [129, 768, 40_000])
def test_layernorm_of_rows_far_from_zero(device, n):
    values = operands((5, n), np.float32, mean=1e5)
    result = ext.layernorm(*map(dev, values))
    assert_close("layernorm", result, formula("layernorm", *values), np.float32)


SOME_DTYPES = [
    xp.float32,
    *(pytest.param(dtype, marks=pytest.mark.devices("cpu", "cuda")) for dtype in DTYPES[1:]),
]


def magnitudes(dtype):
    """A column of 41 numbers, from the least of `dtype` to nearly its largest."""
    limits = ml_dtypes.finfo(dtype)
    exponents = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 1.1, 41)
    return np.exp2(exponents)[:, None].astype(dtype)


@pytest.mark.parametrize("dtype", SOME_DTYPES, ids=str)
@pytest.mark.parametrize("n", [13, 1000, 9001])
def test_layernorm_of_constant_rows_is_beta(device, n, dtype):
    _, gamma, beta = operands((1, n), dtype)
    x = np.repeat(magnitudes(dtype), n, axis=1)
    for eps in (1e-5, 1e-60, 1e-320):
        result = ext.layernorm(dev(x), dev(gamma), dev(beta), eps)
        assert_close("layernorm", result, np.broadcast_to(beta.astype("float64"), x.shape), dtype)


@pytest.mark.parametrize("dtype", SOME_DTYPES, ids=str)
@pytest.mark.parametrize("n", [13, 1000])
def test_layernorm_of_rows_that_differ_in_their_last_bit(device, n, dtype):
    _, gamma, beta = operands((1, n), dtype)
    x = np.repeat(magnitudes(dtype), n, axis=1)
    x[:, ::7] = np.nextafter(x[:, ::7], dtype.type(0))
    # The formula is exact on the differences, which have the same layernorm.
    want = formula("layernorm", x - x[:, :1], gamma, beta, 0.0)
    assert_close("layernorm", ext.layernorm(dev(x), dev(gamma), dev(beta), 0.0), want, dtype)


@pytest.mark.parametrize("dtype", SOME_DTYPES, ids=str)
@pytest.mark.parametrize("n", [129, 805])
def test_layernorm_of_rows_that_a_sample_misjudges(device, n, dtype):
    x, gamma, beta = operands((64, n), dtype)
    x[np.arange(n) % 8 == np.arange(64)[:, None] // 8] += 50  # each phase, at each alignment
    result = ext.layernorm(dev(x), dev(gamma), dev(beta))
    assert_close("layernorm", result, formula("layernorm", x, gamma, beta), dtype)


@pytest.mark.parametrize("dtype", SOME_DTYPES, ids=str)
@pytest.mark.parametrize("kind", KINDS[:2])
def test_rows_and_eps_of_every_magnitude(device, kind, dtype):
    x, gamma, beta = operands((41, 129), dtype)
    x = (np.clip(x, -2, 2) * magnitudes(dtype)).astype(dtype)
    for eps in (0.0, 1e-320, 1e-70, 1e-40, 1e-5, 1e39, 1e70, 1e308):
        result = call(kind, dev(x), dev(gamma), dev(beta), eps=eps)
        assert_close(kind, result, formula(kind, x, gamma, beta, eps), dtype)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_an_awkward_row_leaves_the_bits_of_its_neighbours_alone(device, kind):
    x, gamma, beta = operands((9, 12), np.float32, mean=3)
    before = host(call(kind, dev(x), dev(gamma), dev(beta)))
    x[1::2] = np.float32([[7.7e9], [3e38], [np.inf], [1e-40]])
    same(call(kind, dev(x), dev(gamma), dev(beta))[::2, :], before[::2])


@pytest.mark.parametrize("n", [12, 129, 40_000])
@pytest.mark.parametrize("kind", KINDS[:2])
def test_rows_whose_squares_leave_the_range(device, kind, n):
    x, gamma, beta = operands((5, n), np.float32)
    x *= np.float32([[1], [1e25], [1e-30], [1e37], [1]])
    for eps in (0.0, 1e-5):
        result = call(kind, dev(x), dev(gamma), dev(beta), eps=eps)
        assert_close(kind, result, formula(kind, x, gamma, beta, eps), np.float32)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("kind", KINDS[:2])
def test_float64_rows_whose_squares_leave_the_range(device, kind):
    x, gamma, beta = operands((3, 100), np.float64)
    result = call(kind, dev(np.ldexp(x, [[0], [900], [-900]])), dev(gamma), dev(beta), eps=0)
    assert_close(kind, result, formula(kind, x, gamma, beta, 0), np.float64)


@pytest.mark.parametrize("kind", KINDS)
def test_nan_spoils_its_own_row_only(device, kind):
    x, gamma, beta = operands((9, 12), np.float32)
    x[4, 7] = np.nan
    result = call(kind, dev(x), dev(gamma), dev(beta))
    assert np.isnan(host(result)[4]).all()
    assert_close(kind, result, formula(kind, x, gamma, beta), np.float32)


def test_softmax_of_extremes(device):
    inf, nan = np.inf, np.nan
    x = np.float32([[3e38, 3e38, -3e38], [-inf, 5, -inf], [-inf] * 3, [inf, 0, 1], [nan, 0, 1]])
    want = np.float32([[0.5, 0.5, 0], [0, 1, 0], *[[nan] * 3] * 3])
    same(ext.softmax(dev(x)), want)
    same(ext.softmax(dev(x.T.copy()), axis=0), want.T)


@pytest.mark.parametrize("shape", [(0, 4), (3, 0), (0,), (2, 0, 3)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_empty(device, kind, shape):
    same(call(kind, *map(dev, operands(shape, np.float32))), np.empty(shape, np.float32))


def test_a_later_write_to_an_operand_changes_nothing(device):
    values = operands((127, 129), np.float32)
    arrays = [dev(one) for one in values]
    result = ext.layernorm(*arrays)
    for array in arrays:
        array[...] = 0.0
    assert_close("layernorm", result, formula("layernorm", *values), np.float32)


@pytest.mark.devices("cuda")
def test_huge_layernorm_beyond_32_bit_offsets(device):
    values = operands((1, 1024), ext.bfloat16)
    row, gamma, beta = map(dev, values)
    x = xp.zeros((2**22 + 3, 1024), dtype=ext.bfloat16)
    x[-1:, :] = row
    result = ext.layernorm(x, gamma, beta)
    assert_close("layernorm", result[-1:, :], formula("layernorm", *values), ext.bfloat16)
    same(result[-2, :], values[2])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda x, v: ext.layernorm(x, v[:2], v), ValueError, r"gamma .* \(3,\), got \(2,\)"),
        (lambda x, v: ext.layernorm(x, v, x), ValueError, r"beta .* \(3,\), got \(2, 3\)"),
        (lambda x, v: ext.layernorm(x, 1.0, v), TypeError, "gamma must be a gpkit_xp array"),
        (
            lambda x, v: ext.layernorm(xp.astype(x, ext.bfloat16), None, v),
            TypeError,
            "beta .* bfloat16, or float32, got float64",
        ),
        (
            lambda x, v: ext.layernorm(x, v, v, -1),
            ValueError,
            "eps must be finite and not negative",
        ),
        (lambda x, v: ext.rmsnorm(x, v, np.nan), ValueError, "eps must be finite"),
        (lambda x, v: ext.rmsnorm(x, v, 10**400), ValueError, "eps must be finite"),
        (lambda x, v: ext.rmsnorm(x, v, "1e-5"), TypeError, "eps must be a real number"),
        (lambda x, v: ext.rmsnorm(x, xp.astype(v, xp.float32)), TypeError, "float64, got float32"),
        (lambda x, v: ext.rmsnorm(x[0, 0], v), ValueError, "rmsnorm: .* at least 1 dimension"),
        (lambda x, v: ext.softmax(x > 0), TypeError, "real floating-point dtype, got bool"),
        (lambda x, v: ext.softmax(x, 2), IndexError, "softmax: axis 2 is out of range"),
        (lambda x, v: ext.softmax(x, (0, 1)), TypeError, "softmax: an axis must be an integer"),
    ],
)
def test_errors(device, make, error, message):
    with pytest.raises(error, match=message):
        make(xp.ones((2, 3)), xp.ones(3))
