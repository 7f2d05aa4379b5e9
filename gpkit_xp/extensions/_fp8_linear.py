"""A linear layer and its GELU on FP8 operands."""

from typing import Any, Literal, NamedTuple

from .._api._checks import common_backend, require_array, require_dtype
from .._api.products import with_dtype
from .._core import Array, backend_of, for_read, unary, wrap
from .._runtime.primitives.fp8 import BLOCK, Fp8, Layer
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.ops import OP
from .._spec.shapes import broadcast_shapes, ceil_div
from ._fp8 import as_scale, check_scale, fp8_scale_shapes, matmul_fp8
from ._kinds import either_kind
from ._operands import gelu_op
from ._quantize import Shape, quantize_fp8, read_fp8, require_fp8

__all__ = ["linear_bias_gelu_fp8"]

_NAME = "linear_bias_gelu_fp8"


class _Plan(NamedTuple):
    """What follows from the layouts of a call's arguments, once they have passed its checks."""

    shape: Shape
    dtype: DType
    scales_shape: Shape | None  # None unless the result is FP8
    layer: Layer | None  # None where separate calls do the work


def _result_shape(
    x: Array, weight: Array, bias: Array, scale_x: Array | None, scale_weight: Array | None
) -> Shape:
    """Check the operands, and return the shape of their result."""
    require_fp8(_NAME, x.dtype, "x")
    require_fp8(_NAME, weight.dtype, "weight")
    common_backend(_NAME, x, weight, bias, *(s for s in (scale_x, scale_weight) if s is not None))
    if x.ndim < 2 or weight.ndim < 2 or x.shape[-1] != weight.shape[-1]:
        raise ValueError(
            f"{_NAME}: x and weight must have shapes (..., M, K) and (..., N, K), "
            f"got {x.shape} and {weight.shape}"
        )
    (m, k), n = x.shape[-2:], weight.shape[-2]
    if bias.dtype != dtypes.float32 and bias.dtype not in dtypes.HALF:
        raise TypeError(
            f"{_NAME}: bias must be float32, bfloat16 or float16, got {bias.dtype}; "
            "convert it with xp.astype(bias, xp.float32)"
        )
    if bias.shape != (n,):
        raise ValueError(f"{_NAME}: bias must have shape {(n,)}, got {bias.shape}")
    blocks_x, (steps, across) = fp8_scale_shapes(m, n, k)
    check_scale(_NAME, "x", x.shape, scale_x, (m, 1), blocks_x)
    check_scale(_NAME, "weight", weight.shape, scale_weight, (n, 1), (across, steps))
    return (*broadcast_shapes(f"{_NAME}: the leading axes", x.shape[:-2], weight.shape[:-2]), m, n)


def _result_dtype(out_dtype: DType | None) -> DType:
    dtype = dtypes.from_name("bfloat16") if out_dtype is None else out_dtype
    if dtype != dtypes.float32 and dtype not in dtypes.HALF and dtype not in dtypes.FP8:
        raise TypeError(
            f"{_NAME}: out_dtype must be bfloat16, float16, float32 or FP8, got {dtype}"
        )
    return dtype


def _plan(out_dtype: DType | None, gelu: str, *views: View | None) -> _Plan:
    arrays: list[Any] = [view and wrap(view) for view in views]
    x, weight, scale_x, scale_weight, bias = arrays
    dtype = _result_dtype(out_dtype)
    shape = _result_shape(x, weight, bias, scale_x, scale_weight)
    scales_shape = (*shape[:-1], ceil_div(shape[-1], BLOCK)) if dtype in dtypes.FP8 else None
    backend = backend_of(x)
    family = backend.find(Fp8)
    if family is None or 0 in shape or x.size == 0:
        return _Plan(shape, dtype, scales_shape, None)
    operands = backend.empty(shape, dtype), read_fp8(x), read_fp8(weight)
    left, right = (None if s is None else for_read(s) for s in (scale_x, scale_weight))
    layer = family.plan_layer(*operands, left, right, for_read(bias), gelu)
    return _Plan(shape, dtype, scales_shape, layer)


@either_kind
def linear_bias_gelu_fp8(
    x: Array,
    weight: Array,
    bias: Array,
    scale_x: Array | float | None = None,
    scale_weight: Array | float | None = None,
    *,
    approximate: Literal["tanh", "none"] = "tanh",
    out_dtype: DType | None = None,
) -> Array | tuple[Array, Array]:
    """Return `gelu((x * scale_x) @ (weight * scale_weight).mT + bias)` for FP8 `x` and `weight`.

    The operands and scales are those of `matmul_fp8`, but `weight` (N, K) and its scales are as a
    checkpoint stores them: `()`, `(N, 1)` or one for each 128 x 128. `bias` (N,) is float32 or
    16-bit. The bias and the GELU are applied in float32, and the result is rounded once.

    The result is bfloat16, or as `out_dtype` says. With an FP8 dtype it is a pair of values and
    scales, as `quantize_fp8` gives for `block=(1, 128)`, ready for the next product.

    >>> ext = xp.extensions
    >>> x, scale_x = ext.quantize_fp8(xp.ones((2, 256)), block=(1, 128))
    >>> w, scale_w = ext.quantize_fp8(xp.ones((300, 256)), block=(128, 128))
    >>> bias = xp.zeros(300, dtype=xp.float32)
    >>> values, scales = ext.linear_bias_gelu_fp8(x, w, bias, scale_x, scale_w, out_dtype=x.dtype)
    >>> values.shape, scales.shape
    ((2, 300), (2, 3))
    """
    gelu = gelu_op(_NAME, approximate)
    if not (type(x) is type(weight) is type(bias) is Array):
        require_array(_NAME, x, None, "x")
        require_array(_NAME, weight, None, "weight")
        require_array(_NAME, bias, None, "bias")
    scale_x = as_scale(_NAME, scale_x, "scale_x", x)
    scale_weight = as_scale(_NAME, scale_weight, "scale_weight", x)
    if out_dtype is not None:
        out_dtype = require_dtype(_NAME, out_dtype)

    views = (
        for_read(x),
        for_read(weight),
        None if scale_x is None else for_read(scale_x),
        None if scale_weight is None else for_read(scale_weight),
    )
    shifts = for_read(bias)
    backend = backend_of(x)
    shape, dtype, scales_shape, layer = backend.plan_for(_plan, out_dtype, gelu, *views, shifts)
    if layer is not None:
        out = backend.empty(shape, dtype)
        scales = None if scales_shape is None else backend.empty(scales_shape, dtypes.float32)
        layer(out, *views, scales, shifts)
        return wrap(out) if scales is None else (wrap(out), wrap(scales))

    if scale_weight is not None and scale_weight.ndim:
        scale_weight = scale_weight.mT
    sums = matmul_fp8(x, weight.mT, scale_x, scale_weight, out_dtype=dtypes.float32)
    result = unary(OP[gelu], sums + with_dtype(bias, dtypes.float32))
    if dtype in dtypes.FP8:
        return quantize_fp8(result, block=(1, BLOCK), dtype=dtype)
    return with_dtype(result, dtype)
