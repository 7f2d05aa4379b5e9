"""concat, stack, roll, tile and repeat."""

import numpy as np
import pytest
from conformance import ALL, INTEGER, axis, compare, dtypes_on, pairs, shapes
from helpers import dev, same
from hypothesis import strategies as st
from samples import examples, random_array

import gpkit_xp as xp


@examples
def test_concat_and_stack_conform(device, data):
    name = data.draw(st.sampled_from(["concat", "stack"]))
    first = data.draw(pairs(dtypes_on(device)))
    along = data.draw(axis(first.ndim + (name == "stack")) | st.none())
    arrays = [first]
    for _ in range(data.draw(st.integers(0, 2))):
        shape = list(first.shape)
        if shape and data.draw(st.booleans()):
            shape[(along or 0) % len(shape)] = data.draw(st.integers(0, 3))
        dtype = data.draw(st.just(first.dtype) | st.sampled_from(dtypes_on(device)))
        arrays.append(data.draw(pairs(dtype, tuple(shape))))
    compare(name, data.draw(st.sampled_from([list, tuple]))(arrays), axis=along)


@examples
def test_roll_conforms(device, data):
    x = data.draw(pairs(dtypes_on(device), shapes(min_dims=1)))
    along = data.draw(st.none() | axis(x.ndim) | st.tuples(axis(x.ndim), axis(x.ndim)))
    steps = st.integers(-9, 9)
    shift = data.draw(steps | st.tuples(steps, steps) if isinstance(along, tuple) else steps)
    compare("roll", x, shift, axis=along)


@examples
def test_tile_conforms(device, data):
    counts = data.draw(st.lists(st.integers(0, 3), max_size=3).map(tuple))
    compare("tile", data.draw(pairs(dtypes_on(device))), counts)


@examples
def test_repeat_conforms(device, data):
    x = data.draw(pairs(dtypes_on(device), shapes(min_dims=1)))
    along = data.draw(st.none() | axis(x.ndim))
    length = x.size if along is None else x.shape[along % x.ndim]
    counts = st.sampled_from([(length,), (length,), (1,), (), (length + 2,)]).flatmap(
        lambda shape: pairs(dtypes_on(device, INTEGER), shape, elements=st.integers(0, 3))
    )
    compare("repeat", x, data.draw(st.integers(0, 3) | counts), axis=along)


@pytest.mark.parametrize(
    ("dtype", "widths"),
    [
        ("float32", (16, 16)),
        ("float32", (1, 128, 0, 3)),
        ("float32", (2, 6)),
        ("int8", (3, 5, 1)),
        ("int16", (1, 2)),
        ("complex128", (1, 2)),
        ("int32", (4,) * 8 + (1,) * 9),
    ],
)
def test_narrow_matrices_side_by_side(device, dtype, widths):
    for rows in (22_016, 22_017):
        parts = [random_array((rows, width), dtype, seed) for seed, width in enumerate(widths)]
        same(xp.concat([dev(part) for part in parts], axis=1), np.concatenate(parts, 1))


def test_narrow_views_side_by_side(device):
    a = random_array((9001, 24), "float32")
    x = dev(a)
    for keys in (
        np.s_[:, 4:8],
        np.s_[:, 1:5],
        np.s_[::-1, :8],
        np.s_[:, ::-3],
    ):
        same(xp.concat([x[:, :8], x[keys]], axis=-1), np.concatenate([a[:, :8], a[keys]], -1))
    row, transposed = xp.broadcast_to(x[0, :], a.shape), dev(a.T.copy()).T
    same(
        xp.concat([row, transposed], axis=1), np.concatenate([np.broadcast_to(a[0], a.shape), a], 1)
    )
    same(xp.stack([x, -x, transposed], axis=-1), np.stack([a, -a, a], -1))
    same(xp.stack([x, transposed], axis=1), np.stack([a, a], 1))
    wide = a.astype("float64")
    same(xp.concat([x, dev(wide)], axis=1), np.concatenate([a, wide], 1))


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_stack_of_long_vectors(device, dtype):
    parts = [random_array(40_001, dtype, seed) for seed in range(3)]
    same(xp.stack([dev(part) for part in parts], axis=1), np.stack(parts, 1))


def test_results_are_copies(device):
    x = dev([[1, 2], [3, 4]], "int32")
    results = xp.concat([x]), xp.stack([x]), xp.roll(x, 0), xp.tile(x, ()), xp.repeat(x, 1)
    x[...] = 0
    for result in results:
        same(xp.reshape(result, (-1,)), [1, 2, 3, 4], "int32")


@pytest.mark.devices("cpu", "cuda")
def test_roll_along_many_axes(device):
    a = random_array((3, 4, 2, 5, 3), "int32")
    shifts, axes = (1, -2, 3, 10**20 + 1, 2), (0, 1, 2, 3, -1)
    same(xp.roll(dev(a), shifts, axis=axes), np.roll(a, (1, -2, 3, 1, 2), axes))


def test_long_repeat(device):
    a, counts = random_array(30_001, "int32"), np.random.default_rng(0).integers(0, 4, 30_001)
    counts[77] = 50_000
    same(xp.repeat(dev(a), dev(counts)), np.repeat(a, counts))


def test_refusals_name_the_function(device):
    x = dev([1, 2, 3])
    for error, message, call in [
        (ValueError, "concat: at least one", lambda: xp.concat([])),
        (TypeError, "concat: arrays must be a tuple or a list", lambda: xp.concat(x)),
        (TypeError, "stack: each element", lambda: xp.stack([x, np.arange(3)])),
        (ValueError, r"stack: .*\(3,\) and \(2,\)", lambda: xp.stack([x, x[:2]])),
        (ValueError, "tile: .*negative", lambda: xp.tile(x, (-1,))),
        (ValueError, r"tile: .*2\*\*63", lambda: xp.tile(x, (2**62,))),
        (ValueError, "roll: a tuple of shifts", lambda: xp.roll(x, (1, 2), axis=0)),
        (TypeError, "repeat: repeats must be an integer", lambda: xp.repeat(x, 1.0)),
        (ValueError, "repeat: .*negative, got -1", lambda: xp.repeat(x, -1)),
        (ValueError, "repeat: .*negative, got -2", lambda: xp.repeat(x, dev([3, -2, 1]))),
        (ValueError, "repeat: .*64 bits", lambda: xp.repeat(x, dev([2**62] * 3))),
        (ValueError, r"repeat: .*2\*\*63", lambda: xp.repeat(x, 2**62)),
    ]:
        with pytest.raises(error, match=message):
            call()
