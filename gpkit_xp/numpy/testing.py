"""`numpy.testing`. Its comparisons get downloads, because some know only NumPy's own arrays."""

import functools
from collections.abc import Callable
from typing import Any

from numpy import testing

from .._core import BaseArray
from ._arguments import asarray
from ._dispatch import mapped
from ._ndarray import is_scalar

__all__ = testing.__all__


def _download(value: Any) -> Any:
    if not isinstance(value, BaseArray):
        return value
    values = asarray(value).get()
    return values[()] if is_scalar(value) else values


def _on_downloads(comparison: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(comparison)
    def compare(*args: Any, **options: Any) -> Any:
        __tracebackhide__ = True  # pytest then points at the caller
        return comparison(*mapped(_download, args), **mapped(_download, options))

    return compare


assert_allclose = _on_downloads(testing.assert_allclose)
assert_almost_equal = _on_downloads(testing.assert_almost_equal)
assert_approx_equal = _on_downloads(testing.assert_approx_equal)
assert_array_almost_equal = _on_downloads(testing.assert_array_almost_equal)
assert_array_almost_equal_nulp = _on_downloads(testing.assert_array_almost_equal_nulp)
assert_array_equal = _on_downloads(testing.assert_array_equal)
assert_array_less = _on_downloads(testing.assert_array_less)
assert_array_max_ulp = _on_downloads(testing.assert_array_max_ulp)
assert_equal = _on_downloads(testing.assert_equal)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(testing, name)
