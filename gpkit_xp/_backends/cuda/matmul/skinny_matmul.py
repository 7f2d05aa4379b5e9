"""Products of tall, narrow matrices, which a general GEMM computes far below memory speed.

Each kernel is built for the width of its operands. Until it is, one of skinny_general.h stands in.
"""

from collections.abc import Callable
from math import gcd
from typing import NamedTuple

from ...._compiler.sources import Variant, variant
from ...._runtime.launch import Kernel
from ...._runtime.tuning import Tuning
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.shapes import ceil_div, ceil_pow2, floor_pow2, round_up
from ...gpu.products import Run
from ..backend import CudaBackend

DTYPES = (dtypes.float32, dtypes.float64)
STRIP = 8  # columns in one operand of the tensor cores
_TILE_STRIPS = 4  # along a side of a tile of skinny_gram, at most


def is_supported(backend: CudaBackend, dtype: DType) -> bool:
    """Whether these kernels take `dtype`, and the GPU has full-rate float64 tensor cores."""
    return dtype in DTYPES and backend.tuning.skinny.enabled


def general_variant(dtype: DType) -> Variant:
    """Return the kernels that give the same bits at any shape."""
    return variant("cuda/linalg/skinny_general.h", T=dtypes.c_type(dtype))


def _once_built(
    backend: CudaBackend, source: Variant, name: str, shared: int
) -> Callable[[], Kernel | None]:
    """Return what gives the kernel, with room for `shared` bytes, once it is built."""
    kernel = None

    def find() -> Kernel | None:
        nonlocal kernel
        if kernel is None and (built := backend.kernel_if_built(source, name)):
            backend.allow_shared(built, shared)
            kernel = built
        return kernel

    return find


def _pack(x: View) -> int:
    """Return how many neighbouring columns of `x` one load can take."""
    row, column = x.strides
    if column != 1:
        return 1
    return gcd(16 // x.itemsize, x.shape[1], row, x.address // x.itemsize)


def _is_transposed(x: View) -> bool:
    return x.shape[1] > 1 and abs(x.strides[0]) < abs(x.strides[1])


def gram_pays(tuning: Tuning, u: View, v: View) -> bool:
    """Whether `plan_gram` beats cuBLASLt. `u` has at least as many columns as `v`."""
    limits = tuning.skinny
    k, p = u.shape
    q = v.shape[1]
    if k * (p + q) < limits.least_operands_per_result * p * q:
        return False
    if p < limits.wide_columns or _is_symmetric(u, v):
        return True
    return not _is_transposed(u) and (u.itemsize == 4 or 1 < q <= limits.few_columns)


def apply_pays(tuning: Tuning, x: View) -> bool:
    """Whether `plan_apply` beats cuBLASLt."""
    return x.shape[1] < tuning.skinny.wide_columns or (x.itemsize == 4 and not _is_transposed(x))


class GramTiling(NamedTuple):
    """How a product over a long axis is divided. The terms are those of skinny_gram.h."""

    tiles: int
    slices: int
    steps: int
    stages: int  # 0 to load straight into registers
    resident: int  # blocks on a multiprocessor


def _is_symmetric(u: View, v: View) -> bool:
    return (u.address, u.shape, u.strides) == (v.address, v.shape, v.strides)


def _strips(x: View) -> int:
    return min(ceil_div(x.shape[1], STRIP), _TILE_STRIPS)


def _tiles(x: View) -> int:
    return ceil_div(x.shape[1], STRIP * _strips(x))


def _pitch(x: View) -> int:
    """Return the elements from row to row of `x` in shared memory, free of bank conflicts."""
    sectors = _tiles(x) * _strips(x) * STRIP * x.itemsize // 32
    odd_sectors = sectors | 1
    return odd_sectors * 32 // x.itemsize


def _row_bytes(u: View, v: View) -> int:
    return (_pitch(u) + (0 if _is_symmetric(u, v) else _pitch(v))) * u.itemsize


def gram_tiling(tuning: Tuning, u: View, v: View) -> GramTiling | None:
    """Return the tiling for `u.T @ v`, or None if the result does not fit one block."""
    gram = tuning.skinny_gram
    symmetric = _is_symmetric(u, v)
    down, across = _tiles(u), _tiles(v)
    tiles = down * (down + 1) // 2 if symmetric else down * across
    if tiles > gram.max_warps:
        return None

    products = ceil_div(_strips(u), 2) * _strips(v)
    if products <= gram.direct_products:
        registers = (_strips(u) + (0 if symmetric else _strips(v))) * u.itemsize // 4
        steps = min(floor_pow2(gram.direct_registers // registers), gram.direct_steps)
        slices = max(gram.direct_warps // tiles, 1)
        resident = 2 if tiles <= gram.direct_warps else 1
        return GramTiling(tiles, slices, steps, 0, resident)

    resident = 2 if 2 * tiles < gram.max_warps else 1
    stages = gram.stages_paired if resident == 2 else gram.stages_alone
    warps = gram.max_warps // resident if tiles > 2 else gram.few_tile_warps
    slices = warps // tiles
    step_bytes = 4 * slices * _row_bytes(u, v)
    steps = floor_pow2(tuning.skinny.staged_bytes // (resident * stages * step_bytes))
    return GramTiling(tiles, slices, steps, stages, resident) if steps else None


def gram_defines(u: View, v: View, tiling: GramTiling) -> dict[str, object]:
    """Return the macros of csrc/cuda/linalg/skinny_gram.h."""
    defines: dict[str, object] = {"T": dtypes.c_type(u.dtype), "SYMMETRIC": _is_symmetric(u, v)}
    for name, x in (("U", u), ("V", v)):
        defines |= {
            f"{name}_STRIPS": _strips(x),
            f"{name}_PACK": _pack(x),
            f"{name}_WIDTH": STRIP * _strips(x) * _tiles(x),
            f"{name}_PITCH": _pitch(x),
            f"{name}_TRANSPOSED": _is_transposed(x),
        }
    return defines | {name.upper(): value for name, value in tiling._asdict().items()}


def plan_gram(
    backend: CudaBackend, u: View, v: View, tiling: GramTiling
) -> tuple[int, Callable[[View, View], View]]:
    """Plan `u.T @ v` as a sum of float64 parts. Return their number, and what computes them."""
    k, p = u.shape
    q = v.shape[1]
    dtype = u.dtype
    source = variant("cuda/linalg/skinny_gram.h", "", (), **gram_defines(u, v, tiling))
    threads = 32 * tiling.tiles * tiling.slices
    rows = 4 * tiling.steps * tiling.slices
    # At the end, the slices add up their sums in the same memory.
    shared = max(tiling.stages * rows * _row_bytes(u, v), 4 * 8 * threads)
    tuned = _once_built(backend, source, "skinny_gram", shared)
    blocks = min(backend.compute_units * tiling.resident, ceil_div(k, rows))
    geometry = (k, p, q, *u.strides, *v.strides)

    def run(u: View, v: View) -> View:
        partial = backend.empty((blocks, p, q), dtypes.float64)
        if kernel := tuned():
            kernel(blocks, threads, partial, u, v, *geometry, shared=shared)
        else:
            general = backend.kernel_of(general_variant(dtype), "general_gram")
            grid = (blocks, ceil_div(p, 2 * STRIP), ceil_div(q, STRIP))
            general(grid, 32 * tiling.slices, partial, u, v, *geometry, tiling.steps)
        return partial

    return blocks, run


class ApplyTiling(NamedTuple):
    """How `x @ w` is divided. The terms are those of csrc/cuda/linalg/skinny_apply.h."""

    steps: int
    tiles: int
    threads: int
    resident: int  # blocks on a multiprocessor
    waves: int  # of such blocks, at most


def _padded_depth(x: View, steps: int) -> int:
    return round_up(x.shape[1], 4 * _pack(x) * steps)


def _weight_bytes(x: View, w: View, steps: int) -> int:
    return _padded_depth(x, steps) * round_up(w.shape[1], STRIP) * dtypes.float64.itemsize


def apply_tiling(tuning: Tuning, x: View, w: View) -> ApplyTiling | None:
    """Return the tiling for `x @ w`, or None if `w` is too large."""
    apply = tuning.skinny_apply
    k, n = w.shape
    strips = ceil_div(n, STRIP)
    pack = _pack(x)
    loads = min(apply.load_bytes // (pack * x.itemsize), apply.max_loads)
    steps = min(ceil_pow2(ceil_div(k, 4 * pack)), loads)
    weight_bytes = _weight_bytes(x, w, steps)

    if strips > apply.light_strips:
        fits = strips <= apply.max_strips and weight_bytes <= tuning.skinny.staged_bytes
        if not fits or x.itemsize != 4 or k < apply.heavy_least_depth:
            return None
        threads = apply.heavy_threads if 2 * strips <= apply.max_strips else apply.heaviest_threads
        return ApplyTiling(steps, tiles=1, threads=threads, resident=1, waves=1)

    if weight_bytes > apply.light_weight_bytes:
        return None
    tiles = min(loads // steps, apply.light_strips // strips, apply.light_tiles)
    sets_of_sums = min(strips * tiles, len(apply.light_resident))
    resident = apply.light_resident[sets_of_sums - 1]
    waves = apply.one_strip_waves if strips == 1 else apply.light_waves
    return ApplyTiling(steps, tiles, apply.light_threads, resident, waves)


def apply_defines(out: View, x: View, tiling: ApplyTiling) -> dict[str, object]:
    """Return the macros of csrc/cuda/linalg/skinny_apply.h."""
    return {
        "T": dtypes.c_type(x.dtype),
        "PACK": _pack(x),
        "PAIRED": _pack(out) > 1,
        "STRIPS": ceil_div(out.shape[1], STRIP),
        "STEPS": tiling.steps,
        "TILES": tiling.tiles,
        "THREADS": tiling.threads,
        "RESIDENT": tiling.resident,
    }


def plan_apply(backend: CudaBackend, out: View, x: View, w: View, tiling: ApplyTiling) -> Run:
    """Plan to set `out` to `x @ w`."""
    m, k = x.shape
    n = w.shape[1]
    threads = tiling.threads
    source = variant("cuda/linalg/skinny_apply.h", "", (), **apply_defines(out, x, tiling))
    tuned = _once_built(backend, source, "skinny_apply", backend.tuning.skinny.staged_bytes)
    needed = ceil_div(m, threads // 2 * tiling.tiles)
    blocks = min(backend.compute_units * tiling.resident * tiling.waves, needed)
    geometry = (m, k, n, *out.strides, *x.strides, *w.strides)
    shared = _weight_bytes(x, w, tiling.steps)
    dtype, pack, depth = x.dtype, _pack(x), _padded_depth(x, tiling.steps)

    def run(out: View, x: View, w: View) -> None:
        if kernel := tuned():
            kernel(blocks, threads, out, x, w, *geometry, shared=shared)
        else:
            general = backend.kernel_of(general_variant(dtype), "general_apply")
            grid = (ceil_div(m, backend.group_size // 2), ceil_div(n, STRIP))
            general(grid, backend.group_size, out, x, w, *geometry, pack, depth)

    return run
