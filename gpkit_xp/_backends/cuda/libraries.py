"""What the callers of cuSOLVER and cuFFT share: failures, and the kernels of library_layouts.h."""

from collections.abc import Callable, Iterator
from ctypes import c_size_t
from functools import cache
from typing import NamedTuple, TypeVar

from ..._compiler.sources import Variant, variant
from ..._runtime.launch import Kernel
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.errors import DeviceError
from ..._spec.shapes import ceil_div
from ..gpu.backend import KernelBackend
from .backend import CudaBackend
from .driver import toolkit

T = TypeVar("T")

DATA_TYPES = {dtypes.float32: 0, dtypes.float64: 1, dtypes.complex64: 4, dtypes.complex128: 5}
# With less free memory than this, any failure counts as a lack of it: the libraries load their code
# on first use, and call it an internal error if that does not fit.
SCARCE = 512 << 20


class Library(NamedTuple):
    """A maths library, its exception, and the status that says that it could not allocate."""

    name: str
    error: type[Exception]
    out_of_memory: int

    def attempt(self, backend: CudaBackend, what: str, work: Callable[[], T]) -> T:
        """Return `work()`. If memory is short, free what can be freed and call it once more."""
        try:
            return self._translated(backend, what, work)
        except MemoryError:
            pass
        backend.drop_caches()
        backend.pool.trim()
        return self._translated(backend, what, work)

    def _translated(self, backend: CudaBackend, what: str, work: Callable[[], T]) -> T:
        try:
            with backend.current():
                return work()
        except self.error as error:
            status, words = getattr(error, "status", None), str(error)
        except RuntimeError as error:
            if type(error).__name__ != "FunctionNotFoundError":  # nvmath does not export it
                raise
            raise DeviceError(
                f"the {self.name} that is loaded is too old for {what} ({error}); {toolkit.cure()}"
            ) from None
        free, total = c_size_t(), c_size_t()
        backend.call("cuMemGetInfo_v2", free, total)
        if status != self.out_of_memory and free.value >= SCARCE:
            raise DeviceError(f"{self.name} failed on {backend.device} for {what}: {words}")
        raise MemoryError(
            f"{self.name} ran out of memory on {backend.device} for {what}: arrays hold "
            f"{backend.pool.in_use:,} bytes, and {free.value:,} of {total.value:,} are free"
        )


@cache
def layout_variant(dtype: DType) -> Variant:
    """Return library_layouts.h for the precision of `dtype`."""
    return variant(
        "cuda/linalg/library_layouts.h",
        T=dtypes.c_type(dtypes.complex_of(dtype)),
        R=dtypes.c_type(dtypes.real_of(dtype)),
    )


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what the calls of cuSOLVER and cuFFT need around them."""
    yield layout_variant(dtype)


def _layout_kernel(backend: CudaBackend, name: str, dtype: DType) -> Kernel:
    return backend.kernel_of(layout_variant(dtype), name)


def relayout(backend: CudaBackend, name: str, dtype: DType, threads: int, *args: object) -> None:
    """Launch a kernel of library_layouts.h on at least `threads` threads."""
    kernel = backend.plan_for(_layout_kernel, backend, name, dtype)
    kernel(ceil_div(threads, backend.group_size), backend.group_size, *args)
