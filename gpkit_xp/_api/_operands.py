"""Operands as the sorting, searching and selecting primitives want them."""

from .._core import Array, backend_of, for_read, full, unwrap, wrap
from .._core.memos import memo_of
from .._core.ranges import note_range
from .._runtime.primitives.gather_scatter import GatherScatter
from .._runtime.primitives.selection import Selection, Tally
from .._runtime.view import View
from .._spec import dtypes


def flat(x: Array) -> View:
    """Return the elements of `x` in C order as a contiguous vector, copied only if need be."""
    return backend_of(x).contiguous(for_read(x)).reshape((x.size,))


def counted(mask: Array) -> tuple[View, Tally]:
    """Return `flat(mask)` and its tally. Only the first call for the same values waits."""
    memo = memo_of(unwrap(mask))
    vector = flat(mask)
    if "tally" not in memo:
        memo["tally"] = vector.backend.get(Selection).count(vector)
    elif memo["tally"].counts is not None:
        for_read(wrap(memo["tally"].counts))  # this may be another stream
    return vector, memo["tally"]


def true_positions(mask: Array) -> Array:
    """Return where `mask` is true, in C order. A gather by them needs no check."""
    positions = backend_of(mask).get(Selection).positions(*counted(mask))
    note_range(positions, 0, mask.size - 1)
    return wrap(positions)


def picked(source: View, positions: View, axis: int = 0) -> View:
    """Return the elements of `source` at `positions` that we made ourselves, without a wait."""
    out = source.backend.get(GatherScatter).take(source, axis, [positions], trusted=True)
    assert out is not None
    return out


def real_like(name: str, value: object, like: Array, argument: str) -> Array:
    """Return `value` if it is an array, else as a 0-d array with the real dtype of `like`."""
    if isinstance(value, Array):
        return value
    integer = like.dtype in dtypes.INTEGER
    if isinstance(value, int | float) and not isinstance(value, bool):
        if integer and isinstance(value, float):
            raise TypeError(
                f"{name}: the standard does not mix a Python float with {like.dtype}; "
                "convert the array with xp.astype(x, dtype)"
            )
        try:
            return full((), value, like.dtype, backend_of(like))
        except OverflowError:
            raise OverflowError(f"{name}: {argument} = {value} does not fit {like.dtype}") from None
    raise TypeError(
        f"{name}: {argument} must be a gpkit_xp array or a Python "
        f"{'int' if integer else 'int or float'}, got {type(value).__name__}; "
        "convert it with xp.asarray"
    )
