"""The array's attributes, conversions and basic indexing, against array-api-strict."""

import operator

import numpy as np
import pytest
from conformance import ALL, compare, dtypes_on, pair, pairs, tame, xps
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize("name", ["shape", "ndim", "size", "dtype", "T", "mT"])
@given(data=st.data())
def test_attribute(device, name, data):
    compare(lambda _, x: getattr(x, name), data.draw(pairs(dtypes_on(device))))


@pytest.mark.parametrize("convert", [bool, int, float, complex, operator.index])
def test_conversion_to_a_python_scalar(device, convert):
    def call(_, x):
        return convert(x)

    for dtype in ALL:
        for values in (0, 3, [1, 2]):
            compare(call, pair(values, dtype))
    for value in (-0.0, -2.75, np.inf, np.nan, 2**64 - 1, complex(0, np.nan)):
        compare(call, pair(value))


def keys(shape):
    return xps.indices(shape, allow_newaxis=True)


@given(data=st.data())
def test_getitem(device, data):
    x = data.draw(pairs(dtypes_on(device)))
    key = data.draw(keys(x.shape))
    compare(lambda _, x: x[key], x)


@given(data=st.data())
def test_setitem(device, data):
    x = data.draw(pairs(dtypes_on(device)))
    key = data.draw(xps.indices(x.shape))
    shape = x.values[key].shape
    value = data.draw(tame(x.dtype) | pairs(x.dtype, st.sampled_from([shape, shape[1:]])))

    def call(_, x, value):
        x[key] = value
        return x

    compare(call, x, value)


@pytest.mark.parametrize(
    "key",
    [
        0, (0, 0, 0), (2, 0), (0, -4), (..., ...), (0.0, 0), ("0", 0), ([0, 1], 0),
        (slice(3, None), 0), (slice(None, 4), 0), (slice(None, None, 0), 0), (slice(0.5, 1), 0),
    ],
    ids=str,
)  # fmt: skip
def test_keys_that_the_standard_leaves_open(device, key):
    assert compare(lambda _, x: x[key], pair(np.zeros((2, 3)))) is None


def test_only_vectors_iterate(device):
    for shape in [(), (0,), (3,), (2, 2)]:
        compare(lambda _, x: list(x), pair(np.ones(shape, np.float32)))
