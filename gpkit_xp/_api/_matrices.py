"""What the modules behind `linalg` and `fft` share: checks and range scaling."""

import numpy as np

from .._core import Array
from .._spec import dtypes
from .._spec.dtypes import Category, DType
from ._checks import require_array
from .elementwise import maximum, minimum, nextafter
from .searching import where

# The dtypes that LAPACK and the FFT libraries compute in.
FULL_PRECISION = Category(
    "single- or double-precision floating-point", dtypes.FLOATING.mask & ~dtypes.HALF.mask
)

# Between the first two bounds a square and a long sum of squares are exact to rounding. The factor,
# a power of two, brings any smaller number near that range.
_RANGES = {
    dtypes.float32: (2.0**-45, 2.0**40, 2.0**90),
    dtypes.float64: (2.0**-300, 2.0**300, 2.0**650),
}


def require_matrices(
    name: str,
    x: Array,
    category: Category | None = FULL_PRECISION,
    *,
    square: bool = False,
    argument: str = "x",
) -> None:
    """Raise unless `x` is a matrix or a stack of matrices, with a dtype in `category`."""
    require_array(name, x, category, argument)
    if x.ndim < 2:
        raise ValueError(f"{name}: {argument} must have at least 2 dimensions, got shape {x.shape}")
    if square and x.shape[-1] != x.shape[-2]:
        raise ValueError(f"{name}: {argument} must hold square matrices, got shape {x.shape}")


def safe_range(dtype: DType) -> tuple[float, float]:
    """Return the least and the greatest magnitude that `range_scale` leaves alone."""
    return _RANGES[dtype][:2]


def ceil_pow2(x: Array) -> Array:
    """Return the least power of two that is not below each positive, normal number in `x`."""
    gap_below = x - nextafter(x, 0.0)
    return gap_below * (2 / float(np.finfo(x.dtype).eps))


def range_scale(peak: Array) -> Array:
    """Return powers of two that bring the magnitudes `peak` to where squaring them is safe.

    A large one shrinks no more than it must, so that the small numbers beside it survive.
    """
    low, high, factor = _RANGES[peak.dtype]
    excess = minimum(peak, float(np.finfo(peak.dtype).max)) / high
    return where(peak < low, factor, 1 / ceil_pow2(maximum(excess, 1.0)))
