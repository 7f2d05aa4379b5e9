"""Streams, events and facts about a device.

The methods here serve a device that does all its work in one order, whatever the stream.
"""

import time
from typing import Any

from ..._spec.dtypes import DType
from ..backend import B, Family
from ..runtime import Queue
from ..view import View


class Event:
    """A point in the work of a queue. This kind is made once that work is done."""

    def __init__(self) -> None:
        self._seconds = time.perf_counter()

    def is_done(self) -> bool:
        """Whether the work before the event is done."""
        return True

    def wait(self) -> None:
        """Return when the work before the event is done."""

    def hold(self, queue: Queue) -> None:
        """Make the work that `queue` gets from now on wait for the event."""

    def milliseconds_until(self, later: Any) -> float:
        """Return the device's time between this event and a `later` one. Both are done."""
        return float(later._seconds - self._seconds) * 1e3


class Control(Family[B]):
    """What `extensions` and the exchange protocols need to know about a device."""

    def new_queue(self) -> Queue:
        """Return a queue that need not wait for the others."""
        return Queue(0)

    def borrow_queue(self, handle: int, owner: object) -> Queue:
        """Return a queue for another library's stream, which `owner` keeps alive."""
        raise ValueError(
            f"only a cuda device can use another library's stream, got {self.backend.device}"
        )

    def enter(self, queue: Queue) -> None:
        """Note that a thread starts to send work to `queue`."""

    def leave(self, queue: Queue) -> None:
        """Note that a thread has stopped sending work to `queue`. If interrupted, call it again."""

    def mark(self, queue: Queue) -> Event:
        """Return an event after the work that `queue` has now."""
        self.backend.wait()
        return Event()

    def is_idle(self, queue: Queue) -> bool:
        """Whether the work that `queue` has is done."""
        return self.mark(queue).is_done()

    def free_memory(self) -> int | None:
        """Return the bytes that no process holds, if the device can tell."""
        return None

    def processors(self) -> int:
        """Return the number of multiprocessors, compute units or cores."""
        raise NotImplementedError

    def capability(self) -> tuple[int, int] | None:
        """Return the compute capability of an NVIDIA GPU that is driven through CUDA."""
        return None

    # Exchange with other libraries. Streams have DLPack's numbers.

    def stream_number(self) -> int | None:
        """Return the number of this thread's stream, or None if the device has no streams."""
        return None

    def lead_stream(self, number: int) -> None:
        """Make another library's stream wait for the work that this thread has launched."""

    def follow_stream(self, number: int) -> None:
        """Make this thread's later work wait for another library's stream."""

    def locate(self, view: View) -> tuple[int, int]:
        """Return DLPack's `data` and `byte_offset` for `view`."""
        return view.address, 0

    def alignment(self, dtype: DType) -> int:
        """Return what the address of an element must be a multiple of."""
        return dtype.itemsize

    def can_reach(self, low: int, high: int) -> bool:
        """Whether these bytes may be memory of the device, as far as it can tell."""
        return True

    def device_index_of(self, address: int) -> int | None:
        """Return the index of the device of this kind that can reach `address`, if one can."""
        return None
