"""Sorting, and searching what is sorted."""

from enum import Enum, auto
from typing import NamedTuple

from ..backend import B, Family
from ..view import View


class Detail(Enum):
    """What the table of a `Histogram` says about each integer, a row for each fact."""

    PRESENCE = auto()  # whether it occurs, as bool
    COUNTS = auto()  # how often, as uint32
    LEADS = auto()  # that, and how many elements there are from its first occurrence on


class Histogram(NamedTuple):
    """A table with a column for each of the integers from `least` on."""

    least: int
    table: View


class Sorts(Family[B]):
    """One order for all: NaN of either sign is the largest value, and the two zeros tie.

    Sorts are stable, descending ones too. Operands are contiguous, real-valued or bool, and not
    empty. Results are new arrays.
    """

    def sort(self, rows: View, descending: bool) -> View:
        """Return the matrix `rows` with each row sorted."""
        raise NotImplementedError

    def argsort(self, rows: View, descending: bool) -> View:
        """Return the int64 positions that sort each row of the matrix `rows`."""
        raise NotImplementedError

    def search(self, ordered: View, values: View, right: bool) -> View:
        """Count the elements of the ascending vector `ordered` that come before each of `values`.

        Both have one dtype. With `right`, the elements that tie with a value count too.
        """
        raise NotImplementedError

    def contains(self, ordered: View, values: View) -> View:
        """Return whether each of the integer `values` occurs in the ascending vector `ordered`."""
        raise NotImplementedError

    def histogram(self, values: View, detail: Detail) -> Histogram | None:
        """Count a vector of integers or bools, or return None if sorting it is the better way."""
        return None

    def count_in_bins(self, values: View, edges: View) -> View | None:
        """Count a vector's elements between evenly spaced `edges`, as `numpy.histogram` does.

        Both have one dtype. The result is int64, or None if sums by index have to do the work.
        """
        return None

    def selects(self, rows: View, ranks_shape: tuple[int, ...]) -> bool:
        """Whether `select` takes ranks of this shape, and is a better way than sorting."""
        raise NotImplementedError

    def select(self, rows: View, ranks: View) -> View:
        """Return the elements that a sort of each row would put at `ranks`; a zero has any sign.

        `ranks` is an int64 matrix with a row for each of `rows`, or one for all.
        """
        raise NotImplementedError

    def partition(self, rows: View, rank: int, kept: range, columns: bool) -> View | None:
        """Put the element of `rank` in its place in each row, with the lesser ones before it.

        Return the `kept` places: their elements, or the int64 `columns` that they came from. Every
        run gives the same arrangement. The result is None if sorting is the better way.
        """
        raise NotImplementedError
