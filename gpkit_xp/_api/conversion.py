"""`asarray`: from Python values, host buffers and other libraries' arrays to ours."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._backends import Device, get_backend
from .._core import Array, BaseArray, as_strict, backend_of, cast, reshape
from .._core.filling import filled, scalar_dtype
from .._core.joining import stack
from .._core.literals import read_literal
from .._runtime.backend import Backend
from .._spec import dtypes, host_maths
from .._spec.dtypes import DType
from .._spec.errors import allow_extra
from .._spec.shapes import MAX_NDIM
from . import exchange
from ._checks import refuse_complex_to_real, require_dtype
from ._host_values import host_values
from .data_types import convert
from .transfer import can_share, share_or_upload, upload

__all__ = ["asarray"]

# In the order in which they decide the dtype of a mixture.
_SCALAR_TYPES = (complex, float, int, bool)
_WITHOUT_MEMORY = (list, tuple, range, np.generic, *_SCALAR_TYPES)
# Up to this many elements, a nested sequence is walked without first asking if it can fit.
_SURELY_FITS = 1 << 20
_RAGGED = "asarray: the nested sequences must form a rectangular array, but their lengths differ"
_JOIN = "make each entry an array, and join each list with xp.stack"
_FROM_OBJECTS = "; if they are numbers or None, pass numpy.asarray(obj, float)"
_TOO_DEEP = (
    f"asarray: an array has at most {MAX_NDIM} axes, "
    "but the sequence is nested deeper or contains itself"
)


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Array:
    """Return `obj` as an array.

    `obj` is an array of ours, a Python or NumPy scalar, a nested sequence of scalars, a NumPy
    array, or an object with the buffer protocol, `__array__` or `__cuda_array_interface__`.
    Without `device`, host data goes to the default device and device data stays where it is.

    Masked elements raise `ValueError`. The nulls of pandas and Arrow become NaN, and raise it for
    an integer or boolean `dtype`.

    The result shares memory with `obj` where it can: on the same device, with the same dtype and
    aligned elements. It is then read-only if `obj` is. `copy=True` always copies, and `copy=False`
    raises `ValueError` rather than copy.

    >>> xp.asarray([[1, 2], [3, 4]], dtype=xp.float32, device="cpu")
    Array([[1., 2.],
           [3., 4.]], dtype=float32, device='cpu')
    """
    if type(obj) is Array:
        if (
            not copy
            and (dtype is None or dtype is obj.dtype)
            and (device is None or device is obj.device)
        ):
            return obj
        return _from_array(obj, dtype, device, copy)
    if isinstance(obj, BaseArray):
        return asarray(as_strict(obj), dtype=dtype, device=device, copy=copy)
    if type(obj) is np.ndarray:
        backend = get_backend(device)
        dtype = None if dtype is None else require_dtype("asarray", dtype, backend)
        return _from_host(obj, dtype, backend, copy)
    if (on_gpu := exchange.from_gpu_array(obj)) is not None:
        return _from_array(on_gpu, dtype, device, copy)
    backend = get_backend(device)
    if dtype is not None:
        dtype = require_dtype("asarray", dtype, backend)
    may_copy = copy is None or copy
    if may_copy and type(obj) in _SCALAR_TYPES:
        # A fill needs no upload, and fuses.
        dtype = scalar_dtype(type(obj), backend) if dtype is None else dtype
        return filled("asarray", obj, (), dtype, backend)
    if may_copy and (literal := read_literal(obj, dtype, backend)) is not None:
        return upload(literal, backend)
    values = _host_memory(obj, dtype, copy)
    if values is not None:
        return _from_host(values, dtype, backend, copy)
    if not may_copy:
        raise _copy_needed(f"a {type(obj).__name__} has no memory to share")
    shape = _leading_shape(obj)
    leaves = _leaves(obj, shape)
    kinds: set[type] = {int} if type(leaves) is range else set(map(type, leaves))
    if kinds == {Array} and len(shape) > 1 and not any(x.ndim for x in leaves):
        allow_extra(TypeError, "asarray", "a nested sequence of 0-D arrays", _JOIN)
        return _from_array(reshape(stack(list(leaves)), tuple(shape)), dtype, device, None)
    _refuse_arrays(kinds)
    values = _gather(leaves, kinds, dtype, backend)
    return _from_host(values.reshape((*shape, *values.shape[1:])), dtype, backend, None)


def _copy_needed(reason: str) -> ValueError:
    return ValueError(f"asarray: copy=False forbids a copy, but {reason}; pass copy=None")


def _from_array(
    x: Array, dtype: DType | None, device: Device | str | None, copy: bool | None
) -> Array:
    backend = backend_of(x) if device is None else get_backend(device)
    dtype = require_dtype("asarray", x.dtype if dtype is None else dtype, backend)
    refuse_complex_to_real("asarray", x.dtype, dtype)
    if dtype == x.dtype and backend is backend_of(x):
        return cast(x, dtype) if copy else x
    if copy is not None and not copy:
        raise _copy_needed(f"{x.dtype} on {x.device} is wanted as {dtype} on {backend.device}")
    return convert(x, dtype, backend)


def _host_memory(obj: Any, dtype: DType | None, copy: bool | None) -> NDArray[Any] | None:
    """Return the memory that `obj` exposes as a NumPy array, or None for scalars and sequences."""
    if isinstance(obj, _WITHOUT_MEMORY):
        return None
    if hasattr(obj, "__array__") or hasattr(obj, "__array_interface__"):
        return host_values(obj, dtype, copy)
    try:
        return np.asarray(memoryview(obj))
    except TypeError:
        if _is_sequence(type(obj)):
            return None
    cure = "; use xp.from_dlpack" if hasattr(obj, "__dlpack__") else ""
    raise TypeError(
        "asarray: obj must be an array, a number, a nested sequence of numbers or a buffer, "
        f"got {type(obj).__name__}{cure}"
    )


def _from_host(
    values: NDArray[Any], dtype: DType | None, backend: Backend, copy: bool | None
) -> Array:
    native = values.dtype if values.dtype.isnative else values.dtype.newbyteorder("=")
    if dtypes.code_of(native) < 0 and (dtype is None or native.kind not in "fc"):
        cure = _FROM_OBJECTS if native.kind == "O" else ""
        raise TypeError(
            "asarray: the elements must be booleans or numbers of a standard dtype, "
            f"got {native}{cure}"
        )
    if dtype is None:
        if not backend.supports(native):
            raise TypeError(
                f"asarray: {backend.device} has no {native}; ask for single precision with "
                "dtype=xp.float32 or dtype=xp.complex64"
            )
        dtype = require_dtype("asarray", native)
    refuse_complex_to_real("asarray", native, dtype)
    if copy is not None and not copy:
        if values.dtype != dtype:
            raise _copy_needed(f"{values.dtype} is wanted as {dtype}")
        if not can_share(values, backend):
            raise _copy_needed(f"{backend.device} cannot use this host memory in place")
    if values.dtype == dtype:
        return upload(values, backend) if copy else share_or_upload(values, backend)
    if dtypes.code_of(native) < 0:  # long double
        native = dtypes.complex128 if native.kind == "c" else dtypes.float64
    with np.errstate(all="ignore"):
        values = values.astype(native, copy=False)
    return share_or_upload(host_maths.convert(values, dtype), backend)


def _is_sequence(kind: type) -> bool:
    return kind is list or (issubclass(kind, Sequence) and not issubclass(kind, str | bytes))


def _is_array_like(kind: type) -> bool:
    return hasattr(kind, "__array__") and not issubclass(kind, np.generic)


def _leading_shape(obj: Any) -> list[int]:
    """Return the shape that `obj` must have, judged by its first elements alone."""
    shape: list[int] = []
    while _is_sequence(type(obj)):
        if len(shape) == MAX_NDIM:
            raise ValueError(_TOO_DEEP)
        try:
            shape.append(len(obj))
        except OverflowError:
            raise MemoryError(f"asarray: {obj!r} does not fit in host memory") from None
        obj = obj[0] if shape[-1] else None
    if isinstance(obj, np.ndarray) and len(shape) + obj.ndim > MAX_NDIM:
        raise ValueError(_TOO_DEEP)
    # Sequences that repeat their rows can describe far more elements than memory holds.
    count = math.prod(filter(None, shape))
    if count > _SURELY_FITS:
        try:
            np.empty(count, np.intp)
        except (MemoryError, ValueError):
            raise MemoryError(f"asarray: {count} elements do not fit in host memory") from None
    return shape


def _leaves(obj: Any, shape: list[int]) -> Sequence[Any]:
    """Return what `obj` holds `len(shape)` levels down, in order. Every level is walked once."""
    level: Sequence[Any] = [obj]
    for extent in shape:
        kinds = set(map(type, level))
        _refuse_arrays(kinds)
        try:
            fits = all(_is_sequence(kind) or issubclass(kind, np.ndarray) for kind in kinds)
            fits = fits and set(map(len, level)) == {extent}
        except TypeError:  # a 0-d array has no length
            fits = False
        if not fits:
            raise ValueError(_RAGGED)
        level = level[0] if len(level) == 1 else list(itertools.chain.from_iterable(level))
    return level


def _refuse_arrays(kinds: set[type]) -> None:
    if any(issubclass(kind, BaseArray) for kind in kinds):
        raise TypeError(f"asarray: a sequence must not hold gpkit_xp arrays; {_JOIN}")


def _without_missing(item: Any, dtype: DType | None, ndim: int) -> Any:
    """Return `item`, which must have `ndim` axes, with each array in it as `host_values` has it."""
    if _is_array_like(type(item)):
        return host_values(item, dtype, None)
    if not _is_sequence(type(item)):
        return item
    if ndim == 0:
        raise ValueError(_RAGGED)
    return [_without_missing(part, dtype, ndim - 1) for part in item]


def _gather(
    leaves: Sequence[Any], kinds: set[type], dtype: DType | None, backend: Backend
) -> NDArray[Any]:
    """Return `leaves`, whose types are `kinds`, as a new host array with one entry for each."""
    if dtype is not None and any(issubclass(kind, np.integer) for kind in kinds):
        # As Python's integers, they are checked against the range of `dtype`.
        leaves = [int(leaf) if isinstance(leaf, np.integer) else leaf for leaf in leaves]
        kinds = set(map(type, leaves))
    if not kinds.issubset(_SCALAR_TYPES):
        if any(map(_is_sequence, kinds)) and not any(issubclass(k, np.ndarray) for k in kinds):
            raise ValueError(_RAGGED)
        if kinds != {np.ndarray} and any(map(_is_array_like, kinds)):
            ndim = np.ndim(leaves[0])
            leaves = [_without_missing(leaf, dtype, ndim) for leaf in leaves]
        try:
            return np.array(leaves)
        except ValueError as error:
            raise ValueError(_RAGGED) from error
    widest = next((kind for kind in _SCALAR_TYPES if kind in kinds), float)
    natural = scalar_dtype(widest, backend)
    if dtype is None:
        dtype = natural
    refuse_complex_to_real("asarray", natural, dtype)
    try:
        with np.errstate(all="ignore"):
            wide = dtype if dtype in dtypes.STANDARD else dtypes.float64
            return np.fromiter(leaves, wide, len(leaves))
    except OverflowError as error:
        raise OverflowError(f"asarray: a value does not fit in {dtype}: {error}") from None
    except ValueError as error:
        raise ValueError(f"asarray: a value cannot be converted to {dtype}: {error}") from None
