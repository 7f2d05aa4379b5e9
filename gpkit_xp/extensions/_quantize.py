"""Conversion to and from FP8 with scales."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from .._api._checks import common_backend, require_array, require_dtype, require_int
from .._api.products import with_dtype
from .._core import (
    Array,
    assign,
    backend_of,
    binary,
    cast,
    for_read,
    full,
    reduce,
    reshape,
    ternary,
    unary,
    wrap,
)
from .._runtime.primitives.fp8 import BLOCK, Fp8, as_stack, largest
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.folds import FOLD
from .._spec.ops import OP
from .._spec.shapes import ceil_div
from ._kinds import either_kind

Block: TypeAlias = tuple[int, int]
Shape: TypeAlias = tuple[int, ...]
OnePass: TypeAlias = Callable[[View], tuple[Array, Array]]

_SMALLEST_SCALE = 2.0**-126


def require_fp8(name: str, dtype: DType, argument: str) -> None:
    """Raise unless `dtype` is FP8, or uint8, which stands for E4M3."""
    if dtype not in dtypes.FP8 and dtype != dtypes.uint8:
        raise TypeError(
            f"{name}: {argument} must be float8_e4m3fn, float8_e5m2 or uint8 that holds E4M3, "
            f"got {dtype}; convert it with quantize_fp8"
        )


def require_scale(name: str, dtype: DType, argument: str) -> None:
    """Raise unless `dtype` is float32."""
    if dtype != dtypes.float32:
        raise TypeError(
            f"{name}: {argument} must be float32, got {dtype}; "
            f"convert it with xp.astype({argument}, xp.float32)"
        )


def read_fp8(x: Array) -> View:
    """Return `for_read(x)`, with uint8 taken as E4M3."""
    view = for_read(x)
    return view.reinterpret(dtypes.from_name("float8_e4m3fn")) if x.dtype is dtypes.uint8 else view


def _require_block(name: str, block: Any, shape: Shape) -> Block:
    if not isinstance(block, tuple | list) or len(block) != 2:
        raise TypeError(
            f"{name}: block must be None or a pair (rows, columns), such as (1, {BLOCK}) or "
            f"({BLOCK}, {BLOCK}), got {block!r}"
        )
    height = require_int(name, block[0], "each extent of block")
    width = require_int(name, block[1], "each extent of block")
    if height < 1 or width < 1:
        raise ValueError(f"{name}: the extents of block must be at least 1, got {block}")
    if len(shape) < 2:
        raise ValueError(f"{name}: blocks need at least 2 dimensions, got shape {shape}")
    return min(height, max(shape[-2], 1)), min(width, max(shape[-1], 1))


def _count_blocks(shape: Shape, block: Block) -> Block:
    return ceil_div(shape[-2], block[0]), ceil_div(shape[-1], block[1])


def _split(x: Array, block: Block) -> Array:
    """Return `x` as (matrices, down, height, across, width), with zeros beyond its edges."""
    (down, across), (rows, columns) = _count_blocks(x.shape, block), x.shape[-2:]
    if (down * block[0], across * block[1]) != (rows, columns):
        padded = full(
            (*x.shape[:-2], down * block[0], across * block[1]), 0, x.dtype, backend_of(x)
        )
        assign(padded[..., :rows, :columns], x)
        x = padded
    return reshape(x, (-1, down, block[0], across, block[1]))


def _join(blocks: Array, shape: Shape) -> Array:
    """Undo `_split`."""
    _, down, height, across, width = blocks.shape
    padded = reshape(blocks, (*shape[:-2], down * height, across * width))
    if padded.shape == shape:
        return padded
    return cast(padded[..., : shape[-2], : shape[-1]], padded.dtype)


def _quantize_by_ops(x: Array, axes: Shape | None, dtype: DType) -> tuple[Array, Array]:
    size = unary(OP["abs"], with_dtype(x, dtypes.float32))
    finite = ternary(OP["where"], binary(OP["less"], size, math.inf), size, 0.0)
    most = reduce(FOLD["max"], finite, axes, axes is not None)
    scales = binary(OP["maximum"], binary(OP["divide"], most, largest(dtype)), _SMALLEST_SCALE)
    scales = ternary(OP["where"], binary(OP["equal"], most, 0.0), 1.0, scales)
    return cast(binary(OP["divide"], with_dtype(x, dtypes.float32), scales), dtype), scales


def _plan_one_pass(family: Fp8[Any], x: View, block: Block, dtype: DType) -> OnePass | None:
    """Plan for the device's own quantizer to take views like `x`, if it can."""
    backend = x.backend
    shape, batch = x.shape, x.shape[:-2]
    stack = as_stack(x, batch)
    is_copied = stack.address != x.address
    # The transpose of a stored matrix gives transposed results, which is how a product reads b.
    transposed = stack.strides[1] == 1 != stack.strides[2] and stack.shape[1] > 1
    if transposed:
        stack, block = stack.permute((0, 2, 1)), (block[1], block[0])
        shape = batch + stack.shape[1:]
    quantizer = family.plan_quantizer(stack, block, dtype)
    if quantizer is None:
        return None
    scales_shape = batch + _count_blocks(shape, block)

    def quantize(x: View) -> tuple[Array, Array]:
        values, scales = backend.empty(shape, dtype), backend.empty(scales_shape, dtypes.float32)
        quantizer(values, scales, as_stack(x, batch) if is_copied else x)
        if transposed:
            return wrap(values).mT, wrap(scales).mT
        return wrap(values), wrap(scales)

    return quantize


@either_kind
def quantize_fp8(
    x: Array, *, block: tuple[int, int] | None = None, dtype: DType | None = None
) -> tuple[Array, Array]:
    """Return FP8 values and float32 scales whose product is close to `x`.

    `block=None` gives one 0-d scale. `block=(rows, columns)` gives a scale to each such block of
    the last two axes; those at the edges may be smaller. A scale maps the largest finite magnitude
    in its block to the largest value of `dtype`, which is `float8_e4m3fn` (the default) or
    `float8_e5m2`. A block of zeros gets the scale 1. The arithmetic is float32.

    >>> values, scales = xp.extensions.quantize_fp8(xp.ones((4, 300)), block=(1, 128))
    >>> values.shape, scales.shape
    ((4, 300), (4, 3))
    """
    name = "quantize_fp8"
    require_array(name, x, dtypes.REAL_FLOATING)
    dtype = dtypes.from_name("float8_e4m3fn") if dtype is None else require_dtype(name, dtype)
    if dtype not in dtypes.FP8:
        raise TypeError(f"{name}: dtype must be float8_e4m3fn or float8_e5m2, got {dtype}")
    shape: Shape = ()
    if block is not None:
        block = _require_block(name, block, x.shape)
        backend = backend_of(x)
        if x.size and (family := backend.find(Fp8)):
            view = for_read(x)
            if one_pass := backend.plan_for(_plan_one_pass, family, view, block, dtype):
                return one_pass(view)
        shape = x.shape[:-2] + _count_blocks(x.shape, block)
    if x.size == 0:
        return cast(x, dtype), full(shape, 1.0, dtypes.float32, backend_of(x))
    if block is None:
        return _quantize_by_ops(x, None, dtype)
    values, scales = _quantize_by_ops(_split(x, block), (2, 4), dtype)
    return _join(values, x.shape), reshape(scales, shape)


def infer_block(shape: Shape, scales: Shape) -> Block:
    """Guess a block from the count of scales: along each axis 1, the whole axis, or `BLOCK`."""
    height, width = (
        1 if count == extent else max(extent, 1) if count == 1 else BLOCK
        for extent, count in zip(shape[-2:], scales[-2:], strict=True)
    )
    return height, width


def apply_scales(values: Array, scales: Array, block: Block | None, dtype: DType) -> Array:
    """Return `values` times their scales, as `dtype`. `values` has all the leading axes."""
    if block is None:
        return with_dtype(binary(OP["multiply"], cast(values, dtypes.float32), scales), dtype)
    blocks = cast(_split(values, block), dtypes.float32)
    count, down, _, across, _ = blocks.shape
    stack = as_stack(for_read(scales), values.shape[:-2]).reshape((count, down, 1, across, 1))
    return _join(with_dtype(binary(OP["multiply"], blocks, wrap(stack)), dtype), values.shape)


@either_kind
def dequantize_fp8(
    values: Array,
    scales: Array,
    *,
    block: tuple[int, int] | None = None,
    dtype: DType = dtypes.float32,
) -> Array:
    """Return `values` times their `scales`, multiplied in float32 and converted to `dtype`.

    `values` is FP8, or uint8 that holds E4M3. Give the `block` that `quantize_fp8` had, unless
    each of its extents was 1, 128 or the whole axis: those follow from the shapes.

    >>> values, scale = xp.extensions.quantize_fp8(xp.asarray([1.0, 448.0]))
    >>> float(xp.extensions.dequantize_fp8(values, scale)[1])
    448.0
    """
    name = "dequantize_fp8"
    require_array(name, values, None, "values")
    require_array(name, scales, None, "scales")
    require_fp8(name, values.dtype, "values")
    require_scale(name, scales.dtype, "scales")
    dtype = require_dtype(name, dtype, common_backend(name, values, scales))
    if dtype not in dtypes.REAL_FLOATING:
        raise TypeError(f"{name}: dtype must be a real floating-point dtype, got {dtype}")
    shape = values.shape
    if block is not None:
        block = _require_block(name, block, shape)
    elif scales.ndim == values.ndim >= 2:
        block = infer_block(shape, scales.shape)
    expected = () if block is None else shape[:-2] + _count_blocks(shape, block)
    if scales.shape != expected:
        raise ValueError(
            f"{name}: for values of shape {shape} and block={block}, scales must have shape "
            f"{expected}, got {scales.shape}; pass the block that quantize_fp8 was given"
        )
    if values.size == 0:
        return cast(values, dtype)
    return apply_scales(wrap(read_fp8(values)), scales, block, dtype)
