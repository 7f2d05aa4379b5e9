"""Indexing by masks and integer arrays, take, take_along_axis and nonzero."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conformance import BOOLEAN, INTEGER, axis, compare, dtypes_on, pairs, shapes, xps
from helpers import dev, fusion, same
from hypothesis import strategies as st
from samples import around, examples, random_array

import gpkit_xp as xp


def indices(device, extent, shape):
    """Index arrays for an axis of `extent`, now and then out of range."""

    def within(dtype, slack):
        least = -extent - slack if dtype.kind == "i" else 0
        return pairs(dtype, shape, elements=st.integers(least, max(extent - 1 + slack, least)))

    choices = st.tuples(st.sampled_from(dtypes_on(device, INTEGER)), st.sampled_from([0, 0, 0, 1]))
    return choices.flatmap(lambda choice: within(*choice))


def masks(x):
    """Masks for leading axes of `x`, now and then of a shape that does not fit."""
    fitting = [x.shape[:count] for count in range(x.ndim + 1)]
    return pairs(BOOLEAN, st.sampled_from([*fitting, *fitting, x.shape, (5,), (*x.shape, 1)]))


def assigned(_, x, key, value):
    x[key] = value
    return x


@examples
def test_take_conforms(device, data):
    x = data.draw(pairs(dtypes_on(device), shapes(min_dims=1, min_side=1)))
    along = data.draw(axis(x.ndim) | st.none())
    shape = st.sampled_from([(0,), (1,), (3,), (5,), (7,), (), (2, 2)])
    index = data.draw(indices(device, x.shape[(along or 0) % x.ndim], shape))
    compare("take", x, index, axis=along)


@examples
def test_take_along_axis_conforms(device, data):
    x = data.draw(pairs(dtypes_on(device), shapes(min_dims=1, min_side=1)))
    along = data.draw(axis(x.ndim))
    shape = [data.draw(st.sampled_from([n, n, 1, 3])) for n in x.shape]
    shape[along % x.ndim] = data.draw(st.integers(0, 5))
    index = data.draw(indices(device, x.shape[along % x.ndim], tuple(shape)))
    compare("take_along_axis", x, index, axis=along)


@examples
def test_integer_arrays_conform(device, data):
    x = data.draw(pairs(dtypes_on(device), shapes(min_dims=1, min_side=1)))
    common = data.draw(xps.mutually_broadcastable_shapes(x.ndim, max_dims=2, max_side=3))
    key = tuple(
        data.draw(indices(device, n, shape) | st.integers(-n, n - 1))
        for n, shape in zip(x.shape, common.input_shapes, strict=True)
    )
    compare(lambda _, x, key: x[key], x, key[: data.draw(st.sampled_from([3, 3, 3, 1]))])


@examples
def test_masks_conform(device, data):
    x = data.draw(pairs(dtypes_on(device)))
    compare(lambda _, x, mask: x[mask], x, data.draw(masks(x)))


@examples
def test_assignment_through_masks_conforms(device, data):
    x = data.draw(pairs(dtypes_on(device)))
    mask = data.draw(masks(x))
    count, rest = int(mask.values.sum()), x.shape[mask.ndim :]
    shape = st.sampled_from([(count, *rest), (count, *rest), (1, *rest), rest, (), (count + 2,)])
    arrays = pairs((x.dtype, x.dtype, data.draw(st.sampled_from(dtypes_on(device)))), shape)
    compare(assigned, x, mask, data.draw(arrays | st.sampled_from([True, 3, 0.5, 1j])))


@examples
def test_nonzero_conforms(device, data):
    compare("nonzero", data.draw(pairs(dtypes_on(device))))


INDEX, COLUMN = np.array([2, 0, 2, -1]), np.array([[1], [0]])
BESIDE_SLICES = [
    np.s_[INDEX, ...],
    np.s_[..., INDEX],
    np.s_[1:, INDEX, ::-2],
    np.s_[COLUMN, INDEX, :],
    np.s_[COLUMN, :, INDEX],
    np.s_[1, :, INDEX],
    np.s_[:, np.array(1), INDEX],
    np.s_[INDEX, ..., 0, INDEX],
    np.s_[:, INDEX[:0], :],
    np.s_[np.array(-1), ...],
]


def on_device(key):
    return tuple(dev(item) if isinstance(item, np.ndarray) else item for item in key)


def test_integer_arrays_beside_slices(device):
    a = random_array((3, 4, 5), "int32")
    for key in [*BESIDE_SLICES, np.s_[None, INDEX, None, INDEX, :]]:
        same(dev(a)[key], a[key])
        same(dev(a)[on_device(key)], a[key])


def test_assignment_through_integer_arrays(device):
    for key in [*BESIDE_SLICES, np.s_[COLUMN, INDEX, INDEX]]:
        a = random_array((3, 4, 5), "int32")
        x, shape = dev(a), a[key].shape
        for value in (random_array(shape, "int32", 1), random_array(shape[-1:], "int32", 2), 7):
            a[key] = value
            x[on_device(key)] = value if isinstance(value, int) else dev(value)
            same(x, a)


def test_the_extras_are_refused_when_strict(device, strict):
    x, index = dev([[1, 2], [3, 4]]), dev([0, 1])
    for key in ((index, ...), (slice(None), index), (np.arange(2), 0)):
        with pytest.raises(IndexError, match="GPKIT_STRICT"):
            x[key]
    with pytest.raises(IndexError, match="GPKIT_STRICT"):
        x[index, index] = 0


@pytest.mark.parametrize(("extent", "count"), [(7, 50_001), (40_000, 30_011), (10**6, 9)])
def test_the_last_of_repeated_indices_wins(device, extent, count):
    index = np.random.default_rng(0).integers(-extent, extent, count)
    index[-1] = index[0]
    for tail in ((), (3,)):
        values = random_array((count, *tail), "int32")
        want = np.zeros((extent, *tail), "int32")
        for at, value in zip(index.tolist(), values, strict=True):
            want[at] = value
        for _ in range(3):
            x = xp.zeros(want.shape, dtype=xp.int32)
            x[dev(index), ...] = dev(values)
            same(x, want)


def test_assignment_reads_its_operands_first(device):
    order = np.random.default_rng(0).permutation(20_000)
    x = dev(order)
    pending = x + 1
    x[x] = x[::-1]
    want = order.copy()
    want[order] = order[::-1]
    same(x, want)
    same(pending, order + 1)

    a = random_array(20_000, "bool")
    flags = dev(a)
    flags[flags[::-1]] = False
    same(flags, a & ~a[::-1])
    x, count = dev(order), int(a.sum())
    x[dev(a)] = x[:count]
    want = order.copy()
    want[a] = order[:count]
    same(x, want)


def test_a_bad_index_raises_and_changes_nothing(device):
    a = random_array((5000, 2), "int32")
    x = dev(a)
    for bad, dtype in [(5000, "int64"), (-5001, "int64"), (2**32, "int64"), (2**64 - 1, "uint64")]:
        for count in (3, 70_001):
            index = np.ones(count, dtype)
            index[-1] = bad
            index = dev(index)
            message = f"index {bad} is out of range for an axis of length 5000"
            with pytest.raises(IndexError, match=f"take: {message}"):
                xp.take(x, index, axis=0)
            with pytest.raises(IndexError, match=f"take_along_axis: {message}"):
                xp.take_along_axis(x, index[:, None], axis=0)
            with pytest.raises(IndexError, match=message):
                x[index, xp.zeros_like(index)]
            with pytest.raises(IndexError, match=message):
                x[index, :] = 0
            with pytest.raises(IndexError, match=message):
                x[index, 1] = xp.arange(count, dtype=xp.int32)
    same(x, a)
    same(xp.take(x, dev([-5000, 4999]), axis=0), a[[0, -1]])
    with pytest.raises(IndexError):
        xp.take(x[:0, :], dev([0]), axis=0)
    with pytest.raises(IndexError):
        xp.take(x[:, :0], dev([5000]), axis=0)


def test_refusals_say_what_is_wrong(device):
    x, index, mask = dev([[1, 2], [3, 4]]), dev([0, 1]), dev([True, False])
    for message, key in [
        ("must name all 2 axes, got 1", index),
        ("3 indices are too many", (index, index, index)),
        ("cannot be broadcast", (index, dev([0, 1, 0]))),
        ("must hold integers .* got float32", (index, dev([0, 1], "float32"))),
        ("got a NumPy array of bool", np.array([True, False])),
        ("must be the only index", (mask, slice(None))),
        (r"got shape \(3,\) for an array of shape \(2, 2\)", dev([True] * 3)),
        ("must be an integer, got True", (index, True)),
        ("index 2 is out of range", (index, 2)),
    ]:
        with pytest.raises(IndexError, match=message):
            x[key]
        with pytest.raises(IndexError, match=message):
            x[key] = 0
    with pytest.raises(ValueError, match=r"shape \(3,\) does not broadcast"):
        x[index, index] = dev([1, 2, 3])
    with pytest.raises(TypeError, match="__setitem__"):
        x[mask] = 0.5
    same(x, [[1, 2], [3, 4]])


@pytest.mark.devices("cuda", "opencl")
def test_an_index_on_another_device_is_refused(device):
    x = dev([1, 2])
    for key in (xp.asarray([0, 1], device="cpu"), xp.asarray([True, False], device="cpu")):
        with pytest.raises(ValueError, match="different devices"):
            x[key]


def test_threads_get_their_own_verdicts(device):
    x, good, bad = dev([5, 6, 7], "int32"), dev([2, 0]), dev([2, 3])

    def work(is_bad):
        for _ in range(50):
            if is_bad:
                with pytest.raises(IndexError):
                    xp.take(x, bad)
            else:
                same(xp.take(x, good), [7, 5], "int32")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [True, False] * 2))


def test_read_only_arrays_refuse_assignment(device):
    x = xp.broadcast_to(dev([1, 2]), (3, 2))
    for key in (dev([True, False, True]), (dev([0]), dev([1])), dev(False)):
        with pytest.raises(ValueError, match="read-only"):
            x[key] = 5


def test_masks_across_tiles(device):
    rng = np.random.default_rng(0)
    for n in [*around(16, 1024, 4096, 8192), 300_007, 5_000_001 if device == "cuda" else 70_001]:
        a = random_array(n + 1, "float32")
        x = dev(a)
        for share in (0.0, 0.001, 0.5, 1.0):
            mask = rng.random(n + 1) < share
            flags = dev(mask)
            same(x[:n][flags[:n]], a[:n][mask[:n]])
            same(x[::-1][1:][flags[1:]], a[::-1][1:][mask[1:]])
            same(xp.nonzero(flags[:n])[0], np.flatnonzero(mask[:n]))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float64", "complex128"])
def test_every_width_of_element(device, dtype):
    a, mask = random_array(20_011, dtype), random_array(20_011, "bool")
    same(dev(a)[dev(mask)], a[mask])
    index = np.random.default_rng(0).integers(-a.size, a.size, 5003)
    same(xp.take(dev(a), dev(index)), a[index])


def test_rows_and_columns(device):
    rng = np.random.default_rng(0)
    for width in (1, 3, 16, 130):
        a, mask = random_array((2051, width), "float32"), random_array(2051, "bool")
        x, rows = dev(a), rng.integers(-2051, 2051, 3001)
        columns = rng.integers(0, width, (2051, 5))
        same(x[dev(mask)], a[mask])
        same(x[x > 0.5], a[a > 0.5])
        same(xp.take(x, dev(rows), axis=0), a[rows])
        same(xp.take(x[:, 1:], dev(rows), axis=0), a[rows, 1:])
        same(xp.take(x.T, dev(rows), axis=1), a.T[:, rows])
        same(xp.take_along_axis(x, dev(columns), axis=1), np.take_along_axis(a, columns, 1))
        for got, want in zip(xp.nonzero(x > 0.5), np.nonzero(a > 0.5), strict=True):
            same(got, want)
        x[dev(mask)] = -x[dev(mask)]
        a[mask] *= -1
        same(x, a)


def test_any_byte_but_zero_is_true(device):
    raw = np.array([0, 1, 2, 128, 0, 255] * 11, np.uint8)
    same(xp.arange(raw.size)[xp.asarray(raw.view(bool))], np.flatnonzero(raw))


@pytest.mark.devices("cuda", "opencl")
def test_a_scalar_through_a_mask_is_one_launch_and_no_wait(device):
    a = random_array((3000, 4), "float32")
    x, mask = dev(a), dev(a < 0)
    with fusion("force"), xp.extensions.explain() as report:
        x[mask] = 0.5
    same(x, np.where(a < 0, np.float32(0.5), a))
    assert [step.kind for step in report.steps] == ["kernel"]
