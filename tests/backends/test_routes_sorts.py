"""Each route of the sorts and of the set functions, on both sides of its thresholds."""

import numpy as np
import pytest
from helpers import dev, same
from routes import FLOATS, HALVES, INTEGERS, REAL, Route, cases, dtypes, hardware, tuning
from samples import random_array, same_bits

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._runtime.primitives.sorts import Sorts

pytestmark = pytest.mark.devices("opencl", "cuda")
MERGE = ("sort_tiles", "find_splits", "merge_runs")
RADIX = ("find_range", "encode", "cub_radix_sort", "decode", "rotate_nan", "gather_scatter")
COUNTABLE = ("bool", *INTEGERS)
needs_cub = pytest.mark.usefixtures("cub")


@pytest.fixture
def cub(device):
    if get_backend(device).get(Sorts).cub is None:
        pytest.skip("this build has no CUB")


def stable_order(a, descending):
    keys = a.astype(np.float32) if a.dtype.name in HALVES else a
    if not descending:
        return np.argsort(keys, stable=True)
    return a.shape[-1] - 1 - np.argsort(keys[..., ::-1], stable=True)[..., ::-1]


def sort_routes(a, descending=False):
    """The routes of `sort` and `argsort`."""
    x = dev(a)
    order = stable_order(a, descending)
    values, indices = (Route(sort, x, descending=descending) for sort in (xp.sort, xp.argsort))
    same_bits(values.result, np.take_along_axis(a, order, -1))
    same(indices.result, order)
    return values, indices


def tile_of(dtype):
    limits = tuning().sort
    return hardware()[1] * (limits.items_of_8_bytes if dtype.itemsize == 8 else limits.items)


def spanning(least, greatest, n, dtype):
    """`n` integers that reach both ends."""
    a = np.random.default_rng(0).integers(least, greatest, n, dtype, endpoint=True)
    a[[n // 3, -1]] = greatest, least
    return a


@dtypes(REAL, ["float32", "int64"])
def test_a_row_that_outgrows_a_tile_is_merged(device, dtype):
    tile = tile_of(dtype)
    for n, merges in ((tile, 0), (tile + 1, 1), (2 * tile, 1), (2 * tile + 1, 2)):
        for route in sort_routes(random_array(n, dtype)):
            assert route.among(*MERGE) == ["sort_tiles"] + merges * ["merge_runs"]


@cases(REAL, ["float32", "int64"])
def test_many_tiles_have_their_splits_found_first(dtype, lower):
    limits = lower("sort", resident_groups_per_unit=2)
    few = limits.resident_groups_per_unit * hardware()[0] // 2  # rows of two tiles
    for rows in (few, few + 1):
        for route in sort_routes(random_array((rows, tile_of(dtype) + 1), dtype)):
            assert ("find_splits" in route.names) == (rows > few)


@needs_cub
@cases(REAL)
def test_a_long_vector_takes_the_radix_sort(dtype, lower):
    shortest = lower("sort", radix_vector_from=5000).radix_vector_from
    for n, expected in ((shortest - 1, "sort_tiles"), (shortest, "cub_radix_sort")):
        for route in sort_routes(random_array(n, dtype)):
            assert route.among("sort_tiles", "cub_radix_sort") == [expected]


@needs_cub
@cases(REAL, real=["int16"])
def test_several_rows_must_be_longer_for_the_radix_sort(dtype, lower, retune):
    shortest = lower("sort", radix_vector_from=2500, radix_rows_from=5000).radix_rows_from
    retune("sort", radix_extra_passes=64)  # the rows are not sorted as one
    for n, expected in ((shortest - 1, ["sort_tiles"]), (shortest, 2 * ["cub_radix_sort"])):
        for route in sort_routes(random_array((2, n), dtype)):
            assert route.among("sort_tiles", "cub_radix_sort") == expected


@needs_cub
@dtypes(INTEGERS)
def test_long_rows_of_a_short_range_take_the_radix_sort_together(retune, dtype):
    least = -100 if dtype.kind == "i" else 0
    shortest = tile_of(dtype) * 2 ** (tuning().sort.radix_extra_passes + 1) + 1  # for two digits
    # The length of a row, the range, the elements that the array lacks, and the route.
    sides = [(shortest, 200, 0, True), (shortest - 1, 200, 0, False), (shortest, 200, 1, False)]
    if dtype.itemsize > 1:  # the numbers of three rows take two bits
        sides += [(shortest, 2**14 - 1, 0, True), (shortest, 2**14, 0, False)]
    for n, span, lacking, together in sides:
        retune("sort", radix_vector_from=3 * n + lacking)
        a = spanning(least, least + span, 3 * n, dtype).reshape(3, n)
        for route in (*sort_routes(a), *sort_routes(a, descending=True)):
            expected = "cub_radix_sort" if together else "sort_tiles"
            assert route.among("sort_tiles", "cub_radix_sort") == [expected]


@needs_cub
@dtypes(INTEGERS)
def test_integers_are_their_own_radix_keys_where_that_costs_no_pass(retune, dtype):
    n = retune("sort", radix_vector_from=5000).radix_vector_from
    encoded = ["find_range", "encode", "cub_radix_sort", "decode"]
    direct = ["find_range", "cub_radix_sort"] if dtype.itemsize >= 4 else encoded
    top = np.iinfo(dtype).max
    for least, greatest, descending, expected in [
        (0, top, False, direct),
        (0, top, True, encoded),
        (top // 2 - 3, top // 2 + 3, False, encoded),  # a short range, whose digits all differ
        *([(-1, top, False, encoded)] if dtype.kind == "i" else []),
    ]:
        values, _ = sort_routes(spanning(least, greatest, n, dtype), descending)
        assert values.among(*RADIX) == expected


@needs_cub
@dtypes(["int64", "uint64"])
def test_radix_keys_have_32_bits_if_the_range_fits(retune, dtype):
    n = retune("sort", radix_vector_from=5000).radix_vector_from
    for distance, key in ((2**32 - 1, "u32"), (2**32, "u64")):
        for route in sort_routes(spanning(7, 7 + distance, n, dtype), descending=True):
            assert route.macros("encode")["KEY"] == key


@needs_cub
@dtypes(FLOATS + HALVES)
def test_floats_that_a_radix_key_cannot_give_back_are_gathered(retune, dtype):
    a = random_array(retune("sort", radix_vector_from=5000).radix_vector_from, dtype)
    for value, last in ((1.0, "decode"), (-0.0, "gather_scatter"), (np.nan, "gather_scatter")):
        a[77] = value
        encoded = ["find_range", "encode", "cub_radix_sort", last]
        assert sort_routes(a, descending=True)[0].among(*RADIX) == encoded
        ascending = encoded if dtype.name in HALVES else ["cub_radix_sort", "rotate_nan"]
        assert sort_routes(a)[0].among(*RADIX) == ascending


def unique_routes(a):
    """The routes of `unique_values` and `unique_all`."""
    x = dev(a)
    expected = np.unique_all(a)
    values, everything = Route(xp.unique_values, x), Route(xp.unique_all, x)
    same(values.result, expected.values)
    for got, want in zip(everything.result, expected, strict=True):
        same(got, want)
    return values, everything


def is_counted(a):
    found = [route.among("sort_tiles", "mark", "histogram") for route in unique_routes(a)]
    assert found in ([["mark"], ["histogram"]], [["sort_tiles"], ["sort_tiles"]])
    return found[0] == ["mark"]


@cases(COUNTABLE, ["int64"])
def test_more_than_a_few_integers_are_counted(dtype, lower):
    few = lower("histogram", counted_above=100).counted_above
    for n in (few, few + 1):
        assert is_counted(spanning(0, 50, n, "int8").astype(dtype)) == (n > few)


@dtypes(FLOATS)
def test_floats_are_never_counted(device, dtype):
    n = tuning().histogram.counted_above + 1
    assert not is_counted(spanning(0, 50, n, "int8").astype(dtype))


@cases(INTEGERS, ["int64"], real=[name for name in INTEGERS if not name.endswith("8")])
def test_a_table_is_no_longer_than_the_vector(dtype, lower):
    n = lower("histogram", counted_above=100).counted_above + 1
    least = np.iinfo(dtype).min
    assert is_counted(spanning(least, least + n - 1, n, dtype))
    assert not is_counted(spanning(least, least + n, n, dtype))


@dtypes(["bool", "int8", "uint8", "int16", "uint16"], ["int8"])
def test_the_range_is_not_read_if_the_whole_dtype_fits_the_table(retune, dtype):
    retune("histogram", counted_above=100)
    codes = 2 ** (8 * dtype.itemsize)
    for n, expected in ((codes - 1, ["find_range", "mark"]), (codes, ["mark"])):
        a = spanning(0, 50, n, "int8").astype(dtype)
        route = Route(xp.unique_values, dev(a))
        assert route.among("find_range", "mark") == expected
        same(route.result, np.unique(a))


@cases([name for name in INTEGERS if not name.endswith("8")], ["int64"], real=["int32"])
def test_values_beyond_the_slots_and_tiles_beyond_the_groups(dtype, lower):
    limits = lower("histogram", groups_per_unit=1, counted_above=100)
    units, threads = hardware()
    one_tile_each = limits.groups_per_unit * units * limits.items * threads
    for n in (one_tile_each, one_tile_each + 1):
        assert is_counted(spanning(3, 50, n, dtype))
    for span in (limits.slots, limits.slots + 1):
        a = spanning(3, 2 + span, 5 * limits.slots, dtype)
        _, route = unique_routes(a)
        assert route.nbytes("histogram") == a.nbytes + 2 * 4 * span  # the table has two rows
