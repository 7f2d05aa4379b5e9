"""`explain`: what ran on the devices while a block of code did."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from .._runtime import trace
from .._runtime.backend import Backend
from .._runtime.primitives.control import Control, Event
from ._scopes import RecordingScope

__all__ = ["Line", "Report", "Step", "explain"]


class Step(NamedTuple):
    """One kernel, library call or copy in a `Report`."""

    kind: str
    """``"kernel"``, ``"library"``, ``"upload"`` or ``"download"``."""
    name: str
    """The kernel or library function; for a copy, the dtype and shape."""
    device: str
    """The device that did it."""
    nbytes: int
    """The bytes that it reads and writes, each counted once."""
    ops: tuple[str, ...]
    """The elementwise ops fused into it."""
    reason: str
    """Why it ran when it did. The wording may change between releases."""
    location: str
    """The file and line outside gpkit_xp of the last call that it computes."""


class Line(NamedTuple):
    """The total of the steps at one location in a `Report`."""

    location: str
    """The file and line."""
    seconds: float
    """The time that the device took for them."""
    steps: int
    """How many kernels, library calls and copies there were."""
    nbytes: int
    """The bytes that they moved."""


class Report:
    """The work that `explain` saw, in order. Print it for a table."""

    steps: list[Step]
    """Every kernel, library call and copy."""
    seconds: list[float]
    """The device's time for each of `steps`, once the block has ended."""

    def __init__(self) -> None:
        self.steps, self.seconds = [], []

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.seconds = [0.0] * len(state["steps"])  # release 0.1.0 kept no times
        vars(self).update(state)

    @property
    def lines(self) -> list[Line]:
        """The totals by source line, most costly first."""
        totals: dict[str, Line] = {}
        # Inside the block, another thread may be adding a step.
        for step, seconds in zip(self.steps, self.seconds, strict=False):
            _, time, count, nbytes = totals.get(step.location, Line("", 0.0, 0, 0))
            total = Line(step.location, time + seconds, count + 1, nbytes + step.nbytes)
            totals[step.location] = total
        return sorted(totals.values(), key=lambda line: (-line.seconds, -line.nbytes))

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
        for line in self.lines:
            time = f"{line.seconds * 1e3:.3f} ms"
            lines.append(f"{time:>12} {_size([line]):>9} {line.steps:6} x  {line.location}")
        lines += ["in order:"] * bool(self.steps)
        for step in self.steps:
            fused = f"({', '.join(step.ops)})" if step.ops else ""
            because = f", because {step.reason}" if step.reason else ""
            lines.append(
                f"{_size([step]):>9}  {step.kind:8} {step.name}{fused} at {step.location}{because}"
            )
        return "\n".join(lines)

    __repr__ = __str__


def _size(steps: Sequence[Step | Line]) -> str:
    nbytes = sum(step.nbytes for step in steps)
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if nbytes >= scale:
            return f"{nbytes / scale:.1f} {unit}"
    return f"{nbytes} B"


class _Recorder:
    """Fills a report. It brackets each step with events, and reads their times at the end."""

    def __init__(self, thread: int | None) -> None:
        self.report = Report()
        self._thread = thread
        self._begun: dict[int, tuple[Backend, Event]] = {}  # by thread
        self._timed: list[tuple[int, Event, Event]] = []
        self._lock = threading.RLock()
        self._has_ended = False

    def begin(self, backend: Backend) -> None:
        thread = threading.get_ident()
        if self._thread in (None, thread):
            self._begun[thread] = backend, _mark(backend)

    def end(self, record: trace.Record) -> None:
        thread = threading.get_ident()
        if self._thread not in (None, thread):
            return
        step = Step(*record._replace(location=record.location or trace.caller()))
        backend, start = self._begun.pop(thread, (None, None))
        with self._lock:
            if self._has_ended:  # another thread was in the middle of this step
                return
            if backend is not None and start is not None:
                self._timed.append((len(self.report.steps), start, _mark(backend)))
            self.report.seconds.append(0.0)
            self.report.steps.append(step)

    def read_times(self) -> None:
        with self._lock:
            self._has_ended = True
        for at, start, stop in self._timed:
            stop.wait()
            self.report.seconds[at] = start.milliseconds_until(stop) / 1e3


def _mark(backend: Backend) -> Event:
    return backend.get(Control).mark(backend.queue)


def explain(*, all_threads: bool = False) -> AbstractContextManager[Report]:
    """Record the kernels and host copies of this thread, or of `all_threads`, as a `Report`.

    Work that is pending is launched on entry and on exit, so the report holds the block's work and
    no other.

    >>> x = xp.ones(1000)
    >>> with xp.extensions.explain() as report:
    ...     y = xp.exp(x)
    >>> [step.ops for step in report.kernels]
    [('exp',)]
    """
    return RecordingScope(lambda: _Recorder(None if all_threads else threading.get_ident()))
