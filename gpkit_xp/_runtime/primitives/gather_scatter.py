"""Gather and scatter: moving elements to and from positions that an integer array gives."""

from collections.abc import Sequence

from ..backend import B, Family
from ..view import View


class GatherScatter(Family[B]):
    """Operands may have any strides. An index has any integer dtype and, if negative, counts from
    the end of its axis. Every index is checked, even when there is nothing to move, unless it
    is `trusted`: then the caller vouches that it is in range.
    """

    def take(
        self, source: View, axis: int, indices: Sequence[View], *, trusted: bool = False
    ) -> View | None:
        """Return `source[:, ..., :, *indices]`, with the first index on `axis`, as a new array.

        The indices have one shape. The result is None if any is out of range.
        """
        raise NotImplementedError

    def take_along(self, source: View, axis: int, index: View) -> View | None:
        """Return what `take_along_axis` does, or None if an index is out of range.

        `source` and `index` have the same shape, apart from `axis`.
        """
        raise NotImplementedError

    def put(
        self,
        target: View,
        axis: int,
        indices: Sequence[View],
        values: View,
        *,
        trusted: bool,
        distinct: bool,
    ) -> bool:
        """Write `values` where `take` would read. Of repeated positions, the last wins.

        `values` has the dtype of `target` and the shape of what `take` returns, and no operand
        overlaps `target`. If an index is out of range, nothing is written and the result is False.
        With `distinct`, the caller vouches that no position gets two different values.
        """
        raise NotImplementedError

    def bounds(self, indices: View) -> tuple[int, int]:
        """Wait for the least and the greatest of a contiguous vector, on a device that fuses."""
        raise NotImplementedError

    def sum_by_index(self, index: View, values: View, extent: int, *, trusted: bool) -> View | None:
        """Return `extent` rows: for each, the sum of the rows of `values` whose `index` it is.

        `index` is a contiguous vector. `values` is a matrix, not empty, of float32, float64 or
        integers, whose sums are int64. Every run gives the same bits. The result is None if an
        index is out of range.
        """
        raise NotImplementedError


def taken_shape(source: View, axis: int, indices: Sequence[View]) -> tuple[int, ...]:
    """Return the shape of `GatherScatter.take(source, axis, indices)`."""
    shape = source.shape
    return (*shape[:axis], *indices[0].shape, *shape[axis + len(indices) :])
