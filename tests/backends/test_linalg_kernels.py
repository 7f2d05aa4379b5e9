"""The CUDA kernels of linalg and fft compile. No GPU is needed."""

import numpy as np
import pytest

from gpkit_xp._backends.cuda import libraries
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._backends.cuda.linalg import batched_linalg, tiny_linalg
from gpkit_xp._compiler import sources


def compiled(variant, arch):
    source, options = sources.unit_of(variant, {"GK_THREADS": 256})
    return compile_cubin(source, arch, options)


@pytest.mark.parametrize(
    ("file", "kernel", "dtypes"),
    [
        ("cholesky", "batched_cholesky", ("float64", "complex64")),
        ("solve", "batched_solve", ("float32", "complex128")),
        ("determinant", "factored_determinant", ("float32", "complex128")),
        ("qr", "batched_qr", ("float64", "complex64")),
        ("svd", "batched_svd", ("float32", "complex128")),
        ("eigh", "batched_eigh", ("float32", "complex128")),
        ("eig", "batched_eig", ("complex64", "complex128")),
        ("balance", "batched_balance", ("float32", "float64")),
        ("tridiagonalize", "tridiagonalize", ("float32", "float64")),
        ("eigenpairs", "eigenpairs", ("float32", "float64")),
        ("gram", "batched_gram", ("float64", "float64")),
    ],
)
def test_small_kernels_compile(file, kernel, dtypes):
    for dtype, spill, arch in zip(dtypes, (False, True), ("90a", "75"), strict=True):
        variant = batched_linalg.variant_of(file, np.dtype(dtype), spill)
        assert kernel.encode() in compiled(variant, arch)


@pytest.mark.parametrize(("dtype", "order"), [("float32", 1), ("complex128", 3)])
def test_tiny_kernels_compile(dtype, order):
    assert b"tiny_solve" in compiled(tiny_linalg.variant_of(np.dtype(dtype), order), "75")


def test_layout_kernels_compile():
    assert b"hermitian_planes" in compiled(libraries.layout_variant(np.dtype("float32")), "75")
