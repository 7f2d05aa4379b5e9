"""Adapts NumPy's arguments and results. Every function of this package starts and ends here.

A function converts its arguments, calls other functions of the package or those of `_api` on
`to_strict(x)`, and returns `from_strict(...)`, or `finish(name, ..., out)` for a computed result.
"""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._api._checks import common_backend
from .._core import BaseArray, backend_of
from .._core.array import assign_masked
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.shapes import broadcast_shapes, normalize_axes
from ._conversion import ArrayLike, DeviceLike, DTypeLike, asarray, first_array_in
from ._ndarray import as_result, from_strict, ndarray, to_strict
from ._promotion import OperandType, as_dtype, available, common_dtype

__all__ = [
    "ArrayLike", "Axes", "DTypeLike", "DeviceLike", "Shape", "as_arrays", "as_axes", "as_dtype",
    "as_inexact", "as_integers", "as_mask", "as_operands", "as_result", "asarray", "beside",
    "device_of", "finish", "from_strict", "ndarray", "on_host", "promoted", "promoted_dtype",
    "require_out", "to_strict", "type_of", "write_where",
]  # fmt: skip

Axes: TypeAlias = int | Sequence[int] | None
Shape: TypeAlias = int | Sequence[int]

_WEAK = (int, float, complex)
_ONLY_ARRAYS = {ndarray}


def device_of(values: Iterable[Any]) -> DeviceLike:
    """Return the device of the first array among `values`, or None for the default device."""
    for value in values:
        if isinstance(value, list | tuple):
            value = first_array_in(value)
        if isinstance(value, BaseArray):
            device: DeviceLike = value.device
            return device
    return None


def beside(x: BaseArray, value: ArrayLike, dtype: DTypeLike = None) -> ndarray:
    """Return `value` as an array. Host data goes to the device of `x`."""
    return asarray(value, dtype, like=x)


def on_host(values: ArrayLike) -> Any:
    """Return a small argument whose values steer a function as a NumPy array. It may wait."""
    return np.asarray(values) if device_of([values]) is None else asarray(values).get()


def as_arrays(*values: ArrayLike) -> list[ndarray]:
    """Return each value as an array. Host data goes to the device of the arrays among them."""
    if _ONLY_ARRAYS.issuperset(map(type, values)):
        return list(values)
    device = device_of(values)
    return [asarray(x, device=None if isinstance(x, BaseArray) else device) for x in values]


def as_operands(*values: ArrayLike) -> list[Any]:
    """Do what `as_arrays` does, but leave Python's numbers, which adapt to the arrays.

    If there are only numbers, the one of the widest kind becomes an array.
    """
    places = [at for at, value in enumerate(values) if type(value) not in _WEAK]
    places = places or [max(range(len(values)), key=lambda at: _WEAK.index(type(values[at])))]
    operands = list(values)
    for at, x in zip(places, as_arrays(*[values[at] for at in places]), strict=True):
        operands[at] = x
    return operands


def type_of(operand: Any) -> OperandType:
    """Return what one of the results of `as_operands` counts as in promotion."""
    return operand.dtype if type(operand) is ndarray else type(operand)


def promoted_dtype(*operands: Any) -> DType:
    """Return the dtype that the results of `as_operands` promote to, on their device."""
    x = next(operand for operand in operands if type(operand) is ndarray)
    # Equal types may differ: a dtype equals the Python type that it is the default for.
    types = {id(one): one for one in map(type_of, operands)}
    return available(common_dtype(*types.values()), backend_of(x))


def promoted(*values: ArrayLike) -> list[ndarray]:
    """Return the values as arrays of one dtype, by NumPy's promotion."""
    if _ONLY_ARRAYS.issuperset(map(type, values)) and len({x.dtype for x in values}) == 1:
        return list(values)
    operands = as_operands(*values)
    dtype = promoted_dtype(*operands)
    x = next(operand for operand in operands if type(operand) is ndarray)
    return [
        one if type(one) is ndarray and one.dtype is dtype else beside(x, one, dtype)
        for one in operands
    ]


def as_inexact(a: ArrayLike) -> ndarray:
    """Return `a` as an array, with the device's default float for booleans and integers."""
    x = a if type(a) is ndarray else asarray(a)
    return asarray(x, backend_of(x).default_float) if x.dtype.kind in "biu" else x


def as_integers(value: Any) -> tuple[int, ...]:
    """Return an integer, or a sequence or vector of them, as a tuple. Shapes and axes come so."""
    if type(value) is int:
        return (value,)
    if isinstance(value, BaseArray):
        value = from_strict(value).tolist()
    if isinstance(value, (tuple, list, range)) or np.ndim(value):
        return tuple(map(operator.index, value))
    return (operator.index(value),)


def as_axes(name: str, axis: Axes, ndim: int) -> tuple[int, ...]:
    """Return an axis, a sequence of distinct axes or None (all of them), counted from the front."""
    return normalize_axes(name, None if axis is None else as_integers(axis), ndim)


def as_mask(name: str, x: ndarray, where: ArrayLike) -> ndarray:
    """Return the argument `where` as an array beside `x`."""
    mask = beside(x, where, bool if isinstance(where, list | tuple | int) else None)
    if mask.dtype != dtypes.bool_:
        raise TypeError(f"{name}: where must hold booleans, got {mask.dtype}")
    return mask


def write_where(name: str, target: ndarray, mask: ndarray, values: ndarray) -> None:
    """Write `values` into `target` where `mask` is true. Both broadcast to it."""
    operands = [to_strict(x) for x in (target, mask, asarray(values, target.dtype))]
    common_backend(name, *operands)
    if broadcast_shapes(name, target.shape, mask.shape, values.shape) != target.shape:
        raise ValueError(
            f"{name}: shapes {mask.shape} and {values.shape} do not broadcast to {target.shape}"
        )
    assign_masked(*operands)


def finish(name: str, result: BaseArray, out: Any = None) -> ndarray:
    """Return a computed `result` of either kind, in the array `out` if that is given."""
    if out is None:
        return as_result(result)
    target = require_out(name, out)
    if target.shape != result.shape:
        raise ValueError(f"{name}: out must have shape {result.shape}, got {target.shape}")
    target[...] = from_strict(result)
    return target


def require_out(name: str, out: Any, argument: str = "out") -> ndarray:
    """Return an argument that is written to. Converting it from the host would lose the write."""
    if not isinstance(out, BaseArray):
        kind = f"{type(out).__module__}.{type(out).__name__}".removeprefix("builtins.")
        raise TypeError(
            f"{name}: {argument} must be an array of gpkit_xp.numpy, got {kind}; "
            "convert it with asarray, and keep the result"
        )
    return asarray(out)
