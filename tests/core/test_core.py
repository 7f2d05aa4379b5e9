"""The array object: views, basic indexing, assignment, and what it leaves behind."""

import gc
import sys

import numpy as np
import pytest
from helpers import counter, dev, host, same
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import array_api

import gpkit_xp as xp
from gpkit_xp._backends import get_backend

strategies = array_api.make_strategies_namespace(xp, api_version="draft")
shapes = strategies.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


@given(data=st.data(), shape=shapes)
def test_basic_indices_select_what_numpy_does(device, data, shape):
    key = data.draw(strategies.indices(shape, allow_newaxis=True))
    same(dev(numbered(shape))[key], numbered(shape)[key])


@given(data=st.data(), shape=shapes)
def test_assignment_through_basic_indices_matches_numpy(device, data, shape):
    key = data.draw(strategies.indices(shape))
    expected = numbered(shape)
    x = dev(expected)
    x[key] = -1
    expected[key] = -1
    same(x, expected)


def test_a_slice_is_a_view_and_an_element_is_a_copy(device):
    x = dev([1, 2, 3])
    tail = x[1:]
    x[0], x[2] = x[2], x[0]
    same(tail, [2, 1])
    tail += 10
    same(x, [3, 12, 11])


@pytest.mark.parametrize(
    "key", [3, (0, 3), (-3, 0), (0, 0, 0), (..., ...), (slice(0, 5), 0), (0.0, 0), (2**70, 0), "a"]
)
def test_a_bad_index_is_an_index_error(device, key):
    x = dev(numbered((2, 3)))
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    same(x, numbered((2, 3)))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x + xp.astype(x, xp.float32), TypeError, "add.*int64.*float32"),
        (lambda x: x + dev([1, 2]), ValueError, r"add.*\(2,\)"),
        (lambda x: x + np.arange(3), TypeError, "add.*asarray"),
        (lambda x: x + 2**70, OverflowError, "add"),
        (lambda x: x.__iadd__(dev([[1], [2]])), ValueError, "cannot change the shape"),
        (lambda x: x.__itruediv__(x), TypeError, "cannot change the dtype"),
        (lambda x: x.__setitem__(0, 0.5), TypeError, "__setitem__"),
        (lambda x: xp.broadcast_to(x, (2, 3)).__setitem__(..., 0), ValueError, "read-only"),
        (lambda x: xp.reshape(x, (2, -1)), ValueError, "reshape"),
        (lambda x: xp.sum(x, axis=1), IndexError, "sum"),
        (lambda x: xp.max(x[:0]), ValueError, "max.*empty"),
        (float, TypeError, "0-D"),
        (lambda x: type(x)(), TypeError, "asarray"),
    ],
)
def test_a_refusal_is_clear_and_changes_nothing(device, call, error, words):
    x = dev([1, 2, 3])
    with pytest.raises(error, match=words):
        call(x)
    same(x + 1, [2, 3, 4])


@pytest.mark.devices("opencl", "cuda")
def test_mixing_devices_is_refused(device):
    x, y = dev([1, 2]), xp.asarray([1, 2], device="cpu")
    with pytest.raises(ValueError, match="different devices"):
        x + y
    with pytest.raises(ValueError, match="different devices"):
        x[...] = y
    same(x, [1, 2])


@pytest.mark.parametrize("other", ["i2", "u8", "f4", "f8", "c8"])
@pytest.mark.parametrize("integer", ["i1", "i8"])
def test_division_with_an_integer_array_has_numpys_meaning(device, integer, other):
    a, b = np.array([1, 6], integer), np.array([4, 3], other)
    same(dev(a) / dev(b), a / b)
    same(dev(b) / dev(a), b / a)
    same(dev(a) / 0.5, a / 0.5)


def test_a_numpy_scalar_on_the_left_gives_our_array(device):
    same(np.float64(2) * dev([1.0, 2.0]), [2.0, 4.0])


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_neighbouring_elements_come_together_and_never_stale(device, default_mode, dtype):
    a = (np.arange(1500) % 100).astype(dtype)
    x = dev(a)
    with xp.extensions.explain() as report:
        assert [complex(element) for element in x[::-1]] == a[::-1].tolist()
    if device != "cpu":
        assert len(report.transfers) == 4 * -(-a.nbytes // 512)
        assert [step.nbytes for step in report.transfers[-4:]] == 3 * [a.itemsize] + [512]

    def second():
        return [complex(element) for element in x[:8]][1]

    x[1] = 7
    assert second() == 7
    x[x == 7] = 8
    assert second() == 8
    x[dev([1])] = dev([9], dtype)  # a primitive writes this
    assert second() == 9
    x += x
    assert second() == 18


def test_a_soak_leaks_no_object_reference_or_device_memory(device):
    x, scalar, shape = dev(np.ones((4, 8), np.float32)), 1.25, (8, 4)

    def exercise():
        y = xp.reshape(x * scalar + x, shape).T
        y[0, :] = scalar
        y += y[:1, :]
        float(xp.sum(y)), host(y), y.shape, y.device, list(y[0, :2])
        for bad in (
            lambda: x + y.T,
            lambda: x[9, 0],
            lambda: xp.reshape(x, (5,)),
            lambda: x + None,
        ):
            try:
                bad()
            except (TypeError, ValueError, IndexError):
                continue
            pytest.fail("bad input was accepted")

    def state():
        xp.extensions.synchronize()
        if device != "cpu":
            get_backend(device).finish_builds()
        exercise()
        xp.extensions.synchronize()
        gc.collect()
        watched = (x, scalar, shape, xp.float32, x.device)
        return [sys.getrefcount(each) for each in watched], counter("bytes_in_use")

    for _ in range(3000):  # until its kernels are built
        exercise()
    before, blocks = state(), sys.getallocatedblocks()
    for _ in range(3000):
        exercise()
    assert state() == before
    assert sys.getallocatedblocks() - blocks < 1000
