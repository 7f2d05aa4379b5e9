"""The standard's creation functions, apart from `asarray` and `from_dlpack`."""

import cmath
import math
from typing import Any, Literal

import numpy as np

from .. import _core
from .._backends import Device, get_backend
from .._core import Array, backend_of, cast, ternary, unwrap, wrap
from .._core.filling import filled, layout_like, scalar_dtype
from .._core.indices import compare_diagonals, iota
from .._core.shaping import broadcast_view
from .._runtime.backend import Backend
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.errors import allow_extra
from .._spec.ops import OP
from ._checks import (
    common_backend,
    refuse_complex_to_real,
    refuse_masked,
    require_array,
    require_dtype,
    require_int,
    require_shape,
)
from .data_types import convert
from .elementwise import range_of

__all__ = [
    "arange", "empty", "empty_like", "eye", "full", "full_like", "linspace", "meshgrid", "ones",
    "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

# Where float64 is slow, so many evenly spaced values are found without it. Fewer take no longer
# than their launch does, and float32 cannot count more.
_SPLIT_LINE_SIZES = range(1 << 16, (1 << 24) + 1)
_NUMBERS = (int, float, complex)


def _full_of(name: str, value: Any, shape: Any, dtype: DType, backend: Backend) -> Array:
    """Return an array full of `value`, a Python scalar or a 0-d array of ours."""
    if not isinstance(value, Array):
        return filled(name, value, shape, dtype, backend)
    dtype = require_dtype(name, dtype, backend)
    if not isinstance(shape, tuple | list):
        shape = (require_int(name, shape, "a shape that is not a tuple"),)
    refuse_complex_to_real(name, value.dtype, dtype)
    return cast(broadcast_view(name, convert(value, dtype, backend), shape), dtype)


def _fill_value(name: str, value: Any, backend: Backend) -> tuple[Any, DType]:
    """Return a Python scalar or a 0-d array of ours, with the dtype that it implies."""
    if isinstance(value, _NUMBERS):
        plain = value.item() if isinstance(value, np.generic) else value
        return plain, scalar_dtype(type(value), backend)
    if isinstance(value, Array | np.generic | np.ndarray) and value.ndim == 0:
        allow_extra(TypeError, name, "a 0-d array as fill_value", "pass a Python scalar")
        refuse_masked(name, value)
        dtype = require_dtype(name, value.dtype)
        return value if isinstance(value, Array) else value.item(), dtype
    raise TypeError(
        f"{name}: fill_value must be a Python scalar, got {type(value).__name__}; "
        "to repeat an array use xp.broadcast_to"
    )


def empty(
    shape: int | tuple[int, ...], *, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return a new array whose elements are not initialized."""
    return filled("empty", None, shape, dtype, get_backend(device))


def empty_like(
    x: Array, /, *, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return an uninitialized array with the shape of `x`, and by default its dtype and device."""
    return filled("empty_like", None, *layout_like("empty_like", x, dtype, device))


def full(
    shape: int | tuple[int, ...],
    fill_value: complex,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
) -> Array:
    """Return a new array full of `fill_value`, whose type gives the default dtype."""
    if device is None and isinstance(fill_value, Array):
        device = fill_value.device
    backend = get_backend(device)
    value, implied = _fill_value("full", fill_value, backend)
    return _full_of("full", value, shape, implied if dtype is None else dtype, backend)


def full_like(
    x: Array,
    /,
    fill_value: complex,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
) -> Array:
    """Return `fill_value` in the shape of `x`, and by default with its dtype and device."""
    shape, dtype, backend = layout_like("full_like", x, dtype, device)
    value, _ = _fill_value("full_like", fill_value, backend)
    return _full_of("full_like", value, shape, dtype, backend)


def ones(
    shape: int | tuple[int, ...], *, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return a new array of ones."""
    return filled("ones", 1, shape, dtype, get_backend(device))


def ones_like(
    x: Array, /, *, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return ones in the shape of `x`, and by default with its dtype and device."""
    return filled("ones_like", 1, *layout_like("ones_like", x, dtype, device))


def zeros(
    shape: int | tuple[int, ...], *, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return a new array of zeros."""
    return filled("zeros", 0, shape, dtype, get_backend(device))


def zeros_like(
    x: Array, /, *, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return zeros in the shape of `x`, and by default with its dtype and device."""
    return filled("zeros_like", 0, *layout_like("zeros_like", x, dtype, device))


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Device | str | None = None,
) -> Array:
    """Return a matrix of zeros with ones on diagonal `k`; a positive `k` is above the main one."""
    rows = require_int("eye", n_rows, "n_rows")
    cols = rows if n_cols is None else require_int("eye", n_cols, "n_cols")
    k = require_int("eye", k, "k")
    backend = get_backend(device)
    dtype = backend.default_float if dtype is None else require_dtype("eye", dtype, backend)
    if 0 in require_shape("eye", (rows, cols), dtype.itemsize):
        return _core.empty((rows, cols), dtype, backend)
    return _as(compare_diagonals(OP["equal"], rows, cols, k, backend), dtype)


def _iota(name: str, count: int, backend: Backend) -> Array:
    """Return 0, 1, ..., count - 1 as int64."""
    require_shape(name, (count,), 8)
    return iota(count, backend)


def _as(x: Array, dtype: DType) -> Array:
    return x if x.dtype == dtype else cast(x, dtype)


def _number(name: str, value: Any, argument: str) -> Any:
    """Return a Python or NumPy scalar, or a 0-d array, as an int, a float or a complex."""
    if type(value) in _NUMBERS:
        return value
    if isinstance(value, Array | np.ndarray) and value.ndim == 0:
        allow_extra(TypeError, name, f"a 0-d array as {argument}", "pass a Python scalar")
        refuse_masked(name, value)
        value = backend_of(value).to_numpy(_core.for_read(value)) if type(value) is Array else value
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, _NUMBERS):
        return value
    raise TypeError(f"{name}: {argument} must be a Python number, got {type(value).__name__}")


def _require_numeric(name: str, dtype: DType) -> None:
    if dtype not in dtypes.NUMERIC:
        raise TypeError(
            f"{name}: dtype must be numeric, got {dtype}; convert the result with xp.astype"
        )


def _integer_range(start: int, count: int, step: int, dtype: DType, backend: Backend) -> Array:
    """Compute in int64, whose wrapping is harmless when the results fit."""
    out = _iota("arange", count, backend)
    out = out if step == 1 else out * _wrapped(step)
    return _as(out if start == 0 else out + _wrapped(start), dtype)


def _line(index: Array, start: float, step: float, dtype: DType) -> Array:
    """Return `start + index * step`, precisely enough to be rounded to `dtype`."""
    backend = backend_of(index)
    reach = max(abs(start), abs(start + index.size * step))
    is_single = dtypes.real_of(dtype).itemsize <= 4 and 2.0**-60 < reach < 2.0**60
    if backend.tuning.has_fast_float64 or not is_single or index.size not in _SPLIT_LINE_SIZES:
        return cast(index, backend.default_float) * step + start
    # With whole multiples of `unit`, float32 is exact. What they leave is too small to matter much.
    unit = 2 * math.ulp(reach) * 2.0 ** (53 - 24)
    fine_start, fine_step = math.fmod(start, unit), math.fmod(step, unit)
    steps = cast(cast(index, dtypes.int32), dtypes.float32)
    return (steps * (step - fine_step) + (start - fine_start)) + (steps * fine_step + fine_start)


def _wrapped(n: int) -> int:
    """Return the int64 with the low bits of `n`."""
    return (n + (1 << 63)) % (1 << 64) - (1 << 63)


def _require_real_range(first: Any, bound: Any, stride: Any, given: dict[str, Any]) -> None:
    if isinstance(first, complex) or isinstance(bound, complex) or isinstance(stride, complex):
        raise TypeError(f"arange: start, stop and step must be real, got {given}")
    is_finite = abs(first) < math.inf and abs(bound) < math.inf and abs(stride) < math.inf
    if not is_finite or stride == 0:
        raise ValueError(f"arange: the arguments must be finite and step nonzero, got {given}")


def arange(
    start: int | float,
    /,
    stop: int | float | None = None,
    step: int | float = 1,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
) -> Array:
    """Return `start`, `start + step` and so on, short of `stop`. One bound alone is the stop.

    Integers are exact, and raise `OverflowError` if they do not fit in `dtype`.

    >>> [int(n) for n in xp.arange(5, 0, -2)]
    [5, 3, 1]
    """
    backend = get_backend(device)
    if stop is None:
        start, stop = 0, start
    given = {"start": start, "stop": stop, "step": step}
    first = _number("arange", start, "start")
    bound = _number("arange", stop, "stop")
    stride = _number("arange", step, "step")
    integers = isinstance(first, int) and isinstance(bound, int) and isinstance(stride, int)
    if not integers or stride == 0:
        _require_real_range(first, bound, stride, given)
    if dtype is None:
        dtype = dtypes.int64 if integers else backend.default_float
    else:
        dtype = require_dtype("arange", dtype, backend)
        _require_numeric("arange", dtype)
    gives_integers = dtype.kind in "iu"
    if gives_integers and not integers:
        if first % 1 or stride % 1:
            raise TypeError(
                f"arange: with dtype {dtype}, start and step must be whole, got {given}"
            )
        bound = math.ceil(bound) if stride > 0 else math.floor(bound)
        first, stride, integers = int(first), int(stride), True
    if bound == first or (bound > first) != (stride > 0):
        return _core.empty((0,), dtype, backend)
    if integers:
        count = -((first - bound) // stride)
        least, greatest = range_of(dtype if gives_integers else dtypes.int64)
        if least <= first <= greatest and least <= first + (count - 1) * stride <= greatest:
            return _integer_range(first, count, stride, dtype, backend)
        if gives_integers:
            raise OverflowError(f"arange: the values do not fit in {dtype}, given {given}")
    elif math.isfinite(span := (bound - first) / stride):
        count = max(math.ceil(span), 1)
    else:
        raise ValueError(f"arange: the number of elements overflows, given {given}")
    index = _iota("arange", count, backend)
    return _as(_line(index, float(first), float(stride), dtype), dtype)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    endpoint: bool = True,
) -> Array:
    """Return `num` evenly spaced floats from `start` to `stop`, which `endpoint` includes.

    An integer `dtype` rounds them down.

    >>> [float(t) for t in xp.linspace(0, 1, 3)]
    [0.0, 0.5, 1.0]
    """
    backend = get_backend(device)
    is_single = _are_single_precision_arrays(start, stop)
    start, stop = _number("linspace", start, "start"), _number("linspace", stop, "stop")
    kind: type = complex if isinstance(start, complex) or isinstance(stop, complex) else float
    start, stop, working = kind(start), kind(stop), scalar_dtype(kind, backend)
    if dtype is None and is_single:
        dtype = dtypes.complex64 if kind is complex else dtypes.float32
    dtype = working if dtype is None else require_dtype("linspace", dtype, backend)
    refuse_complex_to_real("linspace", working, dtype)
    num = require_int("linspace", num, "num")
    if num < 0:
        raise ValueError(f"linspace: num must not be negative, got {num}")
    if dtype.kind in "iu":
        return _rounded_linspace(start.real, stop.real, num, dtype, backend, endpoint)
    _require_numeric("linspace", dtype)
    if num < 2:
        return _core.full((num,), start, dtype, backend)
    index = _iota("linspace", num, backend)
    intervals = num - 1 if endpoint else num
    # Working with halves keeps the distance between two huge ends finite.
    scale = 1 if cmath.isfinite(stop - start) else 2
    distance = stop / scale - start / scale
    if distance / intervals == 0:  # the step underflows
        out = cast(index, working) / intervals * distance + start / scale
    elif kind is float:
        out = _line(index, start.real / scale, distance.real / intervals, dtype)
    else:
        out = cast(index, working) * (distance / intervals) + start / scale
    out = out if scale == 1 else out * scale
    return _as(ternary(OP["where"], index == intervals, stop, out) if endpoint else out, dtype)


def _are_single_precision_arrays(*ends: object) -> bool:
    """Whether there are arrays among `ends`, and all of them are float32 or complex64."""
    found = {dtypes.real_of(end.dtype) for end in ends if isinstance(end, (Array, np.ndarray))}
    return found == {dtypes.float32}


def _rounded_linspace(
    start: float, stop: float, num: int, dtype: DType, backend: Backend, endpoint: bool
) -> Array:
    """Return the points of `linspace`, rounded down to the integer `dtype`."""
    allow_extra(TypeError, "linspace", "an integer dtype", "use xp.astype(xp.floor(points), dtype)")
    last = start if num < 2 else stop if endpoint else stop - (stop - start) / num
    limits = np.iinfo(dtype)
    # As a float, the greatest 64-bit integer is one past the range. The cast saturates.
    beyond = max(limits.max + 1, math.nextafter(limits.max, math.inf))
    if not (limits.min <= start < beyond and limits.min <= last < beyond):
        raise OverflowError(f"linspace: the values from {start} to {stop} do not fit in {dtype}")
    points = linspace(start, stop, num, device=backend.device, endpoint=endpoint)
    return cast(_core.unary(OP["floor"], points), dtype)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Return, for each of some vectors, a new array with its coordinate at every point of the grid.

    With "ij" the axes are in the order of the vectors; "xy" swaps the first two.

    >>> xp.meshgrid(xp.arange(3), xp.arange(2))[0].shape
    (2, 3)
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', got {indexing!r}")
    for x in arrays:
        require_array("meshgrid", x, argument="each argument")
        common_backend("meshgrid", arrays[0], x)
        if x.ndim != 1:
            raise ValueError(f"meshgrid: each array must have one dimension, got shape {x.shape}")
        if x.dtype != arrays[0].dtype:
            raise ValueError(
                f"meshgrid: the arrays must have one dtype, got {arrays[0].dtype} and {x.dtype}; "
                "convert one with xp.astype(x, dtype)"
            )
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = require_shape("meshgrid", tuple([arrays[axis].size for axis in axes]))
    grids = []
    for x, axis in zip(arrays, axes, strict=True):
        upright = wrap(unwrap(x).reshape((x.size,) + (1,) * (len(shape) - 1 - axis)))
        grids.append(cast(broadcast_view("meshgrid", upright, shape), x.dtype))
    return tuple(grids)


def _triangle(name: str, x: Array, k: int, keeps: str) -> Array:
    """Keep the elements whose `column - row` compares with `k` as the op called `keeps` says."""
    require_array(name, x, dtypes.ALL)
    if x.ndim < 2:
        raise ValueError(f"{name}: x must have at least 2 dimensions, got shape {x.shape}")
    k = require_int(name, k, "k")
    if x.size == 0:
        return cast(x, x.dtype)
    rows, cols = x.shape[-2:]
    kept = compare_diagonals(OP[keeps], rows, cols, k, backend_of(x))
    return ternary(OP["where"], kept, x, False if x.dtype.kind == "b" else 0)


def tril(x: Array, /, *, k: int = 0) -> Array:
    """Return a copy of each matrix in `x` with zeros above diagonal `k`.

    `k = 0` is the main diagonal; a positive `k` keeps more of the matrix.

    >>> int(xp.sum(xp.tril(xp.ones((3, 3)))))
    6
    """
    return _triangle("tril", x, k, "less_equal")


def triu(x: Array, /, *, k: int = 0) -> Array:
    """Return a copy of each matrix in `x` with zeros below diagonal `k`.

    `k = 0` is the main diagonal; a positive `k` keeps less of the matrix.
    """
    return _triangle("triu", x, k, "greater_equal")
