"""Stacks of matrices so small that a thread takes a whole one. See batched_tiny.h."""

from collections.abc import Iterator
from functools import cache

from ...._compiler.sources import Variant, variant
from ...._runtime.launch import Kernel
from ...._runtime.primitives.factorizations import INDEFINITE, SINGULAR
from ...._runtime.view import View
from ...._spec.dtypes import DType
from ...._spec.shapes import ceil_div
from ...gpu.backend import KernelBackend
from ..backend import CudaBackend
from ..flags import new_flag
from .batched_linalg import OPTIONS, element_defines, is_single, packed_strides, raise_if_set


@cache
def variant_of(dtype: DType, single: bool, order: int) -> Variant:
    """Return the kernels for matrices of this dtype and order."""
    defines = element_defines(dtype, single)
    return variant("cuda/linalg/batched_tiny.h", "", OPTIONS, **defines, ORDER=order)


def largest_order(backend: KernelBackend, dtype: DType) -> int:
    """Return the order up to which matrices are tiny."""
    tuning = backend.tuning.batched
    return tuning.max_tiny_complex_order if dtype.kind == "c" else tuning.max_tiny_order


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what factors tiny matrices of `dtype`."""
    for order in range(1, largest_order(backend, dtype) + 1):
        yield variant_of(dtype, is_single(backend, dtype), order)


class TinyLinalg:
    """The methods of `BatchedLinalg` that eliminate, for the stacks that it `takes`."""

    def __init__(self, backend: CudaBackend) -> None:
        self.backend = backend

    def takes(self, a: View) -> bool:
        return a.shape[1] <= largest_order(self.backend, a.dtype)

    def cholesky(self, a: View) -> View:
        out = self.backend.empty(a.shape, a.dtype)
        failed = new_flag(self.backend)
        self._launch("tiny_cholesky", a, 1, out, failed.argument)
        raise_if_set(failed, INDEFINITE)
        return out

    def solve(self, a: View, b: View | None) -> View:
        sides = a if b is None else b
        k = sides.shape[2]
        out = self.backend.empty(sides.shape, a.dtype)
        failed = new_flag(self.backend)
        self._launch("tiny_solve", a, k, out, failed.argument, b, packed_strides(sides), k)
        raise_if_set(failed, SINGULAR)
        return out

    def determinant(self, a: View, out: View, logarithm: View | None) -> bool:
        self._launch("tiny_determinant", a, 1, out, logarithm)
        return True

    def _launch(self, name: str, a: View, threads_per_matrix: int, *args: object) -> None:
        count, order, _ = a.shape
        threads = self.backend.group_size
        kernel = self.backend.plan_for(self._kernel, name, a.dtype, order)
        groups = ceil_div(count * threads_per_matrix, threads)
        kernel(groups, threads, count, a, packed_strides(a), *args)

    def _kernel(self, name: str, dtype: DType, order: int) -> Kernel:
        source = variant_of(dtype, is_single(self.backend, dtype), order)
        return self.backend.kernel_of(source, name)
