"""Normalizations that keep each slice in registers: of a warp, a block or a cluster of blocks."""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ..._compiler.axes import Axis, collapse
from ..._runtime.primitives.norms import Norms
from ..._runtime.tuning.norms import NormTuning
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div, ceil_pow2, round_up
from .backend import CudaBackend

WARP = 32
SECTOR = 32  # bytes
MAX_THREADS = 1024

# Normalizes with `out`, `x`, `gamma`, `beta` and `eps`. It keeps no view, and so no memory.
Run: TypeAlias = Callable[[View, View, View | None, View | None, float], None]
# Gamma and beta, with None for one that is absent.
Vectors: TypeAlias = tuple[View | None, View | None]


class RowTiling(NamedTuple):
    """How a row is shared out. The terms are those of csrc/cuda/norm/norm_rows.h."""

    pack: int
    ragged: bool
    items: int
    team: int  # threads of one block that hold a row
    threads: int
    cluster: int = 1
    registers: int = 64


class ColumnTiling(NamedTuple):
    """How a column is shared out. The terms are those of csrc/cuda/norm/softmax_columns.h."""

    columns: int  # in a block
    items: int
    threads: int
    cluster: int = 1


def _blocks(tuning: NormTuning, threads: int) -> tuple[int, int] | None:
    """Return the size and the number of the blocks that hold a team of `threads`, if it fits."""
    cluster = min(ceil_pow2(ceil_div(threads, tuning.good_threads)), tuning.max_cluster)
    size = round_up(ceil_div(threads, cluster), WARP)
    return (size, cluster) if size <= MAX_THREADS else None


def row_tiling(tuning: NormTuning, kind: str, n: int, itemsize: int) -> RowTiling | None:
    """Return the tiling for rows of length `n`, or None if they do not fit on chip."""
    pack = 16 // itemsize
    ragged = n % pack != 0 and n > tuning.ragged_above_packs * pack
    if not ragged:
        pack = math.gcd(n, pack)
    packs = n // pack - 1 if ragged else n // pack
    realigns = ragged and itemsize == 2 and kind == "LAYERNORM"
    is_long = packs > tuning.long_row_packs
    most = tuning.most_packs_per_thread if is_long or realigns else tuning.packs_per_thread

    if packs <= most * WARP:
        # Neighbouring threads should fill a cache line, or at least a sector.
        least = 2 * pack if ragged else min(ceil_pow2(ceil_div(packs, 2)), tuning.line_threads)
        team = max(ceil_pow2(ceil_div(packs, most)), least)
        is_large = team >= tuning.large_team
        threads = tuning.large_team_threads if is_large else tuning.small_team_threads
        return RowTiling(pack, ragged, ceil_div(packs, team), team, threads)

    threads = tuning.roomy_threads
    if most * tuning.good_threads < packs <= tuning.roomy_packs_per_thread * threads:
        items = ceil_div(packs, threads)
        return RowTiling(pack, ragged, items, threads, threads, registers=tuning.roomy_registers)

    blocks = _blocks(tuning, ceil_div(packs, most))
    if blocks is None:
        return None
    threads, cluster = blocks
    return RowTiling(pack, ragged, ceil_div(packs, threads * cluster), threads, threads, cluster)


def column_tiling(tuning: NormTuning, n: int, itemsize: int) -> ColumnTiling | None:
    """Return the tiling for columns of length `n`, or None if they do not fit on chip."""
    items = tuning.column_bytes_per_thread // max(itemsize, 4)
    if n <= items:
        threads = tuning.short_column_threads
        return ColumnTiling(threads, max(ceil_pow2(n), tuning.least_column_items), threads)
    team = ceil_div(n, items)
    columns = WARP
    while columns * itemsize > SECTOR and columns * team > tuning.good_threads * tuning.max_cluster:
        columns //= 2
    blocks = _blocks(tuning, columns * team)
    return blocks and ColumnTiling(columns, items, *blocks)


def _slices(x: View, axis: int) -> tuple[list[Axis], bytes]:
    """Return the collapsed axes of `x` other than `axis`, and the Slices of norm.h."""
    axes = [Axis(extent, (stride,)) for extent, stride in zip(x.shape, x.strides, strict=True)]
    n, (stride,) = axes.pop(axis)
    axes = collapse(axes, 1)
    fields = [x.size // n, n, stride, math.prod(x.shape[axis + 1 :])]
    fields += [field for extent, (step,) in axes for field in (extent, step)]
    return axes, struct.pack(f"d{len(fields)}q", 1 / n, *fields)


def team_defines(kind: str, dtype: DType, axes: int, cluster: int) -> dict[str, object]:
    """Return the macros that every kernel on csrc/cuda/norm/norm.h needs."""
    name = dtypes.c_type(dtype)
    return {
        "KIND": kind,
        "T": name,
        "ITEMSIZE": dtype.itemsize,
        "BFLOAT": name == "bf16",
        "AXES": axes,
        "CLUSTER": cluster,
        "REGISTERS": 64,
    }


def vector_defines(dtype: DType, vectors: Vectors) -> dict[str, object]:
    """Return the types of gamma and beta beside data of `dtype`, for the kernels that take them."""

    def c_type(vector: View | None, absent: str) -> str:
        if vector is None:
            return absent
        return "T" if vector.dtype == dtype else "Single"

    gamma, beta = vectors
    return {"GAMMA": c_type(gamma, "One"), "BETA": c_type(beta, "Zero")}


def row_defines(tiling: RowTiling, gather: bool, prefetch: bool) -> dict[str, object]:
    """Return the further macros of csrc/cuda/norm/norm_rows.h."""
    return {
        "PACK": tiling.pack,
        "RAGGED": tiling.ragged,
        "GATHER": gather,
        "ITEMS": tiling.items,
        "LANES": min(tiling.team, WARP),
        "WIDE": tiling.team > WARP,
        "REGISTERS": tiling.registers,
        "PREFETCH": prefetch,
    }


def column_defines(tiling: ColumnTiling) -> dict[str, object]:
    """Return the further macros of csrc/cuda/norm/softmax_columns.h."""
    return {
        "COLUMNS": min(tiling.columns, WARP),
        "ITEMS": tiling.items,
        "WIDE": tiling.columns < tiling.threads,
    }


def _is_packed(x: View, n: int, axes: list[Axis], vectors: Vectors, pack: int) -> bool:
    """Whether each row of `x` starts as far from an aligned pack as it does in the result."""
    result_step = n
    for extent, (step,) in reversed(axes):
        if extent > 1 and (step - result_step) % pack:
            return False
        result_step *= extent
    return all(view is None or view.address % (pack * x.itemsize) == 0 for view in (x, *vectors))


def _vector_strides(vectors: Vectors) -> list[int]:
    """Return the strides of gamma and beta; 1 for one that is absent."""
    return [1 if view is None else view.strides[0] for view in vectors]


class CudaNorms(Norms[CudaBackend]):
    def layernorm(
        self, out: View, x: View, gamma: View | None, beta: View | None, eps: float
    ) -> bool:
        return self._normalize("LAYERNORM", out, x, x.ndim - 1, gamma, beta, eps)

    def rmsnorm(self, out: View, x: View, gamma: View | None, eps: float) -> bool:
        return self._normalize("RMSNORM", out, x, x.ndim - 1, gamma, None, eps)

    def softmax(self, out: View, x: View, axis: int) -> bool:
        return self._normalize("SOFTMAX", out, x, axis, None, None, 0.0)

    def _normalize(
        self,
        kind: str,
        out: View,
        x: View,
        axis: int,
        gamma: View | None,
        beta: View | None,
        eps: float,
    ) -> bool:
        run = self.backend.plan_for(self._plan, kind, x, axis, gamma, beta)
        if run is None:
            return False
        run(out, x, gamma, beta, eps)
        return True

    def _plan(
        self, kind: str, x: View, axis: int, gamma: View | None, beta: View | None
    ) -> Run | None:
        vectors = gamma, beta
        if x.itemsize == 2 and not self.backend.card.has_16_bit_rounding:
            return None  # the instructions that round to 16 bits are missing
        tuning = self.backend.tuning.norm
        n = x.shape[axis]
        if math.prod(x.shape[axis + 1 :]) > 1:
            if columns := column_tiling(tuning, n, x.itemsize):
                return self._plan_columns(x, axis, columns)
            return self._plan_long(kind, x, axis, vectors, SECTOR // max(x.itemsize, 4))
        if rows := row_tiling(tuning, kind, n, x.itemsize):
            return self._plan_rows(kind, x, axis, vectors, rows)
        return self._plan_long(kind, x, axis, vectors, 1)

    def _plan_rows(self, kind: str, x: View, axis: int, vectors: Vectors, tiling: RowTiling) -> Run:
        """Plan for slices that are contiguous in the result."""
        axes, slices = _slices(x, axis)
        strides = _vector_strides(vectors)
        tuning = self.backend.tuning.norm
        n = x.shape[axis]
        is_dense = (x.strides[axis], *strides) == (1, 1, 1)
        gather = not (is_dense and _is_packed(x, n, axes, vectors, tiling.pack))
        row_bytes = n * x.itemsize
        can_prefetch = self.backend.card.has_bulk_copies and not gather
        prefetch = can_prefetch and row_bytes >= tuning.prefetch_from_row_bytes
        ahead = ceil_div(tuning.prefetch_ahead_bytes, row_bytes)
        defines = team_defines(kind, x.dtype, len(axes), tiling.cluster)
        defines |= vector_defines(x.dtype, vectors) | row_defines(tiling, gather, prefetch)
        kernel = self.backend.kernel("cuda/norm/norm_rows.h", "norm_rows", "", (), **defines)
        threads = tiling.threads
        blocks = ceil_div(x.size // n, threads // tiling.team) * tiling.cluster
        return lambda out, x, gamma, beta, eps: kernel(
            blocks, threads, out, x, gamma, beta, slices, *strides, eps, ahead
        )

    def _plan_columns(self, x: View, axis: int, tiling: ColumnTiling) -> Run:
        axes, slices = _slices(x, axis)
        defines = team_defines("SOFTMAX", x.dtype, len(axes), tiling.cluster)
        defines |= column_defines(tiling)
        kernel = self.backend.kernel(
            "cuda/norm/softmax_columns.h", "softmax_columns", "", (), **defines
        )
        blocks = ceil_div(x.size // x.shape[axis], tiling.columns) * tiling.cluster
        return lambda out, x, gamma, beta, eps: kernel(blocks, tiling.threads, out, x, slices)

    def _plan_long(
        self, kind: str, x: View, axis: int, vectors: Vectors, columns: int
    ) -> Run | None:
        tuning = self.backend.tuning.norm
        n = x.shape[axis]
        cluster = tuning.max_cluster
        if n * columns > tuning.longest_share * MAX_THREADS * cluster:
            return None
        axes, slices = _slices(x, axis)
        defines = team_defines(kind, x.dtype, len(axes), cluster)
        defines |= vector_defines(x.dtype, vectors) | {"COLUMNS": columns}
        kernel = self.backend.kernel("cuda/norm/norm_long.h", "norm_long", "", (), **defines)
        blocks = ceil_div(x.size // n, columns) * cluster
        strides = _vector_strides(vectors)
        return lambda out, x, gamma, beta, eps: kernel(
            blocks, MAX_THREADS, out, x, gamma, beta, slices, *strides, eps
        )
