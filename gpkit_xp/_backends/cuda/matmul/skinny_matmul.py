"""Products of tall, narrow matrices, which a general GEMM computes far below memory speed."""

from collections.abc import Callable
from typing import NamedTuple

from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.shapes import ceil_div, ceil_pow2
from ...gpu.products import Run
from ..backend import CudaBackend

_SINGLE_TO_DOUBLE_RATIO = 87  # of CUdevice_attribute
MAX_WARPS = 20  # in a block of skinny_gram
STAGED_BYTES = 220 << 10  # of the shared memory of a multiprocessor
WIDE = 64  # from so many columns on, cuBLASLt does well in float64 or by columns
MAX_STRIPS = 16  # of the result of skinny_apply


def is_supported(backend: CudaBackend, dtype: DType) -> bool:
    """Whether these kernels take `dtype`, and the GPU has full-rate float64 tensor cores."""
    if dtype not in (dtypes.float32, dtypes.float64):
        return False
    return backend.capability == (9, 0) and backend.attribute(_SINGLE_TO_DOUBLE_RATIO) <= 2


def _pack(x: View) -> int:
    """Return how many neighbouring columns of `x` one load can take."""
    row, column = x.strides
    if column != 1:
        return 1
    bits = 16 // x.itemsize | x.shape[1] | row | x.address // x.itemsize
    return bits & -bits


def _is_transposed(x: View) -> bool:
    return x.shape[1] > 1 and abs(x.strides[0]) < abs(x.strides[1])


def gram_pays(u: View, v: View) -> bool:
    """Whether `plan_gram` beats cuBLASLt. `u` has at least as many columns as `v`."""
    (k, p), q = u.shape, v.shape[1]
    if k * (p + q) < 1024 * p * q:  # every block writes a whole result
        return False
    if p < WIDE or _is_symmetric(u, v):
        return True
    return not _is_transposed(u) and (u.itemsize == 4 or 1 < q <= 8)


def apply_pays(x: View) -> bool:
    """Whether `plan_apply` beats cuBLASLt."""
    return x.shape[1] < WIDE or (x.itemsize == 4 and not _is_transposed(x))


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
    return min(ceil_div(x.shape[1], 8), 4)


def _tiles(x: View) -> int:
    return ceil_div(x.shape[1], 8 * _strips(x))


def _pitch(x: View) -> int:
    """Return the elements from row to row of `x` in shared memory, free of bank conflicts."""
    return (_tiles(x) * _strips(x) * x.itemsize // 4 | 1) * 32 // x.itemsize


def _row_bytes(u: View, v: View) -> int:
    return (_pitch(u) + (0 if _is_symmetric(u, v) else _pitch(v))) * u.itemsize


def gram_tiling(u: View, v: View) -> GramTiling | None:
    """Return the tiling for `u.T @ v`, or None if the result does not fit one block."""
    down, across, symmetric = _tiles(u), _tiles(v), _is_symmetric(u, v)
    tiles = down * (down + 1) // 2 if symmetric else down * across
    if tiles > MAX_WARPS:
        return None
    if ceil_div(_strips(u), 2) * _strips(v) <= 2:
        loaded = (_strips(u) + (0 if symmetric else _strips(v))) * u.itemsize // 4  # registers
        steps = min(ceil_pow2(24 // loaded + 1) // 2, 8)
        return GramTiling(tiles, max(16 // tiles, 1), steps, 0, 2 if tiles <= 16 else 1)
    resident, stages = (2, 4) if 2 * tiles < MAX_WARPS else (1, 3)
    slices = MAX_WARPS // resident // tiles if tiles > 2 else 8 // tiles
    steps = STAGED_BYTES // (resident * stages * 4 * slices * _row_bytes(u, v))
    return GramTiling(tiles, slices, ceil_pow2(steps + 1) // 2, stages, resident) if steps else None


def gram_defines(u: View, v: View, tiling: GramTiling) -> dict[str, object]:
    """Return the macros of csrc/cuda/linalg/skinny_gram.h."""
    defines: dict[str, object] = {"T": dtypes.c_type(u.dtype), "SYMMETRIC": _is_symmetric(u, v)}
    for name, x in (("U", u), ("V", v)):
        defines |= {
            f"{name}_STRIPS": _strips(x),
            f"{name}_PACK": _pack(x),
            f"{name}_WIDTH": 8 * _strips(x) * _tiles(x),
            f"{name}_PITCH": _pitch(x),
            f"{name}_TRANSPOSED": _is_transposed(x),
        }
    return defines | {name.upper(): value for name, value in tiling._asdict().items()}


def plan_gram(
    backend: CudaBackend, u: View, v: View, tiling: GramTiling
) -> tuple[int, Callable[[View, View], View]]:
    """Plan `u.T @ v` as a sum of float64 parts. Return their number, and what computes them."""
    (k, p), q = u.shape, v.shape[1]
    defines = gram_defines(u, v, tiling)
    kernel = backend.kernel("cuda/linalg/skinny_gram.h", "skinny_gram", "", (), **defines)
    threads, rows = 32 * tiling.tiles * tiling.slices, 4 * tiling.steps * tiling.slices
    # At the end, the slices add up their sums in the same memory.
    shared = max(tiling.stages * rows * _row_bytes(u, v), 4 * 8 * threads)
    backend.allow_shared(kernel, shared)
    blocks = min(backend.compute_units * tiling.resident, ceil_div(k, rows))
    geometry = (k, p, q, *u.strides, *v.strides)

    def run(u: View, v: View) -> View:
        partial = backend.empty((blocks, p, q), dtypes.float64)
        kernel(blocks, threads, partial, u, v, *geometry, shared=shared)
        return partial

    return blocks, run


class ApplyTiling(NamedTuple):
    """How `apply` divides its work. The terms are those of csrc/cuda/linalg/skinny_apply.h."""

    steps: int
    tiles: int
    threads: int
    resident: int  # blocks on a multiprocessor
    waves: int  # of such blocks, at most


def _weight_bytes(x: View, w: View, steps: int) -> int:
    depth = 4 * _pack(x) * steps
    return ceil_div(w.shape[0], depth) * depth * ceil_div(w.shape[1], 8) * 8 * 8


def apply_tiling(x: View, w: View) -> ApplyTiling | None:
    """Return the tiling for `x @ w`, or None if `w` is too large."""
    k, n = w.shape
    strips, pack = ceil_div(n, 8), _pack(x)
    loads = min(64 // (pack * x.itemsize), 8)  # for each row, in flight at once
    steps = min(ceil_pow2(ceil_div(k, 4 * pack)), loads)
    weights = _weight_bytes(x, w, steps)
    if strips > 4:  # the tensor cores are the limit, and the sums fill the registers
        pays = strips <= MAX_STRIPS and x.itemsize == 4 and k >= 32 and weights <= STAGED_BYTES
        return ApplyTiling(steps, 1, 512 if strips <= 8 else 384, 1, 1) if pays else None
    if weights > 48 << 10:
        return None
    tiles = min(loads // steps, 4 // strips, 2)
    resident = {1: 4, 2: 3}.get(strips * tiles, 2)
    return ApplyTiling(steps, tiles, 256, resident, 16 if strips == 1 else 4)


def apply_defines(out: View, x: View, tiling: ApplyTiling) -> dict[str, object]:
    """Return the macros of csrc/cuda/linalg/skinny_apply.h."""
    return {
        "T": dtypes.c_type(x.dtype),
        "PACK": _pack(x),
        "PAIRED": _pack(out) > 1,
        "STRIPS": ceil_div(out.shape[1], 8),
        "STEPS": tiling.steps,
        "TILES": tiling.tiles,
        "THREADS": tiling.threads,
        "RESIDENT": tiling.resident,
    }


def plan_apply(backend: CudaBackend, out: View, x: View, w: View, tiling: ApplyTiling) -> Run:
    """Plan to set `out` to `x @ w`."""
    (m, k), n, threads = x.shape, w.shape[1], tiling.threads
    defines = apply_defines(out, x, tiling)
    kernel = backend.kernel("cuda/linalg/skinny_apply.h", "skinny_apply", "", (), **defines)
    needed = ceil_div(m, threads // 2 * tiling.tiles)
    blocks = min(backend.compute_units * tiling.resident * tiling.waves, needed)
    geometry = (m, k, n, *out.strides, *x.strides, *w.strides)
    shared = _weight_bytes(x, w, tiling.steps)
    backend.allow_shared(kernel, STAGED_BYTES)
    return lambda out, x, w: kernel(blocks, threads, out, x, w, *geometry, shared=shared)
