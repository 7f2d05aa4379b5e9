"""The standard's manipulation functions. Those that take arrays are written in the core."""

from .._core.shaping import (
    broadcast_arrays,
    broadcast_to,
    expand_dims,
    flip,
    moveaxis,
    permute_dims,
    reshape,
    squeeze,
    unstack,
)
from .._spec import shapes as _shapes
from ._checks import require_shape
from .joining import concat, roll, stack, tile

__all__ = [
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "concat", "expand_dims", "flip",
    "moveaxis", "permute_dims", "reshape", "roll", "squeeze", "stack", "tile", "unstack",
]  # fmt: skip


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that arrays of these shapes broadcast to.

    >>> xp.broadcast_shapes((5, 1), (3,))
    (5, 3)
    """
    checked = [require_shape("broadcast_shapes", shape) for shape in shapes]
    return _shapes.broadcast_shapes("broadcast_shapes", *checked)
