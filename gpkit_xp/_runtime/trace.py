"""Tells listeners what each device does. It costs one test while nobody listens."""

import os
import sys
from types import FrameType
from typing import Any, NamedTuple, Protocol

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Record(NamedTuple):
    """One thing that a device did."""

    kind: str  # "kernel", "library", "upload" or "download"
    name: str
    device: str
    nbytes: int  # each element that it reads or writes counted once
    ops: tuple[str, ...] = ()  # the elementwise ops that ran inside the kernel
    reason: str = ""  # why the work ran when it did
    location: str = ""  # of the call that it serves, if that was an earlier one


class Listener(Protocol):
    """It is called on the thread that does the work."""

    def begin(self, backend: Any) -> None:
        """The device is about to be given work."""

    def end(self, record: Record) -> None:
        """It has been given this work."""


listeners: list[Listener] = []


def begin(backend: object) -> None:
    """Tell every listener that `backend` is about to be given the work of the next record."""
    for listener in tuple(listeners):
        listener.begin(backend)


def emit(record: Record) -> None:
    """Hand `record` to every listener."""
    for listener in tuple(listeners):
        listener.end(record)


def caller() -> str:
    """Return the file and the line outside the package that this thread is at."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        path = frame.f_code.co_filename
        if not path.startswith(_PACKAGE) and not path.endswith("contextlib.py"):
            return f"{os.path.basename(path)}:{frame.f_lineno}"
        frame = frame.f_back
    return "?"
