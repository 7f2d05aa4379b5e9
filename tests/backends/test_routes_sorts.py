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
without_cub = pytest.mark.usefixtures("no_cub")


@pytest.fixture
def cub(device):
    if get_backend(device).get(Sorts).cub is None:
        pytest.skip("this build has no CUB")


@pytest.fixture
def no_cub(device, monkeypatch):
    monkeypatch.setattr(get_backend(device).get(Sorts), "cub", None)


def with_every_kind_of_value(shape, dtype):
    """Floats get NaN and zeros of both signs, which tie, and infinities."""
    a = random_array(shape, dtype)
    if dtype.name in FLOATS + HALVES:
        special = [np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf]
        a.flat[::7] = np.resize(special, a.flat[::7].shape)
    return a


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


def is_by_digits(a):
    """Whether the sorts of `a` in both directions, which must be right, are our radix sort."""
    routes = *sort_routes(a), *sort_routes(a, descending=True)
    (first,) = {route.first("sort_tiles", "sweep") for route in routes}
    return first == "sweep"


@without_cub
@cases(REAL, real=["float32", "uint8"])
def test_many_elements_take_our_radix_sort(dtype, lower):
    limits = lower("sort", radix_from=20_000, merges_per_tile_sort=64)
    for n in (limits.radix_from - 1, limits.radix_from):
        assert is_by_digits(with_every_kind_of_value(n, dtype)) == (n == limits.radix_from)


@without_cub
@dtypes(["int8", "uint16", "float32", "uint64"])
def test_the_radix_sort_takes_whole_tiles_and_parts_of_them_in_each_row(retune, dtype):
    limits = retune("sort", radix_from=1, radix_least_merges=0, merges_per_tile_sort=64)
    wide = dtype.itemsize == 8
    for items in (
        [limits.radix_items_of_8_bytes] if wide else [limits.radix_items, limits.radix_tagged_items]
    ):
        tile = items * limits.radix_threads
        for shape in ((3, 33), (2, tile - 1), (1, 2 * tile), (3, tile + 1)):
            assert is_by_digits(with_every_kind_of_value(shape, dtype))


@without_cub
@dtypes(["uint8", "float16", "float32", "float64"])
def test_the_radix_sort_needs_rows_that_take_enough_merges(retune, dtype):
    limits = retune("sort", radix_from=1)
    moved = max(dtype.itemsize, 4)
    as_merges = dtype.itemsize * (moved + limits.rank_bytes) // moved
    limits = retune("sort", merges_per_tile_sort=max(as_merges - 3, limits.merges_per_tile_sort))
    merges = max(as_merges - limits.merges_per_tile_sort, limits.radix_least_merges)
    shortest = tile_of(dtype) * 2 ** (merges - 1) + 1
    for n in (shortest - 1, shortest):
        assert is_by_digits(random_array((2, n), dtype)) == (n == shortest)


@without_cub
@dtypes(["int32", "uint32", "int64", "uint64"])
def test_integers_take_a_pass_for_each_byte_of_their_range(retune, dtype):
    retune("sort", radix_from=1, merges_per_tile_sort=2, rank_bytes=dtype.itemsize)  # two passes
    n = 2 * tile_of(dtype) + 1
    least = -100 if dtype.kind == "i" else np.iinfo(dtype).max // 2
    for span, passes in ((0, 1), (255, 1), (256, 2), (2**16 - 1, 2), (2**16, 0)):
        a = spanning(least, least + span, 2 * n, dtype).reshape(2, n)
        for route in (*sort_routes(a), *sort_routes(a, descending=True)):
            assert route.names.count("sweep") == passes


@without_cub
@dtypes(["float32"])
def test_the_merge_sort_stands_in_until_the_radix_sort_is_built(retune, stand_ins, dtype):
    retune("sort", radix_from=1, merges_per_tile_sort=64)
    with stand_ins():
        assert not is_by_digits(random_array(20_000, dtype))


@needs_cub
@cases(REAL)
def test_a_long_vector_goes_to_cub(dtype, lower, retune):
    shortest = lower("sort", radix_from=5000).radix_from
    retune("sort", radix_least_merges=64)  # our radix sort keeps out
    for n, expected in ((shortest - 1, "sort_tiles"), (shortest, "cub_radix_sort")):
        for route in sort_routes(random_array(n, dtype)):
            assert route.among("sort_tiles", "cub_radix_sort") == [expected]


@needs_cub
@dtypes(FLOATS)
def test_beside_cub_our_radix_sort_finds_the_order_of_float32(retune, dtype):
    retune("sort", radix_from=5000, merges_per_tile_sort=64)
    values, order = sort_routes(random_array(20_000, dtype))
    assert values.among("cub_radix_sort", "count_digits") == ["cub_radix_sort"]
    expected = "count_digits" if dtype.itemsize == 4 else "cub_radix_sort"
    assert order.among("cub_radix_sort", "count_digits") == [expected]


@needs_cub
@cases(REAL, real=["int16"])
def test_several_rows_must_be_longer_for_cub(dtype, lower, retune):
    shortest = lower("sort", radix_from=2500, cub_rows_from=5000).cub_rows_from
    retune("sort", radix_least_merges=64)  # our radix sort keeps out
    for n, expected in ((shortest - 1, ["sort_tiles"]), (shortest, 2 * ["cub_radix_sort"])):
        for route in sort_routes(random_array((2, n), dtype)):
            assert route.among("sort_tiles", "cub_radix_sort") == expected


@needs_cub
@dtypes(INTEGERS)
def test_integers_are_their_own_radix_keys_where_that_costs_no_pass(retune, dtype):
    n = retune("sort", radix_from=5000).radix_from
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
    n = retune("sort", radix_from=5000).radix_from
    for distance, key in ((2**32 - 1, "u32"), (2**32, "u64")):
        for route in sort_routes(spanning(7, 7 + distance, n, dtype), descending=True):
            assert route.macros("encode")["KEY"] == key


@needs_cub
@dtypes(FLOATS + HALVES)
def test_floats_that_a_radix_key_cannot_give_back_are_gathered(retune, dtype):
    a = random_array(retune("sort", radix_from=5000).radix_from, dtype)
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
