"""What fuses, when pending work runs, and what waiting may cost."""

import gc
import math
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import counter, dev, fusion, host, same

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp.extensions import evaluate, explain, synchronize

pytestmark = pytest.mark.devices("opencl", "cuda")

VALUES = np.linspace(-3, 3, 1000, dtype=np.float32)


@pytest.fixture(autouse=True)
def forced(device):
    synchronize(device)
    with fusion("force"):
        yield


@pytest.fixture
def pool(device):
    """The device's pool, whose limit is put back afterwards."""
    gc.collect()  # an earlier test may have left arrays in a cycle
    pool = get_backend(device).pool
    limit = pool.limit
    yield pool
    pool.limit = limit


def gelu(x, cubic=0.044715):
    return 0.5 * x * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + cubic * x * x * x)))


def test_an_expression_is_one_launch_and_makes_no_temporary(pool):
    x = dev(np.resize(VALUES, 4096))
    launches, pool.peak = counter("launches"), pool.in_use
    before = pool.in_use
    y = gelu(x)
    assert counter("launches") == launches
    evaluate(y)
    assert counter("launches") == launches + 1
    assert pool.peak - before == 4 * 4096
    with fusion("0"):
        same(y, host(gelu(x)))


def test_another_scalar_length_or_alignment_compiles_nothing():
    def work(x, cubic):
        evaluate(gelu(x, cubic))
        return float(xp.sum(x * cubic))

    work(dev(VALUES), 0.1)
    compiles = counter("compiles")
    for length in (2, 7, 4096, 100_003):
        values = np.resize(VALUES, length + 1)
        expected = values[1:].sum(dtype=np.float64) / length
        assert work(dev(values)[1:], 1 / length) == pytest.approx(expected, abs=1e-4)
    assert counter("compiles") == compiles


def test_a_chain_fuses_into_a_reduction_and_into_an_assignment():
    x, target = dev(VALUES), dev(np.zeros((2, 1000), np.float32))
    with explain() as report:
        total = xp.sum(x * 2)
        target[1, :] = x * 2 + 1
    assert [step.ops[0] for step in report.kernels] == ["multiply", "multiply"]
    assert float(total) == pytest.approx(0, abs=1e-3)
    same(target, [VALUES * 0, VALUES * 2 + 1])


def test_broadcasts_casts_and_strides_do_not_end_a_chain():
    matrix = np.arange(600, dtype=np.int32).reshape(20, 30)
    x, row = dev(matrix), dev(VALUES[:20])
    with explain() as report:
        y = xp.astype(x.T[::2, :], xp.float32) * (row + 1)
    assert len(report.kernels) == 1
    same(y, matrix.T[::2].astype(np.float32) * (VALUES[:20] + 1))


def test_work_whose_result_is_dropped_never_runs():
    x = dev(VALUES)
    launches = counter("launches")
    gelu(x)
    synchronize()
    assert counter("launches") == launches


def test_a_write_comes_after_the_pending_readers():
    x = dev(VALUES)
    y = x + 1
    z = y * 2
    y += 1
    x[...] = 0
    same(z, (VALUES + 1) * 2)
    same(y, VALUES + 1 + 1)


def test_in_place_operators_on_a_pending_array_join_its_chain():
    x = dev(VALUES)
    with explain() as report:
        y = alias = xp.asarray(x, copy=True)
        y -= 1
        y *= y
    assert [step.ops for step in report.kernels] == [("subtract", "multiply")]
    same(alias, (VALUES - 1) * (VALUES - 1))
    same(x, VALUES)


def test_an_array_is_assigned_a_function_of_itself_in_one_launch():
    x = dev(VALUES)
    launches = counter("launches")
    x[...] = kept = x * 2 + 1
    evaluate(x)
    assert counter("launches") == launches + 1
    x[...] = 0
    same(kept, VALUES * 2 + 1)


def test_an_overlapping_write_reads_the_old_values():
    x = dev(VALUES)
    x[1:] = x[:-1] + 1
    same(x, np.concatenate([VALUES[:1], VALUES[:-1] + 1]))


def test_a_result_that_is_read_again_and_again_is_not_computed_each_time():
    y = dev(VALUES) * 2
    with explain() as report:
        y = y * 2
        for _ in range(6):
            float(xp.sum(y))
    assert sum(step.ops.count("multiply") for step in report.kernels) <= 3


def test_errors_come_at_the_call():
    x = dev([1, 2]) + 1
    with pytest.raises(ValueError, match="add"):
        x + dev([1, 2, 3])
    with pytest.raises(TypeError, match="add"):
        x + 0.5
    with pytest.raises(ValueError, match="negative"):
        x ** (x - 3)
    same(x, [2, 3])


def test_with_no_interpreter_a_new_chain_runs_unfused_until_it_recurs(
    device, compiled, tmp_path, monkeypatch
):
    monkeypatch.setenv("GPKIT_CACHE_DIR", str(tmp_path))
    x = dev(VALUES)
    kernels = []
    with fusion("1"):
        for _ in range(3):
            with explain() as report:
                y = ((x * 2) * 3 + 1) * 5
            kernels.append(len(report.kernels))
            same(y, ((VALUES * 2) * 3 + 1) * 5)
            get_backend(device).finish_builds()
    assert kernels == [4, 4, 1]


def test_a_million_increments_take_bounded_memory_and_a_launch_for_many(pool):
    x = dev(np.zeros(128, np.int32))
    launches, before, pool.peak = counter("launches"), pool.in_use, pool.in_use
    blocks = sys.getallocatedblocks()
    for _ in range(1_000_000):
        x = x + 1
    assert sys.getallocatedblocks() - blocks < 20_000
    same(x, np.full(128, 1_000_000, np.int32))
    assert pool.peak - before <= 4 * 512
    assert counter("launches") - launches <= 1_000_000 / 30


@pytest.mark.parametrize("setting", ["0", "1", "force"])
def test_a_program_that_fits_unfused_fits_fused(pool, setting):
    n = 1 << 18
    values = np.ones(n, np.float32)
    pool.limit = pool.in_use + 3 * 4 * n + 8192
    with fusion(setting):
        total = dev(values)
        for _ in range(12):
            total = total + dev(values)
        same(total, values * 13)


@pytest.mark.parametrize("setting", ["0", "force"])
def test_small_pending_results_do_not_keep_large_inputs(pool, setting):
    n = 1 << 18
    pool.limit = pool.in_use + 2 * 4 * n
    with fusion(setting):
        heads = [dev(np.full(n, i, np.float32))[:4] + 1 for i in range(20)]
        assert [float(head[0]) for head in heads] == list(range(1, 21))


def test_a_late_memory_error_names_the_op_and_leaves_the_array_pending(pool):
    x = dev(np.ones(1 << 18, np.float32))
    y = x + 1
    limit, pool.limit = pool.limit, pool.in_use + 1024
    with pytest.raises(MemoryError, match="add"):
        evaluate(y)
    with pytest.raises(MemoryError, match="add"):
        evaluate(xp.broadcast_to(x, (1 << 20, 1 << 18)) + 1)
    pool.limit = limit
    assert float(y[-1]) == 2


def test_threads_that_share_a_pending_array_see_one_value():
    x = dev(VALUES)
    wrong = []

    def read(y, expected):
        if not np.array_equal(host(y), expected):
            wrong.append(y)

    for step in range(20):
        y, expected = x + 1, host(x) + 1
        threads = [threading.Thread(target=read, args=(y, expected)) for _ in range(4)]
        for thread in threads:
            thread.start()
        x[...] = step
        for thread in threads:
            thread.join()
    assert not wrong


def test_explain_reports_kernels_bytes_reasons_and_host_copies():
    with explain() as report:
        x = dev(VALUES)
        y = x * 2 + 1
        host(y)
    upload, kernel, download = report.steps
    assert (upload.kind, upload.nbytes) == ("upload", 4000)
    assert (download.kind, download.nbytes) == ("download", 4000)
    assert (kernel.ops, kernel.nbytes) == (("multiply", "add"), 8000)
    assert "reads it" in kernel.reason
    assert kernel.location.startswith("test_fusion.py:")
    assert report.transfers == [upload, download]
    assert "map(multiply, add)" in str(report)


def test_an_unknown_fusion_setting_is_refused():
    done = subprocess.run(
        [sys.executable, "-c", "import gpkit_xp"],
        env={**os.environ, "GPKIT_FUSION": "maybe"},
        capture_output=True,
        text=True,
    )
    assert "GPKIT_FUSION must be 0, 1 or force" in done.stderr


def test_planning_leaves_no_cycle_that_keeps_the_callers_arrays(pool, device):
    def work():
        x = dev(np.ones((300, 301), np.float32))
        x[1:-1, 2:] = xp.roll(xp.reshape(x * 2, (301, 300)).T, 5)[2:, 2:]
        evaluate(x)

    get_backend(device).plans.clear()
    gc.collect()
    before = pool.in_use
    gc.disable()
    try:
        work()
        assert pool.in_use == before
    finally:
        gc.enable()


def test_memory_that_only_a_cycle_of_the_program_keeps_is_freed_before_an_error(pool):
    pool.limit = pool.in_use + (3 << 20)
    gc.disable()
    try:
        for _ in range(4):
            cycle = [dev(np.ones(1 << 18, np.float32))]
            cycle += [cycle[0] + 1, cycle]
            assert float(cycle[1][0]) == 2
            del cycle
    finally:
        gc.enable()


def test_an_array_that_finds_no_memory_fails_one_synchronize_and_not_the_next(pool):
    x = dev(np.ones(1 << 18, np.float32))
    limit, pool.limit = pool.limit, pool.in_use + 1024
    y = x + 1
    with pytest.raises(MemoryError, match="add"):
        synchronize()
    synchronize()
    pool.limit, before = limit, pool.in_use
    synchronize()
    assert pool.in_use == before + 4 * y.size


def test_an_array_larger_than_the_device_can_be_reduced(pool):
    x = dev(VALUES)
    pool.limit = pool.in_use + (1 << 20)
    differences = x[:, None] - x
    synchronize()
    same(xp.max(differences, axis=1), VALUES + 3)


def test_threads_that_write_by_disjoint_masks_lose_nothing(device):
    x, owners = dev(np.zeros(4000, np.int32)), np.arange(4000) % 4

    def count_up(mask):
        for value in range(1, 60):
            x[mask] = value

    threads = [threading.Thread(target=count_up, args=[dev(owners == k)]) for k in range(4)]
    with fusion("1"):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    same(x, np.full(4000, 59, np.int32))


@pytest.mark.parametrize("setting", ["0", "1", "force"])
def test_a_write_to_a_large_array_needs_no_second_copy_of_it(pool, setting):
    x = dev(np.zeros(1 << 18, np.float32))
    pool.limit = pool.in_use + 8192
    with fusion(setting):
        x[5] = 1
        x += 2
        x[::2] *= 3
        assert [float(x[4]), float(x[5])] == [6, 3]


def test_explain_totals_by_line_and_counts_what_a_gather_reads():
    table, picks = dev(np.zeros(1 << 20, np.float32)), dev([3, 9, 27])
    with explain() as report:
        evaluate(xp.take(table, picks))
        for _ in range(3):
            evaluate(table + 1)
    many, few = sorted(report.lines, key=lambda line: -line.nbytes)
    assert (many.steps, many.nbytes) == (3, 3 * 2 * 4 << 20)
    assert few.nbytes < 100
    assert [line.seconds for line in report.lines] == sorted([many.seconds, few.seconds])[::-1]
    assert many.seconds > 0


def test_explain_follows_other_threads_if_asked():
    x = dev(VALUES)
    for all_threads in (False, True):
        with explain(all_threads=all_threads) as report:
            thread = threading.Thread(target=lambda: evaluate(x + 1))
            thread.start()
            thread.join()
        assert len(report.kernels) == all_threads
