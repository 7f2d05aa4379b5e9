"""linear_bias_gelu, bias_add_inplace and the product with a choice of precision."""

import ml_dtypes
import numpy as np
import pytest
from helpers import counter, dev, host, same
from layers import check_linear, gelu, layer
from layouts import LAYOUTS, laid_out

import gpkit_xp as xp

ext = xp.extensions
DTYPES = [xp.float32, xp.float64, ext.float16, ext.bfloat16]


@pytest.mark.parametrize("dtype", [xp.float32, ext.bfloat16], ids=str)
@pytest.mark.parametrize("approximate", ["tanh", "none"])
def test_ragged_layer(device, dtype, approximate):
    check_linear((127, 129), 131, dtype, approximate=approximate)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("shape", "width"),
    [((1, 1), 1), ((9,), 4), ((2, 3, 5, 64), 1), ((127, 129), 131), ((256, 384), 512)],
    ids=str,
)
def test_shapes_and_layouts(device, dtype, shape, width):
    for layout in LAYOUTS:
        check_linear(shape, width, dtype, layout)
        check_linear(shape, width, dtype, layout, "none")


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("layout", ["C", "F", "stepped"])
def test_large_ragged_layer(device, layout):
    check_linear((901, 803), 805, ext.bfloat16, layout)
    check_linear((901, 803), 805, ext.bfloat16, layout, "none")


@pytest.mark.parametrize(("shape", "width"), [((0, 3), 4), ((2, 3), 0), ((2, 0), 4)], ids=str)
def test_empty_axes(device, shape, width):
    check_linear(shape, width, xp.float32)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("approximate", ["tanh", "none"])
@pytest.mark.parametrize("width", [8, 128])
def test_the_epilogue_is_the_formula_of_gelu(device, dtype, approximate, width):
    """With the identity as the weight, the product adds no error of its own."""
    z = np.linspace(-6, 6, 256 * width).reshape(256, width).astype(dtype)
    x = dev(z)
    weight, bias = dev(np.eye(width), dtype), dev(np.zeros(width), dtype)
    got = host(ext.linear_bias_gelu(x, weight, bias, approximate=approximate)).astype(np.float64)
    want = host(ext.gelu(x, approximate=approximate)).astype(np.float64)
    eps = float(ml_dtypes.finfo(dtype).eps)
    # The two forms are up to 4.7e-4 apart, near -2.7, where even bfloat16 resolves 6e-5.
    # A small float32 layer applies its GELU in float64, which spares it the formula's own rounding.
    rtol = 64 * eps if width == 8 and dtype == xp.float32 else eps
    np.testing.assert_allclose(got, want, rtol=rtol, atol=5e-5 if dtype.itemsize == 2 else 0)
    np.testing.assert_allclose(
        want, gelu(z.astype(np.float64), approximate), rtol=4 * eps, atol=max(eps**2, 1e-7)
    )


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("dtype", DTYPES[2:], ids=str)
def test_one_gemm(device, dtype):
    arrays = [dev(one) for one in layer((4, 64, 384), 512, dtype)]
    before = counter("launches")
    ext.evaluate(ext.linear_bias_gelu(*arrays))
    assert counter("launches") == before + 1


def test_each_call_takes_its_own_bias(device):
    x, weight = (dev(np.zeros((128, 128)), ext.bfloat16) for _ in range(2))
    biases = [dev(np.full(128, value), ext.bfloat16) for value in (8, 16)]
    results = [ext.linear_bias_gelu(x, weight, bias) for bias in biases]
    same(results[0], np.full((128, 128), 8), ext.bfloat16)
    same(results[1], np.full((128, 128), 16), ext.bfloat16)


def test_bias_add_inplace_writes_through_a_view(device):
    want = np.arange(60, dtype=np.float32).reshape(2, 5, 6)
    base = dev(want)
    earlier = base * 2
    assert ext.bias_add_inplace(base[:, 1:, ::2], dev([1, 2, 3], np.float32)) is None
    same(earlier, want * 2)
    want[:, 1:, ::2] += [1, 2, 3]
    same(base, want)


def test_bias_that_is_a_row_of_the_output(device):
    values = np.arange(3000, dtype=np.float32).reshape(100, 30)
    output = dev(values)
    ext.bias_add_inplace(output, output[3, :])
    same(output, values + values[3])


def test_tf32_is_used_only_when_asked_for(device):
    x, weight, _ = layer((512, 512), 512, np.float32)
    want = x.astype(np.float64) @ weight

    def error(**options):
        got = host(ext.matmul(dev(x), dev(weight), **options))
        return np.linalg.norm(got - want) / np.linalg.norm(want)

    assert error() < 1e-6
    assert (1e-5 if device.startswith("cuda") else 0) < error(use_tf32=True) < 1e-3
    assert error(use_tf32=False) < 1e-6


def integers(shape, dtype):
    return np.random.default_rng(shape).integers(-100, 100, shape).astype(dtype)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", DTYPES[2:], ids=str)
@pytest.mark.parametrize(
    "shapes",
    [
        ((2, 64, 384), (384, 512)),
        ((127, 129), (129, 131)),
        ((901, 803), (803, 805)),
        ((3, 9, 80), (3, 80, 7)),
        ((80,), (80, 7)),
        ((80,), (80,)),
        ((2, 3), (3, 2)),
        ((2, 0), (0, 3)),
    ],
    ids=str,
)
def test_16_bit_operands_give_their_float32_sums(device, dtype, shapes):
    a, b = (integers(shape, dtype) for shape in shapes)
    want = a.astype(np.float64) @ b.astype(np.float64)
    for layout in ("C", "F", "stepped"):
        result = ext.matmul(laid_out(a, layout), laid_out(b, layout), out_dtype=xp.float32)
        same(result, want, np.float32)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize(
    ("dtype", "out_dtype"),
    [
        (ext.float16, ext.bfloat16),
        (ext.bfloat16, ext.bfloat16),
        (ext.bfloat16, xp.float64),
        (xp.float32, ext.bfloat16),
        (xp.int8, xp.int32),
        (xp.complex64, xp.complex128),
    ],
    ids=str,
)
def test_out_dtype_rounds_once(device, dtype, out_dtype):
    a, b = integers((9, 200), dtype), integers((200, 7), dtype)
    want = integers((9, 200), int) @ integers((200, 7), int)
    same(ext.matmul(dev(a), dev(b), out_dtype=out_dtype), want.astype(np.float64), out_dtype)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda x, v: ext.linear_bias_gelu(x, x.T, v), ValueError, r"\(out, 3\) .* got \(3, 2\)"),
        (lambda x, v: ext.linear_bias_gelu(x, v, v), ValueError, r"\(out, 3\) .* got \(3,\)"),
        (lambda x, v: ext.linear_bias_gelu(x, x, v), ValueError, r"bias .* \(2,\), got \(3,\)"),
        (lambda x, v: ext.linear_bias_gelu(x, x > 0, v), TypeError, "weight .* float64, got bool"),
        (lambda x, v: ext.gelu(x, approximate="erf"), ValueError, 'approximate .* or "none"'),
        (lambda x, v: ext.linear_bias_gelu(x, x, v, approximate=None), ValueError, "got None"),
        (lambda x, v: ext.linear_bias_gelu(x > 0, x, v), TypeError, "x must have a real floating"),
        (lambda x, v: ext.matmul(x, v, out_dtype=xp.int32), TypeError, "real floating.* int32"),
        (lambda x, v: ext.matmul(x, x, out_dtype=xp.float32), ValueError, "the same size"),
        (lambda x, v: ext.bias_add_inplace(x.T, v), ValueError, r"bias .* \(2,\), got \(3,\)"),
        (lambda x, v: ext.bias_add_inplace(x, 1.0), TypeError, "bias must be a gpkit_xp array"),
        (
            lambda x, v: ext.bias_add_inplace(xp.broadcast_to(v, (2, 3)), v),
            ValueError,
            "read-only",
        ),
    ],
)
def test_errors(device, make, error, message):
    with pytest.raises(error, match=message):
        make(xp.ones((2, 3)), xp.ones(3))
