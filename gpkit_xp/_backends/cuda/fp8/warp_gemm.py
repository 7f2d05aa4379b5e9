"""Launches `csrc/cuda/fp8/fp8_warp_gemm.h`, which serves every GPU but Hopper."""

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ...._compiler.render import render_cast
from ...._compiler.sources import Variant, variant
from ...._runtime.primitives.fp8 import BLOCK
from ...._runtime.tuning.products import Fp8Tuning
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.shapes import ceil_div
from ..cards import Card
from . import operands
from .operands import Epilogue

if TYPE_CHECKING:
    from ..backend import CudaBackend

_PROBLEM = struct.Struct("13q6I")
_SLICE_BYTES = 128  # of each row, in a stage


class Tiling(NamedTuple):
    """The kernel's macros of the same names."""

    tile_m: int
    tile_n: int
    strips: int
    stages: int


def _stage_bytes(tile_m: int, tile_n: int) -> int:
    return (tile_m + tile_n) * _SLICE_BYTES


def _pitch(stack: View, axis: int) -> int:
    """Return a stride in bytes. That of one element may be anything, but must look aligned."""
    return stack.strides[axis] * stack.itemsize if stack.shape[axis] > 1 else 0


def choose(tuning: Fp8Tuning, card: Card, shape: tuple[int, ...], quantizes: bool) -> Tiling:
    """Return the largest tiling that fits and keeps every unit busy, or else the smallest.

    `shape` is that of the stack of results. A tile that `quantizes` is one block of scales wide.
    """
    batch, m, n = shape
    shortest = tuning.warp_tilings[-1][0]
    for tile_m, tile_n, strips in tuning.warp_tilings:
        if quantizes and tile_n != BLOCK:
            continue
        stages = min(card.shared_bytes // _stage_bytes(tile_m, tile_n), tuning.most_warp_stages)
        tiling = Tiling(tile_m, tile_n, strips, stages)
        tiles = batch * ceil_div(m, tile_m) * ceil_div(n, tile_n)
        is_wasteful = 2 * m <= tile_m and tile_m > shortest
        if stages >= 2 and not is_wasteful and tiles >= card.units:
            break
    return tiling


def source(
    tiling: Tiling, out: DType, a: DType, b: DType, by_column: bool, epilogue: Epilogue | None
) -> Variant:
    """Return the kernel's source, with all that it needs defined."""
    preamble, defines = operands.definitions(out, a, b, by_column, epilogue)
    preamble += render_cast("narrow", dtypes.float32, out)
    defines |= {name.upper(): value for name, value in tiling._asdict().items()}
    return variant("cuda/fp8/fp8_warp_gemm.h", preamble, (), **defines, MMA_K=32 // a.itemsize)


def plan(
    backend: "CudaBackend",
    out: View,
    a: View,
    b: View,
    scale_a: View | None,
    scale_b: View | None,
    epilogue: Epilogue | None,
) -> Callable[..., None]:
    """Do what `hopper_gemm.plan` does. On a GPU without FP8, `a` and `b` are float16."""
    tuning = backend.tuning.fp8
    batch, m, k = a.shape
    n = b.shape[2]
    quantizes = epilogue is not None and out.dtype in dtypes.FP8
    tiling = choose(tuning, backend.card, (batch, m, n), quantizes)
    code = source(tiling, out.dtype, a.dtype, b.dtype, operands.is_by_column(scale_b, n), epilogue)
    kernel = backend.kernel_of(code, "fp8_warp_gemm")
    shared = tiling.stages * _stage_bytes(tiling.tile_m, tiling.tile_n)
    backend.allow_shared(kernel, shared)

    down, across = ceil_div(m, tiling.tile_m), ceil_div(n, tiling.tile_n)
    band = min(down, tuning.band_rows // tiling.tile_m)
    stacks = a, b.permute((0, 2, 1)), out
    pitches = [_pitch(x, axis) for x in stacks for axis in (0, 1)]
    extents = m, n, k * a.itemsize, down, across, band
    problem = _PROBLEM.pack(*operands.strides(scale_a, scale_b, epilogue), *pitches, *extents)
    grid, threads = batch * down * across, 2 * tiling.tile_m // tiling.strips

    def launch(
        out: View,
        a: View,
        b: View,
        scale_a: View | None,
        scale_b: View | None,
        scale_out: View | None,
        bias: View | None = None,
    ) -> None:
        kernel(grid, threads, problem, a, b, out, scale_a, scale_b, scale_out, bias, shared=shared)

    return launch
