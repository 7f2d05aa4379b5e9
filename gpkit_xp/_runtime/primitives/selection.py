"""Stream compaction: taking out, or replacing, the elements that a mask selects."""

from typing import NamedTuple

from ..backend import B, Family
from ..view import View


class Tally(NamedTuple):
    """How many elements of a mask are true. It serves any mask with the same values."""

    total: int
    counts: View | None = None  # on a GPU, in each run of `span` elements
    span: int = 0


class Selection(Family[B]):
    """A mask is a contiguous bool vector. A call that is not given its `tally` counts it first."""

    def count(self, mask: View) -> Tally:
        """Wait for the number of true elements."""
        raise NotImplementedError

    def positions(self, mask: View, tally: Tally | None = None) -> View:
        """Return the positions of the true elements, in order, as int64."""
        raise NotImplementedError

    def select(self, source: View, mask: View, tally: Tally | None = None) -> View:
        """Return `source[mask]` as a new array. `source` has any strides."""
        raise NotImplementedError

    def place(self, target: View, mask: View, values: View, tally: Tally) -> None:
        """Do `target[mask] = values`, which has the dtype and the shape of `target[mask]`.

        Both have any strides. No operand overlaps `target`.
        """
        raise NotImplementedError
