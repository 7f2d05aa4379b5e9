"""Tells opt_einsum where our `einsum` is. xarray multiplies with it wherever it is installed.

It looks for its functions in the top-level package of an array's class. Ours is the strict
namespace, which must not have them, and opt_einsum has no public way to name another.
"""

from collections.abc import Callable
from typing import Any

from .._core import Array, unwrap, wrap
from ._arguments import ndarray
from ._einsum import einsum
from ._matmul import tensordot
from ._shaping import transpose


def _keeping_strict(function: Callable[..., ndarray]) -> Callable[..., Array | ndarray]:
    """Return `function`, changed to give a strict array unless an operand is an `ndarray`."""

    def call(*operands: Any, **options: Any) -> Array | ndarray:
        result = function(*operands, **options)
        return result if any(isinstance(x, ndarray) for x in operands) else wrap(unwrap(result))

    return call


def register() -> None:
    """Enter our functions in opt_einsum's tables, if it is installed."""
    try:
        from opt_einsum.backends.dispatch import _cached_funcs, _has_einsum
    except ImportError:
        return
    for function in (einsum, tensordot, transpose):
        _cached_funcs[function.__name__, "gpkit_xp"] = _keeping_strict(function)
    _has_einsum["gpkit_xp"] = True
