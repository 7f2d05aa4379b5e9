"""Factorizations of large matrices on cuSOLVER, which overwrites them and goes by columns."""

import functools
import threading
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from nvmath.bindings import cusolver
from nvmath.bindings import cusolverDn as dense

from ...._runtime.primitives.factorizations import (
    INDEFINITE,
    SINGULAR,
    UNCONVERGED,
    diagonal_of,
    transposed,
)
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.errors import LinAlgError
from ...._spec.shapes import ceil_div
from ..backend import CudaBackend
from ..libraries import DATA_TYPES, Library, relayout

P = ParamSpec("P")
T = TypeVar("T")

LIBRARY = Library("cuSOLVER", cusolver.cuSOLVERError, out_of_memory=2)
_LOWER = 0  # cublasFillMode_t
_AS_IT_IS = 0  # cublasOperation_t
_NO_PIVOTS = 0
_EXECUTION_FAILED = 6  # cusolverStatus_t
_NO_EXPONENT = -2000  # below that of any number
_PIECE = 1024  # numbers of a column that one warp looks at
_ORTHOGONAL = {"f": "sorgqr", "d": "dorgqr", "F": "cungqr", "D": "zungqr"}


def _words(dtype: DType) -> int:
    return 2 if dtype.kind == "c" else 1


def _raise_if_failed(status: View, message: str) -> None:
    """Wait for `status`, one number for each matrix, and raise `LinAlgError` unless all are 0."""
    if status.backend.to_numpy(status).any():
        raise LinAlgError(message)


def _item(stack: View, index: int) -> tuple[int, ...]:
    """Return how the library takes an item: its type, its address and any leading dimension."""
    address = stack.address + index * stack.strides[0] * stack.itemsize
    return DATA_TYPES[stack.dtype], address, *stack.shape[1:-1]


def _routine(
    method: Callable[Concatenate["Cusolver", View, P], T],
) -> Callable[Concatenate["Cusolver", View, P], T]:
    """Give `method` the handle, on the current stream, and translate its failures."""

    @functools.wraps(method)
    def guarded(self: "Cusolver", a: View, /, *args: P.args, **kwargs: P.kwargs) -> T:
        def work() -> T:
            with self._lock:
                self._follow_queue()
                return method(self, a, *args, **kwargs)

        return LIBRARY.attempt(self.backend, f"{method.__name__} of {a.dtype}{list(a.shape)}", work)

    return guarded


class Cusolver:
    """The methods of `Factorizations`. All threads share the device's one handle, in turns."""

    def __init__(self, backend: CudaBackend) -> None:
        self.backend = backend
        self._lock = threading.RLock()
        self._handle = self._parameters = 0
        self._queue = backend.default_queue

    @_routine
    def cholesky(self, a: View) -> View:
        batch, n, _ = a.shape
        kind = DATA_TYPES[a.dtype]
        factor = self._by_columns(a)
        status = self._status(a)
        for i in range(batch):
            self._call("xpotrf", status, i, _LOWER, n, *_item(factor, i), kind)
        self._keep_upper(transposed(factor))
        _raise_if_failed(status, INDEFINITE)
        # The library can take NaN for a positive pivot, and it reaches the last one.
        last = diagonal_of(factor).slice(1, n - 1, 1)
        if np.isnan(self.backend.to_numpy(last)).any():
            raise LinAlgError(INDEFINITE)
        return factor

    @_routine
    def lu(self, a: View) -> tuple[View, View]:
        """Return LAPACK's factors and pivots."""
        factors = self._by_columns(a)
        return factors, self._eliminate(factors)[0]

    @_routine
    def solve(self, a: View, b: View) -> View:
        batch, n, k = b.shape
        a = self._by_columns(a)
        spoiled = self._has_nan(a)  # the library's elimination can lose it
        pivots, status = self._eliminate(a)
        tuning = self.backend.tuning.solver
        is_slow = k in tuning.slow_widths and n >= tuning.slow_widths_from_order
        width = tuning.slow_widths.stop if is_slow else k
        x = self._pivoted(b, pivots, spoiled, width)
        unused = self._status(a)
        for i in range(batch):
            self.backend.calling()
            dense.xgetrs(
                self._handle, self._parameters, _AS_IT_IS, n, width, *_item(a, i),
                _NO_PIVOTS, *_item(x, i), unused.address,
            )  # fmt: skip
            self.backend.called("cusolverDnXgetrs")
        x = self.backend.contiguous(x.slice(2, 0, k))
        _raise_if_failed(status, SINGULAR)
        return x

    @_routine
    def qr(self, a: View, complete: bool) -> tuple[View, View]:
        backend = self.backend
        batch, m, n = a.shape
        kind = DATA_TYPES[a.dtype]
        rank = min(m, n)
        k = m if complete else rank
        q = self._empty(batch, m, max(n, k), a.dtype)
        status = self._status(a)
        taus = backend.empty((batch, rank), a.dtype)
        backend.copy(q.slice(2, 0, n), a)
        if k > n:
            backend.fill(q.slice(2, n, k - n), 0)
        # Scaling a column leaves Q as it is, and keeps its squares in range.
        exponents = self._column_exponents(q)
        self._scale_columns(q, exponents, -1)
        for i in range(batch):
            self._call("xgeqrf", status, i, m, n, *_item(q, i), *_item(taus, i), kind)
        r = backend.clone(q.slice(1, 0, k).slice(2, 0, n))
        self._keep_upper(r)
        self._scale_columns(r, exponents, 1)
        name = _ORTHOGONAL[a.dtype.char]
        for i in range(batch):
            arguments = (self._handle, m, k, rank, *_item(q, i)[1:], _item(taus, i)[1])
            size = getattr(dense, f"{name}_buffer_size")(*arguments)
            work = backend.empty((max(size, 1),), a.dtype)
            backend.calling()
            getattr(dense, name)(*arguments, work.address, size, status.address)
            backend.called(f"cusolverDn{name.capitalize()}")
        return q.slice(2, 0, k), r

    @_routine
    def svd(self, a: View, k: int) -> tuple[View, ...]:
        """Return S of matrices that are not wide, then unless `k` is 0, U of `k` columns and Vh."""
        batch, m, n = a.shape
        kind = DATA_TYPES[a.dtype]
        if n >= self.backend.tuning.solver.least_polar_order and (
            found := self._svd_by_polar(a, k)
        ):
            return found
        work = self._by_columns(a)
        status = self._status(a)
        s = self.backend.empty((batch, n), dtypes.real_of(a.dtype))
        vectors = (
            (self._empty(batch, m, k, a.dtype), self._empty(batch, n, n, a.dtype)) if k else ()
        )
        job = ord("N" if not k else "A" if k == m else "S")
        for i in range(batch):
            u, vh = [_item(stack, i) for stack in vectors] or [(kind, 0, m), (kind, 0, n)]
            arguments = (job, job, m, n, *_item(work, i), *_item(s, i), *u, *vh, kind)
            self._call("xgesvd", status, i, *arguments)
        _raise_if_failed(status, UNCONVERGED)
        return s, *vectors

    @_routine
    def eigh(self, a: View, vectors: bool) -> tuple[View, ...]:
        batch, n, _ = a.shape
        kind = DATA_TYPES[a.dtype]
        v = self._by_columns(a)
        status = self._status(a)
        w = self.backend.empty((batch, n), dtypes.real_of(a.dtype))
        self._keep_upper(transposed(v))  # whatever lies in the other triangle must not count
        if a.dtype.kind == "c":  # LAPACK ignores the imaginary part of the diagonal
            parts = transposed(v).reinterpret(w.dtype)
            self.backend.fill(parts.strided((batch, n), (2 * n * n, 2 * n + 2), 1), 0)

        def arguments_at(i: int) -> tuple[int, ...]:
            return int(vectors), _LOWER, n, *_item(v, i), *_item(w, i), kind

        step = self._eigh_slice(batch, n, arguments_at(0))
        for i in range(0, batch, step):
            arguments = arguments_at(i)
            count = min(step, batch - i)
            if count == 1:
                self._call("xsyevd", status, i, *arguments)
            else:
                sizing = (*arguments, count)
                self._call("xsyev_batched", status, i, *arguments, sizing=sizing, after=(count,))
        _raise_if_failed(status, UNCONVERGED)
        if vectors and not self._has_unit_columns(v):
            # In a matrix such as all ones, what is left to reduce shrinks until the library's
            # reflectors underflow. That skews the null space's basis within that space.
            v = self.qr(v, False)[0]
        return (w, v) if vectors else (w,)

    @_routine
    def eig(self, a: View, vectors: bool) -> tuple[View, ...]:
        backend = self.backend
        batch, n, _ = a.shape
        kind = DATA_TYPES[a.dtype]
        work = self._by_columns(a)
        status = self._status(a)
        w = backend.empty((batch, n), dtypes.complex_of(a.dtype))
        v = self._empty(batch, n, n, a.dtype) if vectors else work
        for i in range(batch):
            right = _item(v, i)  # also stands for the left vectors, which are not computed
            arguments = (0, int(vectors), n, *_item(work, i), *_item(w, i), *right, *right, kind)
            self._call("xgeev", status, i, *arguments)
        _raise_if_failed(status, UNCONVERGED)
        if vectors and a.dtype.kind == "f":
            packed = v
            v = self._empty(batch, n, n, w.dtype)
            relayout(backend, "unpack_eigenvectors", a.dtype, v.size, v, packed, w, v.size, n)
        return (w, v) if vectors else (w,)

    def _svd_by_polar(self, a: View, k: int) -> tuple[View, ...] | None:
        """Several times as fast as the QR iteration, but a singular matrix can defeat it."""
        backend = self.backend
        batch, m, n = a.shape
        kind = DATA_TYPES[a.dtype]
        work = self._by_columns(a)
        status = self._status(a)
        s = backend.empty((batch, n), dtypes.real_of(a.dtype))
        u = self._empty(batch, m, k or n, a.dtype)
        v = self._empty(batch, n, n, a.dtype)
        for i in range(batch):
            stacks = [number for stack in (work, s, u, v) for number in _item(stack, i)]
            arguments = (int(k > 0), int(k < m), m, n, *stacks, kind)
            try:
                perturbation = self._call("xgesvdp", status, i, *arguments)
            except cusolver.cuSOLVERError as error:
                if error.status != _EXECUTION_FAILED:
                    raise
                return None
            if perturbation:
                return None
        if backend.to_numpy(status).any() or not (backend.to_numpy(s) >= 0).all():
            return None
        if not k:
            return (s,)
        if a.dtype.kind == "c":
            relayout(backend, "conjugate", a.dtype, v.size, v, v.size)
        return s, u, transposed(v)

    def _eigh_slice(self, batch: int, n: int, arguments: tuple[int, ...]) -> int:
        """Return how many matrices one call should take. Each can need megabytes of workspace."""
        tuning = self.backend.tuning.solver
        budget = min(tuning.eigh_workspace_bytes, self.backend.pool.limit // 8)
        count = min(batch, max(tuning.eigh_batch_elements // (n * n), 1))
        while count > 1 and max(self._workspaces("xsyev_batched", *arguments, count)) > budget:
            count = ceil_div(count, 2)
        return count

    def _follow_queue(self) -> None:
        self._parameters = self._parameters or dense.create_params()
        self._handle = self._handle or dense.create()
        # The handle has scratch memory of its own, so its calls may not overlap on the device.
        queue = self.backend.queue
        self.backend.order(self._queue, queue)
        self._queue = queue
        dense.set_stream(self._handle, queue.handle)

    def _workspaces(self, name: str, *args: int) -> tuple[int, int]:
        """Return the bytes that a routine asks for, on the device and on the host."""
        query = getattr(dense, f"{name}_buffer_size")
        on_device, on_host = query(self._handle, self._parameters, *args)
        return on_device, on_host

    def _call(
        self,
        name: str,
        status: View,
        index: int,
        *args: int,
        sizing: tuple[int, ...] = (),
        after: tuple[int, ...] = (),
    ) -> object:
        """Call a routine of the generic interface, with the workspaces that it asks for."""
        backend = self.backend
        on_device, on_host = self._workspaces(name, *(sizing or args))
        device = backend.empty((max(on_device, 1),), dtypes.uint8)
        host = np.empty(on_host, np.uint8)
        workspaces = (device.address, on_device, host.ctypes.data if on_host else 0, on_host)
        info = status.address + 4 * index
        backend.calling()
        result = getattr(dense, name)(
            self._handle, self._parameters, *args, *workspaces, info, *after
        )
        backend.called(f"cusolverDn{name.capitalize()}")
        if on_host:  # queued copies may still read it
            backend.call("cuStreamSynchronize", backend.queue.handle)
        return result

    def _empty(self, batch: int, rows: int, columns: int, dtype: DType) -> View:
        return transposed(self.backend.empty((batch, columns, rows), dtype))

    def _by_columns(self, a: View) -> View:
        return transposed(self.backend.clone(transposed(a)))

    def _status(self, a: View) -> View:
        return self.backend.empty(a.shape[:1], dtypes.int32)

    def _eliminate(self, a: View) -> tuple[View, View]:
        """Replace `a`, which is by columns, by its LU factors. Return the pivots and statuses."""
        batch, n, _ = a.shape
        kind = DATA_TYPES[a.dtype]
        pivots = self.backend.empty((batch, n), dtypes.int64)
        status = self._status(a)
        for i in range(batch):
            before = (n, n, *_item(a, i))
            arguments = (*before, pivots.address + 8 * n * i, kind)
            self._call("xgetrf", status, i, *arguments, sizing=(*before, kind))
        return pivots, status

    def _has_nan(self, a: View) -> View:
        """Return a flag for each matrix of `a`, which is by columns."""
        flags = self.backend.empty(a.shape[:1], dtypes.uint8)
        size = a.size * _words(a.dtype)
        self.backend.fill(flags, 0)
        relayout(self.backend, "find_nan", a.dtype, size, flags, a, size, size // flags.size)
        return flags

    def _has_unit_columns(self, v: View) -> bool:
        """Whether the columns of `v`, which is by columns, have length 1 to rounding."""
        batch, m, n = v.shape
        flags = self.backend.empty((batch * n,), dtypes.uint8)
        tolerance = float((20 + 4 * m**0.5) * np.finfo(v.dtype).eps)
        arguments = (flags, v, flags.size, m * _words(v.dtype), tolerance)
        relayout(self.backend, "find_stretched", v.dtype, 32 * flags.size, *arguments)
        return not self.backend.to_numpy(flags).any()

    def _column_exponents(self, a: View) -> View:
        """Return the exponent of the largest finite number in each column of `a`, by columns."""
        batch, m, n = a.shape
        exponents = self.backend.empty((batch, n), dtypes.int32)
        self.backend.fill(exponents, _NO_EXPONENT)
        length = m * _words(a.dtype)
        pieces = ceil_div(length, _PIECE)
        arguments = (exponents, a, exponents.size, length, pieces)
        relayout(self.backend, "find_exponents", a.dtype, 32 * pieces * exponents.size, *arguments)
        return exponents

    def _scale_columns(self, a: View, exponents: View, sign: int) -> None:
        """Multiply by 2 to the `sign * exponents`. `a` is contiguous, by rows or by columns."""
        _, m, n = a.shape
        words = _words(a.dtype)
        size = a.size * words
        layout = (size, m * n * words, a.strides[2] * words if n > 1 else 1, n, exponents.shape[1])
        relayout(self.backend, "scale_columns", a.dtype, size, a, exponents, sign, *layout)

    def _pivoted(self, b: View, pivots: View, spoiled: View, width: int) -> View:
        """Return `b` by columns, its rows exchanged. The library would do one after another."""
        backend = self.backend
        batch, n, k = b.shape
        dtype = b.dtype
        rows = backend.empty(pivots.shape, dtypes.int64)
        out = self._empty(batch, n, width, dtype)
        relayout(backend, "pivoted_rows", dtype, rows.size, rows, pivots, rows.size, n)
        geometry = (out.size, n, width, k, *b.strides, _words(dtype))
        relayout(backend, "gather_rows", dtype, out.size, out, b, rows, spoiled, *geometry)
        return out

    def _keep_upper(self, x: View) -> None:
        words = _words(x.dtype)
        relayout(
            self.backend, "keep_upper", x.dtype, x.size * words, x, x.size, *x.shape[1:], words
        )
