"""matmul_fp8 against NumPy in float64, with every layout of scales, result dtype and stride."""

import itertools

import numpy as np
import pytest
from fp8 import BF16, E4M3, E5M2, Problem
from helpers import dev, host, same
from routes import Route

import gpkit_xp as xp
from gpkit_xp import extensions as ext
from gpkit_xp._backends.cuda import cards
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._backends.cuda.fp8 import hopper_gemm, warp_gemm
from gpkit_xp._backends.cuda.fp8 import tiles as fp8_tiles
from gpkit_xp._backends.cuda.fp8.operands import Epilogue
from gpkit_xp._compiler import sources
from gpkit_xp._runtime.tuning import HOPPER

LAYOUTS = ("none", "tensor", "line", "block")
wide = pytest.mark.devices("cpu", "cuda")


def test_ragged_blockwise_product(device):
    Problem(127, 129, 131).check()


@wide
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (127, 129, 131), (3, 272, 16), (64, 128, 256), (260, 5, 1300)], ids=str
)
def test_every_layout(device, layout, shape):
    Problem(*shape, layout).check()


@wide
@pytest.mark.parametrize("fast", [False, True])
def test_many_rows_with_scales_per_row_and_column(device, fast):
    for m in (528, 531):
        Problem(m, 48, 160, "line").check(BF16, fast_accumulate=fast)


@wide
def test_scales_may_be_elements_of_one_array(device):
    problem, scales = Problem(16, 32, 64, "none", batches=((2,), ())), dev([3, 2, 0.25], np.float32)
    a, b, *_ = problem.operands()
    result = ext.matmul_fp8(a, b, scales[1], scales[2], out_dtype=xp.float32)
    same(result, problem.exact / 2, np.float32)


@wide
def test_layouts_mix(device):
    for first, second in itertools.permutations(LAYOUTS, 2):
        Problem(20, 144, 272, first, second).check()


@wide
@pytest.mark.parametrize("layout", ["tensor", "block"])
def test_result_dtypes(device, layout):
    problem = Problem(70, 144, 272, layout)
    problem.check(ext.float16)
    problem.check(BF16, fast_accumulate=True)
    assert ext.matmul_fp8(*problem.operands()).dtype == BF16


@wide
@pytest.mark.parametrize("divisor", [None, 3.0, 0.0625, -7.0])
def test_fp8_result_is_divided_and_saturates(device, divisor):
    problem = Problem(70, 150, 272)
    scale_out = divisor and dev(divisor, np.float32)
    result = ext.matmul_fp8(*problem.operands(), out_dtype=E4M3, scale_out=scale_out)
    expected = np.clip(problem.exact / (divisor or 1), -448, 448).astype(np.float32).astype(E4M3)
    assert result.dtype == E4M3
    np.testing.assert_array_equal(host(result).astype(np.float32), expected.astype(np.float32))


@wide
@pytest.mark.parametrize("types", [(E5M2, E4M3), (E4M3, E5M2), (E5M2, E5M2)], ids=str)
def test_e5m2_operands(device, types):
    Problem(16, 32, 160, "tensor", types=types).check()


@wide
def test_uint8_holds_e4m3_and_numbers_are_scales(device):
    problem = Problem(5, 16, 32, "none")
    a, w = dev(problem.a.view(np.uint8)), dev(problem.w.view(np.uint8))
    same(ext.matmul_fp8(a, w.T, 0.5, 4, out_dtype=xp.float32), 2 * problem.exact, np.float32)


@wide
@pytest.mark.parametrize("shape", [(0, 4, 4), (4, 0, 4), (4, 4, 0), (0, 0, 0)], ids=str)
def test_empty_axes(device, shape):
    for layout in LAYOUTS:
        Problem(*shape, layout).check()


@wide
@pytest.mark.parametrize(
    "batches", [((3,), ()), ((), (3,)), ((2, 3), (2, 3)), ((2, 1), (3,)), ((0,), ())], ids=str
)
def test_leading_axes_broadcast(device, batches):
    for layout in LAYOUTS:
        Problem(9, 144, 160, layout, batches=batches).check()


def awkward_views(values):
    """The same values on the device: by columns, reversed, and spaced out at an odd offset."""
    yield dev(np.ascontiguousarray(values.T)).T
    yield dev(values[::-1, ::-1])[::-1, ::-1]
    room = np.zeros((2 * values.shape[0], 3 * values.shape[1] + 1), values.dtype)
    room[::2, 1::3] = values
    yield dev(room)[::2, 1::3]


@wide
@pytest.mark.parametrize("layout", ["line", "block"])
def test_any_strides(device, layout):
    problem = Problem(33, 144, 272, layout)
    views = map(awkward_views, (problem.a, problem.w.T, *problem.scales))
    for operands in zip(*views, strict=True):
        same(ext.matmul_fp8(*operands, out_dtype=xp.float32), problem.exact, np.float32)


@wide
def test_bytes_beyond_the_edge_of_a_view_are_not_read(device):
    problem = Problem(5, 16, 131)
    rooms = [np.full((20, 160), np.nan, E4M3) for _ in range(2)]
    rooms[0][:5, :131], rooms[1][:16, :131] = problem.a, problem.w
    a, w = dev(rooms[0])[:5, :131], dev(rooms[1])[:16, :131]
    result = ext.matmul_fp8(a, w.T, *map(dev, problem.scales), out_dtype=xp.float32)
    same(result, problem.exact, np.float32)


@wide
@pytest.mark.parametrize("layout", ["tensor", "block"])
@pytest.mark.parametrize(("left", "n"), [(4, 16), (4, 15), (3, 16)])
def test_out_is_filled_and_its_neighbours_are_kept(device, layout, left, n):
    problem, room = Problem(9, n, 160, layout), xp.full((12, 32), 7.0, dtype=xp.float32)
    pending, out = room + 1, room[1:10, left : left + n]
    assert ext.matmul_fp8(*problem.operands(), out=out) is out
    expected = np.full((12, 32), 7, np.float32)
    same(pending, expected + 1)
    expected[1:10, left : left + n] = problem.exact
    same(room, expected)


@wide
def test_out_may_be_an_operand_or_a_permuted_stack(device):
    problem = Problem(300, 256, 256, "none")
    a, b, *_ = problem.operands()
    ext.matmul_fp8(a, b, out=a, scale_out=4.0)
    same(xp.astype(a, xp.float32), (problem.exact / 4).astype(E4M3), np.float32)

    problem = Problem(4, 16, 32, batches=((2, 3), ()))
    out = xp.permute_dims(xp.zeros((3, 2, 4, 16), dtype=xp.float32), (1, 0, 2, 3))
    same(ext.matmul_fp8(*problem.operands(), out=out), problem.exact, np.float32)


@wide
@pytest.mark.parametrize("shape", [(20, 32, 160), (20, 33, 161)], ids=str)
@pytest.mark.parametrize("layout", ["tensor", "line", "block"])
def test_a_repeated_call_reads_its_own_arguments(device, layout, shape):
    problem = Problem(*shape, layout)
    a, b, scale_a, scale_b = problem.operands()
    negated, doubled = dev(-problem.a), scale_b * 2
    for fast in (False, True):
        options = {"out_dtype": xp.float32, "fast_accumulate": fast}
        first = ext.matmul_fp8(a, b, scale_a, scale_b, **options)
        second = ext.matmul_fp8(negated, b, scale_a, doubled, **options)
        same(first, problem.exact, np.float32)
        same(second, -2 * problem.exact, np.float32)


@wide
def test_stacks_whose_matrices_are_interleaved(device):
    problem = Problem(9, 144, 160, batches=((3,), (3,)))
    a, w = (xp.moveaxis(dev(x.swapaxes(0, 1).copy()), 0, 1) for x in (problem.a, problem.w))
    out = xp.moveaxis(xp.zeros((9, 3, 144), dtype=xp.float32), 0, 1)
    same(ext.matmul_fp8(a, w.mT, *map(dev, problem.scales), out=out), problem.exact, np.float32)


@wide
def test_nan_reaches_its_own_row_only(device):
    problem = Problem(4, 16, 256)
    problem.a[2, 200] = problem.exact[2] = np.nan
    problem.check()


@wide
def test_accuracy_on_real_numbers_and_the_same_bits_twice(device):
    rng = np.random.default_rng(0)
    a, scale_a = ext.quantize_fp8(dev(rng.normal(size=(96, 4096)), np.float32), block=(1, 128))
    w, scale_w = ext.quantize_fp8(dev(rng.normal(size=(200, 4096)), np.float32), block=(128, 128))
    left = host(a).astype(np.float64) * host(scale_a).repeat(128, 1)
    right = host(w).astype(np.float64) * host(scale_w).repeat(128, 0).repeat(128, 1)[:200]
    first, second = (
        host(ext.matmul_fp8(a, w.T, scale_a, scale_w.T, out_dtype=xp.float32)) for _ in range(2)
    )
    exact = left @ right.T
    assert np.linalg.norm(first - exact) < 3e-4 * np.linalg.norm(exact)
    np.testing.assert_array_equal(first, second)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("tiling", HOPPER.fp8.tilings, ids=lambda tiling: str(tiling.macros))
def test_every_tiling(device, tiling, retune):
    retune("fp8", tilings=(tiling,))
    # Several tiles for each block, with a count of steps that no ring's length divides.
    for shape in ((2100, 4400, 1400), (7, 40, 16)):
        Problem(*shape).check(BF16)
    Problem(130, 300, 140, "line", batches=((3,), (3,))).check()
    Problem(200, 496, 300).check(E4M3, scale_out=64.0)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("tiling", HOPPER.fp8.warp_tilings, ids=str)
@pytest.mark.parametrize("capability", [(8, 0), (8, 9)], ids=str)
def test_every_tiling_off_hopper(plan_as, retune, capability, tiling):
    plan_as(capability)
    retune("fp8", warp_tilings=(tiling,), band_rows=2 * tiling[0])
    for shape in ((2 * tiling[0] + 9, 260, 700), (7, 41, 19)):
        assert "fp8_warp_gemm" in Route(Problem(*shape).check, BF16).names
    Problem(130, 150, 140, "line", batches=((2,), (2,)), types=(E5M2, E4M3)).check()
    Problem(70, 144, 300).check(E4M3, scale_out=64.0)


@pytest.mark.parametrize(
    ("capability", "m", "blocks", "expected"),
    [
        ((8, 9), 256, 58, (256, 128, 2, 2)),  # a tile for each of an L4's units
        ((8, 9), 256, 57, (128, 128, 1, 3)),
        ((8, 9), 129, 58, (256, 128, 2, 2)),
        ((8, 9), 128, 58, (128, 128, 1, 3)),
        ((8, 9), 128, 57, (64, 128, 1, 4)),
        ((8, 9), 64, 999, (64, 128, 1, 4)),
        ((8, 9), 1, 58, (64, 128, 1, 4)),
        ((8, 9), 1, 57, (64, 64, 1, 4)),
        ((8, 9), 64, 29, (64, 64, 1, 4)),
        ((8, 9), 64, 28, (64, 32, 1, 4)),
        ((8, 0), 4096, 32, (256, 128, 2, 3)),
        ((7, 5), 4096, 32, (128, 128, 1, 2)),  # two stages of the tallest do not fit
    ],
)
def test_the_tiles_off_hopper_fit_the_card_and_fill_it(capability, m, blocks, expected):
    card, shape = cards.typical(capability), (1, m, 128 * blocks)
    assert warp_gemm.choose(HOPPER.fp8, card, shape, quantizes=False) == expected
    assert warp_gemm.choose(HOPPER.fp8, card, shape, quantizes=True).tile_n == 128


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("layout", ["tensor", "block"])
def test_a_checkpoint_goes_in_without_a_copy(device, layout):
    operands = Problem(64, 256, 256, layout).operands()
    before = ext.counters()["launches"]
    ext.matmul_fp8(*operands)
    assert ext.counters()["launches"] - before == 1 or not ext.is_fp8_available()


@pytest.mark.devices("cuda")
def test_results_of_more_than_2_to_the_31_elements(device):
    problem, m = Problem(1, 2**15, 128, "none"), 2**16 + 24
    row, b, *_ = problem.operands()
    a = xp.asarray(xp.broadcast_to(row, (m, 128)), copy=True)
    expected = np.broadcast_to(problem.exact.astype(E4M3), (3, 2**15))
    result = ext.matmul_fp8(a, b, out_dtype=E4M3)
    same(xp.astype(result[-3:, :], xp.float32), expected, np.float32)
    del result
    values, _ = ext.quantize_fp8(
        xp.broadcast_to(dev(np.resize([448, 1, -2, 3], 2**15), BF16), (m, 2**15)), block=(1, 128)
    )
    same(xp.astype(values[-1, -4:], xp.float32), [448, 1, -2, 3], np.float32)


@pytest.mark.devices("cuda")
def test_blocks_of_a_cluster_may_finish_in_any_order(device, retune):
    retune("fp8", tilings=HOPPER.fp8.tilings[:1])
    problem = Problem(512, 4096, 256)
    operands = problem.operands()
    for _ in range(2000):
        result = ext.matmul_fp8(*operands)
    same(result, problem.exact, BF16)


@pytest.mark.devices("opencl", "cuda")
def test_devices_must_not_be_mixed(device):
    a, b, scale_a, scale_b = Problem(4, 16, 32).operands()
    ext.matmul_fp8(a, b, scale_a, scale_b)
    with pytest.raises(ValueError, match="matmul_fp8: the arrays are on different devices"):
        ext.matmul_fp8(a, b, scale_a, xp.asarray(host(scale_b), device="cpu"))


@pytest.mark.devices("cpu")
def test_errors_state_what_was_expected(device):
    a, b, scale_a, scale_b = Problem(4, 200, 300).operands()
    f32 = xp.float32
    for error, message, args, options in [
        (TypeError, "a must be float8_e4m3fn.*got float32", (xp.astype(a, f32), b), {}),
        (TypeError, "b must be a gpkit_xp array", (a, host(b)), {}),
        (ValueError, r"\(\.\.\., K, N\), got \(4, 300\) and \(200, 300\)", (a, b.T), {}),
        (ValueError, r"got \(300,\)", (a[0, :], b), {}),
        (ValueError, r"\(4, 1\) \(per row\) or \(4, 3\).*got \(3, 4\)", (a, b, scale_a.T), {}),
        (ValueError, r"\(1, 200\) \(per column\) or \(3, 2\)", (a, b, None, scale_b.T), {}),
        (ValueError, "leading axes of scale_a", (a, b, xp.ones((2, 4, 1), dtype=f32)), {}),
        (TypeError, "scale_b must be float32, got float64", (a, b, None, xp.ones(())), {}),
        (TypeError, "float8_e4m3fn, got float64", (a, b), {"out_dtype": xp.float64}),
        (TypeError, "scale_a must be None, a Python number or", (a, b, host(scale_a)), {}),
        (ValueError, "scale_out needs", (a, b), {"scale_out": 2.0}),
        (ValueError, r"shape \(\), got", (a, b), {"scale_out": scale_a, "out_dtype": E4M3}),
        (ValueError, r"out must have shape \(4, 200\)", (a, b), {"out": scale_a}),
        (TypeError, "out must have the dtype", (a, b), {"out": a[:, :200], "out_dtype": f32}),
    ]:
        with pytest.raises(error, match=f"matmul_fp8: .*{message}"):
            ext.matmul_fp8(*args, **options)


def test_scale_shapes_round_up():
    assert ext.fp8_scale_shapes(127, 129, 128) == ((127, 1), (1, 2))
    assert ext.fp8_scale_shapes(0, 0, 0) == ((0, 0), (0, 0))
    with pytest.raises(ValueError, match="must not be negative"):
        ext.fp8_scale_shapes(1, -1, 1)


def test_only_recent_nvidia_gpus_have_the_tensor_cores(device):
    expected = device.startswith("cuda") and ext.get_device_info().compute_capability >= (8, 9)
    assert ext.is_fp8_available() is expected


@pytest.mark.parametrize("index", range(len(HOPPER.fp8.tilings)))
def test_the_hopper_kernel_compiles(index):
    tiling = fp8_tiles.Tiling(*HOPPER.fp8.tilings[index].macros)
    result = (E4M3, BF16, xp.float32, ext.float16)[index % 4]
    assert tiling.shared_bytes(result.itemsize) <= fp8_tiles.SHARED_LIMIT
    epilogue = {
        4: Epilogue(BF16, 1, "gelu"),
        6: Epilogue(xp.float32, 1, "gelu_exact"),
    }.get(index)
    source = hopper_gemm.source(tiling, result, E4M3, E5M2, index % 3 == 1, epilogue)
    assert b"fp8_gemm" in compile_cubin(sources.unit_of(source, {})[0])


@pytest.mark.parametrize(
    ("arch", "operands", "result"),
    [
        ("75", "float16", E4M3),
        ("80", "float16", BF16),
        ("89", E5M2, xp.float32),
        ("120", E4M3, E4M3),
    ],
    ids=str,
)
def test_the_kernel_for_other_gpus_compiles(arch, operands, result):
    epilogue = Epilogue(BF16, 1, "gelu") if arch == "120" else None
    a = np.dtype(operands)
    tiling = warp_gemm.Tiling(64, 32 if arch == "89" else 128, 1, 2)
    source = warp_gemm.source(tiling, result, a, a, arch == "80", epilogue)
    assert b"fp8_warp_gemm" in compile_cubin(sources.unit_of(source, {})[0], arch)
