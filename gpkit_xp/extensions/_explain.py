"""`explain`: what ran on the devices while a block of code did."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from .._backends import backends_in_use
from .._core import flush
from .._runtime import trace

__all__ = ["Report", "Step", "explain"]

_PACKAGE = str(Path(__file__).parent.parent) + "/"


class Step(NamedTuple):
    """One kernel, library call or copy in a `Report`."""

    kind: str
    """``"kernel"``, ``"library"``, ``"upload"`` or ``"download"``."""
    name: str
    """The kernel or library function; for a copy, the dtype and shape."""
    device: str
    """The device that did it."""
    nbytes: int
    """The bytes of its operands and results, each counted once."""
    ops: tuple[str, ...]
    """The elementwise ops fused into it."""
    reason: str
    """Why its chain of ops ended where it did. The wording may change between releases."""
    location: str
    """The file and line outside gpkit_xp that made it run."""


class Report:
    """The work that `explain` saw, in order. Print it for a table."""

    steps: list[Step]
    """Every kernel, library call and copy."""

    def __init__(self) -> None:
        self.steps = []

    @property
    def kernels(self) -> list[Step]:
        """The kernels and library calls."""
        return [step for step in self.steps if step.kind in ("kernel", "library")]

    @property
    def transfers(self) -> list[Step]:
        """The copies to and from the host."""
        return [step for step in self.steps if step.kind in ("upload", "download")]

    def __str__(self) -> str:
        lines = [
            f"kernels: {len(self.kernels)}, moving {_size(self.kernels)}; "
            f"host copies: {len(self.transfers)}, moving {_size(self.transfers)}"
        ]
        for step in self.steps:
            fused = f"({', '.join(step.ops)})" if step.ops else ""
            because = f", because {step.reason}" if step.reason else ""
            lines.append(
                f"{_size([step]):>9}  {step.kind:8} {step.name}{fused} at {step.location}{because}"
            )
        return "\n".join(lines)

    __repr__ = __str__


def _size(steps: list[Step]) -> str:
    nbytes = sum(step.nbytes for step in steps)
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if nbytes >= scale:
            return f"{nbytes / scale:.1f} {unit}"
    return f"{nbytes} B"


def _caller() -> str:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        path = Path(frame.f_code.co_filename)
        if not str(path).startswith(_PACKAGE) and path.name != "contextlib.py":
            return f"{path.name}:{frame.f_lineno}"
        frame = frame.f_back
    return "?"


def _flush_all() -> None:
    for backend in backends_in_use():
        flush(backend)


@contextmanager
def explain() -> Iterator[Report]:
    """Record the kernels and host copies of this thread, and give them as a `Report`.

    Work that is pending is launched on entry and on exit, so the report holds the block's work and
    no other.

    >>> x = xp.ones(1000)
    >>> with xp.extensions.explain() as report:
    ...     y = xp.exp(x)
    >>> [step.ops for step in report.kernels]
    [('exp',)]
    """
    report = Report()
    thread = threading.get_ident()

    def listen(record: trace.Record) -> None:
        if threading.get_ident() == thread:
            report.steps.append(Step(*record, location=_caller()))

    _flush_all()
    trace.listeners.append(listen)
    try:
        yield report
        _flush_all()
    finally:
        trace.listeners.remove(listen)
