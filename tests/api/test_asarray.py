"""`asarray` on what people have, and on what no array can be made of."""

import array
import collections
import ctypes
import tracemalloc

import numpy as np
import pytest
from conformance import ALL, NUMERIC, compare, dtypes_on, pairs, tame
from helpers import dev, host, same
from hypothesis import given
from hypothesis import strategies as st

import gpkit_xp as xp

MATRIX = np.arange(12.0).reshape(3, 4)


@given(data=st.data())
def test_nested_sequences(device, data):
    x = data.draw(pairs(ALL, views=False))
    if x.dtype != np.uint64:  # beyond int64 the oracle leaves the default dtype
        assert compare("asarray", x.values.tolist()) is not None
    assert compare("asarray", x.values.tolist(), dtype=x.dtype) is not None


@given(data=st.data())
def test_arrays(device, data):
    x = data.draw(pairs(dtypes_on(device), elements=tame))
    wider = [dtype for dtype in dtypes_on(device) if xp.can_cast(x.dtype, dtype)]
    dtype, copy = data.draw(st.sampled_from([None, *wider])), data.draw(st.none() | st.booleans())
    result = compare("asarray", x, dtype=dtype, copy=copy)
    assert (result is x.ours) == (not copy and (dtype is None or dtype == x.dtype))


def unaligned(values):
    raw = np.zeros(values.nbytes + 1, np.uint8)[1:]
    raw[:] = values.reshape(-1).view(np.uint8)
    return raw.view(values.dtype).reshape(values.shape)


def field(values):
    records = np.zeros(values.shape, [("tag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


class HasArrayMethod:
    def __array__(self, dtype=None, copy=None):
        return MATRIX


SOURCES = {
    "tuples and lists": ([1, 2], (3, 4)),
    "mixed numbers": [True, 2, 3.5],
    "bools and ints": [True, 2],
    "a complex among floats": [1.0, 2j],
    "empty": [],
    "nested empty": [[], []],
    "range": range(9, -4, -3),
    "ranges": [range(3), range(2, 5)],
    "deque": collections.deque([1, 2]),
    "array.array": array.array("h", [1, -2]),
    "bytearray": bytearray(b"ab"),
    "stepped memoryview": memoryview(array.array("f", [1, 2, 3]))[::-2],
    "ctypes": (ctypes.c_int32 * 2)(5, 6),
    "NumPy scalar": np.float32(1.5),
    "NumPy bool": np.True_,
    "NumPy scalars": [np.int8(1), np.int16(2)],
    "NumPy rows": list(MATRIX),
    "NumPy row beside a list": [[1, 2], np.array([3, 4])],
    "0-d": np.array(2.5),
    "long long": np.array([1, 2], np.longlong),
    "Fortran": np.asfortranarray(MATRIX),
    "large Fortran": np.arange(300_000.0).reshape(600, 500).T,
    "reversed": MATRIX[::-1, ::-2],
    "read-only and broadcast": np.broadcast_to(MATRIX[0], (5, 4)),
    "unaligned": unaligned(MATRIX),
    "field of records": field(MATRIX),
    "byte-swapped": MATRIX.astype(">f8"),
    "byte-swapped complex": (MATRIX * 1j).astype(">c8"),
    "masked, with nothing masked": np.ma.masked_array(MATRIX),
    "__array__": HasArrayMethod(),
}


@pytest.mark.parametrize("source", SOURCES)
def test_what_people_have(device, source):
    expected = np.array(SOURCES[source])
    same(xp.asarray(SOURCES[source]), expected, expected.dtype.newbyteorder("="))
    same(xp.asarray(SOURCES[source], dtype=xp.complex128), expected, np.complex128)


def holding_itself(times):
    items = []
    items += [items] * times
    return items


def nested(depth, times=1):
    items = 0
    for _ in range(depth):
        items = [items] * times
    return items


REFUSED = {
    "ragged": (ValueError, lambda: [[1, 2], [3]]),
    "ragged, deep down": (ValueError, lambda: [[[1], [2]], [[3], [4, 5]]]),
    "a number beside a list": (ValueError, lambda: [1, [2]]),
    "a list beside a number": (ValueError, lambda: [[2], 1]),
    "ragged NumPy rows": (ValueError, lambda: [np.ones(2), np.ones(3)]),
    "holds itself": (ValueError, lambda: holding_itself(1)),
    "holds itself twice": (ValueError, lambda: holding_itself(2)),
    "holds itself later on": (ValueError, lambda: [1, holding_itself(2)]),
    "holds itself after a NumPy row": (ValueError, lambda: [np.ones(2), holding_itself(2)]),
    "65 axes": (ValueError, lambda: nested(65)),
    "65 axes with NumPy's": (ValueError, lambda: [[np.ones((1,) * 63)]]),
    "very deep": (ValueError, lambda: nested(20_000)),
    "2**60 elements by repetition": (MemoryError, lambda: nested(60, 2)),
    "a huge range": (MemoryError, lambda: range(2**60)),
    "a range beyond any length": (MemoryError, lambda: range(10**30)),
    "too large an integer": (OverflowError, lambda: [1, 2**63]),
    "None": (TypeError, lambda: None),
    "None among numbers": (TypeError, lambda: [1.0, None]),
    "text": (TypeError, lambda: "12"),
    "texts": (TypeError, lambda: ["1", "2"]),
    "set": (TypeError, lambda: {1, 2}),
    "dict": (TypeError, lambda: {0: 1}),
    "generator": (TypeError, lambda: (n for n in range(2))),
    "dates": (TypeError, lambda: np.array(["2020-01-01"], "M8[D]")),
    "objects": (TypeError, lambda: np.array([1, 2], object)),
    "masked elements": (ValueError, lambda: np.ma.masked_equal([1, 2], 2)),
    "a list of arrays": (TypeError, lambda: [xp.asarray(1), xp.asarray(2)]),
    "lists of vectors": (TypeError, lambda: [[xp.ones(2)]]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_refused(case):
    error, make = REFUSED[case]
    with pytest.raises(error, match=r"^asarray: "):
        xp.asarray(make(), device="cpu")


def test_values_never_change_silently(device):
    for values, dtype in [
        (300, xp.int8),
        ([300], xp.int8),
        ([np.int64(300)], xp.int8),
        ([-1], xp.uint64),
        ([10**400], xp.float64),
    ]:
        with pytest.raises(OverflowError, match=r"^asarray: "):
            xp.asarray(values, dtype=dtype)
    for values in (1j, [1j], np.array([1j]), dev([1j])):
        with pytest.raises(TypeError, match="imaginary"):
            xp.asarray(values, dtype=xp.float64)
    same(xp.asarray([2**64 - 1, 2**53 + 1], dtype=xp.uint64), [2**64 - 1, 2**53 + 1], np.uint64)


@pytest.mark.devices("cpu", "cuda")
def test_host_data_converts_as_astype_does(device):
    values = np.array([-1e30, -2.5, 0.1, 465, 1e30, np.inf, np.nan])
    for dtype in (*NUMERIC, xp.extensions.bfloat16, xp.extensions.float8_e4m3fn):
        got, want = host(xp.asarray(values, dtype=dtype)), host(xp.astype(dev(values), dtype))
        np.testing.assert_array_equal(got.astype(complex), want.astype(complex), str(dtype))


def test_copy(device):
    values = np.zeros(3)
    copied, default = xp.asarray(values, copy=True), xp.asarray(values)
    values[0] = 1
    same(copied, [0.0, 0, 0])
    same(default, [float(device == "cpu"), 0, 0])
    for needs_copy in ([1.0], 1.0, unaligned(values), values.astype(">f8")):
        with pytest.raises(ValueError, match=r"^asarray: copy=False"):
            xp.asarray(needs_copy, copy=False)
    if device == "cpu":
        xp.asarray(values, copy=False)[1] = 2
        assert values[1] == 2
    else:
        with pytest.raises(ValueError, match=r"^asarray: copy=False"):
            xp.asarray(values, copy=False)


def test_read_only_host_memory_is_never_written():
    x = xp.asarray(b"ab", device="cpu")
    with pytest.raises(ValueError, match="read-only"):
        x += 1
    same(x, [97, 98], np.uint8)


@pytest.mark.parametrize("rows", [1, 1000, 100_000])
def test_memory_grows_in_step_with_a_list(rows):
    values = [[0.5] * (200_000 // rows)] * rows
    tracemalloc.start()
    try:
        x = xp.asarray(values, device="cpu")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert x.size == 200_000
    assert peak < 3 * 8 * x.size


@pytest.mark.parametrize("length", [512, 513])  # the core reads lists of up to 1024 elements
@pytest.mark.parametrize("dtype", [None, "bool", "uint8", "int64", "float32", "complex64"])
def test_short_and_long_lists_convert_alike(device, length, dtype):
    wanted = dtype and getattr(xp, dtype)
    for widest in (True, 200, 2.5):
        rows = [[True, widest], (False, 3)] * (length // 2) + [[1, 0]] * (length % 2)
        same(xp.asarray(rows, dtype=wanted), np.array(rows, dtype))
    with pytest.raises(OverflowError, match="asarray: a value does not fit in int8"):
        xp.asarray([[1, 200]] * length, dtype=xp.int8)
    with pytest.raises(ValueError, match="rectangular"):
        xp.asarray([[1, 2]] * (length - 1) + [[1, [2]]])
