"""Sums by index: exact where they can be, the same on every run, and on each route."""

import math

import numpy as np
import pytest
from helpers import dev, host, same
from routes import EVERY, FLOATS, HALVES, Route, dtypes, tuning
from samples import around, random_array, same_bits, whole_numbers

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp._api.scatter_add import add_at, sum_by_index

pytestmark = pytest.mark.devices("opencl", "cuda")
floats = dtypes(FLOATS, FLOATS)


def indices(n, extent):
    return np.random.default_rng(2).integers(-extent, extent, n)


def sums(index, values, extent):
    return host(sum_by_index("test", dev(index), dev(values), extent))


def assert_accurate(index, values, extent):
    """Each sum is within a few roundings of the size of its own terms."""
    found = sums(index, values, extent)
    for position in range(extent):
        terms = values[index % extent == position].tolist()
        bound = 2 * np.finfo(values.dtype).eps * math.fsum(map(abs, terms))
        assert abs(float(found[position]) - math.fsum(terms)) <= bound


@dtypes(EVERY, ["int64", *FLOATS])
def test_whole_numbers_add_up_exactly_in_tables_of_any_size(device, dtype):
    slots = tuning().scatter_add.slots
    for extent, rest in [(1, ()), (7, (3, 2)), (3, (700,)), *((n, ()) for n in around(slots))]:
        shape = (20 if rest == (700,) else 9001, *rest)
        values = (random_array if dtype.kind in "biu" else whole_numbers)(shape, dtype)
        index = indices(shape[0], extent)
        expected = random_array((extent, *rest), np.int8).astype(dtype)
        target = dev(expected)
        if dtype.name in HALVES:  # we round their sums once
            expected = expected.astype(np.float32)
        np.add.at(expected, index, values)
        add_at("test", target, dev(index), dev(values))
        same(target, expected, dtype)


@floats
def test_a_sum_is_as_accurate_as_its_own_terms_allow(device, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    index = indices(20_000, 50)
    normal = random_array(index.size, dtype)
    assert_accurate(index, normal, 50)
    # Each position has a magnitude of its own, from the subnormal numbers to the greatest.
    exponents = np.linspace(limits.minexp - 12, limits.maxexp - 12, 50).astype(int)
    assert_accurate(index, np.ldexp(normal, exponents[index]), 50)
    assert_accurate(index, np.ldexp(normal, rng.choice(exponents, index.size)), 50)
    assert_accurate(index, np.where(rng.random(index.size) < 0.002, normal, 0), 50)


@floats
@pytest.mark.parametrize("turns", [1, 32, 33, 100])
def test_a_few_tiny_terms_are_found_wherever_they_lie(device, retune, dtype, turns):
    retune("scatter_add", least_turns=1000)  # one group, whose threads take many turns
    n = turns * tuning().scatter_add.items * 256 - 3
    rows = np.r_[0, n - 1, np.random.default_rng(0).choice(np.arange(1, n - 1), 200, replace=False)]
    index, values = np.zeros(n, np.int32), np.ones(n, dtype)
    index[rows], values[rows] = 1 + np.arange(rows.size), 1e-30
    expected = np.array([n - rows.size, *values[rows]], dtype)
    np.testing.assert_array_equal(sums(index, values, expected.size), expected)


@floats
def test_a_lone_term_is_kept_exactly(device, dtype):
    limits = np.finfo(dtype)
    values = np.array([limits.max, -limits.smallest_subnormal, 0.1, limits.tiny, -1 / 3], dtype)
    np.testing.assert_array_equal(sums(np.arange(5), values, 5), values)


@floats
def test_infinities_and_nan_spoil_only_their_own_sums(device, dtype):
    huge = np.finfo(dtype).max
    pairs = [(np.inf, 1), (-np.inf, 1e-30), (np.inf, -np.inf), (np.nan, 2), (huge, huge), (1, 2)]
    found = sums(np.arange(12) // 2, np.array(pairs, dtype).ravel(), 6)
    np.testing.assert_array_equal(found, [np.inf, -np.inf, np.nan, np.nan, np.inf, 3])


@floats
def test_the_grid_does_not_show_in_the_bits(device, retune, dtype):
    index, values = indices(50_000, 9), random_array(50_000, dtype) ** 9
    first = sums(index, values, 9)
    retune("scatter_add", least_turns=64)
    assert sums(index, values, 9).tobytes() == first.tobytes()


def test_few_indices_into_many_rows_are_sorted(device):
    index, values = np.array([3, -1, 3, 0, -1]), whole_numbers((5, 2), np.float64)
    most = index.size * tuning().scatter_add.rows_per_index
    for extent in (most, most + 1):
        expected = np.full((extent, 4), -0.0)
        expected[[3, -1, 0]] = 1
        whole = dev(expected)
        np.add.at(expected[:, ::2], index, values)
        route = Route(add_at, "test", whole[:, ::2], dev(index), dev(values))
        assert ("sort_tiles" in route.names) == (extent > most)
        same_bits(whole, expected)


@pytest.mark.parametrize("extent", [0, 4, 1000])
def test_a_bad_index_changes_nothing(device, extent):
    target = xp.ones(extent)
    for bad in (extent, -extent - 1):
        with pytest.raises(IndexError, match=f"test: index {bad} is out of range"):
            add_at("test", target, dev([bad, bad, bad]), xp.ones(3))
    same(target, np.ones(extent))


def test_indices_that_were_checked_are_not_waited_for_again(device):
    index, values = dev(indices(100, 5)), dev(np.ones(100))
    sum_by_index("test", index, values, 5)
    assert not Route(sum_by_index, "test", index, values, 5).report.transfers


@floats
def test_even_bins_are_counted_in_group_memory_if_they_fit(device, dtype):
    most = tuning().histogram.most_even_bins
    for bins, kernel in ((1, "count_in_bins"), (most, "count_in_bins"), (most + 1, "scatter_add")):
        edges = np.linspace(-0.3, 1.1, bins + 1).astype(dtype)
        near = [np.nextafter(edges, dtype.type(toward)) for toward in (-9, 9)]
        others = np.array([np.nan, np.inf, -np.inf, -0.0], dtype)
        a = np.concatenate([edges, *near, others, random_array(50_000, dtype)])
        route = Route(gnp.histogram, gnp.asarray(a), bins, (-0.3, 1.1))
        assert route.among("count_in_bins", "scatter_add") == [kernel]
        same(xp.asarray(route.result[0]), np.histogram(a, bins, (-0.3, 1.1))[0])
