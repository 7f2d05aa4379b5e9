"""Sorting functions."""

from .._core import Array, backend_of, empty, for_read, wrap
from .._core.ranges import inherit_range, note_range
from .._runtime.primitives.sorts import Sorts
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._checks import require_array

__all__ = ["argsort", "sort"]


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort `x` along `axis`.

    NaN counts as the largest value and the two zeros as equal. Equal values keep their order,
    whatever `stable` and `descending` are.

    >>> [int(i) for i in xp.argsort(xp.asarray([7, 2, 7, 5]), descending=True)]
    [0, 2, 3, 1]
    """
    return _sort("argsort", x, axis, bool(descending))


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return a copy of `x` that is sorted along `axis`, in the order of `argsort`.

    >>> [float(v) for v in xp.sort(xp.asarray([xp.nan, 2.0, -1.0]))]
    [-1.0, 2.0, nan]
    """
    return _sort("sort", x, axis, bool(descending))


def _sort(name: str, x: Array, axis: int, descending: bool) -> Array:
    require_array(name, x, dtypes.REAL)
    axis = normalize_axis(name, axis, x.ndim)
    backend = backend_of(x)
    if x.size == 0:
        return empty(x.shape, x.dtype if name == "sort" else dtypes.int64, backend)
    source, length, swap = for_read(x), x.shape[axis], []
    if axis != x.ndim - 1:
        swap = [*range(axis), x.ndim - 1, *range(axis + 1, x.ndim - 1), axis]
        source = source.permute(swap)
    sorts = backend.get(Sorts)
    method = sorts.sort if name == "sort" else sorts.argsort
    rows = backend.contiguous(source).reshape((x.size // length, length))
    out = method(rows, descending).reshape(source.shape)
    out = backend.contiguous(out.permute(swap)) if swap else out
    if name == "argsort":
        note_range(out, 0, length - 1)
    else:
        inherit_range(out, source)
    return wrap(out)
