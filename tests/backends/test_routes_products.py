"""Each route of the matrix products and of the linear layer, on both sides of its thresholds."""

import math

import pytest
from helpers import dev, host, same
from layers import check_linear
from layouts import LAYOUTS, laid_out
from routes import (
    COMPLEX,
    FLOATS,
    HALVES,
    INTEGERS,
    NUMERIC,
    Route,
    cases,
    dtypes,
    hardware,
    tuning,
)
from samples import exact_product, random_array, whole_numbers

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.matmul import skinny_matmul
from gpkit_xp._spec.shapes import ceil_div

pytestmark = pytest.mark.devices("opencl", "cuda")
DIRECT, TILED, LIBRARY = "matmul_direct", "matmul_tiled", "cublasLtMatmul"
GRAM, APPLY = "skinny_gram", "skinny_apply"
KERNELS = (DIRECT, TILED, LIBRARY, GRAM, APPLY, "matmul_finish", "resize")
# The tiles of the portable kernels depend on a dtype through the size of its sums alone.
EACH_SIZE = ("float32", "int64", "complex128")
needs_skinny = pytest.mark.usefixtures("skinny")


@pytest.fixture
def skinny(device, retune):
    retune("fusion", most_vector_terms=0)
    if not skinny_matmul.is_supported(get_backend(device), xp.float64):
        pytest.skip("the skinny kernels are not used on this GPU")


def product(m, k, n, dtype, batch=(), layout="C", **options):
    """The route of (m, k) by (k, n). `layout` is that of the first."""
    a, b = whole_numbers((*batch, m, k), dtype, 1), whole_numbers((*batch, k, n), dtype, 2)
    route = Route(xp.extensions.matmul, laid_out(a, layout), dev(b), **options)
    same(route.result, exact_product(a, b))
    return route


def first(*problem, **options):
    return product(*problem, **options).first(*KERNELS)


# Folds.


@dtypes(INTEGERS + FLOATS + COMPLEX, ["float32"])
def test_a_modest_matrix_times_a_vector_is_a_fold(device, dtype, retune):
    limits = retune("fusion", most_vector_terms=40 * 70)
    depth = limits.most_vector_terms // 40
    for m, n in ((40, 1), (1, 40)):
        assert first(m, depth, n, dtype) is None
        assert first(m, depth + 1, n, dtype) is not None
    assert first(20, depth, 2, dtype) is not None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_that_fold_takes_any_layout_and_stack(device, layout):
    for batch in ((), (3,)):
        assert first(33, 300, 1, xp.float64, batch, layout) is None
        assert first(1, 300, 33, xp.float64, batch, layout) is None


# The portable kernels.


@dtypes(INTEGERS, EACH_SIZE)
def test_a_short_sum_has_a_thread_for_each_element(device, dtype):
    depth = tuning().matmul.direct_depth
    assert first(5, depth, 7, dtype) == DIRECT
    assert first(5, depth + 1, 7, dtype) == TILED


@cases(INTEGERS, EACH_SIZE, real=["int8"])
def test_a_longer_sum_too_if_small_matrices_fill_the_device(dtype, lower):
    limits = lower("matmul", groups_per_unit=2, direct_depth_crowded=80)
    units, threads = hardware()
    full = limits.groups_per_unit * units  # matrices that each fill a group
    m, n = threads // 8, 8
    short, longest = limits.direct_depth + 1, limits.direct_depth_crowded
    assert first(m, short, n, dtype, (full - 1,)) == TILED
    assert first(m, longest, n, dtype, (full,)) == DIRECT
    assert first(m, longest + 1, n, dtype, (full,)) == TILED
    assert first(m + 1, short, n, dtype, (full,)) == TILED


@cases(INTEGERS, EACH_SIZE)
def test_a_long_sum_is_cut_if_there_are_few_tiles(dtype, lower):
    limits = lower("matmul", groups_per_unit=2)
    few = limits.groups_per_unit * hardware()[0] // 2
    span = limits.shortest_span
    assert product(20, span, 19, dtype).among(*KERNELS) == [TILED]
    assert product(20, span + 1, 19, dtype, (few,)).among(*KERNELS) == [TILED, "matmul_finish"]
    assert product(20, span + 1, 19, dtype, (few + 1,)).among(*KERNELS) == [TILED]


@cases(INTEGERS, EACH_SIZE)
def test_large_matrices_have_a_kernel_of_their_own(dtype, lower):
    lower("cuda_matmul", direct_terms=0)
    limits = lower("matmul", large_extent_per_thread=9)
    extent = limits.large_extent_per_thread * math.isqrt(hardware()[1])
    depth = limits.large_depth
    for m, k, is_large in (
        (extent, depth, True),
        (extent - 1, depth, False),
        (extent, depth - 1, False),
    ):
        macros = product(m, k, extent + 1, dtype).macros(TILED)
        assert (macros["SIDE_BITS"] > 0) == is_large
        assert macros["EACH"] == (8 if is_large and dtype.itemsize <= 4 else 4)


# cuBLASLt.


def general(dtype):
    return TILED if dtype.kind in "iu" else LIBRARY


@cases(NUMERIC)
def test_a_small_product_is_done_before_the_library_would_start(dtype, lower):
    limits = lower("cuda_matmul", direct_terms=1 << 18)
    depth = limits.direct_depth
    rows = limits.direct_terms // (depth * 64)
    assert first(rows, depth, 64, dtype) == DIRECT
    assert first(rows + 1, depth, 64, dtype) == general(dtype)
    assert first(24, depth + 1, 24, dtype) == general(dtype)


@cases(NUMERIC)
def test_so_is_a_long_stack_of_tiny_matrices(dtype, lower):
    limits = lower("cuda_matmul", direct_terms=1 << 14)
    batch = (limits.direct_terms // limits.tiny_matrix_terms + 1,)
    depth = limits.tiny_matrix_terms // (16 * 32)
    assert first(16, depth, 32, dtype, batch) == DIRECT
    assert first(16, depth, 33, dtype, batch) == general(dtype)


@dtypes(FLOATS + HALVES + COMPLEX)
def test_strides_that_the_library_cannot_take_are_copied(device, dtype):
    for layout, copies in (("C", 0), ("F", 0), ("padded", 0), ("stepped", 1), ("reversed", 1)):
        assert product(40, 72, 48, dtype, layout=layout).names.index(LIBRARY) == copies


def is_padded(*problem, use_tf32=True):
    names = product(*problem, use_tf32=use_tf32).among(*KERNELS)
    assert names in ([LIBRARY], ["resize", LIBRARY], ["resize", LIBRARY, "resize"])
    return "resize" in names


@cases((*HALVES, "float32"))
def test_a_large_product_on_the_tensor_cores_is_padded(dtype, lower):
    limits = lower("cuda_matmul", padded_terms=1 << 24)
    enough = ceil_div(limits.padded_terms, 515 * 515)
    assert not is_padded(enough - 1, 515, 515, dtype)
    assert is_padded(enough, 515, 515, dtype)
    assert not is_padded(enough, 520, 520, dtype)  # it is aligned as it is
    assert is_padded(enough, 515, 515, dtype, use_tf32=False) == (dtype.name in HALVES)

    extent = limits.padded_extent
    enough = ceil_div(limits.padded_terms, 2051 * (extent - 1))
    assert not is_padded(enough, 2051, extent - 1, dtype)
    assert is_padded(enough, 2051, extent, dtype)


def layer_route(m, k, n, dtype, approximate="tanh"):
    """The kernels of the layer's product, and whether GELU took one more."""
    route = Route(check_linear, (m, k), n, dtype, "C", approximate)
    names = {op for step in route.report.kernels for op in step.ops}
    return route.among(*KERNELS), bool(names & {"gelu", "gelu_exact"})


@cases(FLOATS + HALVES)
def test_a_layer_takes_our_epilogue_then_the_librarys(dtype, lower):
    limits = lower("cuda_matmul", direct_terms=1 << 18)
    depth = limits.direct_depth
    rows = limits.direct_terms // (depth * 64)
    assert layer_route(rows, depth, 64, dtype) == ([DIRECT], False)
    assert layer_route(rows + 8, depth, 64, dtype) == ([LIBRARY], dtype.name in FLOATS)
    assert layer_route(24, depth + 8, 24, dtype) == ([LIBRARY], dtype.name in FLOATS)
    assert layer_route(rows, depth, 64, dtype, "none") == ([DIRECT], False)
    assert layer_route(rows + 8, depth, 64, dtype, "none") == ([LIBRARY], True)


@cases(HALVES)
def test_a_large_layer_is_padded(dtype, lower):
    enough = ceil_div(lower("cuda_matmul", padded_terms=1 << 24).padded_terms, 515 * 515)
    # The library may have no epilogue for rows that are not aligned.
    assert layer_route(enough - 1, 515, 515, dtype)[0] == [LIBRARY]
    assert layer_route(enough, 515, 515, dtype) == (["resize", LIBRARY, "resize"], False)
    assert layer_route(enough, 515, 515, dtype, "none") == (["resize", LIBRARY, "resize"], True)


# The skinny kernels.


@needs_skinny
@cases(FLOATS + HALVES + COMPLEX)
def test_one_long_axis_takes_a_skinny_kernel(dtype, lower):
    long = lower("skinny", least_length=8192).least_length
    for length in (long - 1, long):
        is_skinny = length == long and dtype.name in FLOATS
        assert first(length, 48, 8, dtype) == (APPLY if is_skinny else LIBRARY)
        assert first(8, 48, length, dtype) == (APPLY if is_skinny else LIBRARY)
        assert first(24, length, 8, dtype) == (GRAM if is_skinny else LIBRARY)
        assert first(8, length, 24, dtype) == (GRAM if is_skinny else LIBRARY)
    assert first(long, 48, 8, dtype, (2,)) == LIBRARY


@needs_skinny
@cases(FLOATS)
def test_wide_rows_are_applied_only_in_float32_and_by_rows(dtype, lower):
    limits = lower("skinny", least_length=8192)
    m, wide = limits.least_length, limits.wide_columns
    for layout in "CF":
        assert first(m, wide - 1, 8, dtype, layout=layout) == APPLY
        expected = APPLY if (dtype.name, layout) == ("float32", "C") else LIBRARY
        assert first(m, wide, 8, dtype, layout=layout) == expected


@needs_skinny
@cases(FLOATS)
def test_a_wide_result_is_applied_only_in_float32(dtype, lower):
    m = lower("skinny", least_length=8192).least_length
    limits = tuning().skinny_apply
    light, widest, k = 8 * limits.light_strips, 8 * limits.max_strips, limits.heavy_least_depth
    for n, threads in (
        (light, limits.light_threads),
        (light + 1, limits.heavy_threads),
        (widest // 2, limits.heavy_threads),
        (widest // 2 + 1, limits.heaviest_threads),
        (widest, limits.heaviest_threads),
    ):
        route = product(m, k, n, dtype)
        if n == light or dtype.name == "float32":
            assert route.macros(APPLY)["THREADS"] == threads
        else:
            assert route.first(*KERNELS) == LIBRARY
    assert first(m, k, widest + 1, dtype) == LIBRARY
    assert first(m, k - 1, light + 1, dtype) == LIBRARY


@needs_skinny
@cases(["float32"])
def test_the_weights_must_fit_shared_memory(dtype, lower):
    m = lower("skinny", least_length=2048).least_length
    limits = tuning().skinny_apply
    for n, room in (
        (8, limits.light_weight_bytes),
        (8 * limits.max_strips, tuning().skinny.staged_bytes),
    ):
        k = room // (8 * n) // 64 * 64  # they are float64 there, and come 64 rows at a time
        assert first(m, k, n, dtype) == APPLY
        assert first(m, k + 4, n, dtype) == LIBRARY


def gram(k, p, q, dtype):
    """The route of `u.T @ v`, for tall matrices that are stored by rows."""
    return product(p, k, q, dtype, layout="F")


@needs_skinny
@cases(FLOATS)
def test_a_gram_product_must_be_long_beside_its_result(dtype, lower):
    limits = lower("skinny", least_length=2048, least_operands_per_result=128)
    enough = limits.least_operands_per_result * 40 // 2
    assert gram(enough - 1, 40, 40, dtype).among(*KERNELS) == [LIBRARY]
    assert gram(enough, 40, 40, dtype).among(*KERNELS) == [GRAM, "matmul_finish"]


@needs_skinny
@cases(FLOATS)
def test_a_wide_gram_product_in_float64_needs_a_few_columns(dtype, lower):
    limits = lower("skinny", least_length=2048, least_operands_per_result=128)
    k, wide, few = limits.least_length, limits.wide_columns, limits.few_columns
    for q in (1, 2, few, few + 1):
        assert gram(k, wide - 1, q, dtype).first(*KERNELS) == GRAM
        expected = GRAM if dtype.name == "float32" or 1 < q <= few else LIBRARY
        assert gram(k, wide, q, dtype).first(*KERNELS) == expected
    assert first(wide - 1, k, few, dtype) == GRAM  # stored by columns
    assert first(wide, k, few, dtype) == LIBRARY


@needs_skinny
@cases(FLOATS)
def test_the_tiles_of_a_gram_product_must_fit_one_group(dtype, lower):
    k = lower("skinny", least_length=2048, least_operands_per_result=128).least_length
    limits = tuning().skinny_gram
    assert gram(k, 32 * limits.direct_warps, 8, dtype).macros(GRAM)["RESIDENT"] == 2
    assert gram(k, 32 * limits.direct_warps + 4, 8, dtype).macros(GRAM)["RESIDENT"] == 1
    assert gram(k, 32 * limits.max_warps, 8, dtype).first(*KERNELS) == GRAM
    assert gram(k, 32 * limits.max_warps + 4, 8, dtype).first(*KERNELS) == LIBRARY


@needs_skinny
@cases(FLOATS)
def test_the_operands_of_large_tiles_are_staged(dtype, lower):
    skinny = lower("skinny", least_length=2048, least_operands_per_result=128)
    limits = tuning().skinny_gram
    assert gram(skinny.least_length, 32, 8, dtype).macros(GRAM)["STAGES"] == 0
    assert gram(skinny.least_length, 32, 9, dtype).macros(GRAM)["STAGES"] == limits.stages_paired
    # A matrix with itself has only the tiles from the diagonal up: here 6, then 10.
    for p, stages in ((96, limits.stages_paired), (97, limits.stages_alone)):
        a = whole_numbers((skinny.least_operands_per_result * p // 2, p), dtype)
        x = dev(a)
        route = Route(xp.matmul, x.T, x)
        assert (route.macros(GRAM)["SYMMETRIC"], route.macros(GRAM)["STAGES"]) == (True, stages)
        same(route.result, exact_product(a.T, a))


@needs_skinny
@dtypes(FLOATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_stand_ins_give_the_bits_of_the_skinny_kernels(stand_ins, dtype, layout):
    long = 70_001
    for p, q in ((33, 1), (7, 5), (16, 16), (30, 9), (60, 32)):
        tall, other = (laid_out(random_array((long, n), dtype, n), layout) for n in (p, q))
        small = laid_out(random_array((p, q), dtype), layout)
        for a, b, name, stand_in in (
            (tall, small, APPLY, "general_apply"),
            (small.T, tall.T, APPLY, "general_apply"),
            (tall.T, other, GRAM, "general_gram"),
            (tall.T, tall, GRAM, "general_gram"),
        ):
            tuned = Route(xp.matmul, a, b)
            with stand_ins():
                general = Route(xp.matmul, a, b)
            assert (tuned.names[0], general.names[0]) == (name, stand_in)
            assert host(general.result).tobytes() == host(tuned.result).tobytes()
