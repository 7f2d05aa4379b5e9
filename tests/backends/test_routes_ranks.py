"""Each route of selecting by rank and of partitions, on both sides of its thresholds."""

import numpy as np
import pytest
from helpers import dev, host, same
from routes import REAL, Route, dtypes, hardware, tuning
from samples import around, random_array

from gpkit_xp._api.ranking import at_ranks, partitioned

pytestmark = pytest.mark.devices("opencl", "cuda")
KERNELS = ("sort_tiles", "select_in_rows", "select_pass")
each_dtype = dtypes(("bool", *REAL), ["float64"])


def samples(shape, dtype):
    """Spread values, a few values that recur, and for floats the special ones."""
    spread = random_array(shape, dtype)
    yield spread
    picks = np.random.default_rng(1).integers(0, 5, shape)
    yield spread.flat[:5][picks]
    if dtype.kind not in "biu":
        yield np.array([np.nan, -np.nan, -0.0, 0.0, -np.inf], dtype)[picks]


def comparable(a):
    return a.astype(np.float32) if a.dtype.name == "bfloat16" else a


def select(a, ranks):
    route = Route(at_ranks, dev(a), dev(ranks))
    expected = np.take_along_axis(np.sort(comparable(a)), np.asarray(ranks), 1)
    np.testing.assert_array_equal(comparable(host(route.result)), expected, strict=True)
    assert not route.report.transfers
    return route


def whole_row():
    return tuning().ranks.whole_row_tiles * tuning().ranks.items * hardware()[1]


@each_dtype
def test_the_length_of_a_row_picks_the_kernel(device, dtype):
    short = tuning().ranks.selected_above
    passes = ["select_pass"] * (dtype.itemsize + 1)
    for n, kernels in (
        (short, ["sort_tiles"]),
        (short + 1, ["select_in_rows"]),
        (whole_row(), ["select_in_rows"]),
        (whole_row() + 1, passes),
    ):
        for a in samples((1, n), dtype):
            assert select(a, [[0, n // 2, n // 2 + 1, n - 1, 0]]).among(*KERNELS) == kernels


def test_rows_that_fill_the_device_have_a_group_each(device):
    groups, n = tuning().ranks.groups_per_unit * hardware()[0], whole_row() + 1
    for height, kernel in ((groups // 2, "select_pass"), (groups // 2 + 1, "select_in_rows")):
        a = random_array((height, n), np.float64)
        assert (
            select(a, np.random.default_rng(0).integers(0, n, (height, 3))).first(*KERNELS)
            == kernel
        )
        assert select(a, [[7, n - 1]]).first(*KERNELS) == kernel


def test_many_ranks_are_sorted(device):
    most = tuning().ranks.most_ranks
    a = random_array((2, 2 * whole_row()), np.float64)
    for count, kernel in ((most, "select_pass"), (most + 1, "sort_tiles")):
        assert select(a, [np.arange(count) * 301]).first(*KERNELS) == kernel


@each_dtype
def test_a_partition_has_the_lesser_elements_first(device, dtype):
    for n in (*around(tuning().ranks.selected_above)[1:], 2 * whole_row() + 77):
        for a, rank in zip(samples((2, n), dtype), (n // 3, n - 1, n // 2), strict=False):
            route = Route(partitioned, dev(a), rank, range(n), columns=True)
            assert ("move_to_sides" in route.names) == (n > tuning().ranks.selected_above)
            columns = host(route.result)
            np.testing.assert_array_equal(np.sort(columns), [np.arange(n)] * 2)
            arranged = comparable(np.take_along_axis(a, columns, 1))
            sides = [np.sort(side) for side in np.split(arranged, [rank, rank + 1], 1)]
            np.testing.assert_array_equal(np.hstack(sides), np.sort(comparable(a)))
            values = partitioned(dev(a), rank, range(n), columns=False)
            np.testing.assert_array_equal(comparable(host(values)), arranged)
            same(partitioned(dev(a), rank, range(5, n - 9), columns=True), columns[:, 5:-9])
