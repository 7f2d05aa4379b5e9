"""linear_bias_gelu_fp8, against its formula in float64 and the calls that it stands for."""

import ml_dtypes
import numpy as np
import pytest
from fp8 import BF16, E4M3, E5M2, Problem
from helpers import dev, host, same
from layers import gelu
from layouts import laid_out

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp import extensions as ext

wide = pytest.mark.devices("cpu", "cuda")


class Layer:
    """An exact product, scaled down to where the GELU bends, and a bias."""

    def __init__(self, m, n, k, *layouts, bias=xp.float32, **options):
        problem = Problem(m, n, k, *layouts, **options)
        scale_x, scale_b = problem.scales
        self.sums = problem.exact
        if scale_x is not None:
            scale_x, self.sums = np.asarray(scale_x / np.float32(32)), self.sums / 32
        scale_weight = scale_b.mT.copy() if scale_b is not None and scale_b.ndim else scale_b
        self.bias = np.random.default_rng(n).normal(size=n).astype(bias)
        self.values = [problem.a, problem.w, self.bias, scale_x, scale_weight]

    def operands(self, layout="C"):
        return [x if x is None else laid_out(x, layout) if x.ndim else dev(x) for x in self.values]

    def check(self, dtype=xp.float32, approximate="tanh", layout="C"):
        """Compare with the formula, then bit for bit with separate calls on the exact sums."""
        options = {"approximate": approximate, "out_dtype": dtype}
        result = ext.linear_bias_gelu_fp8(*self.operands(layout), **options)
        biased = self.sums.astype(np.float32) + self.bias.astype(np.float32)
        unrounded = ext.gelu(dev(biased), approximate=approximate)
        if dtype.itemsize > 1:
            same(result, host(xp.astype(unrounded, dtype)))
            got, unit = host(result), 1.0
        else:
            values, scales = ext.quantize_fp8(unrounded, block=(1, 128), dtype=dtype)
            same(result[1], host(scales))
            same(xp.astype(result[0], xp.float32), host(values), np.float32)
            assert result[0].dtype == dtype
            got, unit = host(ext.dequantize_fp8(*result)), host(scales).max(initial=1)
        limits = ml_dtypes.finfo(dtype)
        if np.isfinite(biased).all():
            np.testing.assert_allclose(
                got.astype(np.float64),
                gelu(biased.astype(np.float64), approximate),
                rtol=float(limits.eps) / 2 + 1e-6,
                atol=float(limits.smallest_subnormal) * unit + 1e-6,
            )


def test_a_ragged_layer_gives_values_and_scales(device):
    Layer(127, 129, 131).check(E4M3)


@wide
@pytest.mark.parametrize("approximate", ["tanh", "none"])
@pytest.mark.parametrize("dtype", [BF16, ext.float16, xp.float32, E4M3, E5M2], ids=str)
def test_every_result_dtype(device, dtype, approximate):
    for shape in ((1, 1, 1), (70, 384, 272), (131, 300, 131)):
        Layer(*shape, bias=BF16).check(dtype, approximate)


@wide
@pytest.mark.parametrize("dtype", [BF16, E4M3], ids=str)
def test_every_layout_of_scales_and_any_strides(device, dtype):
    for layouts in (("none",), ("tensor",), ("line",), ("block", "line"), ("line", "block")):
        Layer(33, 144, 272, *layouts).check(dtype)
    for layout in ("F", "offset", "stepped", "reversed"):
        Layer(33, 144, 272).check(dtype, layout=layout)


@wide
@pytest.mark.parametrize("batches", [((3,), ()), ((), (3,)), ((2, 1), (3,))], ids=str)
def test_leading_axes_broadcast(device, batches):
    for n in (256, 150):
        Layer(9, n, 160, batches=batches).check(E4M3)
    Layer(9, 144, 160, batches=batches).check(BF16)


@wide
@pytest.mark.parametrize("shape", [(0, 4, 4), (4, 0, 4), (4, 4, 0)], ids=str)
def test_empty_axes(device, shape):
    Layer(*shape).check(BF16)
    Layer(*shape).check(E4M3)


@wide
def test_blocks_of_zeros_and_of_extremes_follow_the_quantizers_rule(device):
    layer = Layer(20, 6 * 128, 128)
    layer.values[0][1::2] = layer.sums[1::2] = 0
    blocks = layer.bias.reshape(6, 128)
    blocks *= np.float32([[0], [1e-30], [1e-40], [1e37], [1], [1]])
    blocks[4, :3] = np.inf, -np.inf, np.nan
    blocks[5] = np.inf
    layer.check(E4M3)


@wide
def test_the_default_is_bfloat16_and_either_kind_uint8_and_numbers_go_in(device):
    layer = Layer(5, 16, 32, "none")
    x, weight, bias = layer.values[:3]
    want = host(ext.linear_bias_gelu_fp8(*layer.operands()))
    assert want.dtype == BF16
    operands = gnp.array(x.view(np.uint8)), dev(weight.view(np.uint8)), dev(bias), 0.5, 2
    same(xp.asarray(ext.linear_bias_gelu_fp8(*operands)), want)
    assert {type(x) for x in ext.linear_bias_gelu_fp8(*operands, out_dtype=E4M3)} == {gnp.ndarray}


@pytest.mark.devices("cpu")
def test_errors_speak_of_the_weight_as_it_is_stored(device):
    x, weight, bias, scale_x, scale_weight = Layer(4, 200, 300).operands()
    for error, message, args, options in [
        (TypeError, "x must be float8_e4m3fn", (xp.astype(x, BF16), weight, bias), {}),
        (TypeError, "bias must be a gpkit_xp array", (x, weight, None), {}),
        (ValueError, r"N, K\), got \(4, 300\) and \(300, 200\)", (x, weight.T, bias), {}),
        (ValueError, r"bias must have shape \(200,\)", (x, weight, bias[1:]), {}),
        (TypeError, "bias must be float32.*got float64", (x, weight, xp.ones(200)), {}),
        (ValueError, r"scale_x .* \(4, 3\)", (x, weight, bias, scale_x.T), {}),
        (ValueError, r"\(200, 1\) .* \(2, 3\)", (x, weight, bias, None, scale_weight.T), {}),
        (TypeError, "scale_weight must be None", (x, weight, bias, None, "1"), {}),
        (TypeError, "or FP8, got float64", (x, weight, bias), {"out_dtype": xp.float64}),
        (ValueError, "approximate must be", (x, weight, bias), {"approximate": "erf"}),
    ]:
        with pytest.raises(error, match=f"linear_bias_gelu_fp8: .*{message}"):
            ext.linear_bias_gelu_fp8(*args, **options)
