"""Factorizations on NumPy's LAPACK."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime.backend import Backend
from ..._runtime.primitives.factorizations import INDEFINITE, SINGULAR, UNCONVERGED, Factorizations
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.errors import LinAlgError
from .hosted import on_host

_HEADROOM = 2.0**32


def _cholesky(a: NDArray[Any]) -> NDArray[Any]:
    factor = np.linalg.cholesky(a)
    # Some builds of LAPACK take NaN for a positive pivot.
    if np.isnan(np.diagonal(factor, axis1=-2, axis2=-1)).any():
        raise np.linalg.LinAlgError
    return factor


def _qr(a: NDArray[Any], complete: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    factor = partial(np.linalg.qr, mode="complete" if complete else "reduced")
    q, r = factor(a)
    if np.isfinite(q).all() and np.isfinite(r).all():
        return q, r
    # LAPACK's reflections overflow on a column whose norm is over half of the range.
    peaks = np.abs(a).max(axis=-2, keepdims=True)
    units = np.where(peaks > _HEADROOM, _HEADROOM, 1).astype(peaks.dtype)
    q, r = factor(a * (1 / units))
    return q, r * units


def _eig(a: NDArray[Any], vectors: bool) -> tuple[NDArray[Any], ...]:
    results = np.linalg.eig(a) if vectors else (np.linalg.eigvals(a),)
    return tuple(result.astype(dtypes.complex_of(a.dtype), copy=False) for result in results)


class HostFactorizations(Factorizations[Backend]):
    """It serves any backend that can copy to and from the host."""

    def _run(
        self, name: str, function: Callable[..., Any], *operands: View, failure: str = UNCONVERGED
    ) -> tuple[View, ...]:
        try:
            return on_host(self.backend, name, function, *operands)
        except np.linalg.LinAlgError:
            raise LinAlgError(failure) from None

    def cholesky(self, a: View) -> View:
        return self._run("cholesky", _cholesky, a, failure=INDEFINITE)[0]

    def solve(self, a: View, b: View) -> View:
        return self._run("solve", np.linalg.solve, a, b, failure=SINGULAR)[0]

    def det(self, a: View) -> View:
        return self._run("det", np.linalg.det, a)[0]

    def slogdet(self, a: View) -> tuple[View, View]:
        sign, logarithm = self._run("slogdet", np.linalg.slogdet, a)
        return sign, logarithm

    def qr(self, a: View, complete: bool) -> tuple[View, View]:
        q, r = self._run("qr", partial(_qr, complete=complete), a)
        return q, r

    def svd(self, a: View, complete: bool) -> tuple[View, View, View]:
        u, s, vh = self._run("svd", partial(np.linalg.svd, full_matrices=complete), a)
        return u, s, vh

    def svdvals(self, a: View) -> View:
        return self._run("svdvals", np.linalg.svdvals, a)[0]

    def eigh(self, a: View, vectors: bool) -> tuple[View, ...]:
        return self._run("eigh", np.linalg.eigh if vectors else np.linalg.eigvalsh, a)

    def eig(self, a: View, vectors: bool) -> tuple[View, ...]:
        return self._run("eig", partial(_eig, vectors=vectors), a)
