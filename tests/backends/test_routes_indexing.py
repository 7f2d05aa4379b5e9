"""Each route of gather, scatter and selection by a mask, on both sides of its thresholds."""

import numpy as np
import pytest
from helpers import dev, same
from layouts import laid_out
from routes import EVERY, INTEGERS, Route, cases, dtypes, hardware
from samples import random_array

import gpkit_xp as xp

pytestmark = pytest.mark.devices("opencl", "cuda")
# These kernels move words, so dtypes of one size share them.
EACH_SIZE = ("int8", "float16", "float32", "int64", "complex128")
INDEXING = ("check_indices", "add_offsets", "keep_last", "gather_scatter")
SELECTING = ("count_selected", "select_elements", "gather_scatter")


@pytest.fixture(autouse=True)
def _indices_of_unknown_range(retune):
    retune("transfer", ranged_upload=0)


def positions(n, extent, dtype="int64"):
    return np.random.default_rng(n).integers(0, extent, n).astype(dtype)


def check_both_sides(a, index_dtype, most):
    x = dev(a)
    for n, expected in ((most, []), (most + 1, ["check_indices"])):
        index = positions(n, a.size, index_dtype)
        for take in (xp.take, xp.take_along_axis):
            route = Route(take, x, dev(index), axis=0)
            assert route.among(*INDEXING) == [*expected, "gather_scatter"]
            same(route.result, a[index])
        index[-1] = a.size
        with pytest.raises(IndexError, match=f"index {a.size}"):
            xp.take(x, dev(index))


@cases(EVERY, EACH_SIZE)
def test_a_large_gather_has_its_indices_checked_first(dtype, lower):
    limit = lower("gather", self_checking_bytes=4096).self_checking_bytes
    check_both_sides(random_array(100, dtype), "int64", limit // dtype.itemsize)


@cases(INTEGERS, ["uint8"])
def test_both_checks_take_every_dtype_of_index(dtype, lower):
    limit = lower("gather", self_checking_bytes=4096).self_checking_bytes
    check_both_sides(random_array(100, "int64"), dtype, limit // 8)


@dtypes(EVERY, EACH_SIZE)
def test_rows_move_in_the_widest_words_that_divide_them(device, dtype):
    index = positions(700, 9)
    for columns in (3, 6, 12, 24, 48):
        a = random_array((9, columns), dtype)
        route = Route(xp.take, dev(a), dev(index), axis=0)
        word = min(columns // 3 * dtype.itemsize, 16)
        assert route.macros("gather_scatter")["WORD_BYTES"] == word
        same(route.result, a[index])


@dtypes(EACH_SIZE, ["float32"])
def test_a_general_kernel_stands_in_for_those_of_many_axes(stand_ins, dtype):
    for axes, rank in ((3, 3), (4, 8), (8, 8), (9, 9)):
        a = random_array((3,) * axes, dtype)
        index = positions(a.size, 3).reshape(a.shape)
        with stand_ins():
            route = Route(xp.take_along_axis, laid_out(a, "F"), dev(index), axis=1)
        assert route.macros("gather_scatter")["RANK"] == rank
        same(route.result, np.take_along_axis(a, index, axis=1))


@dtypes(EVERY, ["float32"])
def test_a_scatter_settles_its_races_only_if_the_values_differ(device, dtype):
    index = positions(700, 100)
    for shape, expected in (((), ["check_indices"]), ((700,), ["add_offsets", "keep_last"])):
        a, values = random_array(100, dtype), np.asarray(random_array(shape, dtype, 1))
        x = dev(a)
        route = Route(x.__setitem__, dev(index), dev(values))
        assert route.among(*INDEXING) == [*expected, "gather_scatter"]
        a[index] = values
        same(x, a)


@dtypes(EVERY, ["float32"])
def test_several_index_arrays_become_one(device, dtype):
    a, rows, columns = random_array((9, 7), dtype), positions(700, 9), positions(700, 7)
    route = Route(dev(a).__getitem__, (dev(rows), dev(columns)))
    assert route.among(*INDEXING) == ["add_offsets", "add_offsets", "gather_scatter"]
    same(route.result, a[rows, columns])


def selected(a, mask, on_device=None):
    route = Route(dev(a).__getitem__, dev(mask) if on_device is None else on_device)
    same(route.result, a[mask])
    return route


@cases(EVERY, EACH_SIZE)
def test_a_group_takes_more_tiles_once_the_device_is_full(dtype, lower):
    units, threads = hardware()
    groups = lower("selection", groups_per_unit=2).groups_per_unit * units
    full = groups * 16 * threads
    for n, expected in ((full, groups), (full + 1, groups // 2 + 1)):
        route = selected(random_array(n, dtype), random_array(n, "bool", 1))
        assert route.nbytes("count_selected") == n + 8 * expected  # the mask, and a count for each


@dtypes(EVERY, ["float32"])
def test_a_vector_is_compacted_and_rows_are_gathered(device, dtype):
    a, mask = random_array((5001, 3), dtype), random_array(5001, "bool", 1)
    assert selected(a[:, 0], mask).among(*SELECTING) == ["count_selected", "select_elements"]
    assert selected(a, mask).among(*SELECTING) == list(SELECTING)
    assert selected(a, np.zeros_like(mask)).among(*SELECTING) == ["count_selected"]


def test_a_mask_that_is_not_aligned_is_copied(device):
    a, mask = random_array(5001, "float32"), random_array(5001 + 16, "bool", 1)
    for skip in (16, 15):
        key = slice(skip, skip + a.size)
        route = selected(a, mask[key], dev(mask)[key])
        assert route.names.index("count_selected") == (skip != 16)


@dtypes(EVERY, ["float32"])
def test_a_mask_places_elements_itself_and_scatters_the_rest(device, dtype):
    a = random_array((70, 80, 3), dtype)
    by_positions = ["select_elements", "gather_scatter"]
    for key, mask_shape, step, expected in (
        (np.s_[...], a.shape, 1, ["place_elements"]),
        (np.s_[::-1, ::-1, 1], a.shape[:2], 1, ["place_elements"]),
        (np.s_[...], a.shape, 2, by_positions),
        (np.s_[...], a.shape[:2], 1, by_positions),
        (np.s_[:, 1:, 0], (70, 79), 1, by_positions),
    ):
        x, mask = dev(a), random_array(mask_shape, "bool", 1)
        count, *rest = a[key][mask].shape
        values = random_array((count * step, *rest), dtype, 2)
        route = Route(x[key].__setitem__, dev(mask), dev(values)[::step, ...])
        assert route.among(*SELECTING, "place_elements") == ["count_selected", *expected]
        a[key][mask] = values[::step]
        same(x, a)


def test_a_mask_is_counted_once_until_it_changes(device):
    a, values = random_array(5001, "float32"), random_array(5001, "bool", 1)
    x, mask = dev(a), dev(values)

    def update(x, mask):
        x[mask] = x[mask] * 2 + x[mask]

    for change in (
        lambda mask, array: None,
        lambda mask, array: mask[10:].__setitem__(slice(0, 2000), True),
        lambda mask, array: mask.__ixor__(array(a > 0)),
        lambda mask, array: mask.__setitem__(array(np.arange(900)), False),
        lambda mask, array: mask.__setitem__(mask, array(np.arange(values.sum()) % 2 == 0)),
    ):
        change(mask, dev)
        change(values, np.asarray)
        assert Route(update, x, mask).among("count_selected") == ["count_selected"]
        assert not Route(xp.nonzero, mask).among("count_selected")
        update(a, values)
        same(x, a)
    same(x[::-1][mask[::-1]], a[::-1][values[::-1]])
    same(x[16:][mask[16:]], a[16:][values[16:]])
