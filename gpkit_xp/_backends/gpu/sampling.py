"""Launches the kernels of csrc/portable/random/."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import get_args

import numpy as np

from ..._compiler.sources import Variant, variant
from ..._runtime.primitives.sampling import (
    ATTEMPTS,
    INVERTED_BELOW,
    LONGEST_INVERSION,
    Draw,
    Law,
    Sampling,
)
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend


def _lanes(dtype: DType) -> int:
    return 4 if dtype == dtypes.float32 else 2


@cache
def _variant(dtype: DType) -> Variant:
    floating = dtype in dtypes.FLOATING
    return variant(
        "portable/random/sampling.h",
        GK_T=dtypes.c_type(dtype) if floating else f"u{8 * dtype.itemsize}",
        GK_FLOATING=floating,
        GK_LANES=_lanes(dtype),
        GK_ATTEMPTS=ATTEMPTS,
    )


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what draws numbers of `dtype`."""
    yield _variant(dtype)


@cache
def rejection_variant(law: Law) -> Variant:
    """Return what draws from `law`."""
    return variant(
        "portable/random/rejection.h",
        TRY=f"try_{law}",
        COUNTS=law != "gamma",
        ATTEMPTS=ATTEMPTS,
        INVERTED_BELOW=INVERTED_BELOW,
        LONGEST_INVERSION=LONGEST_INVERSION,
    )


def rejection_variants(backend: KernelBackend) -> Iterator[Variant]:
    """Yield what draws from each law."""
    yield from map(rejection_variant, get_args(Law))


class GpuSampling(Sampling[KernelBackend]):
    def uniform(self, out: View, draw: Draw) -> None:
        self._launch("sample_uniform", out, draw)

    def normal(self, out: View, draw: Draw) -> None:
        self._launch("sample_normal", out, draw)

    def integers(self, out: View, draw: Draw, low: int, span: int) -> None:
        self._launch("sample_integers", out, draw, low % 2**64, span % 2**64, 2**64 % span)

    def by_rejection(self, law: Law, out: View, draw: Draw, parameters: Sequence[View]) -> None:
        threads = self.backend.group_size
        kernel = self.backend.kernel_of(rejection_variant(law), "sample_by_rejection")
        first, second = parameters[0], parameters[-1]
        operands = (out, first, second, first.size > 1, second.size > 1, out.size)
        kernel(ceil_div(out.size, threads), threads, *operands, *map(np.uint64, draw))

    def _launch(self, name: str, out: View, draw: Draw, *parameters: int) -> None:
        backend = self.backend
        lanes = _lanes(out.dtype)
        kernel = backend.kernel_of(_variant(out.dtype), name)
        groups = ceil_div(out.size, lanes * backend.group_size)
        groups = min(groups, backend.tuning.sampling.groups_per_unit * backend.compute_units)
        kernel(groups, backend.group_size, out, out.size, *map(np.uint64, (*draw, *parameters)))
