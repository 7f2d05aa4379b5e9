"""Seeded random numbers, made on the device by the counter-based generator Philox4x32-10.

The same seed and the same sequence of calls give the same integers and uniform values, bit for bit,
on every device. Normal values agree to within rounding. The streams are not NumPy's, and are not
fit for cryptography.

>>> rng = xp.extensions.random.default_rng(7)
>>> rng.normal(shape=(2, 3), dtype=xp.float32).shape
(2, 3)
"""

import math
import numbers
import os
import threading

import numpy as np

from .._api._checks import require_dtype, require_int, require_shape
from .._api._matrices import ceil_pow2
from .._api.data_types import finfo
from .._api.elementwise import maximum, minimum
from .._api.searching import where
from .._backends import get_backend
from .._backends.devices import Device
from .._core import Array, cast, wrap
from .._runtime.backend import Backend
from .._runtime.primitives.sampling import Draw, Sampling
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import Category, DType
from .._spec.host_maths import convert

__all__ = ["Generator", "default_rng"]

# Shared by all generators, which then hold nothing that cannot be pickled.
_lock = threading.Lock()


def __dir__() -> list[str]:
    return __all__


class Generator:
    """A stream of random arrays.

    `seed` is an integer from 0 to `2**64 - 1`, or `None` for one from the operating system.
    Each call that succeeds moves the stream on by one step, whatever its shape, dtype and device.
    Threads may share a generator. A copy or a pickle continues from the same point.
    """

    def __init__(self, seed: int | None = None) -> None:
        if seed is None:
            seed = int.from_bytes(os.urandom(8))
        self._seed = require_int("Generator", seed, "seed")
        if not 0 <= self._seed < 2**64:
            raise ValueError(f"Generator: seed must be from 0 to 2**64 - 1, got {seed}")
        self._draws = 0

    def __repr__(self) -> str:
        return f"<Generator with seed {self._seed}, after {self._draws} draws>"

    def uniform(
        self,
        low: float = 0.0,
        high: float = 1.0,
        shape: int | tuple[int, ...] = (),
        *,
        dtype: DType | None = None,
        device: Device | str | None = None,
    ) -> Array:
        """Return values spread evenly from `low` up to, but never including, `high`.

        The bounds are first rounded to `dtype`; if they are then equal, so is every value.
        `dtype` is real floating-point, and the device's default if `None`.
        """
        backend = get_backend(device)
        dtype, working = _floating_dtypes("uniform", dtype, backend)
        low, high = _finite("uniform", "low", low, dtype), _finite("uniform", "high", high, dtype)
        if low > high:
            raise ValueError(f"uniform: low must not exceed high, got low={low} and high={high}")
        width = _finite("uniform", "high - low", high - low, working)
        out = _empty("uniform", shape, working, backend)
        draw = self._next()
        if out.size:
            backend.get(Sampling).uniform(out, draw)
        if (low, high, dtype) == (0, 1, working):
            return wrap(out)
        values = _stretch(wrap(out), low, width, working)
        if dtype != working:
            values = _rounded_evenly(values, low, high, dtype)
        # Rounding can carry the largest values up to `high`.
        with np.errstate(all="ignore"):
            largest = float(np.nextafter(dtype.type(high), dtype.type(low)))
        return minimum(values, largest)

    def normal(
        self,
        loc: float = 0.0,
        scale: float = 1.0,
        shape: int | tuple[int, ...] = (),
        *,
        dtype: DType | None = None,
        device: Device | str | None = None,
    ) -> Array:
        """Return normally distributed values with mean `loc` and standard deviation `scale`.

        `dtype` is real floating-point, and the device's default if `None`. The tails end 9.4
        standard deviations out in float64, and 6.7 in narrower dtypes.
        """
        backend = get_backend(device)
        dtype, working = _floating_dtypes("normal", dtype, backend)
        loc = _finite("normal", "loc", loc, working)
        scale = _finite("normal", "scale", scale, working)
        if scale < 0:
            raise ValueError(f"normal: scale must not be negative, got {scale}")
        out = _empty("normal", shape, working, backend)
        draw = self._next()
        if out.size:
            backend.get(Sampling).normal(out, draw)
        return _stretch(wrap(out), loc, scale, dtype)

    def integers(
        self,
        low: int,
        high: int | None = None,
        shape: int | tuple[int, ...] = (),
        *,
        dtype: DType | None = None,
        device: Device | str | None = None,
    ) -> Array:
        """Return integers from `low` to `high - 1`, or from 0 to `low - 1` if `high` is `None`.

        Every value is equally likely. `dtype`, int64 by default, must hold them all, and has no
        effect on which are drawn.

        >>> dice = xp.extensions.random.default_rng(0).integers(1, 7, 1000)
        >>> int(xp.min(dice)), int(xp.max(dice))
        (1, 6)
        """
        backend = get_backend(device)
        dtype = dtypes.int64 if dtype is None else dtype
        dtype = _checked_dtype("integers", dtype, dtypes.INTEGER, backend)
        low = require_int("integers", low, "low")
        low, high = (0, low) if high is None else (low, require_int("integers", high, "high"))
        if low >= high:
            raise ValueError(f"integers: low must be less than high, got low={low} and high={high}")
        limits = np.iinfo(dtype)
        if low < limits.min or high - 1 > limits.max:
            raise ValueError(f"integers: {dtype} does not hold all of {low} to {high - 1}")
        out = _empty("integers", shape, dtype, backend)
        draw = self._next()
        if out.size:
            backend.get(Sampling).integers(out, draw, low, high - low)
        return wrap(out)

    def _next(self) -> Draw:
        with _lock:
            self._draws += 1
            return Draw(self._seed, self._draws - 1)


def default_rng(seed: int | Generator | None = None) -> Generator:
    """Return `Generator(seed)`, or `seed` itself if it is already a generator."""
    return seed if isinstance(seed, Generator) else Generator(seed)


def _checked_dtype(name: str, dtype: object, category: Category, backend: Backend) -> DType:
    known = require_dtype(name, dtype, backend)
    if known not in category:
        raise TypeError(f"{name}: dtype must be {category.label}, got {known}")
    return known


def _floating_dtypes(name: str, dtype: DType | None, backend: Backend) -> tuple[DType, DType]:
    """Return the dtype of the result, and the one that its values are drawn in."""
    dtype = backend.default_float if dtype is None else dtype
    dtype = _checked_dtype(name, dtype, dtypes.REAL_FLOATING, backend)
    return dtype, dtypes.float32 if dtype in dtypes.HALF else dtype


def _finite(name: str, argument: str, value: object, dtype: DType) -> float:
    """Return the scalar `value`, rounded to `dtype`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(
            f"{name}: {argument} must be a real number, got {type(value).__name__}; "
            "the third argument is the shape"
        )
    try:
        rounded = float(convert(np.asarray(float(value)), dtype))
    except OverflowError:
        rounded = math.inf
    if not math.isfinite(rounded):
        raise ValueError(f"{name}: {argument} must be finite in {dtype}, got {value}")
    return rounded


def _empty(name: str, shape: int | tuple[int, ...], dtype: DType, backend: Backend) -> View:
    extents = shape if isinstance(shape, tuple | list) else (shape,)
    return backend.empty(require_shape(name, extents, dtype.itemsize), dtype)


def _stretch(x: Array, offset: float, factor: float, dtype: DType) -> Array:
    if factor != 1:
        x = x * factor
    if offset != 0:
        x = x + offset
    return x if x.dtype == dtype else cast(x, dtype)


def _rounded_evenly(x: Array, low: float, high: float, dtype: DType) -> Array:
    """Round the uniform float32 `x`, so that each result is as likely as the gap above it is wide.

    Rounding down would do that, but would give half of a seed's values another result than rounding
    to nearest does. That gives a number half of the gap on each side, so it errs only where the two
    differ. For any width, the gaps that are at least so wide form a run on each side of zero. What
    is rounded up by half that width, to the end of such a run, belongs to its start.
    """
    limits = finfo(dtype)
    nearest = cast(cast(x, dtype), x.dtype)
    # From this magnitude on, rounded up to a power of two, gaps are as wide as the one crossed.
    magnitude = (nearest - x) * (2 / float(limits.eps))
    edge = ceil_pow2(magnitude)
    # The least gaps lie around zero, and make the two runs one.
    is_split = magnitude > float(limits.smallest_normal)
    ends_run = (nearest >= high) | (is_split & (nearest == -edge))
    start = where(is_split & (nearest > 0), maximum(edge, low), low)
    return cast(where(ends_run, start, nearest), dtype)
