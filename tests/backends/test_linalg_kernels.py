"""The CUDA kernels of linalg and fft compile. No GPU is needed."""

import numpy as np
import pytest

from gpkit_xp._backends.cuda import compiler, libraries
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
        variant = batched_linalg.variant_of(file, np.dtype(dtype), spills=spill)
        assert kernel.encode() in compiled(variant, arch)


@pytest.mark.parametrize(("dtype", "order"), [("float32", 1), ("complex128", 3)])
def test_tiny_kernels_compile(dtype, order):
    assert b"tiny_solve" in compiled(tiny_linalg.variant_of(np.dtype(dtype), False, order), "75")


@pytest.mark.parametrize(
    ("file", "dtype"),
    [
        *[(file, "float32") for file in ("solve", "qr", "svd", "balance")],
        *[(file, "complex64") for file in ("cholesky", "determinant", "eigh", "eig")],
        ("tiny", "float32"),
    ],
)
def test_single_precision_kernels_have_no_float64_instruction(monkeypatch, file, dtype):
    monkeypatch.setattr(compiler, "_target_for", lambda arch: f"compute_{arch}")
    if file == "tiny":
        variant = tiny_linalg.variant_of(np.dtype(dtype), True, 3)
    else:
        variant = batched_linalg.variant_of(file, np.dtype(dtype), single=True)
    ptx = compiled(variant, "75")
    assert b".f32" in ptx and b".f64" not in ptx


def test_layout_kernels_compile():
    assert b"hermitian_planes" in compiled(libraries.layout_variant(np.dtype("float32")), "75")
