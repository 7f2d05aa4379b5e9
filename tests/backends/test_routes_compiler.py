"""Each route of generated maps and folds, on both sides of its thresholds."""

import numpy as np
import pytest
from helpers import dev, fusion, host, same
from routes import tuning
from schedules import steps_for

import gpkit_xp as xp
from gpkit_xp._backends import get_backend

pytestmark = [pytest.mark.devices("opencl", "cuda"), pytest.mark.usefixtures("forced")]


def calls_of(program, *shapes, dtype=np.int32):
    """Check `program` against NumPy, and return its launches."""
    rng = np.random.default_rng(0)
    values = [rng.integers(-9, 9, shape).astype(dtype) for shape in shapes]
    results = program(xp, *map(dev, values))
    results = results if isinstance(results, tuple) else (results,)
    steps = steps_for(*results, target=get_backend(None).target)
    xp.extensions.evaluate(*results)
    expected = program(np, *values)
    for got, wanted in zip(
        results, expected if isinstance(expected, tuple) else [expected], strict=True
    ):
        same(got, wanted)
    return [call for step in steps for call in step.calls]


def uses(header, program, *shapes, **options):
    return any(f"// {header}:" in call.source for call in calls_of(program, *shapes, **options))


def names_of(program, *shapes, **options):
    return [call.name for call in calls_of(program, *shapes, **options)]


def smooth(library, x):
    x[1:-1, 1:-1] = x[2:, 1:-1] + x[:-2, 1:-1] - x[1:-1, 2:] * x[1:-1, :-2]
    return x


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_a_stencil_goes_by_rows_if_they_are_long_and_enough(dtype):
    rows, columns = tuning().map.row_batch + 2, tuning().map.least_row + 2
    assert uses("map_rows", smooth, (rows, columns), dtype=dtype)
    assert uses("map_rows", smooth, (3 * rows + 1, columns + 5), dtype=dtype)
    assert not uses("map_rows", smooth, (rows - 1, columns), dtype=dtype)
    assert not uses("map_rows", smooth, (rows, columns - 1), dtype=dtype)


def test_rows_in_place_are_each_written_once():
    def program(library, x):
        x[1:, 3:, 1:140] += 1
        return x

    assert uses("map_rows", program, (3, 23, 301))


def test_flat_results_of_views_that_are_read_once_do_not_go_by_rows():
    assert not uses("map_rows", lambda library, x, y: x[:, 1:] + y[:, :-1], (20, 200), (20, 200))
    assert uses("map_rows", lambda library, x: x[:, 1:] + x[:, :-1], (20, 200))


def test_a_transposed_operand_goes_through_tiles_unless_the_result_is_narrow():
    columns = tuning().map.tile_unroll
    assert names_of(lambda library, x: x.T + 1, (columns, 70)) == ["gk_map_tiles"]
    assert names_of(lambda library, x: x.T + 1, (columns - 1, 70)) == ["gk_map"]


def test_transposed_operands_beyond_a_tiles_room_are_read_where_they_lie():
    most = tuning().map.tile_bytes // 4
    for count in (most, most + 1):
        (call,) = calls_of(lambda library, *xs: sum(x.T for x in xs), *[(33, 70)] * count)
        assert call.source.count("GK_TRANSPOSED, gk_bits") == most


def test_pieces_take_turns_in_rounds(retune):
    groups = []
    for points in (1 << 20, 1000):
        retune("map", round_points=points)
        (call,) = calls_of(lambda library, x: library.roll(x, (1, 2), axis=(0, 1)), (50, 90))
        groups.append(call.groups)
    assert groups[1] % 5 == 0 and groups[1] > groups[0]


def test_too_many_operands_take_another_kernel(retune):
    most = retune("fusion", most_operands=6).most_operands
    for count, launches in ((most - 1, 1), (most, 2)):
        assert len(calls_of(lambda library, *xs: sum(xs), *[(9,)] * count)) == launches


def test_too_many_instructions_take_another_kernel(retune):
    def chain(library, x, length):
        for _ in range(length):
            x = ~x
        return x

    most = retune("fusion", most_instructions=10).most_instructions
    for length, launches in ((most - 1, 1), (most, 2)):
        assert len(calls_of(lambda library, x, n=length: chain(library, x, n), (9,))) == launches


def test_too_many_pieces_take_another_kernel(retune):
    def program(library, x):
        return library.roll(x * 2, (1, 2), axis=(0, 1)) + library.roll(x, 5, axis=0)

    counts = []
    for most in (64, 4):
        retune("fusion", most_pieces=most)
        counts.append(len(calls_of(program, (20, 30))))
    assert counts[0] == 1 < counts[1]


def test_too_many_sibling_folds_take_another_kernel(retune):
    def program(library, x, count):
        return tuple(library.max(x * k, axis=1) for k in range(2, count + 2))

    most = retune("fusion", most_folds=2).most_folds
    for count, launches in ((most, 1), (most + 1, 2)):
        assert (
            len(calls_of(lambda library, x, n=count: program(library, x, n), (9, 50))) == launches
        )


def test_a_short_fold_with_many_results_is_an_inner_loop():
    def program(library, x):
        return library.max(x, axis=0) + x[0, :]

    limits = tuning().fusion
    longest, least = limits.longest_unrolled, limits.least_unrolling
    assert names_of(program, (longest, least)) == ["gk_map"]
    assert "gk_map" not in names_of(program, (longest + 1, least))
    assert "gk_map" not in names_of(program, (longest, least - 1))


def test_a_short_row_is_an_inner_loop_only_if_it_is_very_short():
    def program(library, x):
        return library.max(x, axis=1) + 1

    longest = tuning().fusion.longest_unrolled_inner
    assert names_of(program, (500, longest)) == ["gk_map"]
    assert names_of(program, (500, longest + 1)) == ["gk_reduce_rows"]


def test_a_long_run_of_small_writes_is_made_in_place(retune):
    def program(library, x, count):
        y = x * 2
        for at in range(count):
            y[at + 1, :] += y[at, :]
        return y

    most = retune("fusion", most_inlined_updates=2).most_inlined_updates
    counts = [
        len(calls_of(lambda library, x, n=count: program(library, x, n), (40, 200)))
        for count in (most, most + 1)
    ]
    assert counts[0] == 1 < counts[1]


def test_a_row_that_outgrows_group_memory_is_read_again(retune):
    def program(library, x):
        return (x * x) - library.max(x * x, axis=1, keepdims=True)

    room = retune("fold", row_cache_bytes=16 * get_backend(None).group_size * 4).row_cache_bytes
    for length, is_kept in ((room // 4, True), (room // 4 + 4, False)):
        (call,) = calls_of(program, (3, length))
        assert ("kept0" in call.source) == is_kept


@pytest.mark.parametrize(
    ("dtype", "length", "width"),
    [("float32", 64, 4), ("float32", 66, 2), ("float64", 64, 2), ("int8", 68, 4), ("int8", 72, 8)],
)
def test_an_exact_fold_loads_the_longest_vectors_that_its_rows_allow(dtype, length, width):
    (call,) = calls_of(lambda library, x: library.argmax(x, axis=1), (9, length), dtype=dtype)
    assert f"#define GK_V {width}\n" in call.source


def test_a_long_fold_is_cut_into_segments():
    longest = 2 * tuning().fold.fewest_per_lane * get_backend(None).group_size
    assert names_of(lambda library, x: library.max(x), (longest,)) == ["gk_reduce_rows"]
    assert names_of(lambda library, x: library.max(x), (longest + 1,))[1:] == ["gk_reduce_merge"]


def test_a_large_transposed_operand_of_a_sum_is_stored_first(retune):
    retune("fold", least_transposed=6000)
    for rows, first in ((59, "gk_reduce_rows"), (60, "gk_map_tiles")):
        names = names_of(lambda library, x: library.sum(x.T), (rows, 100), dtype=np.float32)
        assert names[0] == first


def distances(library, x, y):
    return library.sum((x[:, None, :] - y[None, :, :]) ** 2, axis=2)


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
@pytest.mark.parametrize("fold", ["sum", "argmin"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_fold_over_many_pairs_gives_a_thread_several_results(retune, axis, fold, dtype):
    def program(library, x, y):
        return getattr(library, fold)(distances(library, x, y), axis=axis)

    side = retune("fold", least_pairs=131 * 300).least_paired
    for rows, columns, kernel in (
        (131, 300, "gk_reduce_columns"),
        (130, 300, "gk_reduce_rows"),
        (side, 1000, "gk_reduce_columns"),
        (side - 1, 1000, "gk_reduce_rows"),
    ):
        assert names_of(program, (rows, 2), (columns, 2), dtype=dtype)[0] == kernel


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(132, 9000), (1030, 260)], ids=str)
def test_folds_over_pairs_keep_their_bits(retune, axis, shape):
    rng = np.random.default_rng(0)
    x, y = (dev(rng.random((n, 3), np.float32)) for n in shape)

    def log_sum_exp():
        d = distances(xp, x, y)
        top = xp.max(d, axis=axis, keepdims=True)
        return top + xp.log(xp.sum(xp.exp(d - top), axis=axis, keepdims=True))

    retune("fold", least_pairs=1)
    result = log_sum_exp()
    names = {
        call.name
        for step in steps_for(result, target=get_backend(None).target)
        for call in step.calls
    }
    assert "gk_reduce_columns" in names and "gk_reduce_rows" not in names
    fused = host(result)
    with fusion("0"):
        same(log_sum_exp(), fused)
