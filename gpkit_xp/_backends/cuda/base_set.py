"""The base set of `cuda`: the portable one, and the kernels that only this device has."""

from ..._spec.dtypes import bool_
from ..gpu import base_set
from ..gpu.base_set import COMPLEX, FLOATS, REAL, Part, each
from . import cub_sort, libraries
from .architecture import COURIER
from .linalg import batched_linalg, tiny_linalg
from .matmul import products

PARTS: list[Part] = [
    *base_set.PARTS,
    (1, lambda _: [COURIER]),
    (1, each(products.variants, FLOATS)),
    (2, each(batched_linalg.variants, FLOATS)),
    (2, each(libraries.variants, FLOATS)),
    (3, each(tiny_linalg.variants, FLOATS)),
    (4, each(cub_sort.variants, [*REAL, bool_])),
    (5, each(products.variants, COMPLEX)),
    (5, each(batched_linalg.variants, COMPLEX)),
    (5, each(tiny_linalg.variants, COMPLEX)),
    (6, each(batched_linalg.variants, [*FLOATS, *COMPLEX], spills=True)),
]
