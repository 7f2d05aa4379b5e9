"""The base set of `cuda`: the portable one, and the kernels that only this device has."""

from collections.abc import Iterator

from ..._compiler.sources import Variant, variant
from ..._spec.dtypes import DType, bool_
from ..gpu import base_set
from ..gpu.backend import KernelBackend
from ..gpu.base_set import COMPLEX, FLOATS, REAL, USUAL, Part, each, scan_arithmetics
from ..gpu.scans import arithmetic
from . import libraries, scans, sorts
from .linalg import batched_linalg
from .matmul import products

_MOST_TILES = 2**20  # of a row of 64 GiB


def _chained_scan_variants(backend: KernelBackend, source: DType, op: str) -> Iterator[Variant]:
    for result, way in scan_arithmetics(source, op):
        for tiles in (1, _MOST_TILES):
            defines = arithmetic(source, result, way)
            chaining = scans.chained_defines(backend.tuning.scan, tiles)
            yield variant("cuda/scan/scan_chained.h", **defines, **chaining)


PARTS: list[Part] = [
    *base_set.PARTS,
    (1, each(products.variants, FLOATS)),
    (2, each(batched_linalg.variants, FLOATS)),
    (2, each(libraries.variants, FLOATS)),
    (3, each(_chained_scan_variants, [*USUAL, bool_], op="add")),
    (4, each(sorts.variants, [*REAL, bool_])),
    (5, each(products.variants, COMPLEX)),
    (5, each(batched_linalg.variants, COMPLEX)),
    (5, each(_chained_scan_variants, [*REAL, *COMPLEX], op="add")),
    (6, each(batched_linalg.variants, [*FLOATS, *COMPLEX], spills=True)),
    (7, each(_chained_scan_variants, [*REAL, *COMPLEX], op="multiply")),
]
