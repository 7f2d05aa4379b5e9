"""Factorizations of stacks of small matrices, each stack in one launch. See batched.h."""

import struct
from typing import NamedTuple

import numpy as np

from ...._runtime.launch import Kernel
from ...._runtime.primitives.factorizations import INDEFINITE, SINGULAR, UNCONVERGED
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.errors import LinAlgError
from ...._spec.shapes import ceil_div, ceil_pow2
from ..backend import SHARED_OPT_IN, CudaBackend

OPTIONS = ("--fmad=true",)
MAX_THREADS, MAX_TEAMS = 512, 128
ROWS_PER_LANE = 4
STATIC_SHARED = 2 << 10  # bytes that the kernels declare, at most
# Matrices that outgrow shared memory are worked on in device memory, if there are enough of them to
# beat the library, which takes them one by one.
MAX_SPILL, LEAST_SPILLED = 1 << 18, 16
SIDE, WARPS = 128, 16  # of batched_tridiagonal.h
# Below these orders Jacobi's method is faster, for a few matrices and for many.
LEAST_TRIDIAGONAL, LEAST_TRIDIAGONAL_CROWDED = 10, 24
# The library spreads a matrix over the whole GPU, which pays beyond this order if there are few.
MAX_LONE, FEW = 80, 3
MAX_REDUCED = 1 << 26  # elements of its scratch memory


class Room(NamedTuple):
    """What a block holds, in double-precision elements: a matrix and some vectors."""

    rows: int
    columns: int
    vectors: int = 0

    @property
    def size(self) -> int:
        return (self.rows | 1) * self.columns + self.vectors


def defines(dtype: DType, spill: bool) -> dict[str, object]:
    """Return the macros of batched.h."""
    return {
        "T": dtypes.c_type(dtype),
        "R": dtypes.c_type(dtypes.real_of(dtype)),
        "COMPLEX": dtype.kind == "c",
        "SPILL": spill,
    }


def raise_if_failed(status: View, message: str) -> None:
    """Wait for `status`, one number for each matrix, and raise `LinAlgError` unless all are 0."""
    if status.backend.to_numpy(status).any():
        raise LinAlgError(message)


def _strides(x: View) -> bytes:
    return struct.pack("3q", *x.strides)


def _is_lone(a: View) -> bool:
    return a.shape[0] <= FEW and a.shape[2] > MAX_LONE


def _wide(dtype: DType) -> DType:
    return dtypes.complex128 if dtype.kind == "c" else dtypes.float64


def _team_shape(m: int, room: Room, teams: int, crowded: bool) -> tuple[int, int]:
    """Return the lanes and the teams of a block that has work for `teams`, or for each column."""
    # A few matrices get all the threads that they can use. Many share a multiprocessor instead.
    threads = min(max(ceil_pow2(room.size) // 16, 32), MAX_THREADS) if crowded else MAX_THREADS
    if teams == 1:
        return min(ceil_pow2(room.rows), 32), 1
    lanes = min(max(ceil_pow2(m) // ROWS_PER_LANE, 4), 32)
    if teams:  # each warp works out its teams' rotations at once, so it had better hold many
        lanes = min(lanes, max(threads // ceil_pow2(teams), 4))
    elif room.columns * 16 >= threads:
        lanes = min(lanes, 16)
    return lanes, min(teams or room.columns, threads // lanes, MAX_TEAMS)


class BatchedLinalg:
    """The methods of `Factorizations`. Each returns None if the matrices are too large for it."""

    def __init__(self, backend: CudaBackend) -> None:
        self.backend = backend
        self._shared = backend.attribute(SHARED_OPT_IN) - STATIC_SHARED
        self._kernels: dict[tuple[str, DType, bool], Kernel] = {}

    def cholesky(self, a: View) -> View | None:
        batch, n, _ = a.shape
        room = Room(n, n)
        if not self._takes(a, room):
            return None
        out, failed = self.backend.empty(a.shape, a.dtype), self._status(batch)
        self._launch("elimination", "batched_cholesky", a, room, out, failed)
        raise_if_failed(failed, INDEFINITE)
        return out

    def solve(self, a: View, b: View) -> View | None:
        batch, n, k = b.shape
        spare = self._shared // _wide(a.dtype).itemsize // (n | 1) - n
        # Each block factors the matrix anew for its share of the right sides.
        width = min(k, max(n, 128), spare if spare >= min(k, 16) else k)
        room, parts = Room(n, n + width), ceil_div(k, width)
        too_wide = n > 32 and parts > 4 * self.backend.compute_units
        if too_wide or _is_lone(a) or not self._takes(a, room):
            return None
        out, failed = self.backend.empty(b.shape, a.dtype), self._status(batch)
        arguments = (out, failed, b, _strides(b), k, width)
        self._launch("elimination", "batched_solve", a, room, *arguments, count=batch * parts)
        raise_if_failed(failed, SINGULAR)
        return out

    def determinant(self, a: View, out: View, logarithm: View | None) -> bool:
        """Set `out` to the determinants, or to their signs if there is a `logarithm` to set."""
        room = Room(*a.shape[1:])
        if takes := self._takes(a, room):
            self._launch("elimination", "batched_determinant", a, room, out, logarithm)
        return takes

    def factored_determinant(
        self, factors: View, pivots: View, out: View, logarithm: View | None
    ) -> None:
        """Do what `determinant` does, from LAPACK's LU factorization of any size."""
        arguments = (out, logarithm, pivots)
        self._launch("elimination", "factored_determinant", factors, Room(1, 1), *arguments)

    def qr(self, a: View, complete: bool) -> tuple[View, View] | None:
        batch, m, n = a.shape
        k = m if complete else min(m, n)
        room = Room(m, max(n, k), 2 * n)
        if not self._takes(a, room):
            return None
        q, r = (self.backend.empty((batch, *shape), a.dtype) for shape in ((m, k), (k, n)))
        self._launch("qr", "batched_qr", a, room, q, r, np.int32(k))
        return q, r

    def svd(self, a: View, k: int) -> tuple[View, ...] | None:
        """Return S of matrices that are not wide, then unless `k` is 0, U of `k` columns and Vh."""
        batch, m, n = a.shape
        room = Room(m + n if k else m, max(n, k), 3 * max(n, k))
        if _is_lone(a) or not self._takes(a, room):
            return None
        empty, failed = self.backend.empty, self._status(batch)
        s = empty((batch, n), dtypes.real_of(a.dtype))
        vectors = (empty((batch, m, k), a.dtype), empty((batch, n, n), a.dtype)) if k else ()
        arguments = (s, *(vectors or (None, None)), failed, np.int32(k))
        self._launch("jacobi", "batched_svd", a, room, *arguments, teams=ceil_div(n, 2))
        raise_if_failed(failed, UNCONVERGED)
        return s, *vectors

    def eigh(self, a: View, vectors: bool) -> tuple[View, ...] | None:
        batch, n, _ = a.shape
        crowded = batch > self.backend.compute_units
        least = LEAST_TRIDIAGONAL_CROWDED if crowded else LEAST_TRIDIAGONAL
        in_range = a.dtype.kind == "f" and least <= n <= SIDE
        if in_range and (found := self._eigh_by_tridiagonal(a, vectors)):
            return found
        room = Room(2 * n if vectors else n, n, 4 * n + 2)
        if n > MAX_LONE or not self._fits(a, room):  # the library has a routine for stacks
            return None
        w, failed = self.backend.empty((batch, n), dtypes.real_of(a.dtype)), self._status(batch)
        v = self.backend.empty(a.shape, a.dtype) if vectors else None
        self._launch("jacobi", "batched_eigh", a, room, w, v, failed, teams=ceil_div(n, 2))
        raise_if_failed(failed, UNCONVERGED)
        return (w,) if v is None else (w, v)

    def eig(self, a: View, vectors: bool) -> tuple[View, ...] | None:
        batch, n, _ = a.shape
        room, is_real = Room(2 * n if vectors else n, n, 3 * n), a.dtype.kind == "f"
        if _is_lone(a) or not self._takes(a, room, dtypes.complex128):
            return None
        if is_real:
            a = self.backend.clone(a, dtypes.complex_of(a.dtype))
        w, failed = self.backend.empty((batch, n), a.dtype), self._status(batch)
        v = self.backend.empty(a.shape, a.dtype) if vectors else None
        self._launch("eig", "batched_eig", a, room, w, v, failed, np.int32(is_real), teams=1)
        raise_if_failed(failed, UNCONVERGED)
        return (w,) if v is None else (w, v)

    def factor_gram(self, gram: View) -> tuple[View, View, list[float]]:
        """Return the mixer, the factor and the report of csrc/cuda/linalg/batched_gram.h."""
        backend, n = self.backend, gram.shape[1]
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
        backend, (batch, n, _) = self.backend, a.shape
        if batch * (n + 3) * SIDE > MAX_REDUCED:
            return None
        tridiagonalize, eigenpairs, orthogonalize = (
            self._kernel("tridiagonal", name, a.dtype, False)
            for name in ("tridiagonalize", "eigenpairs", "orthogonalize")
        )
        reduced = backend.empty((batch, n + 3, SIDE), dtypes.float64)
        tridiagonalize(batch, (32, WARPS), reduced, a, _strides(a), np.int32(n))
        w = backend.empty((batch, n), a.dtype)
        rough = backend.empty((batch, n, SIDE), dtypes.float64) if vectors else None
        eigenpairs(batch * n, 32, w, rough, reduced, np.int32(n))
        if not vectors:
            return (w,)
        v, failed = backend.empty(a.shape, a.dtype), self._status(batch * n)
        orthogonalize(batch * n, (32, WARPS), v, failed, rough, np.int32(n))
        return None if backend.to_numpy(failed).any() else (w, v)

    def _kernel(self, file: str, name: str, dtype: DType, spills: bool) -> Kernel:
        kernel = self._kernels.get((name, dtype, spills))
        if kernel is None:
            macros = defines(dtype, spills)
            kernel = self.backend.kernel(
                f"cuda/linalg/batched_{file}.h", name, "", OPTIONS, **macros
            )
            if file != "tridiagonal":
                self.backend.allow_shared(kernel, self._shared)
            self._kernels[name, dtype, spills] = kernel
        return kernel

    def _status(self, batch: int) -> View:
        return self.backend.empty((batch,), dtypes.uint8)

    def _fits(self, a: View, room: Room, dtype: DType | None = None) -> bool:
        return room.size * (dtype or _wide(a.dtype)).itemsize <= self._shared

    def _takes(self, a: View, room: Room, dtype: DType | None = None) -> bool:
        many = a.shape[0] >= LEAST_SPILLED
        return self._fits(a, room, dtype) or (many and room.size <= MAX_SPILL)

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
        backend, (batch, m, n), wide = self.backend, a.shape, _wide(a.dtype)
        count, spills = count or batch, not self._fits(a, room)
        kernel = self._kernel(file, name, a.dtype, spills)
        lanes, teams = _team_shape(m, room, teams, count > 2 * backend.compute_units)
        blocks = min(count, backend.compute_units * (1 if spills else 1024))
        spill = backend.empty((blocks, room.size), wide) if spills else None
        kernel(
            blocks, (lanes, teams),
            spill, room.size, count, a, _strides(a), np.int32(m), np.int32(n), *args,
            shared=0 if spills else room.size * wide.itemsize,
        )  # fmt: skip
