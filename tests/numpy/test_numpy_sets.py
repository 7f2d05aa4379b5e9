"""Partitions, `lexsort` and the set functions, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from like_numpy import EVERY, REAL, agree, arrays, axes_of, layouts, ours, refuse, sample, shapes

import gpkit_xp.numpy as gnp

pytestmark = pytest.mark.devices("cpu", "cuda")
lines = shapes(1, min_side=1, max_side=7)


def sorted_between(np_, arranged, kth, axis):
    """Sort the stretches between the `kth`, which a partition leaves in any order."""
    cuts = sorted({rank % arranged.shape[axis] + step for rank in kth for step in (0, 1)})
    return np_.concatenate([np_.sort(part, axis) for part in np_.split(arranged, cuts, axis)], axis)


@given(data=st.data(), layout=layouts)
def test_partition(device, data, layout):
    a = data.draw(arrays(("bool", "float16", *REAL), lines, special=True))
    axis = data.draw(st.integers(-a.ndim, a.ndim - 1))
    kth = data.draw(
        st.lists(st.integers(-a.shape[axis], a.shape[axis] - 1), min_size=1, max_size=2)
    )

    def both(np_, x):
        taken = np_.take_along_axis(x, np_.argpartition(x, kth, axis), axis)
        return [sorted_between(np_, y, kth, axis) for y in (taken, np_.partition(x, kth, axis))]

    agree(both, a, layout=layout)


def test_partition_at_its_edges(device):
    agree(lambda np_, x: np_.partition(x, 4, None)[4], sample((3, 3), "complex64"))
    agree(lambda np_, x: (x.partition(0), x.sort()), sample(5))
    agree("partition", np.empty((0, 3)), 1)
    refuse("partition", sample(3), 3)
    refuse("argpartition", sample(3), 1.0)


@pytest.mark.parametrize("mode", ["largest", "smallest"])
def test_top_k(device, mode):
    a = np.random.default_rng(0).normal(size=(5000, 2))
    a[7] = np.nan
    order = np.argsort(a, 0)[:: -1 if mode == "largest" else 1]
    for k in (0, 1, 40):
        values, indices = gnp.top_k(ours(a), k, axis=0, mode=mode)
        np.testing.assert_array_equal(indices.get(), order[:k], strict=True)
        np.testing.assert_array_equal(values.get(), np.take_along_axis(a, order[:k], 0))
    unsorted = gnp.top_k(ours(a[:9, 0]), 9, mode=mode, sorted=False)[1]
    assert sorted(unsorted.tolist()) == list(range(9))
    with pytest.raises(ValueError, match="k must lie from 0 to 2, got 3"):
        gnp.top_k(ours(a), 3, mode=mode)


@given(data=st.data(), layout=layouts, count=st.integers(1, 3))
def test_lexsort(device, data, layout, count):
    shape = data.draw(shapes(1, max_side=9))
    keys = [data.draw(arrays(EVERY, shape)) for _ in range(count)]
    agree("lexsort", keys, data.draw(st.integers(-1, 0)), layout=layout)
    agree("lexsort", np.array(keys), layout=layout)


@pytest.mark.parametrize("flags", [(), (True,), (False, True), (True, True, True)], ids=str)
@given(data=st.data(), layout=layouts, equal_nan=st.booleans())
def test_unique(device, flags, data, layout, equal_nan):
    a = data.draw(arrays(("bool", *REAL), special=True))
    equal_nan |= flags == (False, True)  # there NumPy's sort is not stable, and may swap two NaN
    agree("unique", a, *flags, equal_nan=equal_nan, layout=layout)
    a = data.draw(arrays(("bool", "uint8", "complex64"), shapes(1, max_side=6)))
    agree("unique", a, *flags, axis=data.draw(axes_of(a, several=False)), layout=layout)


def test_the_standards_set_functions(device):
    a = sample((4, 5))
    a[1, 1] = np.nan
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        assert agree(name, a)._fields == getattr(np, name)(a)._fields
    agree(lambda np_, x: np_.sort(np_.unique_values(x)), a)
    agree("unique", np.array([1j, complex(0, np.nan), 2, np.nan]), return_counts=True)


@pytest.mark.parametrize("name", ["isin", "union1d", "intersect1d", "setdiff1d", "setxor1d"])
@given(data=st.data(), layout=layouts)
def test_functions_of_two_sets(device, name, data, layout):
    special = data.draw(st.booleans())
    a, b = (data.draw(arrays(REAL if special else EVERY, special=special)) for _ in range(2))
    flag = {"isin": "invert", "intersect1d": "return_indices"}.get(name)
    agree(name, a, b, layout=layout, **({flag: data.draw(st.booleans())} if flag else {}))


def test_isin_is_exact_across_signs(device):
    agree("isin", np.array([-1, 2**62 + 1, 5]), np.array([2**64 - 1, 2**62, 5], np.uint64))
