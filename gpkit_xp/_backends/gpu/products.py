"""Matrix products on the portable kernels of csrc/portable/linalg/matmul*.h."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias, TypeVar

from ..._compiler.render import render_cast, render_op
from ..._compiler.sources import Variant, variant
from ..._runtime.primitives.products import Products
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div, ceil_pow2, floor_log2, floor_pow2, round_up
from .backend import KernelBackend

EACH = 4  # a thread's rows and columns of a tile; twice that in large matrices
PADDING = 4  # of a staged line
_OTHER_GROUP_MEMORY = 256  # bytes that are left to the compiler

R = TypeVar("R")
# Computes one planned product. It uses only the addresses of `out`, `a` and `b`.
Run: TypeAlias = Callable[[View, View, View], None]


@cache
def arithmetic(dtype: DType) -> tuple[DType, DType]:
    """Return the dtypes that the kernels store `dtype` as, and usually sum it as."""
    if dtype in dtypes.INTEGER:
        stored = dtypes.from_name(f"uint{8 * dtype.itemsize}")
        return stored, dtypes.uint64 if dtype.itemsize == 8 else dtypes.uint32
    return dtype, dtypes.float32 if dtype in dtypes.HALF else dtype


def kernel_source(
    dtype: DType, summed: DType, activation: str = ""
) -> tuple[str, dict[str, object]]:
    """Return the preamble and the macros of csrc/portable/linalg/matmul.h."""
    stored, _ = arithmetic(dtype)
    preamble = render_cast("widen", stored, summed) + render_cast("narrow", summed, stored)
    return preamble + (render_op("activate", activation, summed) if activation else ""), {
        "T": dtypes.c_type(stored),
        "ACC": dtypes.c_type(summed),
        "COMPLEX": stored in dtypes.COMPLEX,
        "INTEGER": stored in dtypes.INTEGER,
        "EPILOGUE": bool(activation),
    }


def tile_defines(capacity: int, each: int, side_bits: int, depth_bits: int) -> dict[str, object]:
    """Return the further macros of csrc/portable/linalg/matmul_tiled.h."""
    return {
        "CAPACITY": capacity,
        "PADDING": PADDING,
        "EACH": each,
        "SIDE_BITS": side_bits,
        "DEPTH_BITS": depth_bits,
    }


def direct_variant(dtype: DType, summed: DType, activation: str = "") -> Variant:
    """Return what `plan_direct` and `plan_finish` need."""
    preamble, defines = kernel_source(dtype, summed, activation)
    return variant("portable/linalg/matmul.h", preamble, (), **defines)


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what multiplies matrices of `dtype`, small and large."""
    yield direct_variant(dtype, arithmetic(dtype)[1])
    for extent in (1, 2**31):
        yield _tiling(backend, dtype, extent, extent, extent).variant


def _geometry(out: View, a: View, b: View, bias_stride: int = 0) -> bytes:
    strides = (*out.strides, *a.strides, *b.strides, bias_stride)
    return struct.pack("14q", *out.shape, a.shape[2], *strides)


def plan_direct(
    backend: KernelBackend,
    out: View,
    a: View,
    b: View,
    summed: DType,
    bias: View | None = None,
    activation: str = "",
) -> Callable[..., None]:
    """Plan one thread for each element of the stack `out`, whose matrices have under 2**31.

    With a `bias`, the plan takes one as well, adds it to each row and applies the op
    `activation`.
    """
    threads = backend.group_size
    kernel = backend.kernel_of(direct_variant(out.dtype, summed, activation), "matmul_direct")
    groups = ceil_div(out.size, threads)
    geometry = _geometry(out, a, b, 0 if bias is None else bias.strides[0])
    return lambda out, a, b, bias=None: kernel(groups, threads, out, a, b, bias, geometry)


def plan_finish(
    backend: KernelBackend, out: View, parts: int, summed: DType
) -> Callable[[View, View], None]:
    """Plan to set the stack `out` to the sum of the `parts` stacks of a contiguous array."""
    threads = backend.group_size
    tuning = backend.tuning.matmul
    most_lanes = max(threads // tuning.finish_least_elements, 1)
    lanes = min(ceil_pow2(ceil_div(parts, tuning.finish_spans_per_thread)), most_lanes)
    kernel = backend.kernel_of(direct_variant(out.dtype, summed), "matmul_finish")
    groups = ceil_div(out.size, threads // lanes)
    geometry = _geometry(out, out, out)
    return lambda out, partial: kernel(groups, threads, out, partial, geometry, parts, lanes)


def through_copies(compute: Callable[..., R], fits: Sequence[bool]) -> Callable[..., R]:
    """Plan to call `compute` with a result and operands, contiguous where they do not fit."""

    def run(out: View, *operands: View) -> R:
        backend = out.backend
        pairs = zip(operands, fits[1:], strict=True)
        copies = [view if fit else backend.clone(view) for view, fit in pairs]
        result = out if fits[0] else backend.empty(out.shape, out.dtype)
        outcome = compute(result, *copies)
        if result is not out:
            backend.copy(out, result)
        return outcome

    return run


def _as_matrices(out: View, a: View, b: View) -> tuple[View, View, View]:
    """Return the views with two axes for each matrix, and the same leading axes."""
    if b.ndim == 1:
        out = out.reshape((*out.shape, 1))
        b = b.reshape((b.size, 1))
    if a.ndim == 1:
        out = out.reshape((*out.shape[:-1], 1, out.shape[-1]))
        a = a.reshape((1, a.size))
    leading = out.shape[:-2]
    return out, a.broadcast(leading + a.shape[-2:]), b.broadcast(leading + b.shape[-2:])


def _box(threads: int, m: int, n: int) -> tuple[int, int]:
    """Return how many threads lie across and down a tile: a square, if the matrix fills one."""
    side = ceil_pow2(math.isqrt(threads))
    across, down = (min(ceil_pow2(ceil_div(extent, EACH)), 2 * side) for extent in (n, m))
    xs = min(across, max(side, threads // down))
    return xs, min(down, threads // xs)


class _Tiling(NamedTuple):
    """The terms are those of csrc/portable/linalg/matmul_tiled.h."""

    xs: int
    ys: int
    each: int
    depth: int
    variant: Variant


def _tiling(backend: KernelBackend, dtype: DType, m: int, n: int, k: int) -> _Tiling:
    tuning = backend.tuning.matmul
    threads = backend.group_size
    _, summed = arithmetic(dtype)
    xs, ys = _box(threads, m, n)
    is_large = (
        xs == ys
        and xs * ys == threads
        and min(m, n) >= tuning.large_extent_per_thread * xs
        and k >= tuning.large_depth
    )
    each = 2 * EACH if is_large and summed.itemsize == 4 else EACH
    staged_bytes = min(tuning.staged_bytes, backend.local_memory - _OTHER_GROUP_MEMORY)
    capacity = staged_bytes // summed.itemsize
    room = capacity // (each * (xs + ys) + 2 * PADDING)
    depth = min(floor_pow2(room), tuning.large_stage_depth if is_large else ceil_pow2(k))

    is_unrolled = is_large and each * depth >= xs > 1
    side_bits, depth_bits = (floor_log2(ys), floor_log2(depth)) if is_unrolled else (0, 0)
    preamble, defines = kernel_source(dtype, summed)
    defines |= tile_defines(capacity, each, side_bits, depth_bits)
    source = variant("portable/linalg/matmul_tiled.h", preamble, (), **defines)
    return _Tiling(xs, ys, each, depth, source)


def _plan_tiled(backend: KernelBackend, out: View, a: View, b: View) -> Run:
    tuning = backend.tuning.matmul
    threads = backend.group_size
    batch, m, n = out.shape
    k = a.shape[2]
    _, summed = arithmetic(out.dtype)
    xs, ys, each, depth, source = _tiling(backend, out.dtype, m, n, k)

    tiles = batch * ceil_div(m, each * ys) * ceil_div(n, each * xs)
    wanted = max(backend.compute_units * tuning.groups_per_unit // tiles, 1)
    span = round_up(max(ceil_div(k, wanted), tuning.shortest_span), depth)
    spans = ceil_div(k, span)

    bits = [floor_log2(extent) for extent in (xs, ys, depth)]
    kernel = backend.kernel_of(source, "matmul_tiled")
    groups = tiles * spans
    arguments = (_geometry(out, a, b), span, *bits)
    if spans == 1:
        return lambda out, a, b: kernel(groups, threads, out, a, b, None, *arguments)
    finish = plan_finish(backend, out, spans, summed)

    def run(out: View, a: View, b: View) -> None:
        parts = backend.empty((spans, batch, m, n), summed)
        kernel(groups, threads, out, a, b, parts, *arguments)
        finish(out, parts)

    return run


class GpuProducts(Products[KernelBackend]):
    def matmul(self, out: View, a: View, b: View, *, use_tf32: bool = False) -> None:
        self.backend.plan_for(self._plan, out, a, b, use_tf32)(out, a, b)

    def _plan(self, out: View, a: View, b: View, use_tf32: bool) -> Run:
        backend = self.backend
        if not out.size or not a.size:
            return lambda out, a, b: backend.fill(out, 0)
        out, a, b = _as_matrices(out, a, b)
        m, k = a.shape[-2:]
        n = b.shape[-1]
        batch = out.size // (m * n)
        repeats_b = b.can_reshape((batch, k, n)) and not b.reshape((batch, k, n)).strides[0]
        if repeats_b and a.can_reshape((batch * m, k)) and out.can_reshape((batch * m, n)):
            # The stack of `a` is one tall matrix.
            m *= batch
            batch = 1
            b = b.strided((k, n), b.strides[-2:])
        stacks = ((out, (batch, m, n)), (a, (batch, m, k)), (b, (batch, k, n)))
        fits = [view.can_reshape(shape) for view, shape in stacks]
        if all(fits):
            out, a, b = (view.reshape(shape) for view, shape in stacks)
            return self.plan_stacks(out, a, b, use_tf32)
        run = through_copies(partial(self.matmul, use_tf32=use_tf32), fits)
        return lambda out, a, b: run(*_as_matrices(out, a, b))

    def plan_stacks(self, out: View, a: View, b: View, use_tf32: bool) -> Run:
        """Plan the product of stacks along one axis, none of them empty."""
        backend = self.backend
        tuning = backend.tuning.matmul
        _, m, n = out.shape
        device_threads = backend.compute_units * tuning.groups_per_unit * backend.group_size
        deepest = tuning.direct_depth_crowded if out.size >= device_threads else tuning.direct_depth
        if m * n <= backend.group_size and a.shape[2] <= deepest:
            return plan_direct(backend, out, a, b, arithmetic(out.dtype)[1])
        return _plan_tiled(backend, out, a, b)
