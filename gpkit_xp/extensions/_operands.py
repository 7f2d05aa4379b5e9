"""Checks that the layers of a neural network share. `name` is always the public function's."""

from functools import cache

from .._api._checks import common_backend, require_array
from .._core import Array, backend_of
from .._runtime.backend import Backend
from .._spec import dtypes

_is_real_floating = cache(dtypes.REAL_FLOATING.__contains__)


def require_rows(name: str, x: Array, argument: str = "x") -> Backend:
    """Raise unless `x` is a real floating-point array with a last axis. Return its backend."""
    if type(x) is not Array or not _is_real_floating(x.dtype):
        require_array(name, x, dtypes.REAL_FLOATING, argument)
    if not x.ndim:
        raise ValueError(f"{name}: {argument} must have at least 1 dimension, got shape ()")
    return backend_of(x)


def require_parameter(
    name: str,
    parameter: Array,
    argument: str,
    x: Array,
    shape: tuple[int, ...] | None = None,
    *,
    or_float32: bool = False,
) -> None:
    """Raise unless `parameter` is an array with the device and the dtype of `x`, and `shape`.

    With `or_float32`, it may be float32 beside a 16-bit `x`.
    """
    if type(parameter) is not Array or backend_of(parameter) is not backend_of(x):
        require_array(name, parameter, None, argument)
        common_backend(name, x, parameter)
    if parameter.dtype is not x.dtype:
        or_float32 = or_float32 and x.dtype in dtypes.HALF
        if not (or_float32 and parameter.dtype is dtypes.float32):
            allowed = f"{x.dtype}, or float32" if or_float32 else x.dtype
            raise TypeError(
                f"{name}: {argument} must have the dtype of the input, {allowed}, "
                f"got {parameter.dtype}; convert it with xp.astype({argument}, dtype)"
            )
    if shape is not None and parameter.shape != shape:
        raise ValueError(f"{name}: {argument} must have shape {shape}, got {parameter.shape}")


def gelu_op(name: str, approximate: object) -> str:
    """Return the name of the op for this form of GELU."""
    if approximate not in ("tanh", "none"):
        raise ValueError(f'{name}: approximate must be "tanh" or "none", got {approximate!r}')
    return "gelu" if approximate == "tanh" else "gelu_exact"
