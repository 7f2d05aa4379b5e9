"""Fourier transforms on cuFFT. Plans are shared by all threads, and own no work area.

At some sizes cuFFT takes two real signals as the two parts of a complex one, so that each gets the
other's NaN and rounding errors. It does not say at which, so each real plan is tried on a NaN
first. Where that spreads, the signals go through a complex transform instead.
"""

import math
import sys
import threading
from collections.abc import Callable
from typing import NamedTuple

from ...._runtime.lru import LruCache
from ...._runtime.primitives.transforms import Transforms
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.shapes import floor_pow2
from ..backend import CudaBackend
from ..libraries import DATA_TYPES, Library, relayout

MAX_PLANS = 32
MAX_RANK = 3  # of one plan
MAX_TRIAL_BYTES = 32 << 20  # a larger batch is tried with fewer signals
_FORWARD, _INVERSE = -1, 1
_ALLOC_FAILED = 2
_CONTIGUOUS = (0, 1, 1)  # as cuFFT's embedding, stride and distance


class _Problem(NamedTuple):
    """`batch` transforms of one size. Their results are contiguous."""

    lengths: tuple[int, ...]
    batch: int
    source: DType
    target: DType
    strides: tuple[int, int] | None  # within and between signals of one axis, unless contiguous

    @property
    def description(self) -> str:
        return f"{self.batch} transforms of size {self.lengths}"


def _describe(out: View, x: View, rank: int) -> tuple[_Problem, str]:
    """Return the problem of transforming the last `rank` axes of `x`, and its words in an error."""
    shape = x.shape if x.dtype.kind == "f" else out.shape
    lengths, batch = shape[-rank:], math.prod(shape[:-rank])
    strides = None if x.is_contiguous else (x.strides[1], x.strides[0])
    problem = _Problem(lengths, batch, x.dtype, out.dtype, strides)
    return problem, problem.description


class _Plan:
    """cuFFT's plan for a problem. It is destroyed when its last user lets go."""

    _handle: int | None = None

    def __init__(self, backend: CudaBackend, problem: _Problem) -> None:
        from nvmath.bindings import cufft

        self._backend = backend
        self._cufft = cufft
        self._lock = threading.Lock()
        self._handle = handle = cufft.create()
        cufft.set_auto_allocation(handle, 0)
        lengths, batch, source, target, strides = problem
        sizes = list(lengths)
        read = (sizes, *strides) if strides else _CONTIGUOUS
        written = (sizes, 1, lengths[0]) if strides else _CONTIGUOUS
        self._work_bytes = cufft.xt_make_plan_many(
            handle, len(sizes), sizes, *read, DATA_TYPES[source], *written, DATA_TYPES[target],
            batch, DATA_TYPES[dtypes.complex_of(source)],
        )  # fmt: skip

    def __del__(self) -> None:
        if self._handle is not None and not sys.is_finalizing() and self._backend.failure is None:
            with self._backend.current():
                self._backend.wait()  # queued transforms read its tables
                self._cufft.destroy(self._handle)

    def run(self, out: View, x: View, direction: int) -> None:
        backend = self._backend
        cufft = self._cufft
        work = backend.empty((self._work_bytes,), dtypes.uint8) if self._work_bytes else None
        with self._lock:
            cufft.set_stream(self._handle, backend.queue.handle)
            if work is not None:
                cufft.set_work_area(self._handle, work.address)
            cufft.xt_exec(self._handle, x.address, out.address, direction)


def _split(x: View, axes: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the axes of a real transform that need a complex one of their own, and the rest."""
    if len(axes) == 1:
        return (), axes
    others = sorted(axis for axis in axes[:-1] if x.shape[axis] > 1)
    return tuple(others[: 1 - MAX_RANK]), (*others[1 - MAX_RANK :], axes[-1])


def _moved_last(x: View, axes: tuple[int, ...]) -> tuple[View, Callable[[View], View]]:
    """Return `x` with `axes` at the end, and the function that moves those of a result back."""
    if x.is_contiguous and axes == tuple(range(x.ndim - len(axes), x.ndim)):
        return x, lambda out: out
    order = [axis for axis in range(x.ndim) if axis not in axes]
    order.sort(key=lambda axis: -abs(x.strides[axis]))
    order += axes
    return x.permute(order), lambda out: out.permute([order.index(a) for a in range(out.ndim)])


def _as_strided_signals(x: View) -> View | None:
    """Return the lines along the last axis of `x` as a matrix, if cuFFT can follow its strides."""
    n = x.shape[-1]
    shape = (x.size // n, n)
    if x.address % x.itemsize or not x.can_reshape(shape):
        return None
    signals = x.reshape(shape)
    return signals if min(signals.strides) > 0 else None


def _is_readable(x: View) -> bool:
    """Whether `x` is contiguous and, even if it is real, aligned like a complex number."""
    return x.is_contiguous and x.address % dtypes.complex_of(x.dtype).itemsize == 0


def _real_part(x: View) -> View:
    """Return a copy of the real part of the contiguous `x`."""
    parts = x.reinterpret(dtypes.real_of(x.dtype))
    return x.backend.clone(parts.strided(x.shape, [2 * stride for stride in x.strides]))


class CudaTransforms(Transforms[CudaBackend]):
    overwrites_spectra = True

    def __init__(self, backend: CudaBackend) -> None:
        super().__init__(backend)
        backend.load_library("cufft")
        from nvmath.bindings import cufft

        self._library = Library("cuFFT", cufft.cuFFTError, _ALLOC_FAILED)
        self.plans: LruCache[_Plan] = LruCache(MAX_PLANS)  # few: each holds device memory
        backend.on_drop_caches(self.plans.clear)

    def complex_to_complex(self, x: View, axes: tuple[int, ...], inverse: bool) -> View:
        if direct := self.backend.plan_for(self._plan_direct, x, axes):
            return direct(x, _INVERSE if inverse else _FORWARD)
        left = sorted(
            (axis for axis in axes if x.shape[axis] > 1), key=lambda a: -abs(x.strides[a])
        )
        if not left:
            return self.backend.clone(x)
        while left:
            now, left = tuple(left[-MAX_RANK:]), left[:-MAX_RANK]
            x, back = _moved_last(x, now)
            out = self.backend.empty(x.shape, x.dtype)
            signals = None if x.is_contiguous or len(now) > 1 else _as_strided_signals(x)
            source = self._readable(x) if signals is None else signals
            self._run(out, source, len(now), _INVERSE if inverse else _FORWARD)
            x = back(out)
        return x

    def real_to_complex(self, x: View, axes: tuple[int, ...]) -> View:
        if direct := self.backend.plan_for(self._plan_direct, x, axes):
            return direct(x, _FORWARD)
        dtype = dtypes.complex_of(x.dtype)
        n = x.shape[axes[-1]]
        if n == 1:
            return self.complex_to_complex(self.backend.clone(x, dtype), axes, False)
        later, now = _split(x, axes)
        x, back = _moved_last(x, now)
        if self._mixes(x.shape, len(now), x.dtype, _FORWARD):
            whole = self.backend.empty(x.shape, dtype)
            self._run(whole, self.backend.clone(x, dtype), len(now), _FORWARD)
            out = self.backend.clone(whole.slice(x.ndim - 1, 0, n // 2 + 1))
            del whole
        else:
            out = self.backend.empty((*x.shape[:-1], n // 2 + 1), dtype)
            self._run(out, self._readable(x), len(now), _FORWARD)
        out = back(out)
        return self.complex_to_complex(out, later, False) if later else out

    def complex_to_real(self, x: View, axes: tuple[int, ...], n: int) -> View:
        backend = self.backend
        dtype = dtypes.real_of(x.dtype)
        earlier, now = (axes, axes[-1:]) if n == 1 else _split(x, axes)
        x, back = _moved_last(self.complex_to_complex(x, earlier, True) if earlier else x, now)
        x = self._readable(x)
        if n == 1:
            return back(_real_part(x))
        rows, columns, half = (1, 1, *x.shape[-len(now) :])[-3:]
        lines = x.size // half
        planes = 1 if n % 2 else 2  # the zero frequency, and any Nyquist frequency
        extents = (lines // (rows * columns), rows, columns, half, planes)
        relayout(backend, "hermitian_planes", dtype, lines * planes, x, *extents)
        shape = (*x.shape[:-1], n)
        if not self._mixes(shape, len(now), dtype, _INVERSE):
            out = backend.empty(shape, dtype)
            self._run(out, x, len(now), _INVERSE)
            return back(out)
        whole = backend.empty(shape, x.dtype)
        arguments = (whole, x, whole.size, rows, columns, n)
        relayout(backend, "hermitian_extension", dtype, whole.size, *arguments)
        x = backend.empty(shape, x.dtype)
        self._run(x, whole, len(now), _INVERSE)
        del whole
        return back(_real_part(x))

    def _plan_direct(self, x: View, axes: tuple[int, ...]) -> Callable[[View, int], View] | None:
        """Plan the usual transform, which is one call on the last axes of `x` as it lies."""
        shape, rank, dtype = x.shape, len(axes), dtypes.complex_of(x.dtype)
        is_last = rank <= MAX_RANK and axes == tuple(range(x.ndim - rank, x.ndim))
        if not (is_last and min(shape[-rank:]) > 1 and _is_readable(x)):
            return None
        problem = _Problem(shape[-rank:], math.prod(shape[:-rank]), x.dtype, dtype, None)
        if x.dtype != dtype:
            if self._mixes(shape, rank, x.dtype, _FORWARD):
                return None
            shape = (*shape[:-1], shape[-1] // 2 + 1)
        description = problem.description

        def transform(x: View, direction: int) -> View:
            out = self.backend.empty(shape, dtype)
            self._execute(problem, description, out, x, direction)
            return out

        return transform

    def _mixes(self, shape: tuple[int, ...], rank: int, dtype: DType, direction: int) -> bool:
        """Whether the plan for these real signals, along their last `rank` axes, mixes them."""
        return self.backend.plan_for(self._try_batch, shape, rank, dtype, direction)

    def _try_batch(self, shape: tuple[int, ...], rank: int, dtype: DType, direction: int) -> bool:
        lengths, batch = shape[-rank:], math.prod(shape[:-rank])
        most = floor_pow2(max(MAX_TRIAL_BYTES // (math.prod(lengths) * dtype.itemsize), 2))
        return batch > 1 and self.backend.plan_for(
            self._spreads_nan, lengths, min(batch, most), dtype, direction
        )

    def _spreads_nan(
        self, lengths: tuple[int, ...], batch: int, dtype: DType, direction: int
    ) -> bool:
        """Whether NaN in the first signal of a batch, or in its spectrum, reaches another."""
        backend = self.backend
        signals = backend.empty((batch, *lengths), dtype)
        half = (*lengths[:-1], lengths[-1] // 2 + 1)
        spectra = backend.empty((batch, *half), dtypes.complex_of(dtype))
        x, out = (signals, spectra) if direction == _FORWARD else (spectra, signals)
        backend.fill(x, 0)
        backend.fill(x.slice(0, 0, 1), math.nan)
        self._run(out, x, len(lengths), direction)
        others = out.slice(0, 1, batch - 1).reinterpret(dtype)
        found = backend.empty((1,), dtypes.uint8)
        backend.fill(found, 0)
        relayout(backend, "find_nan", dtype, others.size, found, others, others.size, others.size)
        return bool(backend.to_numpy(found)[0])

    def _readable(self, x: View) -> View:
        return x if _is_readable(x) else self.backend.clone(x)

    def _run(self, out: View, x: View, rank: int, direction: int) -> None:
        problem, description = self.backend.plan_for(_describe, out, x, rank)
        self._execute(problem, description, out, x, direction)

    def _execute(
        self, problem: _Problem, description: str, out: View, x: View, direction: int
    ) -> None:
        backend = self.backend

        def work() -> None:
            plan = self.plans.get(problem) or self.plans.keep(problem, _Plan(backend, problem))
            backend.calling()
            plan.run(out, x, direction)

        self._library.attempt(backend, description, work)
        backend.called("cufftXtExec", out, x)
