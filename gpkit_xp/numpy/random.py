"""NumPy's `random`, made on the device. The streams are our own, and are those of `extensions`.

>>> rng = gnp.random.default_rng(7)
>>> rng.normal([0, 10], 2, size=(3, 2)).shape
(3, 2)
"""

import copy
import math
import operator
from typing import Any

import numpy as np
from numpy.random import MT19937, PCG64, PCG64DXSM, SFC64, Philox, SeedSequence

from .._core import BaseArray
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ..extensions import random as streams
from . import _ufuncs as ufuncs
from ._arguments import ArrayLike, DTypeLike, as_result, asarray, device_of, finish, ndarray
from ._derived_distributions import DerivedDistributions
from ._distributions import Distributions, Request, Size
from ._indexing import take, take_along_axis
from ._joining import stack
from ._partitions import top_k
from ._sets import unique
from ._sorting import argsort, searchsorted, sort

__all__ = [
    "MT19937",
    "PCG64",
    "PCG64DXSM",
    "SFC64",
    "Generator",
    "Philox",
    "RandomState",
    "SeedSequence",
    "beta",
    "binomial",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "get_state",
    "gumbel",
    "laplace",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "ranf",
    "rayleigh",
    "sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "weibull",
]  # fmt: skip

# A sample of at most one part in so many is drawn until enough differ. Saved seeds depend on it.
_SPARSE = 64


def __dir__() -> list[str]:
    return __all__


def _stream_for(seed: Any) -> streams.Generator:
    if isinstance(seed, streams.Generator):
        return seed
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
        return streams.Generator(int.from_bytes(np.random.default_rng(seed).bytes(8), "little"))
    seed = seed.tolist() if isinstance(seed, np.generic | ndarray) else seed
    if seed is None or (type(seed) is int and seed < 2**64):
        return streams.Generator(seed)
    sequence = seed if isinstance(seed, SeedSequence) else SeedSequence(seed)
    return streams.Generator(int(sequence.generate_state(1, np.uint64)[0]))


class _Sampler(DerivedDistributions):
    """Adds the methods that rearrange and pick."""

    def __init__(self, seed: Any = None) -> None:
        self._stream = _stream_for(seed)

    def _order(self, shape: tuple[int, ...], axis: int, device: Any) -> ndarray:
        request = Request("permutation", shape, device=device)
        return argsort(self._words(request), axis)

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        """Return `arange(x)`, or a copy of the array `x`, in a random order along `axis`."""
        if np.ndim(x) == 0:
            return self._order((max(operator.index(x), 0),), 0, device_of([x]))
        values = asarray(x)
        axis = normalize_axis("permutation", axis, values.ndim)
        return take(values, self._order((values.shape[axis],), 0, values.device), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array, along `axis`, or a list into a random order, in place."""
        if isinstance(x, BaseArray):
            len(asarray(x))  # a 0-D array is a TypeError
            asarray(x)[...] = self.permutation(x, axis)
        elif isinstance(x, np.ndarray):
            x[...] = x.take(self.permutation(x.shape[axis]).get(), axis)
        else:
            x[:] = [x[at] for at in self.permutation(len(x)).get().tolist()]

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """Return a sample of `arange(a)`, or of the array `a` along `axis`, with the odds `p`.

        Text and objects are picked from on the host, and stay there.
        """
        if (labels := _as_labels(a)) is not None:
            n = labels.shape[normalize_axis("choice", axis, labels.ndim)]
            return labels.take(self.choice(n, size, replace, p).get(), axis)
        request = Request("choice", size, device=device_of((a, p)))
        values = request.array(a) if np.ndim(a) else None
        if values is None:
            n = operator.index(a)
        else:
            n = values.shape[normalize_axis("choice", axis, values.ndim)]
        count = math.prod(request.shape)
        if n <= 0 < count or (count > n and not replace):
            raise ValueError(f"choice: cannot take {count} from a population of {n}")
        if count == 0:
            picks = request.array(np.empty(0, np.int64))
        elif p is not None:
            odds = _odds(request, p, n, 0 if replace else count)
            picks = self._weighted_picks(request, odds, replace)
        elif replace:
            picks = self._integers_in(request, 0, n, dtypes.int64)
        else:
            picks = self._distinct_picks(request, n, count)
        picks = picks.reshape(request.shape)
        return as_result(picks) if values is None else take(values, picks, axis)

    def _weighted_picks(self, request: Request, odds: ndarray, replace: bool) -> ndarray:
        if replace:
            running = odds.cumsum()
            found = searchsorted(running / running[-1], self._unit(request), "right")
            return found.clip(0, len(odds) - 1)
        # Each member waits an exponential time at its own rate, and the first to finish are taken.
        times = -ufuncs.log1p(-self._unit(Request("choice", len(odds), odds))) / odds
        return top_k(times, math.prod(request.shape), mode="smallest")[1]

    def _distinct_picks(self, request: Request, n: int, count: int) -> ndarray:
        device = request.backend.device
        if count * _SPARSE > n:
            return top_k(self._words(Request("choice", n, device=device)), count)[1]
        while True:
            drawn = self._integers_in(
                Request("choice", 2 * count + 8, device=device), 0, n, dtypes.int64
            )
            firsts = unique(drawn, return_index=True)[1]
            if len(firsts) >= count:
                return drawn[sort(firsts)[:count]]


def _as_labels(a: ArrayLike) -> Any:
    """Return a sequence of text, dates or objects as a NumPy array, and None for anything else."""
    if isinstance(a, list | tuple | np.ndarray) and device_of([a]) is None:
        values = np.asarray(a)
        if values.dtype.kind in "OSUTMm":
            return values
    return None


def _odds(request: Request, p: ArrayLike, n: int, least_nonzero: int) -> ndarray:
    given = request.array(p)
    if given.shape != (n,):
        raise ValueError(f"choice: p must have shape ({n},), got {given.shape}")
    odds = asarray(given, request.real)
    facts = [odds.min(), odds.sum(), (odds > 0).sum()]
    least, total, nonzero = stack(facts).tolist()
    precision = given.dtype if given.dtype.kind == "f" else request.real
    if not (least >= 0 and abs(total - 1) <= math.sqrt(np.finfo(precision).eps)):
        raise ValueError(f"choice: p must not be negative, and must sum to 1, got a sum of {total}")
    if nonzero < least_nonzero:
        raise ValueError(f"choice: p has fewer than {least_nonzero} entries that are not zero")
    return odds


class Generator(_Sampler):
    """NumPy's `Generator`. It takes the seeds that `default_rng` does.

    Results go to the device of the parameters that are arrays, or else to the default one. Threads
    may share a generator, and a copy or a pickle continues from the same point.
    """

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> ndarray:
        """Return integers from `low` up to `high`, or from 0 up to `low`; `endpoint` adds it."""
        return self._integers("integers", low, high, size, dtype, bool(endpoint))

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> ndarray:
        """Return `x` with each line along `axis`, or all its elements, in an order of its own."""
        values = asarray(x)
        lines = values.reshape(-1) if axis is None else values
        order = self._order(lines.shape, axis or 0, values.device)
        return finish(
            "permuted", take_along_axis(lines, order, axis or 0).reshape(values.shape), out
        )

    def spawn(self, n_children: int) -> list["Generator"]:
        """Return independent generators. It moves this stream on by one step."""
        draw = self._stream._next()
        children = SeedSequence(draw.seed, spawn_key=(draw.number,)).spawn(n_children)
        return [Generator(child) for child in children]


class RandomState(_Sampler):
    """NumPy's older interface, on the same streams as `Generator`."""

    def seed(self, seed: Any = None) -> None:
        """Start the stream of `seed`."""
        self._stream = _stream_for(seed)

    def get_state(self) -> streams.Generator:
        """Return what `set_state` needs to go on from this point."""
        return copy.copy(self._stream)

    def set_state(self, state: streams.Generator) -> None:
        """Go on from the point at which `get_state` gave `state`."""
        if not isinstance(state, streams.Generator):
            raise TypeError(
                f"set_state: state must come from get_state, got {type(state).__name__}"
            )
        self._stream = copy.copy(state)

    def rand(self, *shape: int) -> ndarray:
        """Return values spread evenly over [0, 1)."""
        return self.random(shape)

    def randn(self, *shape: int) -> ndarray:
        """Return standard normal values."""
        return self.standard_normal(shape)

    def randint(
        self, low: ArrayLike, high: ArrayLike = None, size: Size = None, dtype: DTypeLike = int
    ) -> ndarray:
        """Return integers from `low` to `high - 1`, or from 0 to `low - 1`."""
        return self._integers("randint", low, high, size, dtype, False)

    random_sample = Distributions.random


def default_rng(seed: Any = None) -> Generator:
    """Return a generator, or `seed` itself if it is one.

    A seed is None, a non-negative integer, a sequence of them, a `SeedSequence`, or a generator of
    NumPy's, from which it is drawn.
    """
    return seed if isinstance(seed, Generator) else Generator(seed)


_global = RandomState()
beta = _global.beta
binomial = _global.binomial
chisquare = _global.chisquare
choice = _global.choice
dirichlet = _global.dirichlet
exponential = _global.exponential
f = _global.f
gamma = _global.gamma
geometric = _global.geometric
get_state = _global.get_state
gumbel = _global.gumbel
laplace = _global.laplace
logistic = _global.logistic
lognormal = _global.lognormal
multinomial = _global.multinomial
multivariate_normal = _global.multivariate_normal
negative_binomial = _global.negative_binomial
normal = _global.normal
pareto = _global.pareto
permutation = _global.permutation
poisson = _global.poisson
power = _global.power
rand = _global.rand
randint = _global.randint
randn = _global.randn
rayleigh = _global.rayleigh
seed = _global.seed
set_state = _global.set_state
shuffle = _global.shuffle
standard_cauchy = _global.standard_cauchy
standard_exponential = _global.standard_exponential
standard_gamma = _global.standard_gamma
standard_normal = _global.standard_normal
standard_t = _global.standard_t
triangular = _global.triangular
uniform = _global.uniform
weibull = _global.weibull
random = random_sample = ranf = sample = _global.random
