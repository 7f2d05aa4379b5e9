"""Each route of the norms and of FP8 on `cuda`, on both sides of its thresholds."""

import pytest
from fp8 import BF16, E4M3, E5M2, Problem, check_quantize, sample
from layers import check_norm
from routes import FLOATS, HALVES, Route, cases, dtypes, tuning

from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.norms import MAX_THREADS, SECTOR, WARP

pytestmark = pytest.mark.devices("cuda")
ROWS, COLUMNS, LONG = "norm_rows", "softmax_columns", "norm_long"
# The norms share their routes, and each length is a build, so a dtype tries just one of them.
KINDS = {
    "float32": "softmax",
    "float64": "layernorm",
    "float16": "rmsnorm",
    "bfloat16": "layernorm",
}
OURS, LIBRARY = "fp8_gemm", "cublasLtMatmul"


@pytest.fixture
def card(device):
    return get_backend(device).card


@pytest.fixture
def bulk_copies(card):
    if not card.has_bulk_copies:
        pytest.skip("it takes a GPU with bulk copies")


@pytest.fixture
def clusters(card):
    if not card.has_clusters:
        pytest.skip("it takes a GPU with clusters")


@pytest.fixture
def hopper(card):
    if not card.has_warpgroup_products:
        pytest.skip("it takes a Hopper GPU")


needs_hopper = pytest.mark.usefixtures("hopper")


def require_kernels(dtype):
    if dtype.itemsize == 2 and not get_backend(None).card.has_16_bit_rounding:
        pytest.skip("this GPU leaves 16-bit norms to the reductions")


def rows(n, dtype, layout="C"):
    require_kernels(dtype)
    return Route(check_norm, KINDS[dtype.name], (37 if n < 5000 else 2, n), dtype, layout)


def packs(count, dtype):
    """The route of rows of `count` full packs."""
    return rows(count * 16 // dtype.itemsize, dtype)


def columns(n, dtype):
    require_kernels(dtype)
    return Route(check_norm, "softmax", (n, 37 if n < 5000 else 3), dtype, axis=0)


@dtypes(KINDS)
def test_a_row_that_packs_do_not_divide_has_smaller_ones_or_ragged_edges(device, dtype):
    pack = 16 // dtype.itemsize
    longest = tuning().norm.ragged_above_packs * pack
    for n, expected in ((longest - 1, (1, False)), (longest + 1, (pack, True))):
        macros = rows(n, dtype).macros(ROWS)
        assert (macros["PACK"], macros["RAGGED"]) == expected


@pytest.mark.usefixtures("bulk_copies")
@dtypes(KINDS)
def test_long_dense_rows_are_prefetched(device, dtype):
    enough = tuning().norm.prefetch_from_row_bytes // 16
    assert not packs(enough - 1, dtype).macros(ROWS)["PREFETCH"]
    assert packs(enough, dtype).macros(ROWS)["PREFETCH"]
    macros = rows(enough * 16 // dtype.itemsize, dtype, "offset").macros(ROWS)
    assert macros["GATHER"] and not macros["PREFETCH"]


@pytest.mark.usefixtures("clusters")
@dtypes(KINDS)
def test_a_team_grows_from_a_warp_to_a_group_to_a_cluster(device, dtype):
    limits = tuning().norm
    warp = limits.packs_per_thread * WARP
    good = limits.most_packs_per_thread * limits.good_threads
    roomy = limits.roomy_packs_per_thread * limits.roomy_threads
    for count, macro, before, after in (
        (warp, "WIDE", False, True),
        (limits.long_row_packs, "ITEMS", limits.packs_per_thread, limits.most_packs_per_thread - 1),
        (good, "REGISTERS", 64, limits.roomy_registers),
        (roomy, "CLUSTER", 1, 2),
    ):
        assert packs(count, dtype).macros(ROWS)[macro] == before
        assert packs(count + 1, dtype).macros(ROWS)[macro] == after


@cases(KINDS)
def test_a_row_that_outgrows_the_registers_is_read_again_then_reduced(dtype, lower):
    limits = lower("norm", max_cluster=1, longest_share=128)
    threads = MAX_THREADS * limits.max_cluster
    assert packs(limits.most_packs_per_thread * threads, dtype).among(ROWS, LONG) == [ROWS]
    assert packs(limits.most_packs_per_thread * threads + 1, dtype).among(ROWS, LONG) == [LONG]
    assert rows(limits.longest_share * threads, dtype).among(ROWS, LONG) == [LONG]
    assert rows(limits.longest_share * threads + 1, dtype).among(ROWS, LONG) == []


@cases(KINDS)
def test_a_column_goes_from_one_thread_to_the_reductions(dtype, lower):
    limits = lower("norm", max_cluster=1, longest_share=128)
    held = max(dtype.itemsize, 4)
    items = limits.column_bytes_per_thread // held
    assert not columns(items, dtype).macros(COLUMNS)["WIDE"]
    assert columns(items + 1, dtype).macros(COLUMNS)["WIDE"]

    by_warps = items * limits.good_threads * limits.max_cluster // WARP
    assert columns(by_warps, dtype).macros(COLUMNS)["COLUMNS"] == WARP
    assert columns(by_warps + 1, dtype).macros(COLUMNS)["COLUMNS"] == WARP // 2

    threads = MAX_THREADS * limits.max_cluster
    on_chip = items * threads // (SECTOR // dtype.itemsize)
    longest = limits.longest_share * threads // (SECTOR // held)
    for n, expected in (
        (on_chip, [COLUMNS]),
        (on_chip + 1, [LONG]),
        (longest, [LONG]),
        (longest + 1, []),
    ):
        assert columns(n, dtype).among(COLUMNS, LONG) == expected


def gemm(problem, dtype=BF16):
    (name,) = Route(problem.check, dtype).among(OURS, LIBRARY)
    return name


@needs_hopper
@cases(["bfloat16"])
def test_many_rows_with_scales_per_line_go_to_the_library(dtype, lower):
    m = lower("fp8", library_rows=64).library_rows
    assert gemm(Problem(m - 16, 48, 160, "line"), dtype) == OURS
    assert gemm(Problem(m, 48, 160, "line"), dtype) == LIBRARY
    assert gemm(Problem(m, 48, 160, "block"), dtype) == OURS


@needs_hopper
@dtypes(["float32", *HALVES])
def test_one_aligned_product_with_scales_per_tensor_goes_to_the_library(device, dtype):
    for types in ((E4M3, E4M3), (E5M2, E4M3)):
        assert gemm(Problem(32, 48, 160, "tensor", types=types), dtype) == LIBRARY
    assert gemm(Problem(32, 48, 160, "tensor", batches=((3,), ())), dtype) == LIBRARY
    assert gemm(Problem(32, 48, 160, "tensor", batches=((3,), (3,))), dtype) == OURS
    assert gemm(Problem(32, 40, 160, "tensor"), dtype) == OURS
    assert gemm(Problem(32, 48, 152, "tensor"), dtype) == OURS


@needs_hopper
def test_an_fp8_result_is_ours(device):
    route = Route(Problem(32, 48, 160, "tensor").check, E4M3, scale_out=64.0)
    assert route.among(OURS, LIBRARY) == [OURS]


@needs_hopper
def test_the_tiles_grow_with_the_product(device):
    for shape, tile in (
        ((60, 60, 256), (64, 32)),
        ((60, 7000, 256), (64, 64)),
        ((4096, 4096, 256), (128, 256)),
    ):
        macros = Route(Problem(*shape).check, BF16).macros(OURS)
        assert (macros["TILE_M"], macros["TILE_N"]) == tile


@cases(FLOATS + HALVES)
def test_a_block_that_outgrows_a_team_is_quantized_by_the_cores_ops(dtype, lower):
    limits = lower("quantize", max_team=64)
    height = limits.max_team * limits.max_held // 128
    values = sample((2 * height + 5, 256), dtype)
    assert "quantize" in Route(check_quantize, values, (height, 128)).names
    assert "quantize" not in Route(check_quantize, values, (height + 1, 128)).names


@dtypes(FLOATS + HALVES)
def test_the_quantizer_loads_runs_where_they_divide_the_rows(device, dtype):
    for width, block, run in ((256, 128, 8), (252, 128, 1), (256, 124, 1)):
        route = Route(check_quantize, sample((5, width), dtype), (1, block))
        assert route.macros("quantize")["RUN"] == run
