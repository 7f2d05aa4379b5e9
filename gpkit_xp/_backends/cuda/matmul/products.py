"""Matrix products on CUDA: our kernels for skinny shapes and for integers, else cuBLASLt."""

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from ...._compiler.sources import Variant
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...gpu import products
from ...gpu.backend import KernelBackend
from ...gpu.products import Run
from ..backend import CudaBackend
from . import padding, skinny_matmul

if TYPE_CHECKING:
    from .cublaslt import CublasLt

LARGEST_EXTENT = (1 << 31) - 16  # that cuBLASLt takes, once it is padded


@cache
def library(backend: CudaBackend) -> "CublasLt":
    """Return the device's cuBLASLt. Its bindings take time to import, so they wait until now."""
    backend.load_library("cublasLt")
    from .cublaslt import CublasLt

    return CublasLt(backend)


def is_small(backend: CudaBackend, out: View, a: View) -> bool:
    """Whether a launch takes longer than this product of stacks."""
    tuning = backend.tuning.cuda_matmul
    k = a.shape[2]
    return k <= tuning.direct_depth and out.size * k <= tuning.direct_terms


def precise(backend: CudaBackend, dtype: DType) -> DType:
    """Return the dtype for sums that cost no time: float64 for float32, if the GPU has it fast."""
    is_free = dtype == dtypes.float32 and skinny_matmul.is_supported(backend, dtype)
    return dtypes.float64 if is_free else products.arithmetic(dtype)[1]


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what multiplies the floating-point matrices that do not go to cuBLASLt."""
    yield products.direct_variant(dtype, products.arithmetic(dtype)[1])
    if dtype in skinny_matmul.DTYPES and backend.tuning.skinny.enabled:
        yield products.direct_variant(dtype, dtypes.float64)
        yield skinny_matmul.general_variant(dtype)


def fits_library(backend: CudaBackend, out: View, a: View, b: View) -> list[bool] | None:
    """Return which of the stacks have strides that cuBLASLt takes, or None if they are too long."""
    if max(*out.shape, a.shape[2]) > LARGEST_EXTENT:
        return None
    lt = library(backend)
    return [lt.takes(out, as_result=True), lt.takes(a), lt.takes(b)]


def _matrix(stack: View) -> View:
    return stack.reshape(stack.shape[1:])


class CudaProducts(products.GpuProducts):
    backend: CudaBackend

    def plan_stacks(self, out: View, a: View, b: View, use_tf32: bool) -> Run:
        backend = self.backend
        tuning = backend.tuning.cuda_matmul
        dtype = out.dtype
        _, m, n = out.shape
        k = a.shape[2]
        if is_small(backend, out, a):
            return products.plan_direct(backend, out, a, b, precise(backend, dtype))
        if m * n * k <= tuning.tiny_matrix_terms and k <= tuning.direct_depth:
            return products.plan_direct(backend, out, a, b, products.arithmetic(dtype)[1])
        run = None
        if dtype not in dtypes.INTEGER:
            run = self._plan_skinny(out, a, b) or self._plan_library(out, a, b, use_tf32)
        return run or super().plan_stacks(out, a, b, use_tf32)

    def _plan_skinny(self, out: View, a: View, b: View) -> Run | None:
        backend = self.backend
        tuning = backend.tuning
        batch, m, n = out.shape
        k = a.shape[2]
        is_long = max(m, n, k) >= tuning.skinny.least_length
        if batch > 1 or not is_long or not skinny_matmul.is_supported(backend, out.dtype):
            return None
        if m < n:
            run = self._plan_skinny(*(view.permute((0, 2, 1)) for view in (out, b, a)))
            return run and (lambda out, a, b: run(out, b, a))
        x, w = _matrix(a), _matrix(b)
        if k < m:
            if not skinny_matmul.apply_pays(tuning, x):
                return None
            rows = skinny_matmul.apply_tiling(tuning, x, w)
            return rows and skinny_matmul.plan_apply(backend, _matrix(out), x, w, rows)
        u = x.permute((1, 0))
        if not skinny_matmul.gram_pays(tuning, u, w):
            return None
        tiling = skinny_matmul.gram_tiling(tuning, u, w)
        return tiling and self.plan_gram(out, u, w, tiling)

    def plan_gram(self, out: View, u: View, v: View, tiling: skinny_matmul.GramTiling) -> Run:
        """Plan to set the stack `out` to `u.T @ v`."""
        parts, gram = skinny_matmul.plan_gram(self.backend, u, v, tiling)
        finish = products.plan_finish(self.backend, out, parts, dtypes.float64)
        return lambda out, u, v: finish(out, gram(u, v))

    def _plan_library(self, out: View, a: View, b: View, use_tf32: bool) -> Run | None:
        backend = self.backend
        fits = fits_library(backend, out, a, b)
        if fits is None:
            return None

        def plan_as_they_are(out: View, a: View, b: View) -> Run | None:
            plan = library(backend).plan("matmul", out, a, b, use_tf32=use_tf32)
            return plan.run if plan else None

        on_tensor_cores = out.itemsize == 2 or (use_tf32 and out.dtype == dtypes.float32)
        if on_tensor_cores and padding.pays(backend, out, a, b):
            return padding.plan(backend, (out, a, b), plan_as_they_are)
        if all(fits):
            return plan_as_they_are(out, a, b)
        return products.through_copies(partial(self.matmul, use_tf32=use_tf32), fits)
