"""The CUDA kernels of linalg and fft compile. No GPU is needed."""

import numpy as np
import pytest

from gpkit_xp._backends.cuda import libraries
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._backends.cuda.linalg import batched_linalg
from gpkit_xp._compiler import sources


def compiled(file, defines, arch):
    source = sources.assemble(f"cuda/linalg/{file}.h", {"GK_THREADS": 256, **defines})
    return compile_cubin(source, arch, batched_linalg.OPTIONS)


@pytest.mark.parametrize(
    ("file", "kernel", "dtypes"),
    [
        ("elimination", "batched_solve", ("float32", "complex128")),
        ("qr", "batched_qr", ("float64", "complex64")),
        ("jacobi", "batched_svd", ("float32", "complex128")),
        ("eig", "batched_eig", ("complex64", "complex128")),
        ("balance", "batched_balance", ("float32", "float64")),
        ("tridiagonal", "eigenpairs", ("float32", "float64")),
        ("gram", "batched_gram", ("float64", "float64")),
    ],
)
def test_small_kernels_compile(file, kernel, dtypes):
    for dtype, spill, arch in zip(dtypes, (False, True), ("90a", "75"), strict=True):
        defines = batched_linalg.defines(np.dtype(dtype), spill)
        assert kernel.encode() in compiled(f"batched_{file}", defines, arch)


def test_layout_kernels_compile():
    defines = libraries.layout_defines(np.dtype("float32"))
    assert b"hermitian_planes" in compiled("library_layouts", defines, "75")
