"""Launches `csrc/cuda/fp8/fp8_gemm.h`: its macros, its tensor maps and its `Problem`."""

import ctypes
import struct
from collections.abc import Callable
from ctypes import c_uint32, c_uint64, c_void_p
from functools import lru_cache
from typing import TYPE_CHECKING

from ...._compiler.sources import Variant, variant
from ...._runtime.primitives.fp8 import BLOCK
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.shapes import ceil_div, round_up
from . import operands
from . import tiles as fp8_tiles
from .operands import Epilogue
from .tiles import Tiling

if TYPE_CHECKING:
    from ..backend import CudaBackend

_PROBLEM = struct.Struct("7q13I4x")
_MAP_BYTES, _MAP_ALIGNMENT = 128, 64
_ELEMENTS = {1: 0, 2: 1, 4: 2}  # CUtensorMapDataType, by item size
_SWIZZLES = {16: 0, 32: 1, 64: 2, 128: 3}  # CUtensorMapSwizzle, by width
_FETCH_256 = 3  # CU_TENSOR_MAP_L2_PROMOTION_L2_256B


def source(
    tiling: Tiling, out: DType, a: DType, b: DType, by_column: bool, epilogue: Epilogue | None
) -> Variant:
    """Return the kernel's source, with all that it needs defined."""
    count = tiling.mma_n // 2
    preamble, defines = operands.definitions(out, a, b, by_column, epilogue)
    defines |= {
        **{name.upper(): value for name, value in tiling._asdict().items()},
        "MMA_SUMS": ", ".join(f'"+f"(d[{at}])' for at in range(count)),
        "MMA_D": '"' + ", ".join(f"%{at}" for at in range(count)) + '"',
        **{f"MMA_{name}": f'"%{count + at}"' for at, name in enumerate(("A", "B", "ADD"))},
        "GROUP": tiling.group,
        "THREADS": tiling.threads,
        "OUTLET_SLABS": tiling.outlet_slabs(out.itemsize),
        "SHARED_BYTES": tiling.shared_bytes(out.itemsize),
    }
    return variant("cuda/fp8/fp8_gemm.h", preamble, (), **defines)


def _tensor_maps(
    backend: "CudaBackend", view: View, box_rows: int, box_columns: int
) -> Callable[[int], bytes]:
    """Return a function that describes to TMA a stack like `view` at any address."""
    batch, rows, columns = view.shape
    itemsize = view.itemsize
    depth, pitch, _ = (stride * itemsize for stride in view.strides)
    # The stride of an axis of one element may be anything, but the driver checks it.
    if rows == 1:
        pitch = round_up(columns * itemsize, 16)
    if batch == 1 or depth == 0:
        batch = 1
        depth = rows * pitch
    layout = (
        (c_uint64 * 3)(columns, rows, batch), (c_uint64 * 2)(pitch, depth),
        (c_uint32 * 3)(box_columns, box_rows, 1), (c_uint32 * 3)(1, 1, 1),
        0, _SWIZZLES[box_columns * itemsize], _FETCH_256, 0,
    )  # fmt: skip

    @lru_cache(maxsize=256)  # a description holds no resource
    def describe(address: int) -> bytes:
        room = ctypes.create_string_buffer(_MAP_BYTES + _MAP_ALIGNMENT)
        target = round_up(ctypes.addressof(room), _MAP_ALIGNMENT)
        arguments = c_void_p(target), _ELEMENTS[itemsize], 3, c_void_p(address), *layout
        backend.call("cuTensorMapEncodeTiled", *arguments)
        return ctypes.string_at(target, _MAP_BYTES)

    return describe


def plan(
    backend: "CudaBackend",
    out: View,
    a: View,
    b: View,
    scale_a: View | None,
    scale_b: View | None,
    epilogue: Epilogue | None,
) -> Callable[..., None]:
    """Prepare products of stacks like these. `out`, `a` and `b.mT` have aligned rows.

    It returns a `Product`, or with `epilogue` a `Layer`, which uses only its arguments' addresses.
    """
    tuning = backend.tuning.fp8
    if epilogue is not None and out.dtype in dtypes.FP8:
        tuning = fp8_tiles.with_whole_blocks(tuning)
    batch, m, k = a.shape
    n = b.shape[2]
    steps = ceil_div(k, BLOCK)
    tiling = fp8_tiles.choose(tuning, batch, m, n, steps, backend.compute_units)
    by_column = operands.is_by_column(scale_b, n)
    code = source(tiling, out.dtype, a.dtype, b.dtype, by_column, epilogue)
    kernel = backend.kernel_of(code, "fp8_gemm")
    shared = tiling.shared_bytes(out.itemsize)
    backend.allow_shared(kernel, shared)

    tile_m, tile_n, _, cluster_m, cluster_n, _ = tiling
    # Rows beyond the edge take TMA as long as real ones, and their products are never stored.
    a_box = min(tile_m, round_up(m, 8)) if cluster_n == 1 else tile_m // cluster_n
    down, across = tiling.tiles(m, n)
    tiles = batch * down * across
    last_row = max(m - tile_m, 0)
    last_column = max(round_up(n, tiling.group) - tile_n, 0)
    band = min(down, tuning.band_rows // (tile_m * cluster_m))
    stage_bytes = (a_box * cluster_n + tile_n) * BLOCK
    is_read_once = down == 1 and (batch == 1 or b.strides[0] != 0)
    streams_b = is_read_once and b.nbytes > backend.card.l2_bytes
    problem = _PROBLEM.pack(
        *operands.strides(scale_a, scale_b, epilogue),
        m, n, steps, last_row, last_column,
        down, across, tiles, band, a.strides[0] != 0, b.strides[0] != 0, stage_bytes, streams_b,
    )  # fmt: skip
    map_a = _tensor_maps(backend, a, a_box, BLOCK)
    map_b = _tensor_maps(backend, b.permute((0, 2, 1)), tile_n // cluster_m, BLOCK)
    map_out = _tensor_maps(backend, out, tile_m, tiling.slab_columns(out.itemsize))
    grid = min(tiles, backend.compute_units // tiling.cluster) * tiling.cluster
    threads = tiling.threads

    def launch(
        out: View,
        a: View,
        b: View,
        scale_a: View | None,
        scale_b: View | None,
        scale_out: View | None,
        bias: View | None = None,
    ) -> None:
        maps = map_a(a.address), map_b(b.address), map_out(out.address)
        pointers = scale_a, scale_b, scale_out, bias, a, b, out
        kernel(grid, threads, *maps, problem, *pointers, shared=shared)

    return launch
