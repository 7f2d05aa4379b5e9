"""The standard's utility functions."""

from .._core import Array, backend_of, binary, cast, empty, reduce, unwrap, wrap
from .._core.joining import join
from .._spec.dtypes import NUMERIC
from .._spec.folds import FOLD
from .._spec.ops import OP
from .._spec.shapes import normalize_axis
from ._checks import require_array, require_int

__all__ = ["all", "any", "diff"]

_ALL, _ANY = FOLD["all"], FOLD["any"]


def all(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return whether every element along `axis` is nonzero. NaN counts as nonzero."""
    return reduce(_ALL, x, axis, keepdims)


def any(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return whether some element along `axis` is nonzero. NaN counts as nonzero."""
    return reduce(_ANY, x, axis, keepdims)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """Return the `n`-th forward difference along `axis` of `prepend`, `x` and `append`, joined.

    >>> [int(step) for step in xp.diff(xp.asarray([1, 4, 9]), prepend=xp.asarray([0]))]
    [1, 3, 5]
    """
    require_array("diff", x, NUMERIC)
    axis = normalize_axis("diff", axis, x.ndim)
    n = require_int("diff", n, "n")
    if n < 0:
        raise ValueError(f"diff: n must not be negative, got {n}")
    for argument, part in (("prepend", prepend), ("append", append)):
        if part is not None:
            require_array("diff", part, NUMERIC, argument)
    if prepend is not None or append is not None:
        x = join("diff", [part for part in (prepend, x, append) if part is not None], axis)
    length = x.shape[axis]
    if n >= length or x.size == 0:
        shape = (*x.shape[:axis], max(length - n, 0), *x.shape[axis + 1 :])
        return empty(shape, x.dtype, backend_of(x))
    if n == 0:
        return cast(x, x.dtype)
    for left in range(length - 1, length - 1 - n, -1):
        view = unwrap(x)
        later, earlier = wrap(view.slice(axis, 1, left)), wrap(view.slice(axis, 0, left))
        x = binary(OP["subtract"], later, earlier)
    return x
