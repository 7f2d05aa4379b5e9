"""The CUDA kernels of products and norms compile, and their tilings fit. No GPU is needed."""

import numpy as np
import pytest

import gpkit_xp as xp
from gpkit_xp._backends.cuda import cards, norms
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._backends.cuda.matmul import skinny_matmul
from gpkit_xp._backends.gpu import products
from gpkit_xp._compiler import sources
from gpkit_xp._core import for_read
from gpkit_xp._runtime.tuning import HOPPER

F16, BF16 = xp.extensions.float16, xp.extensions.bfloat16


def assert_compiles(path, name, defines, preamble="", arch="90a"):
    source = sources.assemble(path, {"GK_THREADS": 256, **defines}, preamble)
    assert name.encode() in compile_cubin(source, arch)


def tuning_of(arch):
    return cards.tuning_for(cards.typical(divmod(int(arch.removesuffix("a")), 10)))


def matrix(rows, columns, dtype):
    return for_read(xp.asarray(np.zeros((rows, columns), dtype), device="cpu"))


@pytest.mark.parametrize("dtype", [xp.int8, xp.complex128, BF16], ids=str)
def test_portable_kernels_compile(dtype):
    _, summed = products.arithmetic(dtype)
    preamble, defines = products.kernel_source(dtype, summed, "gelu_exact" if dtype == BF16 else "")
    fixed = (8, 4, 4) if dtype == xp.int8 else (4, 0, 0)
    defines |= products.tile_defines(HOPPER.matmul.staged_bytes // summed.itemsize, *fixed)
    assert_compiles("portable/linalg/matmul_tiled.h", "matmul_tiled", defines, preamble, arch="75")


@pytest.mark.parametrize(
    ("p", "q", "dtype", "arch"),
    [
        (128, None, xp.float32, "90a"),
        (128, None, xp.float32, "80"),
        (40, 3, xp.float64, "100"),
        (33, 30, xp.float64, "90a"),
    ],
)
def test_gram_compiles(p, q, dtype, arch):
    u = matrix(8, p, dtype)
    v = matrix(8, q, dtype) if q else u
    defines = skinny_matmul.gram_defines(u, v, skinny_matmul.gram_tiling(tuning_of(arch), u, v))
    assert_compiles("cuda/linalg/skinny_gram.h", "skinny_gram", defines, arch=arch)


@pytest.mark.parametrize("dtype", skinny_matmul.DTYPES, ids=str)
def test_the_stand_ins_compile(dtype):
    path, defines, _, _ = skinny_matmul.general_variant(dtype)
    assert_compiles(path, "general_gram", dict(defines))


@pytest.mark.parametrize(("k", "n", "dtype"), [(128, 4, xp.float32), (7, 17, xp.float64)])
def test_apply_compiles(k, n, dtype):
    x = matrix(8, k, dtype)
    tiling = skinny_matmul.apply_tiling(HOPPER, x, matrix(k, n, dtype))
    defines = skinny_matmul.apply_defines(matrix(8, n, dtype), x, tiling)
    assert_compiles("cuda/linalg/skinny_apply.h", "skinny_apply", defines)


@pytest.mark.parametrize(
    ("kind", "dtype", "n", "gather", "arch", "gamma", "beta"),
    [
        ("LAYERNORM", BF16, 768, False, "80", "Single", "T"),
        ("LAYERNORM", F16, 1031, False, "90a", "One", "Single"),
        ("LAYERNORM", xp.float32, 100_001, False, "90a", "T", "T"),
        ("RMSNORM", xp.float64, 4099, True, "75", "T", "Zero"),
        ("SOFTMAX", F16, 3, True, "90a", "One", "Zero"),
    ],
)
def test_norm_rows_compiles(kind, dtype, n, gather, arch, gamma, beta):
    tuning = tuning_of(arch)
    tiling = norms.row_tiling(tuning.norm, kind, n, dtype.itemsize)
    defines = norms.team_defines(kind, dtype, 2, tiling.cluster) | norms.row_defines(
        tiling, gather, tiling.cluster > 1
    )
    defines |= {"GAMMA": gamma, "BETA": beta}
    assert_compiles("cuda/norm/norm_rows.h", "norm_rows", defines, arch=arch)


@pytest.mark.parametrize(("dtype", "n"), [(BF16, 5), (xp.float32, 8192)])
def test_softmax_columns_compiles(dtype, n):
    tiling = norms.column_tiling(HOPPER.norm, n, dtype.itemsize)
    defines = norms.team_defines("SOFTMAX", dtype, 2, tiling.cluster) | norms.column_defines(tiling)
    assert_compiles("cuda/norm/softmax_columns.h", "softmax_columns", defines)


@pytest.mark.parametrize(
    ("kind", "dtype", "columns", "gamma", "beta"),
    [("LAYERNORM", BF16, 1, "Single", "T"), ("SOFTMAX", xp.float32, 8, "One", "Zero")],
)
def test_norm_long_compiles(kind, dtype, columns, gamma, beta):
    defines = norms.team_defines(kind, dtype, 1, 8)
    defines |= {"COLUMNS": columns, "GAMMA": gamma, "BETA": beta}
    assert_compiles("cuda/norm/norm_long.h", "norm_long", defines)


def test_resize_compiles():
    assert_compiles("cuda/linalg/resize.h", "resize", {"T": "u16"}, arch="75")


LENGTHS = [*range(1, 4200), *range(4200, 600_000, 997)]


@pytest.mark.parametrize("max_cluster", [1, 8])
@pytest.mark.parametrize(
    ("kind", "itemsize"), [("LAYERNORM", 2), ("SOFTMAX", 2), ("RMSNORM", 4), ("LAYERNORM", 8)]
)
def test_a_team_has_room_for_its_slice(kind, itemsize, max_cluster):
    tuning = HOPPER.norm._replace(max_cluster=max_cluster)
    for n in LENGTHS:
        if rows := norms.row_tiling(tuning, kind, n, itemsize):
            members = rows.team * rows.cluster
            edges = n - (n // rows.pack - rows.ragged) * rows.pack
            assert members * rows.items * rows.pack >= n - edges, n
            assert edges <= members * rows.ragged, n
            assert rows.threads <= 1024 and rows.threads % rows.team == rows.threads % 32 == 0, n
            assert rows.cluster <= max_cluster, n
        else:
            assert n * itemsize > (128 << 10) * max_cluster, n
        if columns := norms.column_tiling(tuning, n, itemsize):
            assert columns.threads * columns.cluster // columns.columns * columns.items >= n, n
            assert columns.cluster * columns.columns <= columns.threads <= 1024, n
