"""The Python Array API standard on GPUs.

This namespace holds the standard's names. Everything else is in `extensions` and `special`.
"""

import importlib as _importlib
import typing as _typing

from ._api.constants import (
    bool,
    complex64,
    complex128,
    e,
    float32,
    float64,
    inf,
    int8,
    int16,
    int32,
    int64,
    nan,
    newaxis,
    pi,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._api.conversion import asarray
from ._api.creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._api.cumulative import cumulative_prod, cumulative_sum, repeat
from ._api.data_types import astype, can_cast, finfo, iinfo, isdtype, result_type
from ._api.elementwise import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    ceil,
    clip,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    exp,
    expm1,
    floor,
    floor_divide,
    greater,
    greater_equal,
    hypot,
    imag,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    pow,
    real,
    reciprocal,
    remainder,
    round,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
)
from ._api.exchange import from_dlpack
from ._api.indexing import take, take_along_axis
from ._api.inspection import __array_namespace_info__
from ._api.manipulation import (
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    concat,
    expand_dims,
    flip,
    moveaxis,
    permute_dims,
    reshape,
    roll,
    squeeze,
    stack,
    tile,
    unstack,
)
from ._api.methods import DELEGATES as _DELEGATES
from ._api.pickling import _load_array  # noqa: F401  (stored pickles name it here)
from ._api.products import matmul, matrix_transpose, tensordot, vecdot
from ._api.searching import argmax, argmin, count_nonzero, nonzero, searchsorted, where
from ._api.sets import isin, unique_all, unique_counts, unique_inverse, unique_values
from ._api.sorting import argsort, sort
from ._api.spellings import missing_name as _missing_name
from ._api.statistical import max, mean, min, prod, std, sum, var
from ._api.utility import all, any, diff
from ._core.array import set_delegates as _set_delegates
from ._spec.errors import allow_extra as _allow_extra

_set_delegates(_DELEGATES)

__array_api_version__ = "2025.12"
__version__ = "0.2.0"

__all__ = [
    "__array_api_version__", "__array_namespace_info__", "abs", "acos", "acosh", "add", "all",
    "any", "arange", "argmax", "argmin", "argsort", "asarray", "asin", "asinh", "astype", "atan",
    "atan2", "atanh", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "bool", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "can_cast", "ceil", "clip", "complex64", "complex128", "concat", "conj",
    "copysign", "cos", "cosh", "count_nonzero", "cumulative_prod", "cumulative_sum", "diff",
    "divide", "e", "empty", "empty_like", "equal", "exp", "expand_dims", "expm1", "extensions",
    "eye", "fft", "finfo", "flip", "float32", "float64", "floor", "floor_divide", "from_dlpack",
    "full", "full_like", "greater", "greater_equal", "hypot", "iinfo", "imag", "inf", "int8",
    "int16", "int32", "int64", "isdtype", "isfinite", "isin", "isinf", "isnan", "less",
    "less_equal", "linalg", "linspace", "log", "log1p", "log2", "log10", "logaddexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "matmul", "matrix_transpose", "max", "maximum",
    "mean", "meshgrid", "min", "minimum", "moveaxis", "multiply", "nan", "negative", "newaxis",
    "nextafter", "nonzero", "not_equal", "ones", "ones_like", "permute_dims", "pi", "positive",
    "pow", "prod", "real", "reciprocal", "remainder", "repeat", "reshape", "result_type", "roll",
    "round", "searchsorted", "sign", "signbit", "sin", "sinh", "sort", "sqrt", "square", "squeeze",
    "stack", "std", "subtract", "sum", "take", "take_along_axis", "tan", "tanh", "tensordot",
    "tile", "tril", "triu", "trunc", "uint8", "uint16", "uint32", "uint64", "unique_all",
    "unique_counts", "unique_inverse", "unique_values", "unstack", "var", "vecdot", "where",
    "zeros", "zeros_like",
]  # fmt: skip

# Most programs need few of these, and together they would nearly double the time of the import.
_LOADED_ON_USE = ("extensions", "fft", "linalg")

if _typing.TYPE_CHECKING:
    from . import extensions, fft, linalg
    from . import special as special
else:

    def __getattr__(name: str) -> object:
        if name == "special":
            _allow_extra(AttributeError, __name__, "special", "call scipy.special instead")
        elif name not in _LOADED_ON_USE:
            raise _missing_name(__name__, name)
        return _importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return [*{*globals(), *_LOADED_ON_USE} - {"numpy", "special"}]
