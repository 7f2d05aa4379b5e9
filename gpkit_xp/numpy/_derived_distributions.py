"""The distributions that are formulas over the basic ones.

Saved seeds depend on the draws that a method takes, on their order, and on its arithmetic.
"""

import math

import numpy as np

from .._spec import dtypes
from . import _ufuncs as ufuncs
from ._arguments import ArrayLike, as_integers, as_result, asarray, ndarray
from ._distributions import GREATEST_RATE, Distributions, Request, Size
from ._elementwise import where
from ._joining import stack
from ._padding import pad
from ._shaping import broadcast_to


def _request(name: str, size: Size, rule: str, *parameters: ArrayLike) -> Request:
    """Return the request of a distribution whose parameters must all be positive."""
    request = Request(name, size, *parameters)
    if not all((value > 0).all() for value in request.given):
        raise ValueError(f"{name}: {rule} must be positive")
    return request


def _located(name: str, size: Size, loc: ArrayLike, scale: ArrayLike) -> Request:
    request = Request(name, size, loc, scale)
    request.refuse(lambda loc, scale: scale < 0, "scale must not be negative")
    return request


class DerivedDistributions(Distributions):
    """Most are the inverse of their distribution function, at a uniform value."""

    def _open_unit(self, request: Request) -> ndarray:
        """Return uniform values that are neither 0 nor 1."""
        return ufuncs.maximum(self._unit(request), float(np.finfo(request.real).eps) / 4)

    def _exponential(self, request: Request) -> ndarray:
        return -ufuncs.log1p(-self._unit(request))

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return values that fall off exponentially on both sides of `loc`."""
        request = _located("laplace", size, loc, scale)
        loc, scale = request.parameters()
        return as_result((self._exponential(request) - self._exponential(request)) * scale + loc)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return logistic values around `loc`."""
        request = _located("logistic", size, loc, scale)
        loc, scale = request.parameters()
        unit = self._open_unit(request)
        return as_result(ufuncs.log(unit / (1 - unit)) * scale + loc)

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return Gumbel values, whose mode is `loc`."""
        request = _located("gumbel", size, loc, scale)
        loc, scale = request.parameters()
        return as_result(loc - ufuncs.log(-ufuncs.log(self._open_unit(request))) * scale)

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Return Rayleigh values, whose mode is `scale`."""
        request = _located("rayleigh", size, 0, scale)
        return as_result(ufuncs.sqrt(2 * self._exponential(request)) * request.parameters()[1])

    def weibull(self, a: ArrayLike, size: Size = None) -> ndarray:
        """Return Weibull values with shape `a` and scale 1."""
        request = _request("weibull", size, "a", a)
        return as_result(self._exponential(request) ** (1 / request.parameters()[0]))

    def pareto(self, a: ArrayLike, size: Size = None) -> ndarray:
        """Return Lomax values: those of a Pareto distribution with shape `a`, less 1."""
        request = _request("pareto", size, "a", a)
        return ufuncs.expm1(self._exponential(request) / request.parameters()[0])

    def power(self, a: ArrayLike, size: Size = None) -> ndarray:
        """Return values from 0 to 1 whose density grows as `x ** (a - 1)`."""
        request = _request("power", size, "a", a)
        return as_result(self._unit(request) ** (1 / request.parameters()[0]))

    def standard_cauchy(self, size: Size = None) -> ndarray:
        """Return Cauchy values with mode 0 and scale 1."""
        return ufuncs.tan(math.pi * (self._open_unit(Request("standard_cauchy", size)) - 0.5))

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Size = None
    ) -> ndarray:
        """Return values whose density rises from `left` to `mode`, and falls to `right`."""
        request = Request("triangular", size, left, mode, right)
        request.refuse(
            lambda left, mode, right: (left > mode) | (mode > right) | (left == right),
            "mode must lie from left to right, and those must differ",
        )
        left, mode, right = request.parameters()
        unit, width = self._unit(request), right - left
        rising = left + ufuncs.sqrt(unit * width * (mode - left))
        falling = right - ufuncs.sqrt((1 - unit) * width * (right - mode))
        return as_result(where(unit * width < mode - left, rising, falling))

    def standard_t(self, df: ArrayLike, size: Size = None) -> ndarray:
        """Return values of Student's t with `df` degrees of freedom."""
        request = _request("standard_t", size, "df", df)
        half = request.parameters()[0] / 2
        return self._normal(request) * ufuncs.sqrt(half / self._gamma(request, half))

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None) -> ndarray:
        """Return values of the F distribution with these degrees of freedom."""
        request = _request("f", size, "dfnum and dfden", dfnum, dfden)
        above, below = (self._gamma(request, df / 2) / df for df in request.parameters())
        return as_result(above / below)

    def geometric(self, p: ArrayLike, size: Size = None) -> ndarray:
        """Return the trials up to and with the first success, which has probability `p`."""
        request = Request("geometric", size, p)
        request.refuse(lambda p: ~((p > 0) & (p <= 1)), "p must be above 0, and at most 1")
        rate = -ufuncs.log1p(-request.array(request.parameters()[0], request.real))
        return as_result(asarray(self._exponential(request) / rate + 1, dtypes.int64))

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> ndarray:
        """Return the failures before `n` successes, which each have probability `p`."""
        request = Request("negative_binomial", size, n, p)
        request.refuse(
            lambda n, p: ~((n > 0) & (n < math.inf) & (p > 0) & (p <= 1)),
            "n must be positive, and p above 0 and at most 1",
        )
        n, p = request.parameters()
        rate = ufuncs.fmin(self._gamma(request, n) * ((1 - p) / p), GREATEST_RATE)
        return as_result(self._by_rejection(request, "poisson", rate))

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> ndarray:
        """Return vectors that sum to 1, along a last axis, with the concentrations `alpha`."""
        if np.ndim(alpha) != 1:
            raise ValueError(f"dirichlet: alpha must be a vector, got shape {np.shape(alpha)}")
        batch = () if size is None else as_integers(size)
        request = _request("dirichlet", (*batch, len(alpha)), "alpha", alpha)
        factor, exponent = self._gamma_parts(request, *request.parameters())
        weights = factor * ufuncs.exp(exponent - exponent.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None) -> ndarray:
        """Return how often each outcome occurs in `n` trials, along a last axis.

        The last outcome has whatever probability the others leave.
        """
        name = "multinomial"
        checked = Request(name, None, pvals)
        if not checked.shape or not checked.shape[-1]:
            raise ValueError(f"{name}: pvals must have an outcome, got shape {checked.shape}")
        (given,) = checked.given
        slack = math.sqrt(np.finfo(given.dtype if given.dtype.kind == "f" else float).eps)
        checked.refuse(
            lambda p: ~((p >= 0) & (p <= 1)).all(-1) | (p[..., :-1].sum(-1) > 1 + slack),
            "pvals must lie from 0 to 1, and sum to at most 1",
        )
        request = Request(name, size, n, given[..., 0])
        request.refuse(lambda n, _: ~((n >= 0) & (n < math.inf)), "n must not be negative")
        odds = request.array(given, request.real).copy()
        odds[..., -1] = ufuncs.maximum(1 - odds[..., :-1].sum(-1), 0)
        trials = broadcast_to(request.array(request.given[0], dtypes.int64), request.shape)
        return self._share_out(trials, odds)

    def _share_out(self, trials: ndarray, odds: ndarray) -> ndarray:
        """Split the trials between the two halves of the outcomes, then between their halves."""
        *batch, outcomes = odds.shape
        width = 1 << (outcomes - 1).bit_length()
        odds = pad(odds, [(0, 0)] * len(batch) + [(0, width - outcomes)])
        counts = trials[..., None]
        while (groups := counts.shape[-1]) < width:
            halves = odds.reshape(*batch, groups, 2, width // groups // 2).sum(-1)
            total = halves.sum(-1)
            share = where(total > 0, halves[..., 0] / total, 0)
            request = Request("multinomial", counts.shape, device=counts.device)
            first = self._binomial(request, counts, share)
            counts = stack([first, counts - first], -1).reshape(*trials.shape, 2 * groups)
        return counts[..., :outcomes].copy()
