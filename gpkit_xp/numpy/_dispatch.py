"""How NumPy's own functions reach ours, and the way by the host for those that we lack."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import numpy as np

from .._core import BaseArray, backend_of, for_read
from .._spec import dtypes
from .._spec.errors import HostCopyWarning
from ._arguments import asarray, ndarray
from ._calls import has_own_ufuncs
from ._conversion import first_array_in
from ._promotion import UnsupportedDataError

_MODULES = ("numpy", "numpy.fft", "numpy.linalg", "numpy.lib.stride_tricks")
_USUAL = frozenset([ndarray, int, float, np.int32, np.int64, np.float32, np.float64, np.complex128])
_warned: set[str] = set()


def _ours(module: str, name: str) -> Any:
    """Return our function in the place of one of NumPy's, or None."""
    found: Any = sys.modules["gpkit_xp.numpy"] if module in _MODULES else None
    for part in (*module.split(".")[1:], name):
        found = getattr(found, part, None)
    return found


@lru_cache(maxsize=512)
def _our_ufunc(ufunc: np.ufunc, method: str) -> Any:
    is_numpys = getattr(np, ufunc.__name__, None) is ufunc
    ours = _ours("numpy", ufunc.__name__) if is_numpys else None
    return None if ours is None else getattr(ours, method, None)


def _is_special(x: object) -> bool:
    """Whether `x` is a NumPy array that means more than its numbers, or holds something else."""
    if isinstance(x, list | tuple):
        return any(map(_is_special, x))
    if isinstance(x, np.ndarray | np.generic):
        is_subclass = type(x) not in (np.ndarray, np.memmap) and isinstance(x, np.ndarray)
        return is_subclass or dtypes.code_of(x.dtype.newbyteorder("=")) < 0
    return False


def _is_pandas(x: object) -> bool:
    """Whether `x` is a column, a table or an index. Its ufuncs refuse arrays of other libraries."""
    return hasattr(type(x), "__pandas_priority__")


def array_ufunc(x: ndarray, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    function = _our_ufunc(ufunc, method)
    if function and not options and _USUAL.issuperset(map(type, inputs)):
        return function(*inputs)  # as for a NumPy scalar times an array
    outs = options.get("out", ())
    wrappers = list(filter(has_own_ufuncs, (*inputs, *outs)))
    if not all(map(_is_pandas, wrappers)):
        return NotImplemented
    name = ufunc.__name__
    written = (*outs, *inputs[: method == "at"])
    writes_to_host = any(type(to) is np.ndarray for to in written)
    if function is None or wrappers or _is_special(inputs) or writes_to_host:
        label = name if method == "__call__" else f"{name}.{method}"
        return compute_on_host(x, label, getattr(ufunc, method), inputs, options, written)
    if len(outs) == 1:
        options["out"] = outs[0]
    return function(*inputs, **options)


def array_function(
    x: ndarray, function: Any, types: Collection[type], args: Any, options: dict[str, Any]
) -> Any:
    if not all(issubclass(kind, BaseArray | np.ndarray) for kind in types):
        return NotImplemented
    ours = _ours(function.__module__, function.__name__)
    out = options.get("out")
    given = [*args, *options.values()]
    if function is np.where and _has_only_numbers_of_ours(given):
        # pandas would keep our result inside a column, as after `column.fillna(x.mean())`.
        return function(*[asarray(a).get() if isinstance(a, BaseArray) else a for a in args])
    if not (ours in (None, function) or _is_special(given) or _writes_to_host(function, args, out)):
        with contextlib.suppress(UnsupportedDataError):
            result = ours(*args, **options)
            # A creation function comes here by its `like=`, which NumPy does not pass on.
            is_new = type(result) is ndarray and first_array_in(given) is None
            return result.to_device(x.device) if is_new else result
    name = f"{function.__module__}.{function.__name__}"
    return compute_on_host(x, name, function, args, options, (out,))


def _has_only_numbers_of_ours(given: list[Any]) -> bool:
    """Whether the data is in NumPy's arrays, and ours are all 0-D."""
    has_host_data = any(isinstance(x, np.ndarray) and x.ndim for x in given)
    return has_host_data and not any(isinstance(x, BaseArray) and x.ndim for x in given)


def _writes_to_host(function: Any, args: Any, out: Any) -> bool:
    writers = (np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask)
    return isinstance(args[0] if function in writers and args else out, np.ndarray)


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to all that lies in nested lists, tuples and dictionaries."""
    if type(value) is dict:
        return {key: mapped(function, entry) for key, entry in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(function, entry) for entry in value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(mapped(function, entry) for entry in value)
    return function(value)


def compute_on_host(
    x: ndarray, name: str, function: Any, args: Any, options: dict[str, Any], written: Any
) -> Any:
    """Call NumPy's `function` on downloads, and bring what it gives back to the device of `x`."""
    if name not in _warned:
        _warned.add(name)
        warnings.warn(
            f"{name} is computed on the host, because gpkit_xp.numpy lacks it for these "
            "arguments; to do so without this warning, pass it x.get()",
            HostCopyWarning,
            stacklevel=3,
        )
    downloads: dict[int, Any] = {}

    def download(value: Any) -> Any:
        if not isinstance(value, BaseArray):
            return value
        if id(value) not in downloads:
            host = downloads[id(value)] = backend_of(value).to_numpy_for(name, for_read(value))
            host.flags.writeable = any(value is to for to in written)  # other writes would be lost
        return downloads[id(value)]

    def upload(value: Any) -> Any:
        for to in written:
            if to is not None and value is downloads.get(id(to), to):
                return to
        is_numbers = isinstance(value, np.ndarray | np.generic) and not _is_special(value)
        if not is_numbers or not backend_of(x).supports(value.dtype):
            return value
        uploaded = asarray(value, device=x.device, copy=True)
        return uploaded[()] if isinstance(value, np.generic) else uploaded

    result = function(*mapped(download, tuple(args)), **mapped(download, options))
    for to in written:
        if isinstance(to, BaseArray):
            asarray(to)[...] = downloads[id(to)]
    return mapped(upload, result)
