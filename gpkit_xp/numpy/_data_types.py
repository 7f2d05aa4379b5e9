"""Dtypes and constants. They are NumPy's own, as is all that never touches an array."""

import builtins
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import (
    False_,
    True_,
    bool,
    bool_,
    byte,
    cdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    double,
    dtype,
    e,
    errstate,
    euler_gamma,
    exceptions,
    float16,
    float32,
    float64,
    floating,
    generic,
    get_printoptions,
    geterr,
    half,
    index_exp,
    inexact,
    inf,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    issubdtype,
    iterable,
    long,
    longlong,
    nan,
    ndindex,
    newaxis,
    number,
    pi,
    printoptions,
    promote_types,
    s_,
    set_printoptions,
    seterr,
    short,
    signedinteger,
    single,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    unsignedinteger,
    ushort,
)  # fmt: skip

from .._api import data_types
from .._api.inspection import __array_namespace_info__
from .._core import BaseArray, unwrap
from .._spec import dtypes
from .._spec.dtypes import DType
from . import _promotion
from ._arguments import ArrayLike, DTypeLike, as_dtype, asarray, ndarray
from ._ndarray import is_scalar

__all__ = [
    "False_", "True_", "__array_namespace_info__", "bool", "bool_", "byte", "can_cast", "cdouble",
    "complex64", "complex128", "complexfloating", "csingle", "double", "dtype", "e", "errstate",
    "euler_gamma", "exceptions", "finfo", "float16", "float32", "float64", "floating", "generic",
    "get_printoptions", "geterr", "half", "iinfo", "index_exp", "inexact", "inf", "int8", "int16",
    "int32", "int64", "int_", "intc", "integer", "intp", "iscomplexobj", "isdtype", "isrealobj",
    "isscalar", "issubdtype", "iterable", "long", "longlong", "may_share_memory", "nan", "ndindex",
    "newaxis", "number", "pi", "printoptions", "promote_types", "result_type", "s_",
    "set_printoptions", "seterr", "shares_memory", "short", "signedinteger", "single", "ubyte",
    "uint", "uint8", "uint16", "uint32", "uint64", "uintc", "uintp", "ulong", "ulonglong",
    "unsignedinteger", "ushort",
]  # fmt: skip


def _dtype_of(given: Any) -> DType:
    if isinstance(given, BaseArray | np.ndarray | generic):
        given = given.dtype
    return _promotion.native(given) if isinstance(given, np.dtype) else as_dtype(given)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """Return the dtype that arrays, dtypes and Python numbers promote to together."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: at least one array or dtype is needed")
    values = [np.bool_(x) if x is True or x is False else x for x in arrays_and_dtypes]
    weak = (int, float, complex)
    types: list[Any] = [type(x) if type(x) in weak else _dtype_of(x) for x in values]
    return _promotion.common_dtype(*types)


def can_cast(from_: Any, to: DTypeLike, casting: str = "safe") -> builtins.bool:
    """Return whether the rule `casting` lets a dtype, or that of an array, convert to `to`."""
    return _promotion.can_cast(_dtype_of(from_), as_dtype(to), casting)


def finfo(dtype: Any, /) -> Any:
    """Return NumPy's limits of a floating-point dtype, or of that of an array."""
    known = _dtype_of(type(dtype) if type(dtype) in (float, complex) else dtype)
    return np.finfo(known) if known.isbuiltin == 1 else data_types.finfo(known)


def iinfo(int_type: Any, /) -> Any:
    """Return NumPy's limits of an integer dtype, or of that of an array."""
    return np.iinfo(_dtype_of(int if type(int_type) is int else int_type))


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Return whether `dtype` is of `kind`: a dtype, the name of a kind, or a tuple of those."""
    if dtypes.code_of(np.dtype(dtype)) < 0:
        return np.isdtype(dtype, kind)
    kinds = kind if isinstance(kind, tuple) else (kind,)
    known = [one if isinstance(one, str) else as_dtype(one) for one in kinds]
    return data_types.isdtype(as_dtype(dtype), tuple(known))


def isscalar(element: object) -> builtins.bool:
    """Return whether `element` is a scalar, or a 0-D result that NumPy would give as one."""
    return is_scalar(element) or np.isscalar(element)


def iscomplexobj(x: ArrayLike) -> builtins.bool:
    """Return whether `x` has a complex dtype."""
    if isinstance(x, complex | float | int):
        return isinstance(x, complex)
    return (x if isinstance(x, np.ndarray | generic) else asarray(x)).dtype.kind == "c"


def isrealobj(x: ArrayLike) -> builtins.bool:
    """Return whether the dtype of `x` is not complex."""
    return not iscomplexobj(x)


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int | None = None) -> builtins.bool:
    """Return whether the two arrays lie in overlapping ranges of memory."""
    return unwrap(asarray(a)).overlaps(unwrap(asarray(b)))


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: Any = -1) -> builtins.bool:
    """Return whether the two arrays have an element in common."""
    x, y = asarray(a), asarray(b)
    return may_share_memory(x, y) and np.shares_memory(_layout_of(x), _layout_of(y), max_work)


def _layout_of(x: ndarray) -> Any:
    """Return a NumPy array with the addresses of `x`, plus one so that none is null. Read none."""
    data = (unwrap(x).address + 1, True)
    interface = {"data": data, "shape": x.shape, "strides": x.strides, "typestr": f"V{x.itemsize}"}
    return np.asarray(SimpleNamespace(__array_interface__=interface))
