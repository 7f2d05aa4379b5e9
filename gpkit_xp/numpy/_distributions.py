"""The distributions of `gpkit_xp.numpy.random`, from the draws of `extensions.random`.

Saved seeds depend on the draws that a method takes, on their order, and on its arithmetic.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._api._checks import require_shape
from .._backends import get_backend
from .._core import for_read
from .._core.ranges import note_range
from .._runtime.backend import Backend
from .._runtime.primitives.sampling import Law, Sampling
from .._spec import dtypes
from .._spec.shapes import broadcast_shapes
from ..extensions import random as streams
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    Shape,
    as_dtype,
    as_integers,
    as_result,
    asarray,
    device_of,
    finish,
    from_strict,
    ndarray,
    require_out,
)
from ._elementwise import where
from ._ndarray import from_view
from ._shaping import broadcast_to

Size = Shape | None

GREATEST_RATE = 9.2e18  # beyond it a Poisson value may not fit int64


class Request:
    """One call: the shape and the device of its result, and its parameters.

    A parameter is a Python float, or an array of the device's widest real dtype.
    """

    def __init__(
        self, name: str, size: Size, *parameters: ArrayLike, device: DeviceLike = None
    ) -> None:
        self.name = name
        self.backend: Backend = get_backend(device or device_of(parameters))
        self.real = self.backend.default_float
        self.given = [_host_or_device(value) for value in parameters]
        shapes = [value.shape for value in self.given]
        self.shape = broadcast_shapes(name, (), *shapes)
        if size is not None:
            self.shape = require_shape(name, as_integers(size), 8)
            if broadcast_shapes(name, self.shape, *shapes) != self.shape:
                raise ValueError(f"{name}: parameters of shapes {shapes} do not fit size {size}")

    def refuse(self, is_bad: Callable[..., Any], rule: str) -> None:
        """Raise if `is_bad` holds for some parameters. Those on a device are waited for."""
        if is_bad(*self.given).any():
            raise ValueError(f"{self.name}: {rule}")

    def parameters(self) -> list[Any]:
        return [
            float(x) if type(x) is np.ndarray and x.ndim == 0 else self.array(x, self.real)
            for x in self.given
        ]

    def array(self, values: ArrayLike, dtype: DTypeLike = None) -> ndarray:
        return asarray(values, dtype, device=self.backend.device)


def _host_or_device(value: ArrayLike) -> Any:
    x = np.asarray(value) if device_of([value]) is None else asarray(value)
    if x.dtype.kind not in "biuf" and x.dtype not in dtypes.HALF:
        raise TypeError(f"a parameter of a distribution must be real, got {x.dtype}")
    return x


def _high_product(a: ndarray, b: ndarray) -> ndarray:
    """Return the upper 64 bits of each product of two uint64."""
    low = 0xFFFFFFFF
    inner = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32)
    carry = (a & low) * (b >> 32) + (inner & low)
    return (a >> 32) * (b >> 32) + (inner >> 32) + (carry >> 32)


class Distributions:
    """What `Generator` and `RandomState` share. Parameters broadcast, and give the default size."""

    _stream: streams.Generator

    def _unit(self, request: Request, dtype: Any = None) -> ndarray:
        device = request.backend.device
        return from_strict(self._stream.uniform(shape=request.shape, dtype=dtype, device=device))

    def _normal(self, request: Request, dtype: Any = None) -> ndarray:
        device = request.backend.device
        return from_strict(self._stream.normal(shape=request.shape, dtype=dtype, device=device))

    def _words(self, request: Request) -> ndarray:
        options: Any = {"dtype": dtypes.uint64, "device": request.backend.device}
        return from_strict(self._stream.integers(0, 2**64, request.shape, **options))

    def _by_rejection(self, request: Request, law: Law, *parameters: Any) -> ndarray:
        backend = request.backend
        out = backend.empty(request.shape, request.real if law == "gamma" else dtypes.int64)
        arrays = [request.array(value, request.real) for value in parameters]
        spread = [x if x.size == 1 else broadcast_to(x, request.shape) for x in arrays]
        views = [backend.contiguous(for_read(x)) for x in spread]
        draw = self._stream._next()
        if out.size:
            backend.get(Sampling).by_rejection(law, out, draw, views)
        return from_view(out)

    def _gamma_parts(self, request: Request, shape: Any) -> tuple[ndarray, Any]:
        """Return gamma values as a factor, and the logarithm of another that may underflow.

        A shape below 1 is drawn as `shape + 1`, times a uniform value to the power `1 / shape`.
        """
        is_small = shape < 1
        factor = self._by_rejection(request, "gamma", shape + is_small)
        if is_small is False:
            self._stream._next()  # the stream does not depend on how the shape is given
            return factor, 0.0
        return factor, where(is_small, ufuncs.log(self._unit(request)) / shape, 0)

    def _gamma(self, request: Request, shape: Any) -> ndarray:
        factor, exponent = self._gamma_parts(request, shape)
        return factor if type(exponent) is float else factor * ufuncs.exp(exponent)

    def _binomial(self, request: Request, n: Any, p: Any) -> ndarray:
        n, p = ufuncs.floor(request.array(n, request.real)), request.array(p, request.real)
        rarer = self._by_rejection(request, "binomial", n, ufuncs.minimum(p, 1 - p))
        return as_result(where(p > 0.5, asarray(n, dtypes.int64) - rarer, rarer))

    def _integers(
        self, name: str, low: ArrayLike, high: ArrayLike, size: Size, dtype: Any, endpoint: bool
    ) -> ndarray:
        low, high = (0, low) if high is None else (low, high)
        dtype = as_dtype(dtype)
        if dtype == dtypes.bool_:
            bits = self._integers(name, low, high, size, dtypes.uint8, endpoint)
            return bits.astype(dtype)
        if np.ndim(low) or np.ndim(high):
            return self._integers_between(Request(name, size, low, high), dtype, endpoint)
        request = Request(name, size, device=device_of((low, high)))
        return self._integers_in(request, int(low), int(high) + endpoint, dtype)

    def _integers_in(self, request: Request, first: int, stop: int, dtype: Any) -> ndarray:
        if 0 in request.shape:  # an empty range is then no error
            first, stop = 0, 1
        options: Any = {"dtype": dtype, "device": request.backend.device}
        values = self._stream.integers(first, stop, request.shape, **options)
        note_range(for_read(values), first, stop - 1)
        return as_result(values)

    def _integers_between(self, request: Request, dtype: Any, endpoint: bool) -> ndarray:
        """Scale 128 random bits to each span, which leaves a bias below 2**-64."""
        limits = np.iinfo(dtype)
        request.refuse(lambda low, high: low > high if endpoint else low >= high, "low >= high")
        request.refuse(
            lambda low, high: (low < limits.min) | (high > limits.max + (not endpoint)),
            f"{dtype} does not hold all of the values",
        )
        low, high = (request.array(request.array(x), dtypes.uint64) for x in request.given)
        span = high - low + endpoint  # 0 stands for 2**64
        upper, lower = self._words(request), self._words(request)
        fraction = upper * span
        offsets = _high_product(upper, span) + (fraction + _high_product(lower, span) < fraction)
        return asarray(low + where(span == 0, upper, offsets), dtype)

    def _standard(self, name: str, size: Size, dtype: DTypeLike, out: Any, *shape: Any) -> ndarray:
        """Serve a method that takes `dtype` and `out`."""
        size = require_out(name, out).shape if size is None and out is not None else size
        request = Request(name, size, *shape, device=device_of([out]))
        dtype = request.real if dtype is None else as_dtype(dtype)
        dtypes.require_category(name, dtype, dtypes.REAL_FLOATING, "the result")
        if name == "standard_gamma":
            request.refuse(lambda shape: shape < 0, "shape must not be negative")
            values = asarray(self._gamma(request, *request.parameters()), dtype)
        elif name == "standard_exponential":
            values = -ufuncs.log1p(-self._unit(request, dtype))
        else:
            values = (self._unit if name == "random" else self._normal)(request, dtype)
        return finish(name, values, out)

    def random(self, size: Size = None, dtype: DTypeLike = None, out: Any = None) -> ndarray:
        """Return values spread evenly over [0, 1)."""
        return self._standard("random", size, dtype, out)

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike = None, out: Any = None
    ) -> ndarray:
        """Return normal values with mean 0 and standard deviation 1."""
        return self._standard("standard_normal", size, dtype, out)

    def standard_exponential(
        self, size: Size = None, dtype: DTypeLike = None, method: str = "inv", out: Any = None
    ) -> ndarray:
        """Return exponential values with mean 1."""
        return self._standard("standard_exponential", size, dtype, out)

    def standard_gamma(
        self, shape: ArrayLike, size: Size = None, dtype: DTypeLike = None, out: Any = None
    ) -> ndarray:
        """Return gamma values with scale 1."""
        return self._standard("standard_gamma", size, dtype, out, shape)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return values spread evenly from `low` to `high`."""
        request = Request("uniform", size, low, high)
        low, high = request.parameters()
        width = high - low
        if type(width) is float and not math.isfinite(width):
            raise OverflowError(f"uniform: high - low must be finite, got {width}")
        return as_result(self._unit(request) * width + low)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return normal values with mean `loc` and standard deviation `scale`."""
        request = Request("normal", size, loc, scale)
        request.refuse(lambda loc, scale: scale < 0, "scale must not be negative")
        loc, scale = request.parameters()
        return as_result(self._normal(request) * scale + loc)

    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None
    ) -> ndarray:
        """Return values whose logarithms are normal, with these parameters."""
        request = Request("lognormal", size, mean, sigma)
        request.refuse(lambda mean, sigma: sigma < 0, "sigma must not be negative")
        mean, sigma = request.parameters()
        return ufuncs.exp(self._normal(request) * sigma + mean)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return exponential values with mean `scale`."""
        request = Request("exponential", size, scale)
        request.refuse(lambda scale: scale < 0, "scale must not be negative")
        (scale,) = request.parameters()
        return as_result(ufuncs.log1p(-self._unit(request)) * -scale)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return gamma values, whose mean is `shape * scale`."""
        request = Request("gamma", size, shape, scale)
        request.refuse(lambda a, b: (a < 0) | (b < 0), "shape and scale must not be negative")
        shape, scale = request.parameters()
        return as_result(self._gamma(request, shape) * scale)

    def chisquare(self, df: ArrayLike, size: Size = None) -> ndarray:
        """Return chi-squared values with `df` degrees of freedom."""
        request = Request("chisquare", size, df)
        request.refuse(lambda df: df <= 0, "df must be positive")
        return self._gamma(request, request.parameters()[0] / 2) * 2

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> ndarray:
        """Return beta values, whose mean is `a / (a + b)`."""
        request = Request("beta", size, a, b)
        request.refuse(lambda a, b: (a <= 0) | (b <= 0), "a and b must be positive")
        (x, x_log), (y, y_log) = (self._gamma_parts(request, one) for one in request.parameters())
        return x / (x + y * ufuncs.exp(request.array(y_log - x_log)))

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return Poisson counts with mean `lam`."""
        request = Request("poisson", size, lam)
        rule = f"lam must lie from 0 to {GREATEST_RATE}"
        request.refuse(lambda lam: ~((lam >= 0) & (lam <= GREATEST_RATE)), rule)
        return as_result(self._by_rejection(request, "poisson", *request.parameters()))

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> ndarray:
        """Return the successes among `n` trials that each succeed with probability `p`."""
        request = Request("binomial", size, n, p)
        request.refuse(
            lambda n, p: ~((n >= 0) & (n < math.inf) & (p >= 0) & (p <= 1)),
            "n must not be negative, and p must lie from 0 to 1",
        )
        return self._binomial(request, *request.parameters())

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> ndarray:
        """Return normal vectors, along a last axis, with this mean and covariance.

        Whatever `method` is, it takes the symmetric root of `cov`, which every device agrees on.
        """
        name, device = "multivariate_normal", device_of((mean, cov))
        real = get_backend(device).default_float
        centre, spread = _host_or_device(mean), _host_or_device(cov).astype(real)
        if centre.ndim != 1 or spread.shape != centre.shape * 2:
            raise ValueError(
                f"{name}: mean must be a vector and cov a square matrix of its length, "
                f"got shapes {centre.shape} and {spread.shape}"
            )
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(f"{name}: check_valid must be 'warn', 'raise' or 'ignore'")
        variances, axes = np.linalg.eigh(spread)  # ours, if `cov` is on a device
        root = axes * np.sqrt(abs(variances)) @ axes.T
        if check_valid != "ignore" and not np.allclose(root @ root, spread, rtol=tol, atol=tol):
            message = f"{name}: covariance is not symmetric positive-semidefinite"
            if check_valid == "raise":
                raise ValueError(message)
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        batch = () if size is None else as_integers(size)
        request = Request(name, (*batch, len(centre)), device=device)
        return self._normal(request) @ request.array(root) + request.array(centre, real)
