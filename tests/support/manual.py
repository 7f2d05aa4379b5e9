"""Reading the tables of docs/consumers.md, and watching what they make claims about."""

import contextlib
import re
from pathlib import Path

import gpkit_xp as xp
from gpkit_xp._core import array

PAGE = (Path(__file__).parents[2] / "docs" / "consumers.md").read_text()


def table(header):
    """The rows, as lists of cells, of the one table whose first column has this header."""
    (body,) = re.findall(rf"^\| {header} \|.*\n.*\n((?:\|.*\n)+)", PAGE, re.M)
    return [line[2:-1].rstrip().split(" | ") for line in body.splitlines()]


def names(cell):
    """The names that begin the code spans of a cell, apart from those in a remark in brackets."""
    return re.findall(r"`([\w.]+)[^`]*`", re.sub(r" \(.*?\)", "", cell))


class Traffic:
    """What a block of code sent to the host."""

    asked_by_numpy = False  # through `__array__`
    downloads = ()  # as steps of `explain`

    def moved(self, *arrays):
        """Whether some download was as large as the largest of these NumPy arrays."""
        return any(step.nbytes >= max(x.nbytes for x in arrays) for step in self.downloads)


@contextlib.contextmanager
def traffic():
    seen, allow_extra = Traffic(), array.allow_extra

    def note(error, name, *words):
        seen.asked_by_numpy |= name == "__array__"
        allow_extra(error, name, *words)

    array.allow_extra = note
    try:
        with xp.extensions.explain() as report:
            yield seen
    finally:
        array.allow_extra = allow_extra
    seen.downloads = [step for step in report.transfers if step.kind == "download"]
