"""linear_bias_gelu_fp8, against its formula in float64 and the calls that it stands for."""

import ml_dtypes
import numpy as np
import pytest
from fp8 import BF16, E4M3, E5M2, Problem
from helpers import dev, host, same
from layers import gelu
from layouts import laid_out
from processes import run
from routes import Route

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp import extensions as ext
from gpkit_xp._runtime.tuning import HOPPER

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


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("tiling", HOPPER.fp8.tilings, ids=lambda tiling: str(tiling.macros))
def test_the_epilogue_of_every_tiling(device, tiling, retune):
    retune("fp8", tilings=(tiling,))
    # Several tiles for each block, last tiles that move back, and less than one tile.
    for shape in ((2100, 4400, 400), (7, 48, 16)):
        layer = Layer(*shape)
        layer.check(BF16)
        if tiling.macros[2] == 128:  # the others cannot quantize
            layer.check(E4M3)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("tiling", HOPPER.fp8.warp_tilings, ids=str)
def test_the_epilogue_of_every_tiling_off_hopper(plan_as, retune, tiling):
    plan_as((8, 9))
    retune("fp8", warp_tilings=(tiling,))
    for shape in ((tiling[0] + 9, 300, 200), (7, 48, 16)):
        layer = Layer(*shape)
        layer.check(BF16)
        if tiling[1] == 128:  # the others cannot quantize
            layer.check(E4M3)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("approximate", ["tanh", "none"])
def test_the_epilogue_is_one_kernel_with_the_bits_of_separate_calls(device, approximate):
    rng = ext.random.default_rng(0)
    x, scale_x = ext.quantize_fp8(rng.normal(shape=(1000, 1024)), block=(1, 128))
    weight, scale = ext.quantize_fp8(rng.normal(shape=(4240, 1024)) / 16, block=(128, 128))
    bias = rng.normal(shape=(4240,), dtype=xp.float32)
    sums = ext.matmul_fp8(x, weight.T, scale_x, scale.T, out_dtype=xp.float32)
    want = ext.gelu(sums + bias, approximate=approximate)
    want_values, want_scales = ext.quantize_fp8(want, block=(1, 128))
    ext.synchronize()

    def layer(dtype):
        operands = x, weight, bias, scale_x, scale
        route = Route(ext.linear_bias_gelu_fp8, *operands, approximate=approximate, out_dtype=dtype)
        *widening, product = route.names
        assert product in ("fp8_gemm", "fp8_warp_gemm")
        assert set(widening) <= (set() if ext.is_fp8_available() else {"map", "tape"})
        return route.result

    same(layer(xp.float32), host(want))
    values, scales = layer(E4M3)
    same(scales, host(want_scales))
    np.testing.assert_array_equal(host(values).view(np.uint8), host(want_values).view(np.uint8))


@pytest.mark.devices("cpu")
def test_on_hopper_a_layer_is_one_launch(device, stub):
    code = """
    x, weight = (xp.empty((rows, 256), dtype=E.float8_e4m3fn) for rows in (5, 384))
    bias, *scales = (xp.empty(shape, dtype=xp.float32) for shape in (384, (5, 2), (3, 2)))
    E.synchronize()
    before = E.counters()["launches"]
    values, scales = E.linear_bias_gelu_fp8(x, weight, bias, *scales, out_dtype=x.dtype)
    E.synchronize()
    print(E.counters()["launches"] - before, values.shape, scales.shape)
    """
    assert run(code, **stub) == "1 (5, 384) (5, 3)\n"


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
