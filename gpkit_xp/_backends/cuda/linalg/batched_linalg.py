"""Factorizations of stacks of small matrices, each stack in one launch. See batched.h."""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import numpy as np

from ...._compiler.sources import Variant, variant
from ...._runtime.launch import Kernel
from ...._runtime.primitives.factorizations import INDEFINITE, SINGULAR, UNCONVERGED, transposed
from ...._runtime.tuning.linalg import BatchedTuning
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.errors import LinAlgError
from ...._spec.shapes import ceil_div, ceil_pow2
from ...gpu.backend import KernelBackend
from ..backend import CudaBackend
from ..flags import PinnedFlag, new_flag

OPTIONS = ("--fmad=true",)
WARP = 32
MAX_THREADS, MAX_TEAMS = 512, 128  # of batched.h
FULL_TEAMS = MAX_THREADS // WARP
STATIC_SHARED = 2 << 10  # bytes that the kernels declare, at most
SIDE, WARPS = 128, 16  # of batched_tridiagonal.h
LINE_FIELDS = 4  # of batched_balance.h


class Room(NamedTuple):
    """What a block holds, in elements of the working dtype: a matrix and some vectors."""

    rows: int
    columns: int
    vectors: int = 0

    @property
    def size(self) -> int:
        return _pitch(self.rows) * self.columns + self.vectors


def _pitch(rows: int) -> int:
    """Return the elements from column to column: an odd number, which avoids bank conflicts."""
    return rows | 1


def is_single(backend: KernelBackend, dtype: DType) -> bool:
    """Whether the kernels work on `dtype` in single precision, which they do if double is slow."""
    return dtype not in dtypes.DOUBLE and not backend.tuning.has_fast_float64


def element_defines(dtype: DType, single: bool) -> dict[str, object]:
    """Return the macros by which batched.h knows the dtype and the precision."""
    real = dtypes.real_of(dtype)
    types = {"T": dtypes.c_type(dtype), "R": dtypes.c_type(real)}
    return {**types, "COMPLEX": dtype.kind == "c", "SINGLE": single}


def variant_of(file: str, dtype: DType, single: bool = False, spills: bool = False) -> Variant:
    """Return csrc/cuda/linalg/batched_<file>.h."""
    path = f"cuda/linalg/batched_{file}.h"
    return variant(path, "", OPTIONS, **element_defines(dtype, single), SPILL=spills)


def variants(backend: KernelBackend, dtype: DType, spills: bool = False) -> Iterator[Variant]:
    """Yield what factors matrices of `dtype`: those that fit shared memory, or those that spill."""
    single = is_single(backend, dtype)
    files = ["solve", "svd", "cholesky", "qr", "determinant"]
    if dtype == dtypes.float64:
        files.append("gram")
    if dtype.kind == "c":
        files.append("eig")
    if not spills:
        files += ["eigh", "balance"]
    if not spills and not single and dtype.kind == "f":
        files += ["tridiagonalize", "eigenpairs"]
    for file in files:
        yield variant_of(file, dtype, single, spills)


def raise_if_set(failed: PinnedFlag, message: str) -> None:
    """Wait for the kernel that may set `failed`, and raise `LinAlgError` if it has."""
    if failed.is_set():
        raise LinAlgError(message)


def packed_strides(x: View) -> bytes:
    """Return the `Strides` of batched.h."""
    return struct.pack("3q", *x.strides)


def _team_shape(
    tuning: BatchedTuning, m: int, room: Room, teams: int, crowded: bool
) -> tuple[int, int]:
    """Return the lanes and the teams of a block that has work for `teams`, or for each column."""
    if teams == 1:
        return min(ceil_pow2(room.rows), WARP), 1
    threads = MAX_THREADS
    if crowded:
        wanted = ceil_pow2(room.size) // tuning.crowded_elements_per_thread
        threads = min(max(wanted, WARP), MAX_THREADS)
    lanes = min(max(ceil_pow2(m) // tuning.rows_per_lane, tuning.least_lanes), WARP)
    if teams:  # each warp works out its teams' rotations at once, so it had better hold many
        lanes = min(lanes, max(threads // ceil_pow2(teams), tuning.least_lanes))
    elif room.columns * tuning.busy_lanes >= threads:
        lanes = min(lanes, tuning.busy_lanes)
    return lanes, min(teams or room.columns, threads // lanes, MAX_TEAMS)


class BatchedLinalg:
    """The methods of `Factorizations`. Each returns None if the matrices are too large for it."""

    def __init__(self, backend: CudaBackend) -> None:
        self.backend = backend
        self._shared = backend.card.shared_bytes - STATIC_SHARED

    def cholesky(self, a: View) -> View | None:
        room = Room(*a.shape[1:])
        if not self._takes(a, room):
            return None
        out = self.backend.empty(a.shape, a.dtype)
        failed = new_flag(self.backend)
        self._launch("cholesky", "batched_cholesky", a, room, out, failed.argument)
        raise_if_set(failed, INDEFINITE)
        return out

    def solve(self, a: View, b: View | None) -> View | None:
        """Without `b`, return the inverses."""
        sides = a if b is None else b
        batch, n, k = sides.shape
        width = self.backend.plan_for(self._share_of_sides, a, k)
        if width is None:
            return None
        out = self.backend.empty(sides.shape, a.dtype)
        failed = new_flag(self.backend)
        arguments = (out, failed.argument, b, packed_strides(sides), k, width)
        count = batch * ceil_div(k, width)
        self._launch("solve", "batched_solve", a, Room(n, n + width), *arguments, count=count)
        raise_if_set(failed, SINGULAR)
        return out

    def _share_of_sides(self, a: View, k: int) -> int | None:
        """Return for how many of `k` right sides a block factors the matrix anew."""
        tuning, units = self.backend.tuning.batched, self.backend.compute_units
        batch, n, _ = a.shape
        width = min(k, max(n, tuning.solve_share))
        spare_columns = self._shared // self._working(a.dtype).itemsize // _pitch(n) - n
        if spare_columns >= min(k, tuning.solve_least_share):
            width = min(width, spare_columns)
        if batch * ceil_div(k, tuning.solve_least_share) <= units:
            width = min(width, tuning.solve_least_share)
        most_parts = tuning.solve_shares_per_unit * units
        too_wide = n > tuning.solve_refactored_order and ceil_div(k, width) > most_parts
        if too_wide or self._is_lone(a) or not self._takes(a, Room(n, n + width)):
            return None
        return width

    def determinant(self, a: View, out: View, logarithm: View | None) -> bool:
        """Set `out` to the determinants, or to their signs if there is a `logarithm` to set."""
        room = Room(*a.shape[1:])
        if takes := self._takes(a, room):
            self._launch("determinant", "batched_determinant", a, room, out, logarithm)
        return takes

    def factored_determinant(
        self, factors: View, pivots: View, out: View, logarithm: View | None
    ) -> None:
        """Do what `determinant` does, from LAPACK's LU factorization of any size."""
        arguments = (out, logarithm, pivots)
        self._launch("determinant", "factored_determinant", factors, Room(1, 1), *arguments)

    def qr(self, a: View, complete: bool) -> tuple[View, View] | None:
        batch, m, n = a.shape
        k = m if complete else min(m, n)
        room = Room(m, max(n, k), 2 * n)
        if not self._takes(a, room):
            return None
        q, r = (self.backend.empty((batch, *shape), a.dtype) for shape in ((m, k), (k, n)))
        self._launch("qr", "batched_qr", a, room, q, r, np.int32(k))
        return q, r

    def svd(self, a: View, k: int, *, unchecked: bool = False) -> tuple[View, ...] | None:
        """Return S of matrices that are not wide, then unless `k` is 0, U of `k` columns and Vh.

        Matrices that are `unchecked` may hold anything, and give None unless all goes well.
        """
        batch, m, n = a.shape
        room = Room(m + n if k else m, max(n, k), 3 * max(n, k))
        if self._is_lone(a) or not self._takes(a, room):
            return None
        empty = self.backend.empty
        s = empty((batch, n), dtypes.real_of(a.dtype))
        vectors = (empty((batch, m, k), a.dtype), empty((batch, n, n), a.dtype)) if k else ()
        u, vh = vectors or (None, None)
        failed = new_flag(self.backend)
        arguments = (s, u, vh, failed.argument, np.int32(k), np.int32(unchecked))
        self._launch("svd", "batched_svd", a, room, *arguments, teams=ceil_div(n, 2))
        if unchecked:
            return None if failed.is_set() else (s, *vectors)
        raise_if_set(failed, UNCONVERGED)
        return s, *vectors

    def eigh(self, a: View, vectors: bool) -> tuple[View, ...] | None:
        tuning = self.backend.tuning.batched
        batch, n, _ = a.shape
        crowded = batch > self.backend.compute_units
        least = tuning.least_tridiagonal_crowded if crowded else tuning.least_tridiagonal
        # In single precision that route could seldom tell the vectors apart.
        is_precise = self._working(a.dtype) == dtypes.float64
        if is_precise and least <= n <= SIDE and (found := self._eigh_by_tridiagonal(a, vectors)):
            return found
        room = Room(2 * n if vectors else n, n, 4 * n + 2)
        # The library has a routine for stacks, so here their length is no reason to stay.
        if n > tuning.max_lone_order or not self._fits(a, room):
            return None
        w = self.backend.empty((batch, n), dtypes.real_of(a.dtype))
        v = self.backend.empty(a.shape, a.dtype) if vectors else None
        failed = new_flag(self.backend)
        self._launch("eigh", "batched_eigh", a, room, w, v, failed.argument, teams=ceil_div(n, 2))
        raise_if_set(failed, UNCONVERGED)
        return (w,) if v is None else (w, v)

    def eig(self, a: View, vectors: bool) -> tuple[View, ...] | None:
        batch, n, _ = a.shape
        is_real = a.dtype.kind == "f"
        dtype = dtypes.complex_of(a.dtype) if is_real else a.dtype
        lines = n * LINE_FIELDS * dtypes.int32.itemsize // self._working(dtype).itemsize
        room = Room(2 * n if vectors else n, n, lines + n)
        if self._is_lone(a) or not self._takes(a, room, dtype):
            return None
        if is_real:
            a = self.backend.clone(a, dtype)
        w = self.backend.empty((batch, n), a.dtype)
        v = self.backend.empty(a.shape, a.dtype) if vectors else None
        failed = new_flag(self.backend)
        arguments = (w, v, failed.argument, np.int32(is_real))
        self._launch("eig", "batched_eig", a, room, *arguments, teams=1)
        raise_if_set(failed, UNCONVERGED)
        return (w,) if v is None else (w, v)

    def balance(self, a: View) -> tuple[View, View]:
        """Return the balanced matrices, by columns, and the lines of batched_balance.h."""
        balanced = self.backend.empty(a.shape, a.dtype)
        lines = self.backend.empty((*a.shape[:2], LINE_FIELDS), dtypes.int32)
        self._launch("balance", "batched_balance", a, Room(1, 1), balanced, lines, teams=FULL_TEAMS)
        return transposed(balanced), lines

    def restore_eigenvectors(self, v: View, lines: View) -> View:
        """Return the eigenvectors of the matrices whose balanced forms have the complex `v`."""
        out = self.backend.empty(v.shape, v.dtype)
        self._launch("balance", "restore_eigenvectors", v, Room(1, 1), out, lines, teams=FULL_TEAMS)
        return out

    def factor_gram(self, gram: View) -> tuple[View, View, list[float]]:
        """Return the mixer, the factor and the report of csrc/cuda/linalg/batched_gram.h."""
        backend = self.backend
        n = gram.shape[1]
        mixer, factor = (backend.empty(gram.shape, gram.dtype) for _ in range(2))
        report = backend.empty((3,), gram.dtype)
        self._launch("gram", "batched_gram", gram, Room(n, n, 4 * n), mixer, factor, report)
        return mixer, factor, backend.to_numpy(report).tolist()

    def singular_from_eigen(self, w: View, v: View, s: View, *vectors: View) -> None:
        """Set `s`, and any `vectors` (the mixer and Vh), as batched_gram.h says."""
        arguments = (w, s, *(vectors or (None, None)), np.int32(s.dtype == dtypes.float32))
        self._launch("gram", "singular_from_eigen", v, Room(1, 4), *arguments, count=w.size)

    def prefers(self, a: View) -> bool:
        """Whether one launch on the stack `a` beats taking its matrices one by one."""
        _, m, n = a.shape
        return self._takes(a, Room(m + n, n, 3 * n))

    def _eigh_by_tridiagonal(self, a: View, vectors: bool) -> tuple[View, ...] | None:
        """Return None if some eigenvalues are too close for their vectors to be told apart."""
        backend = self.backend
        batch, n, _ = a.shape
        if batch * (n + 3) * SIDE > backend.tuning.batched.max_tridiagonal_scratch:
            return None
        tridiagonalize, eigenpairs, orthogonalize = backend.plan_for(
            self._tridiagonal_kernels, a.dtype
        )
        reduced = backend.empty((batch, n + 3, SIDE), dtypes.float64)
        tridiagonalize(batch, (WARP, WARPS), reduced, a, packed_strides(a), np.int32(n))
        w = backend.empty((batch, n), a.dtype)
        rough = backend.empty((batch, n, SIDE), dtypes.float64) if vectors else None
        eigenpairs(batch * n, WARP, w, rough, reduced, np.int32(n))
        if not vectors:
            return (w,)
        v = backend.empty(a.shape, a.dtype)
        failed = new_flag(self.backend)
        orthogonalize(batch * n, (WARP, WARPS), v, failed.argument, rough, np.int32(n))
        return None if failed.is_set() else (w, v)

    def _tridiagonal_kernels(self, dtype: DType) -> list[Kernel]:
        reducing, solving = variant_of("tridiagonalize", dtype), variant_of("eigenpairs", dtype)
        wanted = [(reducing, "tridiagonalize"), (solving, "eigenpairs"), (solving, "orthogonalize")]
        return cast("list[Kernel]", self.backend.generated_kernels(wanted, True))

    def _is_lone(self, a: View) -> bool:
        tuning = self.backend.tuning.batched
        return a.shape[0] <= tuning.few_matrices and a.shape[2] > tuning.max_lone_order

    def _working(self, dtype: DType) -> DType:
        if is_single(self.backend, dtype):
            return dtype
        return dtypes.complex128 if dtype.kind == "c" else dtypes.float64

    def _fits(self, a: View, room: Room, dtype: DType | None = None) -> bool:
        return room.size * self._working(dtype or a.dtype).itemsize <= self._shared

    def _takes(self, a: View, room: Room, dtype: DType | None = None) -> bool:
        tuning = self.backend.tuning.batched
        many = a.shape[0] >= tuning.least_spilled_matrices
        return self._fits(a, room, dtype) or (many and room.size <= tuning.max_spilled_elements)

    def _launch(
        self,
        file: str,
        name: str,
        a: View,
        room: Room,
        *args: object,
        count: int = 0,
        teams: int = 0,
    ) -> None:
        self.backend.plan_for(self._plan, file, name, a, room, count, teams)(a, args)

    def _plan(
        self, file: str, name: str, a: View, room: Room, count: int, teams: int
    ) -> Callable[[View, tuple[object, ...]], None]:
        backend = self.backend
        tuning = backend.tuning.batched
        batch, m, n = a.shape
        count = count or batch
        working, size = self._working(a.dtype), room.size
        spills = not self._fits(a, room)
        kernel = backend.plan_for(self._kernel, file, name, a.dtype, spills)
        crowded = count > tuning.crowded_per_unit * backend.compute_units
        block = _team_shape(tuning, m, room, teams, crowded)
        blocks = min(count, backend.compute_units * (1 if spills else tuning.max_groups_per_unit))
        layout = packed_strides(a), np.int32(m).tobytes(), np.int32(n).tobytes()
        shared = 0 if spills else size * working.itemsize

        def run(a: View, args: tuple[object, ...]) -> None:
            spill = backend.empty((blocks, size), working) if spills else None
            kernel(blocks, block, spill, size, count, a, *layout, *args, shared=shared)

        return run

    def _kernel(self, file: str, name: str, dtype: DType, spills: bool) -> Kernel:
        source = variant_of(file, dtype, is_single(self.backend, dtype), spills)
        kernel = self.backend.kernel_of(source, name)
        self.backend.allow_shared(kernel, self._shared)
        return kernel
