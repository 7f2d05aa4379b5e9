"""The interpreter gives the bits of generated kernels, and runs new work without a build."""

import itertools
import warnings
from unittest import mock

import numpy as np
import pytest
from helpers import counter, dev, fusion, host, same
from routes import EVERY, dtypes, tuning
from schedules import TARGET

import gpkit_xp as xp
from gpkit_xp import _core
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._compiler import interpreter, opcodes, tape
from gpkit_xp._spec import folds, ops
from gpkit_xp._spec.dtypes import NAMES, code_of, from_name
from gpkit_xp.extensions import evaluate, explain

pytestmark = [pytest.mark.devices("opencl", "cuda"), pytest.mark.usefixtures("default_mode")]

NEVER = 1 << 40
SAMPLED = ("bool", "int8", "uint64", "float32", "float16", "complex128")


@pytest.fixture
def interpreted(retune):
    """No graph is worth compiling."""
    retune("tape", calls_worth_compiling=NEVER, calls_worth_planning_first=NEVER)


def kernels_of(work):
    with explain() as report:
        results = work()
    return [step.name for step in report.kernels if "merge" not in step.name], results


def bits(x):
    """The bytes of each element, with all NaNs alike."""
    values = host(x).reshape(-1)
    if values.dtype.kind == "c":
        values = values.view(values.real.dtype)
    values[values != values] = np.nan if values.dtype.kind not in "biu" else 0
    return values.view(f"u{values.itemsize}")


def assert_tiers_agree(work):
    """`work` returns a dict of pending arrays."""
    names, by_tape = kernels_of(work)
    assert set(names) == {"tape"}
    with fusion("force"):
        names, by_kernel = kernels_of(work)
    assert "tape" not in names
    differing = [
        key for key in by_tape if not np.array_equal(bits(by_tape[key]), bits(by_kernel[key]))
    ]
    assert not differing


def edges(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        small = [n for n in (-7, -2, -1, 0, 1, 2, 3, 7, 8, 9, 33, 64, 100) if n >= limits.min]
        return np.array([limits.min, limits.min + 1, limits.max - 1, limits.max, *small], dtype)
    real = [
        0.0,
        -0.0,
        1,
        -1,
        0.3,
        -2.5,
        3,
        1e-7,
        1e-40,
        200.7,
        7e4,
        -3e9,
        1e19,
        1e300,
        np.inf,
        np.nan,
    ]
    with warnings.catch_warnings(action="ignore"):
        values = np.array(real)
        return (values + 1j * np.roll(values, 3) if dtype.kind == "c" else values).astype(dtype)


@dtypes(EVERY, SAMPLED)
def test_every_op_has_the_bits_of_its_generated_kernel(interpreted, dtype):
    values = edges(dtype)
    a, b = dev(np.repeat(values, len(values))), dev(np.tile(values, len(values)))
    c, condition = dev(np.resize(values[::-1][1:], a.size)), dev(np.arange(a.size) % 3 == 0)
    counts = dev(np.arange(a.size) % 70, dtype) if dtype.kind in "iu" else b

    def work():
        results = {}
        for row, op in enumerate(ops.TABLE):
            if row and opcodes.has(op, code_of(dtype)):
                operands = [condition] * op.has_condition + [
                    a,
                    counts if op.refuses_negative else b,
                    c,
                ]
                apply = (_core.unary, _core.binary, _core.ternary)[op.arity - 1]
                results[op.name] = apply(row, *operands[: op.arity])
        if dtype.kind != "b":
            results["scalars"] = (a + 3) * 5
        return results

    assert_tiers_agree(work)


@dtypes(NAMES, ("int16", "uint64", "float64", "bfloat16", "complex64", "float8_e5m2"))
def test_every_cast_has_the_bits_of_its_generated_kernel(interpreted, dtype):
    x = dev(edges(dtype))
    assert_tiers_agree(lambda: {name: _core.cast(x, from_name(name)) for name in NAMES})


def test_operands_of_different_dtypes_are_promoted_alike(interpreted):
    names = ["int8", "uint8", "int32", "uint32"]
    arrays = {
        name: dev(np.resize(edges(np.dtype(name)), 12)) for name in [*names, "float32", "float64"]
    }
    pairs = [*itertools.permutations(names, 2), ("float32", "float64")]
    assert_tiers_agree(lambda: {(p, q): arrays[p] * arrays[q] - arrays[p] for p, q in pairs})


@dtypes(EVERY, ("int8", "float64", "float16", "complex64"))
@pytest.mark.parametrize("shape", [(7, 61), (2, 9000)], ids=["whole", "in segments"])
def test_every_fold_has_the_bits_of_its_generated_kernel(interpreted, shape, dtype):
    values = np.random.default_rng(0).uniform(0.5, 1.6, shape) * (50 if dtype.kind in "iu" else 1)
    x = dev(values.astype(dtype))
    names = [fold.name for fold in folds.TABLE if x.dtype in fold.accepts]
    functions = vars(xp) | {"norm": xp.linalg.vector_norm}
    assert_tiers_agree(lambda: {name: functions[name](x, axis=1) for name in names})


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
@pytest.mark.parametrize("length", [60, 9000], ids=["whole", "in segments"])
def test_an_interpreted_fold_is_rounded_to_16_bits(interpreted, length, name):
    values, dtype = np.resize(np.float32([1, -1, 0]), length), from_name(name)
    values[-1] = 5
    same(xp.max(dev(values, dtype)), 5, dtype)
    same(xp.sum(dev(values, dtype)), 5, dtype)
    same(xp.sum(dev(values), dtype=dtype), 5, dtype)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((), None),
        ((300_001,), None),
        ((3, 70_000), 1),
        ((5000, 9), 1),
        ((9, 5000), 0),
        ((40_000, 12), 0),
        ((30, 41, 52), (0, 2)),
        ((30, 41, 52), 1),
    ],
)
def test_a_fold_keeps_its_order_at_every_shape(interpreted, shape, axes):
    x = dev(np.random.default_rng(1).normal(3, 50, shape).astype(np.float32))
    assert_tiers_agree(lambda: {"sum": xp.sum(x * 3, axis=axes), "var": xp.var(x, axis=axes)})


def test_the_segments_of_a_fold_may_be_merged_by_another_levels_kernel(interpreted):
    values = np.random.default_rng(1).normal(size=(2, 60_000)).view(np.complex128)
    x = dev(values)
    assert_tiers_agree(lambda: {"max": xp.max(abs(x), axis=1), "sum": xp.sum(xp.sin(xp.real(x)))})


def test_a_new_program_runs_fused_at_once_and_waits_for_nothing(interpreted):
    values = np.linspace(0, 1, 5000)
    x, compiles = dev(values), counter("compiles")
    names, y = kernels_of(lambda: xp.sum((x * 2 + 1) * x - x / 4))
    assert (names, counter("compiles")) == (["tape"], compiles)
    assert float(y) == pytest.approx(((values * 2 + 1) * values - values / 4).sum())


def test_a_loop_whose_shapes_change_is_never_planned(device):
    values = np.random.default_rng(2).random((40, 40))
    a, x, expected = dev(values), xp.zeros(40), np.zeros(40)
    with mock.patch.object(get_backend(device), "prepare", side_effect=AssertionError):
        for i in range(1, 40):
            x[i] = (1 - xp.sum(a[i, :i] * x[:i])) / (a[i, i] + 9)
            expected[i] = (1 - values[i, :i] @ expected[:i]) / (values[i, i] + 9)
            assert float(x[i]) == pytest.approx(expected[i])


def stencil(library, x):
    x[1:-1] = x[2:] - x[:-2]
    x[0] = library.max(x)
    return x * library.take(x, library.arange(x.shape[0]) % 5)


def test_small_passes_share_a_launch_and_larger_ones_do_not(interpreted):
    most = tuning().tape.most_shared_points
    launches = []
    for size in (most, most + 3):
        values = np.random.default_rng(3).integers(0, 99, size)
        x = dev(values)
        names, y = kernels_of(lambda x=x: stencil(xp, x))
        same(y, stencil(np, values))
        launches.append(len(names))
    assert launches[0] <= 2  # OpenCL may allow only 1 KiB of parameters
    assert launches[1] >= 4


@pytest.mark.parametrize("size", [5, 3000])
def test_work_that_outgrows_the_words_the_arrays_or_the_slots_goes_on_in_another_tape(
    interpreted, size
):
    values = np.random.default_rng(4).integers(-9, 9, (70, size))

    def program(rows):
        squares = [row * row + k for k, row in enumerate(rows)]
        return sum(first * second[::-1] for first, second in zip(squares, rows, strict=True))

    rows = [dev(row) for row in values]
    names, total = kernels_of(lambda: program(rows))
    assert set(names) == {"tape"}
    same(total, program(list(values)))


def test_a_write_leaves_the_old_value_to_a_reader_that_stays_pending(interpreted):
    x = dev(np.arange(9.0))
    old = x + 1
    x[1:] = -1.0
    evaluate(x)
    same(old, np.arange(9.0) + 1)
    same(x, [0.0] + [-1.0] * 8)


def test_a_call_with_more_axes_than_a_tape_has_room_for_is_compiled(device):
    _, words = tape.room_on(get_backend(device).target)
    for ndim, name in ((5, "tape"), (words // 18, "map")):
        values = np.random.default_rng(5).integers(0, 9, (2,) * ndim, np.int8)
        x, condition = dev(values), dev(values > 4)
        names, y = kernels_of(lambda x=x, condition=condition: xp.where(condition, x.mT, x))
        assert names == [name]
        same(y, np.where(values > 4, values.mT, values))


def test_generated_kernels_take_over_once_a_graph_has_done_enough_work(device, retune):
    limits = retune("tape", calls_worth_compiling=12, points_per_call=1000)
    for size, work in ((10, 3), (1000, 6), (100_000, 303)):
        x, names = dev(np.ones(size, np.int16)), []
        runs = max(limits.calls_worth_compiling // work, 2)
        for _ in range(runs + 1):
            names += kernels_of(lambda x=x: (x * 7 - 1) * x)[0]
            get_backend(device).finish_builds()
        assert names[: runs - 1] == ["tape"] * (runs - 1)
        assert names[runs] == "map"


def test_a_huge_graph_is_planned_at_first_sight(device, retune):
    retune("tape", calls_worth_planning_first=10, points_per_call=100)
    with mock.patch.object(get_backend(device), "prepare") as prepare:
        for size, plans in ((999, 0), (1000, 1)):
            same(dev(np.ones(size)) + 1, np.full(size, 2.0))
            assert prepare.call_count == plans


def test_a_copy_inside_another_function_is_interpreted_until_it_recurs(device, retune):
    limits = retune("tape", calls_worth_compiling=3)
    values = np.arange(12).reshape(3, 4)
    x, names = dev(values), []
    for _ in range(limits.calls_worth_compiling + 1):
        names += kernels_of(lambda: same(x[:, ::2], values[:, ::2]))[0]
        get_backend(device).finish_builds()
    assert (names[:2], names[-1]) == (["tape"] * 2, "map")


@pytest.mark.devices("cpu")
def test_the_first_level_compiles_for_cuda(device):
    source = interpreter.source(opcodes.COMMON, *tape.room_on(TARGET), True)
    assert b"gk_tape" in compile_cubin("#define GK_THREADS 256\n" + source)
