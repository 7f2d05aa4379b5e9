"""Tells listeners what each device does. It costs one test while nobody listens."""

from collections.abc import Callable
from typing import NamedTuple


class Record(NamedTuple):
    """One thing that a device did."""

    kind: str  # "kernel", "library", "upload" or "download"
    name: str
    device: str
    nbytes: int  # each operand and each result counted once
    ops: tuple[str, ...] = ()  # the elementwise ops that ran inside the kernel
    reason: str = ""  # why the chain of ops ended


listeners: list[Callable[[Record], None]] = []


def emit(record: Record) -> None:
    """Hand `record` to every listener, on the thread that did the work."""
    for listener in tuple(listeners):
        listener(record)
