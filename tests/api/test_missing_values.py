"""Masked elements and nulls never become numbers, and tables of mixed columns convert."""

from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import dev, same

import gpkit_xp as xp

pytestmark = pytest.mark.devices("cpu")  # it is all settled on the host


class Variable:
    """Gives its values through `__array__`, as a variable of a netCDF file does."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


def element(vector):
    return vector[1:].reshape(())


# Each takes a masked vector of two integers.
WAYS_IN = {
    "asarray": xp.asarray,
    "asarray with a dtype": lambda m: xp.asarray(m, dtype=xp.float32),
    "rows of a list": lambda m: xp.asarray([m, m]),
    "deep in tuples": lambda m: xp.asarray(((np.ones(2), m),), dtype=xp.int8),
    "a row after a list": lambda m: xp.asarray([[1, 2], m]),
    "its elements": lambda m: xp.asarray(list(m), dtype=xp.int64),
    "its elements after an array": lambda m: xp.asarray([np.ones(2), list(m)]),
    "__array__": lambda m: xp.asarray(Variable(m)),
    "__array__ without a copy": lambda m: xp.asarray(Variable(m), copy=False),
    "__array__ in a list": lambda m: xp.asarray([Variable(m)]),
    "chunks of Dask": lambda m: xp.asarray(da.from_array(m, 1)),
    "from_dlpack": xp.from_dlpack,
    "full": lambda m: xp.full(2, element(m)),
    "full_like": lambda m: xp.full_like(xp.ones(2), element(m)),
    "arange": lambda m: xp.arange(element(m)),
    "linspace": lambda m: xp.linspace(0, element(m), 3),
    "a size": lambda m: xp.zeros(element(m)),
    "indices": lambda m: xp.arange(5)[m],
    "one index": lambda m: xp.arange(5)[element(m)],
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_masked_elements_are_refused(device, way):
    with pytest.raises(ValueError, match="masked elements"):
        WAYS_IN[way](np.ma.masked_equal([4, 3], 3))
    plain = WAYS_IN[way](np.array([4, 3]))
    same(WAYS_IN[way](np.ma.masked_equal([4, 3], 0)), xp.extensions.to_numpy(plain))


def arrow():
    return pytest.importorskip("pyarrow")


def categories():
    return arrow().chunked_array([[1, None]]).dictionary_encode()


# Each holds a 1 and a null.
COLUMNS = {
    "Int64": lambda: pd.Series([1, None], dtype="Int64"),
    "float64": lambda: pd.Series([1, None], dtype="float64"),
    "boolean": lambda: pd.Series([True, None], dtype="boolean"),
    "object": lambda: pd.Series([1, None], dtype=object),
    "category": lambda: pd.Series([1, None], dtype="category"),
    "extension array": lambda: pd.array([1, None], dtype="UInt8"),
    "index": lambda: pd.Index([1, None], dtype="Int32"),
    "frame": lambda: pd.DataFrame({"a": [True], "b": pd.array([None], dtype="Int64")}),
    "series in a list": lambda: [pd.Series([1, None], dtype="Int64")],
    "Arrow integers": lambda: arrow().array([1, None]),
    "Arrow booleans": lambda: arrow().chunked_array([[True], [None]]),
    "Arrow table": lambda: arrow().table({"a": [1, None]}),
    "Arrow categories": categories,
    "Arrow table of categories": lambda: arrow().table({"a": categories()}),
}


@pytest.mark.parametrize("column", COLUMNS)
def test_a_null_is_nan_or_refused(device, column):
    values = COLUMNS[column]()
    for dtype in (xp.float32, xp.complex128):
        same(xp.reshape(xp.asarray(values, dtype=dtype), (-1,)), [1, np.nan], dtype)
    for dtype in (xp.int64, xp.uint8, xp.bool):
        with pytest.raises(ValueError, match="has missing values"):
            xp.asarray(values, dtype=dtype)


def test_nan_outside_a_table_is_cast_like_any_float(device):
    for values in (np.array([np.nan, 2.5]), Variable(np.array([np.nan, 2.5]))):
        same(xp.asarray(values, dtype=xp.int8), [0, 2], np.int8)


def test_a_table_with_indicator_columns_converts_as_astype_does(device):
    frame = pd.get_dummies(pd.DataFrame({"size": [-1.5, 1e30], "kind": ["p", "q"]}))
    expected = dev([[-1.5, 1, 0], [1e30, 0, 1]])
    for dtype in (xp.float32, xp.extensions.bfloat16, xp.int32, xp.uint8, xp.bool):
        same(xp.asarray(frame, dtype=dtype), xp.extensions.to_numpy(xp.astype(expected, dtype)))
    with pytest.raises(TypeError, match="no common dtype"):
        xp.asarray(frame)


def test_a_table_of_objects_loses_nothing(device):
    def beside_a_flag(value):
        return pd.DataFrame({"value": [value], "flag": [True]})

    same(xp.asarray(beside_a_flag(2**62 + 1), dtype=xp.int64), [[2**62 + 1, 1]])
    same(xp.asarray(beside_a_flag(2**64 - 1), dtype=xp.uint64), [[2**64 - 1, 1]], np.uint64)
    same(xp.asarray(beside_a_flag(Decimal("0.25")), dtype=xp.float64), [[0.25, 1]])
    same(xp.asarray(beside_a_flag(2j), dtype=xp.complex64), [[2j, 1]], np.complex64)
    for value, error, cause in [
        (2j, TypeError, "imaginary"),
        ("15", TypeError, "got str"),
        (pd.Timestamp("2020"), TypeError, "got Timestamp"),
        (2**64 - 1, OverflowError, "does not fit"),
    ]:
        with pytest.raises(error, match=cause):
            xp.asarray(beside_a_flag(value), dtype=xp.int64)


@pytest.mark.parametrize("dtype", [xp.int64, xp.uint64], ids=str)
def test_long_integers_beside_floats_keep_every_digit(device, dtype):
    ids = [2**53 - 1, 2**53 + 1, 2**63 - 1]
    columns = {"id": ids, "size": [2.5, 2.0**60, np.inf]}
    expected = np.array([ids, [2, 2**60, np.iinfo(dtype).max]], dtype).T
    frame = pd.DataFrame(columns)
    for table in (frame, frame.assign(flag=True), arrow().table(columns), pl.DataFrame(columns)):
        same(xp.asarray(table, dtype=dtype)[:, :2], expected)


def test_objects_outside_a_table_are_refused_with_a_cure(device):
    for values in ([1, None], np.array([True, None], object)):
        with pytest.raises(TypeError, match=r"pass numpy\.asarray\(obj, float\)"):
            xp.asarray(values, dtype=xp.float32)
        same(xp.asarray(np.asarray(values, float)), [1, np.nan])
    with pytest.raises(TypeError, match="got timedelta64"):
        xp.asarray(pd.Series([np.timedelta64("NaT", "s"), 1.0], dtype=object), dtype=xp.float32)
