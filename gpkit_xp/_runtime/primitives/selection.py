"""Stream compaction: keeping the elements that a mask selects."""

from ..backend import B, Family
from ..view import View


class Selection(Family[B]):
    """A mask is a contiguous bool vector. Each call waits for the number of true elements."""

    def positions(self, mask: View) -> View:
        """Return the positions of the true elements, in order, as int64."""
        raise NotImplementedError

    def select(self, source: View, mask: View) -> View:
        """Return `source[mask]` as a new array. `source` has any strides."""
        raise NotImplementedError
