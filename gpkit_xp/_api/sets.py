"""Set functions. Each `unique_*` waits for the device, because its shapes depend on the data."""

from typing import NamedTuple

from .._core import Array, cast, full, reshape, wrap
from .._runtime.primitives.sorts import Sorts
from .._spec import dtypes
from ._checks import common_backend, require_array
from ._distinct import distinct
from ._operands import flat, real_like

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: Array
    inverse_indices: Array


def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Return whether each integer of `x1` occurs in `x2`, or with `invert` whether it does not.

    >>> [bool(b) for b in xp.isin(xp.asarray([1, 2, 3]), xp.asarray([3, 1]))]
    [True, False, True]
    """
    like, argument = (x1, "x1") if isinstance(x1, Array) else (x2, "x2")
    if not isinstance(like, Array):
        raise TypeError(
            f"isin: x1 or x2 must be a gpkit_xp array, got {type(x1).__name__} and "
            f"{type(x2).__name__}; convert one with xp.asarray"
        )
    require_array("isin", like, dtypes.INTEGER, argument)
    values, members = real_like("isin", x1, like, "x1"), real_like("isin", x2, like, "x2")
    require_array("isin", members, dtypes.INTEGER, "x2")
    backend = common_backend("isin", values, members)
    dtype = dtypes.promote("isin", values.dtype, members.dtype)
    if values.size == 0 or members.size == 0:
        return full(values.shape, bool(invert), dtypes.bool_, backend)
    wanted, known = (flat(x if x.dtype == dtype else cast(x, dtype)) for x in (values, members))
    sorts = backend.get(Sorts)
    ordered = sorts.sort(known.reshape((1, known.size)), False).reshape(known.shape)
    found = wrap(sorts.contains(ordered, wanted).reshape(values.shape))
    return ~found if invert else found


def unique_all(x: Array, /) -> UniqueAllResult:
    """Return the `values` of `unique_values`, the `indices` of their first occurrences in
    flattened `x`, the `inverse_indices` that rebuild `x` from them, and their `counts`.
    """
    found = distinct("unique_all", x, counts=True, indices=True, inverse=True)
    indices, inverse = found.indices(), reshape(found.inverse(), x.shape)
    return UniqueAllResult(found.values(), indices, inverse, found.counts())


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """Return the `values` of `unique_values` and their `counts`.

    >>> [int(n) for n in xp.unique_counts(xp.asarray([5, 2, 5])).counts]
    [1, 2]
    """
    found = distinct("unique_counts", x, counts=True)
    counts = found.counts()
    return UniqueCountsResult(found.values(), counts)


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """Return the `values` of `unique_values` and the `inverse_indices` that rebuild `x`."""
    found = distinct("unique_inverse", x, inverse=True)
    inverse = reshape(found.inverse(), x.shape)  # queued first, since `values` has to wait
    return UniqueInverseResult(found.values(), inverse)


def unique_values(x: Array, /) -> Array:
    """Return the distinct values of `x` as an ascending vector.

    Each NaN is a value of its own. The two zeros are one value, with the sign of the first.
    Complex numbers are ordered by real part, then by imaginary part.

    >>> [int(v) for v in xp.unique_values(xp.asarray([[5, 2], [5, 5]]))]
    [2, 5]
    """
    return distinct("unique_values", x).values()
