"""Factorizations on CUDA: our kernels for small matrices and for tall ones, else cuSOLVER."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, cast

from ...._runtime.primitives.factorizations import Factorizations, identities_like, transposed
from ...._runtime.primitives.products import Products
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.errors import LinAlgError
from ..backend import CudaBackend
from ..matmul.products import CudaProducts
from .batched_linalg import BatchedLinalg
from .gram_qr import GramQr, SingleGramQr, is_narrow, is_tall
from .tiny_linalg import TinyLinalg

if TYPE_CHECKING:
    from .cusolver import Cusolver

Results = tuple[View, ...]


def _upright(a: View) -> View:
    return transposed(a) if a.shape[1] < a.shape[2] else a


def _in_order(a: View, results: Results) -> tuple[View, View, View]:
    """Return U, S and Vh of `a` from S, U and Vh of `_upright(a)`."""
    s, u, vh = results
    return (transposed(vh), s, transposed(u)) if a.shape[1] < a.shape[2] else (u, s, vh)


class CudaFactorizations(Factorizations[CudaBackend]):
    def __init__(self, backend: CudaBackend) -> None:
        super().__init__(backend)
        self.batched = BatchedLinalg(backend)
        self.tiny = TinyLinalg(backend)

    @cached_property
    def library(self) -> "Cusolver":
        """It takes long to load, so it waits for the first large matrix."""
        self.backend.load_library("cusolver")
        from .cusolver import Cusolver

        return Cusolver(self.backend)

    @cached_property
    def products(self) -> CudaProducts:
        return cast("CudaProducts", self.backend.get(Products))

    def cholesky(self, a: View) -> View:
        factor = self._eliminator(a).cholesky(a)
        return self.library.cholesky(a) if factor is None else factor

    def solve(self, a: View, b: View) -> View:
        x = self._eliminator(a).solve(a, b)
        return self.library.solve(a, b) if x is None else x

    def inverse(self, a: View) -> View:
        x = self._eliminator(a).solve(a, None)
        return self.library.solve(a, identities_like(a)) if x is None else x

    def det(self, a: View) -> View:
        return self._determinant(a, None)

    def slogdet(self, a: View) -> tuple[View, View]:
        logarithm = self.backend.empty(a.shape[:1], dtypes.real_of(a.dtype))
        return self._determinant(a, logarithm), logarithm

    def qr(self, a: View, complete: bool) -> tuple[View, View]:
        q, r = (
            self.batched.qr(a, complete)
            or (None if complete else self._each_tall(a, GramQr.qr))
            or self.library.qr(a, complete)
        )
        return q, r

    def quick_svd(self, a: View, vectors: bool) -> Results | None:
        upright = _upright(a)
        batch, _, n = upright.shape
        found = self._each_tall(upright, lambda tall: tall.svd(vectors))
        # Checking a few matrices first takes a good part of the time that their SVD does.
        if found is None and batch <= self.backend.tuning.batched.few_matrices:
            found = self.batched.svd(upright, n if vectors else 0, unchecked=True)
        return _in_order(a, found) if found and vectors else found

    def svd(self, a: View, complete: bool) -> tuple[View, View, View]:
        return _in_order(a, self.singular(_upright(a), (max if complete else min)(a.shape[1:])))

    def svdvals(self, a: View) -> View:
        return self.singular(_upright(a), 0)[0]

    def singular(self, a: View, k: int) -> Results:
        """Return S of matrices that are not wide, then unless `k` is 0, U of `k` columns and Vh."""
        return self.batched.svd(a, k) or self.library.svd(a, k)

    def eigh(self, a: View, vectors: bool) -> Results:
        try:
            return self.batched.eigh(a, vectors) or self.library.eigh(a, vectors)
        except LinAlgError:
            if a.dtype in dtypes.DOUBLE:
                raise
        # In single precision the library fails to converge on some matrices of very low rank.
        clone = self.backend.clone
        w, *rest = self.eigh(clone(a, dtypes.promote("eigh", a.dtype, dtypes.float64)), vectors)
        return clone(w, dtypes.real_of(a.dtype)), *(clone(v, a.dtype) for v in rest)

    def eig(self, a: View, vectors: bool) -> Results:
        if found := self.batched.eig(a, vectors):
            return found
        # The library does not promise to balance.
        balanced, lines = self.batched.balance(a)
        w, *rest = self.library.eig(balanced, vectors)
        del balanced
        return w, *(self.batched.restore_eigenvectors(v, lines) for v in rest)

    def _eliminator(self, a: View) -> TinyLinalg | BatchedLinalg:
        return self.tiny if self.tiny.takes(a) else self.batched

    def _determinant(self, a: View, logarithm: View | None) -> View:
        out = self.backend.empty(a.shape[:1], a.dtype)
        if not self._eliminator(a).determinant(a, out, logarithm):
            factors, pivots = self.library.lu(a)
            self.batched.factored_determinant(factors, pivots, out, logarithm)
        return out

    def _each_tall(self, a: View, factorize: Callable[[GramQr], Results | None]) -> Results | None:
        """Return the stacked results of tall matrices, unless one of them declines."""
        backend = self.backend
        batch = a.shape[0]
        if not is_tall(backend.tuning.gram_qr, a):
            return None
        if batch > backend.tuning.batched.few_matrices and self.batched.prefers(a):
            return None
        in_single = a.dtype == dtypes.float32 and not backend.tuning.has_fast_float64
        if in_single and not is_narrow(backend.tuning.gram_qr, a):
            return None
        route = SingleGramQr if in_single else GramQr
        stacks: Results = ()
        for index in range(batch):
            results = factorize(route(self, a.slice(0, index, 1)))
            if results is None or batch == 1:
                return results
            stacks = stacks or tuple(backend.empty((batch, *x.shape[1:]), x.dtype) for x in results)
            for stack, result in zip(stacks, results, strict=True):
                backend.copy(stack.slice(0, index, 1), result)
        return stacks
