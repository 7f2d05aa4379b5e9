"""Reads the host arrays, columns and tables of other libraries. No missing value gets a number."""

import sys
from numbers import Complex, Integral, Number, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._spec import dtypes, host_maths
from .._spec.dtypes import DType
from ._checks import refuse_masked

# These mark a column or a table, which gives NumPy its nulls as NaN or as objects.
_TABLE_METHODS = ("isna", "isnull", "__arrow_c_array__", "__arrow_c_stream__")
_NULL_TYPES = ("NoneType", "NAType")  # by name, so that pandas need not be imported
_EXACT_IN_FLOAT64 = 2**53


def host_values(obj: Any, dtype: DType | None, copy: bool | None) -> NDArray[Any]:
    """Return `obj`, which NumPy takes for an array, as a plain one that can be cast to `dtype`."""
    if type(obj) is np.ndarray:
        return obj
    obj = _showing_gaps(obj)
    values: NDArray[Any] = np.array(obj, copy=False if copy is False else None, subok=True)
    refuse_masked("asarray", values)
    values = np.asarray(values)
    if values.dtype == object and copy is not False and not isinstance(obj, np.ndarray):
        values = _numbers(obj, values, dtype)
    if dtype is None or dtype.kind not in "biu":
        return values
    if values.dtype.kind not in "fc" or not _is_table(obj):
        return values
    if np.isnan(values).any():
        raise _missing(obj, dtype)
    if values.dtype == dtypes.float64 and dtype.itemsize == 8 and copy is not False:
        return _with_every_digit(obj, values, dtype)
    return values


def _showing_gaps(obj: Any) -> Any:
    """Return `obj`, or an equal of it if its `__array__` would give numbers for missing values."""
    if (dask := sys.modules.get("dask.array")) and isinstance(obj, dask.Array):
        return obj.compute()
    if arrow := sys.modules.get("pyarrow"):
        if isinstance(obj, arrow.ChunkedArray) and arrow.types.is_dictionary(obj.type):
            return obj.cast(obj.type.value_type)
        if isinstance(obj, arrow.Table) and obj.num_columns:
            return arrow.table(list(map(_showing_gaps, obj.columns)), obj.column_names)
    return obj


def _with_every_digit(table: Any, rounded: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """Return `table` as 64-bit integers. Beside floats, NumPy has `rounded` its long ones."""
    integers = host_maths.convert(rounded, dtype)
    is_long = np.abs(rounded) >= _EXACT_IN_FLOAT64
    if is_long.any():
        limits = np.iinfo(dtype)
        numbers = _as_objects(table)[is_long]
        integers[is_long] = [int(min(max(x, limits.min), limits.max)) for x in numbers]
    return integers


def _as_objects(table: Any) -> NDArray[Any]:
    """Return the exact values of `table`. A DataFrame's `__array__` would go by way of floats."""
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        table = table.astype(object)
    elif (polars := sys.modules.get("polars")) and isinstance(table, polars.DataFrame):
        table = table.rows()
    return np.asarray(table, object)


def _is_table(obj: object) -> bool:
    return any(hasattr(obj, method) for method in _TABLE_METHODS)


def _numbers(obj: Any, objects: NDArray[Any], dtype: DType | None) -> NDArray[Any]:
    """Return the `objects` that `obj` gave, as a table of mixed dtypes does, in a wide dtype."""
    kinds = set(map(type, objects.flat))
    nulls = {kind for kind in kinds if kind.__name__ in _NULL_TYPES}
    numbers = {kind for kind in kinds if issubclass(kind, Number | np.bool_)}
    numbers.discard(np.timedelta64)  # NumPy derives it from its integers
    if others := kinds - nulls - numbers:
        names = ", ".join(sorted(kind.__name__ for kind in others))
        raise TypeError(f"asarray: the elements must be booleans or numbers, got {names}")
    if dtype is None:
        raise TypeError(
            f"asarray: the elements of this {type(obj).__name__} have no common dtype; "
            "pass one, such as dtype=xp.float32"
        )
    if nulls and dtype.kind in "biu":
        raise _missing(obj, dtype)
    if nulls:
        is_null = np.fromiter((type(x) in nulls for x in objects.flat), bool, objects.size)
        obj = np.where(is_null.reshape(objects.shape), np.nan, objects)
    # NumPy's cast to `dtype` itself would not saturate as ours does.
    wide = _wide_dtype(numbers, dtype)
    try:
        return np.asarray(obj, wide)
    except OverflowError as error:
        raise OverflowError(f"asarray: a value does not fit in {wide}: {error}") from None


def _wide_dtype(kinds: set[type], dtype: DType) -> DType:
    """Return a dtype that holds numbers of these `kinds` on their way to `dtype`."""
    if any(issubclass(kind, Complex) and not issubclass(kind, Real) for kind in kinds):
        return dtypes.complex128
    if dtype.kind in "iu" and all(issubclass(kind, Integral | np.bool_) for kind in kinds):
        return dtypes.uint64 if dtype == dtypes.uint64 else dtypes.int64
    return dtypes.float64


def _missing(obj: object, dtype: DType | None) -> ValueError:
    return ValueError(
        f"asarray: this {type(obj).__name__} has missing values, which {dtype} cannot hold; "
        "fill them first, or get NaN with dtype=xp.float32"
    )
