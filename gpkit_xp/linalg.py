"""The standard's `linalg` extension."""

import typing as _typing

from ._api.factorizations import (
    cholesky,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    matrix_power,
    matrix_rank,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
)
from ._api.norms import matrix_norm, vector_norm
from ._api.products import matmul, matrix_transpose, tensordot, vecdot
from ._api.spellings import missing_name as _missing_name
from ._api.vectors import cross, diagonal, outer, trace

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name(__name__, name)
