"""The manipulation functions that return views, against array-api-strict."""

import math

import numpy as np
import pytest
from conformance import axes, axis, compare, dtypes_on, pairs, shapes, xps
from helpers import dev, same
from hypothesis import given
from hypothesis import strategies as st

import gpkit_xp as xp


def arrays(device, shape=None):
    """A view never looks at its elements, so a GPU need not build a copy kernel for every dtype."""
    return pairs(dtypes_on(device if device == "cpu" else "opencl"), shape)


def broadcastable(count):
    fitting = xps.mutually_broadcastable_shapes(count, max_dims=3, min_side=0, max_side=4)
    return fitting.map(lambda drawn: drawn.input_shapes) | st.tuples(*[shapes()] * count)


@given(data=st.data())
def test_broadcasting(device, data):
    drawn = data.draw(st.integers(1, 3).flatmap(broadcastable))
    operands = [data.draw(arrays(device, shape)) for shape in drawn]
    shape = compare("broadcast_shapes", *drawn)
    compare("broadcast_arrays", *operands)
    compare("broadcast_to", operands[0], drawn[-1] if shape is None else shape)


def test_broadcasting_nothing():
    assert xp.broadcast_shapes() == xp.broadcast_arrays() == ()


@given(data=st.data())
def test_expand_dims(device, data):
    x = data.draw(arrays(device))
    compare("expand_dims", x, axis=data.draw(axis(x.ndim + 1)))
    compare("expand_dims", x, axis=data.draw(st.tuples(*[axis(x.ndim + 2)] * 2)))


@given(data=st.data())
def test_flip(device, data):
    x = data.draw(arrays(device))
    compare("flip", x, axis=data.draw(axes(x.ndim)))


@given(data=st.data())
def test_moveaxis(device, data):
    x = data.draw(arrays(device))
    one = axis(x.ndim)
    compare("moveaxis", x, data.draw(one), data.draw(one))
    compare("moveaxis", x, data.draw(st.tuples(one, one)), data.draw(st.tuples(one, one)))
    compare("moveaxis", x, data.draw(st.tuples(one, one)), data.draw(st.tuples(one)))


@given(data=st.data())
def test_permute_dims(device, data):
    x = data.draw(arrays(device))
    order = data.draw(st.permutations(range(x.ndim)) | st.lists(axis(x.ndim), max_size=3))
    compare("permute_dims", x, tuple(order))


@given(data=st.data())
def test_reshape(device, data):
    x = data.draw(arrays(device))
    order = tuple(data.draw(st.permutations(x.shape)))
    fitting = [order, (-1,), (1, *x.shape), (-1, *order[1:]), (math.prod(x.shape[:2]), -1)]
    shape = data.draw(st.sampled_from([*fitting, (-1, -1)]) | shapes())
    compare("reshape", x, shape, copy=data.draw(st.sampled_from([None, True])))


@given(data=st.data())
def test_squeeze(device, data):
    x = data.draw(arrays(device, shapes(1, 3, max_side=2)))
    compare("squeeze", x, axis=data.draw(axes(x.ndim)))
    compare("squeeze", x, axis=tuple(i for i, n in enumerate(x.shape) if n == 1))


@given(data=st.data())
def test_unstack(device, data):
    x = data.draw(arrays(device))
    compare("unstack", x, axis=data.draw(axis(x.ndim)))


@pytest.mark.parametrize(
    "view",
    [
        lambda xp, x: xp.expand_dims(x, axis=1),
        lambda xp, x: xp.flip(x),
        lambda xp, x: xp.moveaxis(x, 0, 2),
        lambda xp, x: xp.permute_dims(x, (2, 0, 1)),
        lambda xp, x: xp.reshape(x, (3, 2), copy=False),
        lambda xp, x: xp.squeeze(x, axis=1),
        lambda xp, x: xp.unstack(x, axis=2)[1],
    ],
)
def test_a_write_to_a_view_reaches_its_base(device, view):
    values = np.zeros((2, 1, 3), np.float32)
    x = dev(values) * 2
    for library, base in ((xp, x), (np, values)):
        result = view(library, base)
        result[(0,) * result.ndim] = 7
    same(x, values)


def test_views_cannot_outgrow_an_array(device):
    x = xp.ones((1,) * 64)
    with pytest.raises(ValueError, match=r"^expand_dims: .* 64 axes"):
        xp.expand_dims(x, axis=0)
    for shape in [(1,) * 65, (2**40, 2**40), (10**30,), (-1,)]:
        with pytest.raises(ValueError, match=r"^broadcast_to: "):
            xp.broadcast_to(xp.ones(()), shape)
    for shape in [(0, 2**40, 2**40), (0, 10**30), (0,) * 65]:
        with pytest.raises((ValueError, OverflowError)):
            xp.reshape(xp.ones(0), shape)
    with pytest.raises(ValueError, match=r"^reshape: .*copy"):
        xp.reshape(xp.ones((2, 3)).T, (6,), copy=False)
