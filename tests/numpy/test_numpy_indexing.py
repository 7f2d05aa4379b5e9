"""Every kind of index reads and writes as in NumPy, and so do the indexing functions."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from like_numpy import agree, arrays, layouts, ours, refuse, sample, shapes

import gpkit_xp.numpy as gnp

on_cpu = pytest.mark.devices("cpu")
bounds = st.none() | st.integers(-6, 6)


@st.composite
def keys(draw, shape):
    """Mostly valid keys of every kind of part. Its integer arrays broadcast, masks or not."""
    parts, axis, seed = [], 0, draw(st.integers(0, 99))
    kinds = ["int", "slice", "slice", "array", "list", "0-d", "mask", "new", "bool", "..."]
    for kind in draw(st.lists(st.sampled_from(kinds), max_size=4)):
        n = shape[axis] if axis < len(shape) else 1
        index = st.integers(-n, max(n - 1, 0))
        if kind == "slice":
            parts.append(
                slice(draw(bounds), draw(bounds), draw(st.sampled_from([None, 2, -1, -3])))
            )
        elif kind in ("int", "0-d"):
            parts.append(draw(index) if kind == "int" else np.array(draw(index), "int16"))
        elif kind in ("array", "list"):
            size = draw(st.sampled_from([(1,), (2,), (2, 1)]))
            values = np.resize(draw(st.lists(index, min_size=2, max_size=2)), size)
            parts.append(values if kind == "array" else values.tolist())
        elif kind == "mask":
            parts.append(sample(shape[axis : axis + draw(st.integers(1, 2))], bool, seed))
            axis += parts[-1].ndim - 1
        else:
            parts.append({"new": None, "bool": seed % 3 > 0, "...": ...}[kind])
            axis += (draw(st.integers(0, 1)) if kind == "..." else 0) - 1
        axis += 1
    return parts[0] if len(parts) == 1 and draw(st.booleans()) else tuple(parts)


def write(np, a, key, value):
    a[key] = value


@on_cpu
@settings(max_examples=20 * settings().max_examples)
@given(data=st.data())
def test_any_key(device, data):
    a = data.draw(arrays(("float64", "int16", "bool"), shapes(0, 4, 1)))
    key, options = data.draw(keys(a.shape)), {"layout": data.draw(layouts), "may_raise": True}
    try:
        selected = a[key]
    except IndexError as error:
        # Where nothing is selected, NumPy checks a 0-D array, but no other one. We check none.
        assume("out of bounds" not in str(error))
        refuse(lambda np, a, key: a[key], a, key)
        return
    agree(lambda np, a, key: a[key], a, key, **options)
    for value in (7, sample(selected.shape, "float32", 1), sample(selected.shape[-1:], seed=2)):
        agree(write, a, key, value, **options)


def test_keys_on_the_device(device):
    def program(np, a, rows):
        picked = a[rows, 1:], a[[2, 0], [1, 1]], a[a > 0], a[:, a[0] > 0], a[1, a[1].argmax()]
        a[:, a[1] < 0] = 9
        a[rows, ::2] = -a[0, ::2]
        a[a > 2] += 1
        return picked

    agree(program, sample((3, 6)), np.array([2, -3]))


@pytest.mark.devices("opencl", "cuda")
def test_what_need_not_wait_does_not(device):
    a = ours(sample((3, 6)))
    with gnp.extensions.explain() as report:
        a[:, a[1] < 0] = 9
        a[a > 2] = 0
        kept = a[[2, 0]], a[0, a[0].argmax()], a.take([-1, 20], mode="clip"), 1 << (a > 0)
    assert [step.kind for step in report.transfers if step.kind == "download"] == []
    assert kept[0].shape == (2, 6)


@on_cpu
def test_an_empty_mask_fits_any_axis(device):
    for key in (np.zeros(0, bool), np.zeros((2, 0), bool), (..., np.zeros(0, bool))):
        agree(lambda np, a, key: a[key], sample((2, 3)), key)
        agree(write, sample((2, 3)), key, 1)


@on_cpu
def test_views_share_memory_and_elements_do_not(device):
    def program(np, a):
        row, element = a[1], a[1, 1]
        row[:] = 5
        a[0, 0], a[0, 1] = a[0, 1], a[0, 0]
        a[2, 0, ...][...] = 8
        return row, element

    agree(program, sample((3, 3)))


@on_cpu
def test_values_convert_as_in_numpy(device):
    for value in (
        2.7,
        -2.7,
        True,
        [1, 2, 3],
        (1.5,),
        np.float32(2.5),
        np.ones((1, 1, 3)),
        range(3),
    ):
        for key in (0, [0, 1], np.array([True, False])):
            agree(write, np.zeros((2, 3), "int8"), key, value)
    agree(write, np.zeros(2, "complex64"), 0, 1j)
    agree(write, np.zeros(2), ..., np.array([1 + 2j, 3j]))
    for value in (300, np.nan, 1j, [1, 2], [[1], [2, 3]], None):
        refuse(write, np.zeros((2, 3), "int8"), 0, value)
    with pytest.warns(np.exceptions.ComplexWarning):
        ours([1.0])[:] = ours([1j])


@on_cpu
@pytest.mark.parametrize(
    "key", [3, [3], (0, 0, 0), 1.0, [1.0], "a", np.ones(2), np.ones(2, bool), ([0, 1], [0, 1, 2])]
)
def test_bad_keys(device, key):
    refuse(lambda np, a, key: a[key], np.zeros((3, 3)), key)
    refuse(write, np.zeros((3, 3)), key, 1)


@on_cpu
@given(a=arrays(shape=shapes(1, 3, 1)), layout=layouts, seed=st.integers(0, 99))
def test_functions(device, a, layout, seed):
    def check(*args, **options):
        agree(*args, layout=layout, **options)

    rng, mask = np.random.default_rng(seed), sample(a.shape, bool, seed)
    flat, wild = rng.integers(-a.size, a.size, (2, 2)), rng.integers(-30, 30, 3)
    along = rng.integers(0, a.shape[-1], (*a.shape[:-1], 2))
    check("take", a, flat)
    check("take", a, 0, -1)
    check("take", a, [], 0)
    check("take_along_axis", a, along, -1)
    check("put_along_axis", a, along, 1, -1)
    check("put", a, flat, a.ravel()[:3])
    for mode in ("wrap", "clip"):
        check("take", a, wild, 0, mode=mode)
        check("put", a, wild, 1, mode)
        check("choose", wild[0] + mask, [a, 1, a[..., :1]], mode=mode)
    check("choose", mask, [a, 2.5])
    for name in ("putmask", "place"):
        check(name, a, mask, sample(3, a.dtype))
    check("copyto", a, a[..., :1], where=mask)
    check("copyto", a, 1.5, may_raise=True)
    check("select", [mask, a != 0], [a, a * a], np.float32(1))
    check("piecewise", a, [mask], [lambda x: x * x, 1])
    check("compress", [True], a, -1)
    check("extract", mask, a)
    for name in ("nonzero", "flatnonzero", "argwhere", "where"):
        check(name, a)
    check("unravel_index", abs(flat) % a.size, a.shape, "F")
    check("ravel_multi_index", [wild] * a.ndim, a.shape, "wrap")
    check("fill_diagonal", a, [1, 0], seed % 2, may_raise=True)
    check(lambda np, a, key: (a.flat[key], a.flat[1::2], a.flat[-1], list(a.flat)), a, flat)
    check(lambda np, a, key: [a.flat.__setitem__(k, [0, 1]) for k in (key, np.s_[::3])], a, flat)


@on_cpu
def test_index_makers(device):
    a = sample((3, 4))
    agree(lambda np, a: a[np.ix_([0, 2], [True, False, False, True])], a)
    for k in (-1, 0, 2):
        for name in ("tril_indices", "triu_indices"):
            agree(name, 3, k, 4)
            agree(f"{name}_from", a, k)
        agree(lambda np, k: np.mask_indices(3, np.triu, k), k)
    agree("diag_indices_from", a[:, :3])
    agree("unravel_index", 5, (2, 3))
    agree("argwhere", np.array(3))
    refuse("unravel_index", np.array([6]), (2, 3))
    refuse("ravel_multi_index", ([2], [0]), (2, 3))
    refuse("choose", [2], [a[0], a[1]])
    refuse("take", a, [12])
    refuse("take", a, np.ones(2))
    refuse("put", a, [12], 1)
    refuse("select", [a], [a])
