"""Indices whose range is known need no check, and a range that is known is never wrong."""

import numpy as np
import pytest
from helpers import dev, fusion, host, same
from routes import Route, tuning

import gpkit_xp as xp
from gpkit_xp._core import unwrap
from gpkit_xp._core.ranges import is_within

on_gpus = pytest.mark.devices("opencl", "cuda")
CHECKING = ("find_range", "check_indices", "add_offsets", "gather_scatter")


def written(x, key, value):
    x[key] = value
    return x


def unknown(values):
    """An array of int64 whose range is not known."""
    return xp.astype(dev(values, "float32"), xp.int64)


def square(values):
    return dev(np.reshape(values, (3, 3)))


@on_gpus
@pytest.mark.parametrize(
    ("make", "least", "greatest"),
    [
        (lambda: xp.asarray([3, -2, 5]), -2, 5),
        (lambda: dev([3, -2, 5], "int32"), -2, 5),
        (lambda: xp.arange(9, 2, -3)[1:], 3, 9),
        (lambda: xp.concat([xp.arange(3), dev([7, -1])]), -1, 7),
        (lambda: xp.stack([xp.arange(3), xp.full(3, 8)], axis=1), 0, 8),
        (lambda: xp.roll(xp.arange(2, 6), 1), 2, 5),
        (lambda: written(xp.arange(4), slice(1, 3), 9), 0, 9),
        (lambda: written(xp.arange(4), ..., dev([6])), 6, 6),
        (lambda: written(xp.arange(4), xp.arange(4) > 1, -5), -5, 3),
        (lambda: xp.arange(4).__iadd__(2), 2, 5),
        (lambda: xp.take(dev([4, 6, 5]), xp.arange(2)), 4, 6),
        (lambda: xp.take(dev([4, 6, 5]), unknown([1, 0])), 4, 6),
        (lambda: xp.take_along_axis(dev([4, 6, 5]), unknown([1, 0])), 4, 6),
        (lambda: dev([4, 6, 5])[dev([True, True, False])], 4, 6),
        (lambda: xp.sort(dev([4, 6, 5])), 4, 6),
        (lambda: xp.argsort(dev([4, 6, 5])), 0, 2),
        (lambda: xp.searchsorted(dev([4, 5]), dev([9, 0])), 0, 2),
        (lambda: xp.nonzero(dev([True, False, True]))[0], 0, 2),
        (lambda: xp.minimum(xp.maximum(unknown([-9, 9]), 1), 4), 1, 4),
        (lambda: xp.maximum(xp.minimum(unknown([-9, 9]), 4), -1), -1, 4),
        (lambda: xp.max(square(range(9)), axis=0), 0, 8),
        (lambda: xp.sum(square([2] * 9), axis=0), 6, 6),
        (lambda: xp.cumulative_sum(dev([1, 4, 2]), include_initial=True), 0, 12),
        (lambda: xp.count_nonzero(square(range(9)), axis=0), 0, 3),
    ],
)
@pytest.mark.usefixtures("default_mode")
def test_the_range_is_known(retune, make, least, greatest):
    retune("scan", least_pending=1)
    x = make()
    assert is_within(unwrap(x), least, greatest)
    assert not is_within(unwrap(x), least + 1, greatest)
    assert not is_within(unwrap(x), least, greatest - 1)
    assert least <= host(x).min() <= host(x).max() <= greatest


@pytest.mark.parametrize(
    "spoil",
    [
        lambda index: written(index, 1, 7),
        lambda index: written(index[1:], slice(0, 1), unknown([7])),
        lambda index: written(index, dev([1]), 7),
        lambda index: written(index, index == 1, 7),
        lambda index: written(index, index > 0, dev([7, 1])),
        lambda index: index.__imul__(dev([1, 7, 1])),
    ],
)
def test_a_write_outdates_the_range(device, spoil):
    x, index = dev([10, 20, 30]), xp.argsort(dev([1, 2, 3]))
    same(xp.take(x, index), [10, 20, 30])
    spoil(index)
    assert not is_within(unwrap(index), 0, 6)
    with pytest.raises(IndexError, match="index 7"):
        xp.take(x, index)
    with pytest.raises(IndexError, match="index 7"):
        x[index] = 0


@on_gpus
def test_values_that_wrap_have_no_range(retune):
    retune("scan", least_pending=1)
    assert not is_within(unwrap(xp.cumulative_prod(dev([3, 3]))), 0, 8)
    joined = xp.concat([dev([100], "int8"), dev([100], "int8")])
    for x in (
        xp.astype(dev([200]), xp.int8),
        joined + joined,
        xp.sum(dev([100, 100]), dtype=xp.int8),
    ):
        assert (host(x) == -56).all()
        assert not is_within(unwrap(x), -55, 1000)


@on_gpus
def test_a_bound_on_one_side_says_nothing_of_the_other():
    x = xp.maximum(unknown([-9, 2**62]), 0)
    assert not is_within(unwrap(x), 0, 2**62)
    for wrapped in (x + x, x * 2, xp.astype(x, xp.int8) - 1):
        assert host(wrapped).min() < 0 and not is_within(unwrap(xp.minimum(wrapped, 5)), 0, 5)


@on_gpus
def test_only_a_short_upload_has_its_range_noted(device):
    most = tuning().transfer.ranged_upload // 8
    for n in (most, most + 1):
        index = np.arange(n) % 3 - 1
        route = Route(xp.take, dev([10, 20, 30]), dev(index))
        assert route.among(*CHECKING) == ([] if n == most else ["gather_scatter"])
        same(route.result, np.take([10, 20, 30], index))


@on_gpus
def test_the_rows_of_a_small_table_share_one_wait(device, retune):
    a, table = np.array([10, 20, 30]), np.arange(24).reshape(4, 6) % 5 - 2
    for limit, expected in (
        (table.nbytes, ["find_range"]),
        (table.nbytes - 1, ["gather_scatter"] * 4),
    ):
        retune("gather", surveyed_bytes=limit)
        x, rows = dev(a), xp.unstack(unknown(table))
        route = Route(list, (xp.take(x, row) for row in rows))
        assert route.among(*CHECKING) == expected
        same(xp.stack(route.result), a[table])


@on_gpus
@pytest.mark.parametrize(
    ("is_stored", "expected"),
    [(False, ["find_range"]), (True, ["gather_scatter", "find_range", "find_range"])],
)
def test_the_neighbours_of_a_pending_index_share_its_wait(device, is_stored, expected):
    def neighbours(x, reach):
        i = unknown([2, 1, 1])
        if is_stored:
            xp.extensions.evaluate(i)
        return xp.take(x, i) + xp.take(x, i + reach) - xp.take(x, i - reach)

    with fusion("1"):
        route = Route(neighbours, dev([10, 20, 30, 40]), 1)
    assert route.among(*CHECKING) == expected
    same(route.result, [50, 40, 40])
    with pytest.raises(IndexError, match="index 4 "):
        neighbours(dev([10, 20, 30, 40]), 2)


@on_gpus
@pytest.mark.parametrize("stray", [3, -4, 2**62, -(2**62)])
def test_a_table_with_a_stray_index_is_checked_row_by_row(device, stray):
    x, table = dev([10, 20, 30]), unknown([[0, 2], [-3, 1], [0, stray]])
    route = Route(list, (xp.take(x, table[row, :]) for row in range(2)))
    assert route.among(*CHECKING) == ["find_range", "gather_scatter", "gather_scatter"]
    same(xp.stack(route.result), [[10, 30], [10, 20]])
    with pytest.raises(IndexError, match=f"index {stray} "):
        xp.take(x, table[2, :])


@on_gpus
def test_a_scatter_by_known_indices_checks_none(device):
    for make, expected in ((dev, []), (unknown, ["check_indices"])):
        x = dev([10, 20, 30])
        route = Route(x.__setitem__, make([2, -3, 2]), 0)
        assert route.among(*CHECKING) == [*expected, "gather_scatter"]
        same(x, [0, 20, 0])
    x[dev([2, -3, 2])] = dev([1, 2, 3])
    same(x, [2, 20, 3])
