"""The scaled product of FP8 matrices."""

from typing import Any, NamedTuple

from .._api._checks import common_backend, require_array, require_dtype, require_int
from .._api.products import multiply_matrices, with_dtype
from .._backends import get_backend
from .._core import Array, assign, backend_of, binary, cast, for_read, for_write, full, wrap
from .._runtime.primitives.fp8 import BLOCK, Fp8, Product
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.ops import OP
from .._spec.shapes import broadcast_shapes, ceil_div
from ._kinds import either_kind
from ._quantize import (
    Block,
    Shape,
    apply_scales,
    dequantize_fp8,
    infer_block,
    quantize_fp8,
    read_fp8,
    require_fp8,
    require_scale,
)

__all__ = ["dequantize_fp8", "fp8_scale_shapes", "is_fp8_available", "matmul_fp8", "quantize_fp8"]

_NAME = "matmul_fp8"
_RESULTS = frozenset(map(dtypes.NAMES.index, ("bfloat16", "float16", "float32", "float8_e4m3fn")))


class _Plan(NamedTuple):
    """What follows from the layouts of a call's arguments, once they have passed its checks."""

    shape: Shape
    dtype: DType
    product: Product | None  # None where the core operations do the work


def is_fp8_available(device: object = None) -> bool:
    """Return whether `device`, by default the default one, has tensor cores for FP8.

    The FP8 functions work everywhere. Without such cores an NVIDIA GPU multiplies the same values
    as float16, and any other device as float32.
    """
    family = get_backend(device).find(Fp8)
    return family is not None and family.has_tensor_cores


def fp8_scale_shapes(m: int, n: int, k: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the shapes of the blockwise scales of `a` (m, k) and `b` (k, n) in `matmul_fp8`.

    >>> xp.extensions.fp8_scale_shapes(5, 300, 1000)
    ((5, 8), (8, 3))
    """
    name = "fp8_scale_shapes"
    m, n, k = require_int(name, m, "m"), require_int(name, n, "n"), require_int(name, k, "k")
    if min(m, n, k) < 0:
        raise ValueError(f"{name}: the sizes must not be negative, got m={m}, n={n}, k={k}")
    return (m, ceil_div(k, BLOCK)), (ceil_div(k, BLOCK), ceil_div(n, BLOCK))


def check_scale(
    name: str, operand: str, shape: Shape, scales: Array | None, line: Block, blocks: Block
) -> None:
    """Raise unless `scales` suit the argument `operand`: absent, 0-d, `line` or `blocks`."""
    if scales is None:
        return
    require_scale(name, scales.dtype, f"scale_{operand}")
    scale = scales.shape
    if scale and scale[-2:] not in (line, blocks):
        raise ValueError(
            f"{name}: for {operand} of shape {shape}, scale_{operand} must have shape () (per "
            f"tensor), {line} (per {'row' if line[1] == 1 else 'column'}) or {blocks} "
            f"(blockwise), got {scale}"
        )
    leading = zip(reversed(scale[:-2]), reversed(shape[:-2]), strict=False)
    if len(scale) > len(shape) or any(mine not in (1, theirs) for mine, theirs in leading):
        raise ValueError(
            f"{name}: the leading axes of scale_{operand} must broadcast to those of {operand}, "
            f"{shape[:-2]}, got shape {scale}"
        )


def _result_shape(a: Shape, b: Shape, scale_a: Array | None, scale_b: Array | None) -> Shape:
    if len(a) < 2 or len(b) < 2 or a[-1] != b[-2]:
        raise ValueError(
            f"{_NAME}: a and b must have shapes (..., M, K) and (..., K, N), got {a} and {b}; "
            "pass a weight stored as (N, K) as weight.T"
        )
    (m, k), n = a[-2:], b[-1]
    blocks_a, blocks_b = fp8_scale_shapes(m, n, k)
    check_scale(_NAME, "a", a, scale_a, (m, 1), blocks_a)
    check_scale(_NAME, "b", b, scale_b, (1, n), blocks_b)
    return (*broadcast_shapes(f"{_NAME}: the leading axes", a[:-2], b[:-2]), m, n)


def _result_dtype(dtype: DType | None, scale_out: Array | None, out: Array | None) -> DType:
    if dtype is None:
        dtype = dtypes.from_name("bfloat16") if out is None else out.dtype
    if dtypes.code_of(dtype) not in _RESULTS:
        raise TypeError(
            f"{_NAME}: the result must be bfloat16, float16, float32 or float8_e4m3fn, got {dtype}"
        )
    if out is not None and out.dtype != dtype:
        raise TypeError(f"{_NAME}: out must have the dtype out_dtype, {dtype}, got {out.dtype}")
    if scale_out is not None:
        require_scale(_NAME, scale_out.dtype, "scale_out")
        if dtype not in dtypes.FP8:
            raise ValueError(f"{_NAME}: scale_out needs a float8_e4m3fn result, got {dtype}")
        if scale_out.ndim:
            raise ValueError(f"{_NAME}: scale_out must have shape (), got {scale_out.shape}")
    return dtype


def _plan(dtype: DType | None, fast: bool, *views: View | None) -> _Plan:
    a, b, *optional = (None if view is None else wrap(view) for view in views)
    assert a is not None and b is not None
    scale_a, scale_b, scale_out, out = optional
    require_fp8(_NAME, a.dtype, "a")
    require_fp8(_NAME, b.dtype, "b")
    backend = common_backend(_NAME, a, b, *(x for x in optional if x is not None))
    shape = _result_shape(a.shape, b.shape, scale_a, scale_b)
    if out is not None and out.shape != shape:
        raise ValueError(f"{_NAME}: out must have shape {shape}, got {out.shape}")
    dtype = _result_dtype(dtype, scale_out, out)
    family = backend.find(Fp8)
    if family is None or 0 in shape or a.size == 0:
        return _Plan(shape, dtype, None)
    target = backend.empty(shape, dtype) if out is None else for_read(out)
    left, right = (None if x is None else for_read(x) for x in (scale_a, scale_b))
    product = family.plan(target, read_fp8(a), read_fp8(b), left, right, fast)
    return _Plan(shape, dtype, product)


def as_scale(name: str, scale: object, argument: str, a: Array) -> Array | None:
    """Return a scale as an array on the device of `a`, or None if it is absent."""
    if scale is None or isinstance(scale, Array):
        return scale
    if isinstance(scale, int | float) and not isinstance(scale, bool):
        return full((), float(scale), dtypes.float32, backend_of(a))
    raise TypeError(
        f"{name}: {argument} must be None, a Python number or a gpkit_xp array, got "
        f"{type(scale).__name__}; convert it with xp.asarray"
    )


def _multiply_by_ops(a: Array, b: Array, scale_a: Array | None, scale_b: Array | None) -> Array:
    """Return the product in float32. Scales that are not blockwise are applied to the sums."""
    factors, last = [], []
    for x, scale, line in ((a, scale_a, (a.shape[-2], 1)), (b, scale_b, (1, b.shape[-1]))):
        x = wrap(read_fp8(x))
        if scale is None or scale.shape[-2:] in ((), line):
            factors.append(cast(x, dtypes.float32))
            last += [] if scale is None else [scale]
        else:
            factors.append(
                apply_scales(x, scale, infer_block(x.shape, scale.shape), dtypes.float32)
            )
    product = multiply_matrices(factors[0], factors[1])
    for scale in last:
        product = binary(OP["multiply"], product, scale)
    return product


@either_kind
def matmul_fp8(
    a: Array,
    b: Array,
    scale_a: Array | float | None = None,
    scale_b: Array | float | None = None,
    *,
    out_dtype: DType | None = None,
    scale_out: Array | float | None = None,
    fast_accumulate: bool = False,
    out: Array | None = None,
) -> Array:
    """Return `(a * scale_a) @ (b * scale_b)` for `a` (..., M, K) and `b` (..., K, N).

    The operands are FP8, or uint8 that holds E4M3. Each scale is absent, a number, or float32 with
    one of these shapes: `()`; per row `(M, 1)` for `a` and per column `(1, N)` for `b`; or
    blockwise, as `fp8_scale_shapes` gives. Leading axes broadcast. The fast layout has K
    contiguous in both operands, so `b` is the transpose of a stored (N, K) weight.

    The result is bfloat16, or as `out_dtype` or `out` says: float16, float32 or float8_e4m3fn.
    The last is divided by `scale_out` first. `fast_accumulate` permits the tensor cores to keep
    the whole sum in their own, lower precision.

    >>> ext = xp.extensions
    >>> a, scale_a = ext.quantize_fp8(xp.ones((2, 256)), block=(1, 128))
    >>> w, scale_w = ext.quantize_fp8(xp.ones((3, 256)), block=(128, 128))
    >>> float(ext.matmul_fp8(a, w.T, scale_a, scale_w.T)[0, 0])
    256.0
    """
    if type(a) is not Array or type(b) is not Array:
        require_array(_NAME, a, None, "a")
        require_array(_NAME, b, None, "b")
    if type(scale_a) is not Array or type(scale_b) is not Array or scale_out is not None:
        scale_a = as_scale(_NAME, scale_a, "scale_a", a)
        scale_b = as_scale(_NAME, scale_b, "scale_b", a)
        scale_out = as_scale(_NAME, scale_out, "scale_out", a)
    if out is not None:
        require_array(_NAME, out, None, "out")
    if out_dtype is not None:
        out_dtype = require_dtype(_NAME, out_dtype)

    views = (
        for_read(a),
        for_read(b),
        None if scale_a is None else for_read(scale_a),
        None if scale_b is None else for_read(scale_b),
        None if scale_out is None else for_read(scale_out),
    )
    target = None if out is None else for_read(out)
    backend = backend_of(a)
    shape, dtype, product = backend.plan_for(
        _plan, out_dtype, bool(fast_accumulate), *views, target
    )

    if product is None:
        if 0 in shape or a.size == 0:
            result = full(shape, 0.0, dtypes.float32, backend)
        else:
            result = _multiply_by_ops(a, b, scale_a, scale_b)
        if scale_out is not None:
            result = binary(OP["divide"], result, scale_out)
        if out is None:
            return with_dtype(result, dtype)
        assign(out, result)
    elif out is None:
        target = backend.empty(shape, dtype)
        product(target, *views)
        return wrap(target)
    elif any(map(for_read(out).overlaps, filter(None, views))):
        options: Any = {"scale_out": scale_out, "fast_accumulate": fast_accumulate}
        assign(out, matmul_fp8(a, b, scale_a, scale_b, out_dtype=dtype, **options))
    else:
        product(for_write(out), *views)
    return out
