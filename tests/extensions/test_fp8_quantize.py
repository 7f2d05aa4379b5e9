"""quantize_fp8 and dequantize_fp8 against a loop over the blocks in NumPy."""

import numpy as np
import pytest
from fp8 import BF16, E4M3, E5M2, check_quantize, sample
from helpers import dev, host, same

import gpkit_xp as xp
from gpkit_xp import extensions as ext
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._backends.cuda.fp8 import quantize as fp8_quantize
from gpkit_xp._compiler import sources
from gpkit_xp._runtime.tuning import HOPPER

wide = pytest.mark.devices("cpu", "cuda")


def test_ragged_blocks(device):
    check_quantize(sample((5, 131)), (1, 128))


@wide
@pytest.mark.parametrize("block", [(1, 128), (128, 128), (128, 1), (1, 10**6), (3, 5)], ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (130, 264), (2, 127, 131)], ids=str)
def test_blocks(device, block, shape):
    check_quantize(sample(shape, BF16), block)


@wide
@pytest.mark.parametrize("source", [np.float16, np.float32, np.float64])
def test_other_dtypes(device, source):
    check_quantize(sample((9, 256), source), (1, 128), E5M2)


@wide
def test_a_block_too_large_for_registers(device):
    check_quantize(sample((300, 400)), (256, 256))


@wide
def test_any_strides(device):
    values = sample((2, 256, 272))
    x = dev(values)
    for block in ((1, 128), (128, 1), (128, 128)):
        check_quantize(values.mT, block, x=x.mT)
    check_quantize(values[::-1, ::-2, 1:257], (1, 128), x=x[::-1, ::-2, 1:257])


@wide
def test_zeros_tiny_values_nan_and_infinity(device):
    values = sample((5, 128))
    values[0], values[1], values[2, 3], values[3, 4], values[4] = 0, 1e-42, np.nan, -np.inf, 3e38
    values = np.vstack([values, np.resize(np.float32([-0.0, 0.0, -1e-30, 3]), 128)])
    check_quantize(values, (1, 128))


@wide
@pytest.mark.parametrize("dtype", [E4M3, E5M2], ids=str)
def test_quotients_at_and_beside_ties(device, dtype):
    grid = np.unique(np.arange(127, dtype=np.uint8).view(dtype).astype(np.float64))
    grid = grid[np.isfinite(grid)]
    ties = np.resize((grid[1:] + grid[:-1]) / 2, 128)
    ties[-1] = grid[-1]
    scales = np.exp(np.random.default_rng(0).uniform(-80, 70, (3000, 1)))
    check_quantize((ties * scales).astype(np.float32), (1, 128), dtype)


def test_per_tensor(device):
    values = sample((3, 4, 50))
    quantized, scale = ext.quantize_fp8(dev(values))
    same(scale, np.abs(values).max() / np.float32(448))
    back = host(ext.dequantize_fp8(quantized, scale))
    np.testing.assert_allclose(back, values, rtol=2**-4, atol=float(scale) * 2**-10)


@wide
def test_empty_and_zero_dimensional(device):
    for shape, block, scale_shape in [
        ((0, 200), (1, 128), (0, 2)),
        ((3, 0), (1, 128), (3, 0)),
        ((0,), None, ()),
        ((), None, ()),
    ]:
        quantized, scales = ext.quantize_fp8(xp.zeros(shape, dtype=xp.float32), block=block)
        same(scales, np.ones(scale_shape, np.float32))
        same(ext.dequantize_fp8(quantized, scales), np.zeros(shape, np.float32))


@wide
@pytest.mark.parametrize("block", [(1, 128), (128, 128), (1, 300), (200, 1)], ids=str)
def test_usual_blocks_follow_from_the_shapes(device, block):
    quantized, scales = ext.quantize_fp8(dev(sample((200, 300))), block=block)
    expected = host(ext.dequantize_fp8(quantized, scales, block=block)).astype(np.float16)
    as_bytes = dev(host(quantized).view(np.uint8))
    same(ext.dequantize_fp8(as_bytes, scales, dtype=ext.float16), expected)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("block", [(1, 128), (128, 128)], ids=str)
def test_blocks_take_one_launch(device, block):
    x = dev(sample((130, 264), BF16))
    before = ext.counters()["launches"]
    ext.evaluate(*ext.quantize_fp8(x, block=block))
    assert ext.counters()["launches"] - before == 1


@pytest.mark.devices("cpu")
def test_errors(device):
    x = xp.ones((4, 300), dtype=xp.float32)
    for error, message, array, options in [
        (TypeError, "real floating-point dtype, got int64", xp.arange(3), {}),
        (TypeError, "float8_e5m2, got float32", x, {"dtype": xp.float32}),
        (TypeError, r"pair \(rows, columns\)", x, {"block": 128}),
        (ValueError, "at least 1", x, {"block": (0, 128)}),
        (ValueError, "at least 2 dimensions", x[0, :], {"block": (1, 128)}),
    ]:
        with pytest.raises(error, match=f"quantize_fp8: .*{message}"):
            ext.quantize_fp8(array, **options)
    values, scales = ext.quantize_fp8(x, block=(1, 32))
    with pytest.raises(
        ValueError, match=r"must have shape \(4, 3\), got \(4, 10\); pass the block"
    ):
        ext.dequantize_fp8(values, scales)
    with pytest.raises(TypeError, match="values must be float8_e4m3fn"):
        ext.dequantize_fp8(x, scales)


@pytest.mark.parametrize(
    ("arch", "block", "run"), [("90a", (1, 128), 8), ("75", (128, 128), 8), ("89", (3, 50), 1)]
)
def test_the_kernel_compiles(arch, block, run):
    team = fp8_quantize.choose_team(HOPPER.quantize, block, run)
    preamble, macros = fp8_quantize.definitions(team, BF16, E4M3)
    source = sources.assemble("cuda/fp8/fp8_quantize.h", macros, preamble)
    assert b"quantize" in compile_cubin(source, arch)
