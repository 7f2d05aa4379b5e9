"""Seeded FP8 products with exact results, and the quantizer as a loop over blocks in NumPy."""

import ml_dtypes
import numpy as np
from helpers import dev, host, same

import gpkit_xp as xp
from gpkit_xp import extensions as ext

E4M3, E5M2, BF16 = map(
    np.dtype, (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.bfloat16)
)


def scale_shapes(layout, m, n, k):
    steps, across = -(-k // 128), -(-n // 128)
    return {
        "none": (None, None),
        "tensor": ((), ()),
        "line": ((m, 1), (1, n)),
        "block": ((m, steps), (steps, across)),
    }[layout]


class Problem:
    """Small integers and scales that are powers of two: every device's sums are exact."""

    def __init__(self, m, n, k, layout="block", layout_b=None, batches=((), ()), types=(E4M3,) * 2):
        rng = np.random.default_rng([m, n, k])
        self.a = rng.integers(-3, 4, (*batches[0], m, k)).astype(np.float32).astype(types[0])
        self.w = rng.integers(-3, 4, (*batches[1], n, k)).astype(np.float32).astype(types[1])
        shapes = scale_shapes(layout, m, n, k)[0], scale_shapes(layout_b or layout, m, n, k)[1]
        self.scales = [
            None
            if shape is None
            else np.asarray(2.0 ** rng.integers(-2, 2, shape and batch + shape), np.float32)
            for shape, batch in zip(shapes, batches, strict=True)
        ]
        left, right = self.scales
        if layout == "block":
            left = left.repeat(128, -1)[..., :k]
        if (layout_b or layout) == "block":
            right = right.repeat(128, -2).repeat(128, -1)[..., :k, :n]
        a = self.a.astype(np.float64) * (1 if left is None else left)
        self.exact = a @ (self.w.mT.astype(np.float64) * (1 if right is None else right))

    def operands(self):
        return dev(self.a), dev(self.w).mT, *(s if s is None else dev(s) for s in self.scales)

    def check(self, dtype=xp.float32, **options):
        result = ext.matmul_fp8(*self.operands(), out_dtype=dtype, **options)
        same(result, self.exact / options.get("scale_out", 1), dtype)


def sample(shape, dtype=np.float32):
    rng = np.random.default_rng(shape)
    return (rng.normal(size=shape) * np.exp(rng.normal(size=shape))).astype(dtype)


def check_quantize(values, block, dtype=E4M3, x=None):
    """Compare the scales, the values and the way back, bit for bit."""
    x = dev(values) if x is None else x
    quantized, scales = ext.quantize_fp8(x, block=block, dtype=dtype)
    values, top = values.astype(np.float32), np.float32(ml_dtypes.finfo(dtype).max)
    counts = [-(-extent // size) for extent, size in zip(values.shape[-2:], block, strict=True)]
    expected_scales = np.empty((*values.shape[:-2], *counts), np.float32)
    spread = np.empty_like(values)
    for *batch, i, j in np.ndindex(expected_scales.shape):
        at = (
            *batch,
            *(slice(n * size, (n + 1) * size) for n, size in zip((i, j), block, strict=True)),
        )
        most = np.abs(values[at]).max(initial=0, where=np.isfinite(values[at]))
        scale = max(most / top, np.finfo(np.float32).tiny) if most else 1
        spread[at] = expected_scales[(*batch, i, j)] = scale
    expected = np.clip(values / spread, -top, top).astype(dtype).astype(np.float32)
    same(scales, expected_scales)
    assert quantized.dtype == dtype
    got = host(quantized).astype(np.float32)
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))
    same(ext.dequantize_fp8(quantized, scales, block=block), expected * spread)
