"""The standard's names for each library, as portable code gets them.

CuPy and PyTorch get them from array-api-compat. A few of its wrappers pay for corner cases that no
case here meets, such as negative indices. The library's own function takes their place, so that
the peer is timed and not the wrapper.
"""

import importlib
from functools import cache
from types import ModuleType
from typing import Any

from .case import Function


def _native_cupy(cupy: Any) -> dict[str, Function]:
    def clip(x: Any, min: Any = None, max: Any = None) -> Any:
        return cupy.clip(x, min, max)

    return {"clip": clip}


def _native_torch(torch: Any) -> dict[str, Function]:
    def take(x: Any, indices: Any, axis: int = 0) -> Any:
        return torch.index_select(x, axis, indices)

    def take_along_axis(x: Any, indices: Any, axis: int = -1) -> Any:
        return torch.gather(x, axis, indices)

    def cumulative_sum(x: Any, axis: int = 0, include_initial: bool = False) -> Any:
        sums = torch.cumsum(x, axis)
        if include_initial:
            return torch.cat([torch.zeros_like(sums.narrow(axis, 0, 1)), sums], axis)
        return sums

    def cumulative_prod(x: Any, axis: int = 0) -> Any:
        return torch.cumprod(x, axis)

    return {
        "take": take,
        "take_along_axis": take_along_axis,
        "cumulative_sum": cumulative_sum,
        "cumulative_prod": cumulative_prod,
        "vecdot": torch.linalg.vecdot,
    }


_NATIVE = {"cupy": _native_cupy, "torch": _native_torch}


@cache
def standard_namespace(module: str) -> ModuleType:
    """Return the namespace that follows the standard, for the library called `module`."""
    library = importlib.import_module(module)
    if module not in _NATIVE:
        return library
    namespace = ModuleType(f"standard_{module}")
    compat = vars(importlib.import_module(f"array_api_compat.{module}"))
    vars(namespace).update({name: value for name, value in compat.items() if name[0] != "_"})
    vars(namespace).update(_NATIVE[module](library))
    return namespace
