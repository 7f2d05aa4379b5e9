"""The base set: the sources that serve every standard call, at any shape, in the common dtypes.

The module that launches a kernel also lists its variants, with the function that chooses among
them. This one says for which dtypes, and in what order they are built.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from ..._compiler import opcodes, scan_layout
from ..._compiler.sources import Source, Variant
from ..._spec.dtypes import (
    DType,
    bool_,
    complex64,
    complex128,
    float32,
    float64,
    int16,
    int32,
    int64,
    uint8,
)
from . import (
    gather_scatter,
    histogram,
    products,
    radix_select,
    sampling,
    scatter_add,
    selection,
    sorts,
)
from .backend import KernelBackend

Lister: TypeAlias = Callable[[KernelBackend], Iterable[Source]]
Part: TypeAlias = tuple[int, Lister]  # those of a lower rank are built first

FLOATS = (float32, float64)
COMPLEX = (complex64, complex128)
INTEGERS = (int64, int32, uint8)
USUAL = (*FLOATS, int64)
REAL = (*FLOATS, *INTEGERS)


def each(lister: Callable[..., Iterable[Source]], dtypes: Iterable[DType], **more: Any) -> Lister:
    """Return what lists `lister(backend, dtype, **more)`, for the `dtypes` that a device has."""

    def list_all(backend: KernelBackend) -> Iterator[Source]:
        for dtype in filter(backend.supports, dtypes):
            yield from lister(backend, dtype, **more)

    return list_all


def _scan_variants(backend: KernelBackend, source: DType, op: str) -> Iterator[Variant]:
    return scan_layout.variants(backend.target, source, op)


def _interpreter(level: int) -> Lister:
    return lambda backend: [backend.interpreter_source(level)]


PARTS: list[Part] = [
    (0, _interpreter(opcodes.COMMON)),
    (0, _interpreter(opcodes.REAL)),
    (1, each(selection.variants, USUAL)),
    (1, each(sorts.variants, USUAL)),
    (1, each(histogram.variants, [int64])),
    (1, _interpreter(opcodes.COMPLEX)),  # the longest build, for which `--warm` would wait last
    (2, each(gather_scatter.variants, [int64])),
    (3, each(sampling.variants, REAL)),
    (3, each(_scan_variants, [*USUAL, bool_], op="add")),
    (4, each(selection.variants, [*REAL, *COMPLEX])),
    (4, each(sorts.variants, [*REAL, bool_])),
    (4, each(sorts.variants, REAL, descending=True)),
    (4, each(histogram.variants, [*INTEGERS, bool_])),
    (4, each(gather_scatter.variants, [int32])),
    (5, each(gather_scatter.variants, [uint8])),  # `unique_inverse` indexes a table with values
    (5, each(products.variants, INTEGERS)),
    (5, each(_scan_variants, [*REAL, *COMPLEX], op="add")),
    (6, each(_scan_variants, [*REAL, *COMPLEX], op="multiply")),
    # For `gpkit_xp.numpy`. A histogram numbers its bins with the narrowest of its indices.
    (3, each(radix_select.variants, USUAL)),
    (3, each(histogram.binning_variants, FLOATS)),
    (3, each(scatter_add.variants, USUAL, indices=[int64, int16])),
    (5, sampling.rejection_variants),
    (6, each(radix_select.variants, REAL)),
    (6, each(scatter_add.variants, [*USUAL, int32], indices=INTEGERS)),
]
# What a device needs besides if it has no library for products.
WITHOUT_LIBRARIES: list[Part] = [(1, each(products.variants, [*FLOATS, *COMPLEX]))]


def sources_of(backend: KernelBackend, parts: Iterable[Part]) -> Iterator[Source]:
    """Yield each source of `parts` once, by rank."""
    seen = set()
    for _, lister in sorted(parts, key=lambda part: part[0]):
        for source in lister(backend):
            if source not in seen:
                seen.add(source)
                yield source
