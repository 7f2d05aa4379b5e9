"""A large scan takes the maps before and after it into its kernels, and keeps its bits."""

import numpy as np
import pytest
from helpers import counter, dev, fusion, host, same
from schedules import calls_for, stored

import gpkit_xp as xp
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._compiler import sources
from gpkit_xp.extensions import explain

pytestmark = pytest.mark.devices("opencl", "cuda")

# Short rows, rows in segments or chained, columns in segments, and strips.
ROUTES = [((37, 50), 1), ((2, 20_004), 1), ((9000, 3), 0), ((3, 200, 70), 1)]


@pytest.fixture
def pending(retune):
    retune("scan", least_pending=1)
    with fusion("force"):
        yield


def sample(shape, dtype=np.float32):
    return np.random.default_rng(0).normal(0, 9, shape).astype(dtype)


def launches_of(work):
    with explain() as report:
        result = work()
    return len(report.kernels), result


@pytest.mark.parametrize(("shape", "axis"), ROUTES)
def test_maps_around_a_scan_add_no_launch_and_change_no_bit(device, retune, shape, axis):
    x, row = dev(sample(shape)), dev(sample(shape[-1]))

    def work():
        return xp.cumulative_sum(x * row + 1, axis=axis) / 3 - x

    retune("scan", least_pending=x.size + 1)
    bare, _ = launches_of(lambda: xp.cumulative_sum(x, axis=axis))
    with fusion("force"):
        apart, expected = launches_of(work)
        retune("scan", least_pending=x.size)
        fused, result = launches_of(work)
    assert (apart, fused) == (bare + 2, bare)
    same(result, host(expected))


@pytest.mark.parametrize(("shape", "axis"), ROUTES[:3])
def test_an_initial_value_comes_before_each_line(pending, shape, axis):
    values = sample(shape, np.int16)
    for function, made in ((lambda x: x, values), (lambda x: x * 2, values * 2)):
        result = xp.cumulative_sum(function(dev(values)), axis=axis, include_initial=True)
        same(result, np.cumulative_sum(made, axis=axis, include_initial=True))


def test_a_scan_of_a_stored_array_uses_the_kernel_of_the_base_set(device, retune):
    values = sample(77, np.int32)
    xp.cumulative_sum(dev(values))
    retune("scan", least_pending=1)
    x, compiles = dev(values), counter("compiles")
    same(xp.cumulative_sum(x[5:]), np.cumsum(values[5:]))
    assert counter("compiles") == compiles


def test_views_gathers_writes_and_other_scans_meet_a_scan(pending):
    def program(library, x):
        running = library.cumulative_sum(x.T[::-1, 1:], axis=1)
        picked = library.take(running, library.arange(20) % 7, axis=0)
        x[0, :] = 5
        again = library.cumulative_prod(library.sign(picked) | 1, axis=0)
        return again[1:, :] + again[:-1, :] + library.max(running), running * 2, x

    values = sample((30, 40), np.int64)
    for got, expected in zip(program(xp, dev(values)), program(np, values), strict=True):
        same(got, expected)


def test_heavy_work_stays_out_of_a_scan(pending, retune):
    x = dev(sample(99))
    counts = []
    for most in (100, 20):
        retune("fusion", most_slots_in_scan=most)
        counts.append(launches_of(lambda: xp.cumulative_sum(xp.exp(x)))[0])
    assert counts == [1, 2]


@pytest.mark.parametrize("shape", [(1 << 20,), (1024, 1024)])
def test_a_fused_scan_compiles_for_cuda(device, default_mode, shape):
    x, scale = stored(*shape), stored(shape[-1], dtype=np.float64)
    calls = calls_for(xp.cumulative_sum(x * x, axis=-1) * scale)
    binary = compile_cubin(sources.unit_of(calls[0].source, {"GK_THREADS": 256})[0])
    assert all(call.name.encode() in binary for call in calls)


def test_a_gather_that_misses_the_cache_is_stored_if_an_array_shows_it(pending, retune):
    values = sample(999, np.int64)
    x, order = dev(values), xp.arange(999) * 5 % 999
    xp.extensions.evaluate(order)
    gathers = []
    for cache_bytes in (values.nbytes, values.nbytes - 1):
        retune("fusion", cache_bytes=cache_bytes)
        with explain() as report:
            taken = xp.take(x, order)
            same(xp.cumulative_sum(taken), np.cumsum(values[host(order)]))
        gathers.append(sum(step.ops.count("take") for step in report.kernels))
    assert gathers == [2, 1]
