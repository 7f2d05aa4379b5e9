"""What only the host can do, or does best: text, calls of Python for each element, and the algebra
of a polynomial's few coefficients. NumPy does the work.

Given our arrays, those that compute go through `_dispatch`, which warns and uploads the result.
"""

from typing import Any

import numpy as np
from numpy import (
    base_repr,
    binary_repr,
    format_float_positional,
    format_float_scientific,
    ndenumerate,
    poly,
    poly1d,
    polyadd,
    polyder,
    polydiv,
    polyint,
    polymul,
    polysub,
    roots,
)

from ._arguments import ArrayLike, asarray, on_host
from ._conversion import first_array_in
from ._dispatch import compute_on_host

__all__ = [
    "array2string", "array_str", "base_repr", "binary_repr", "format_float_positional",
    "format_float_scientific", "ndenumerate", "poly", "poly1d", "polyadd", "polyder", "polydiv",
    "polyint", "polymul", "polysub", "roots", "vectorize",
]  # fmt: skip


def array2string(a: ArrayLike, *args: Any, **options: Any) -> str:
    """Return the elements as text, with the arguments of `numpy.array2string`."""
    return np.array2string(on_host(a), *args, **options)


def array_str(a: ArrayLike, *args: Any, **options: Any) -> str:
    """Return the elements as text, with the arguments of `numpy.array_str`."""
    return np.array_str(on_host(a), *args, **options)


class vectorize(np.vectorize):
    """Calls a Python function for each element, on the host. The result returns to the device."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        x = first_array_in([*args, *options.values()])
        if x is None:
            return super().__call__(*args, **options)
        return compute_on_host(asarray(x), "vectorize", super().__call__, args, options, ())
