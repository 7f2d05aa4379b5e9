"""Streams and events."""

from typing import Any, Self, final

from .._backends import Device, get_backend
from .._core import flush
from .._runtime.primitives.control import Control
from .._runtime.primitives.control import Event as DeviceEvent
from ._scopes import QueueScope

__all__ = ["Event", "Stream"]


def _handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:  # PyTorch's name for it, then CuPy's
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if type(handle) is not int:
        raise TypeError(
            "Stream: stream must be another library's CUDA stream or its address, "
            f"got {type(stream).__name__}"
        )
    return handle


@final
class Stream(QueueScope):
    """A queue of work that may run alongside the other queues of its device.

    Inside `with stream:` the work that this thread does on that device goes to the stream. Arrays
    may move between streams freely: each use waits for the one before it. Given `stream`, a CUDA
    stream of another library or its address, it wraps that one. Only `cuda` runs streams side by
    side; elsewhere they are accepted and all work stays in order.

    >>> with xp.extensions.Stream() as stream:
    ...     y = xp.ones(3) * 2
    >>> stream.synchronize()
    """

    __module__ = "gpkit_xp.extensions"

    def __init__(self, stream: Any = None, /, *, device: Device | str | None = None) -> None:
        self._backend = backend = get_backend(device)
        self._control = backend.get(Control)
        if stream is None:
            self._queue = self._control.new_queue()
        else:
            self._queue = self._control.borrow_queue(_handle_of(stream), stream)
        super().__init__(self._control, self._queue)

    @property
    def device(self) -> Device:
        """The device of the stream."""
        return Device(self._backend.device)

    def __cuda_stream__(self) -> tuple[int, int]:
        """Return (0, the address of the stream), for other libraries."""
        if self._control.capability() is None:
            raise TypeError(f"a stream of {self.device} is not a CUDA stream")
        return 0, self._queue.handle

    def __repr__(self) -> str:
        return f"<Stream {self._queue.handle:#x} on {self.device}>"

    def __reduce__(self) -> str:
        raise TypeError("a Stream belongs to its process, and cannot be pickled or copied")

    def synchronize(self) -> None:
        """Return when the work on this stream is done."""
        self._mark().wait()

    def query(self) -> bool:
        """Whether the work on this stream is done."""
        flush(self._backend)
        return self._control.is_idle(self._queue)

    def wait_event(self, event: "Event", /) -> None:
        """Make the later work on this stream wait for `event`, which may be another device's."""
        if not isinstance(event, Event):
            raise TypeError(f"wait_event: expected an Event, got {type(event).__name__}")
        recorded = event._recorded("wait_event")
        if event._device is self.device:
            recorded.hold(self._queue)
        else:
            recorded.wait()

    def _mark(self) -> DeviceEvent:
        flush(self._backend)
        return self._control.mark(self._queue)


@final
class Event:
    """A point in the work of a stream, to wait for or to time.

    On `opencl`, recording waits for the device.

    >>> start = xp.extensions.Event().record()
    >>> y = xp.ones(3) * 2
    >>> start.elapsed_time(xp.extensions.Event().record()) >= 0
    True
    """

    __module__ = "gpkit_xp.extensions"

    def __init__(self) -> None:
        self._event: DeviceEvent | None = None
        self._device: Device | None = None

    def __reduce__(self) -> str:
        raise TypeError("an Event belongs to its process, and cannot be pickled or copied")

    def record(self, stream: Stream | None = None, /) -> Self:
        """Launch the pending work, and move the event to the end of `stream`.

        The default is the stream that this thread is in, on the default device.
        """
        if stream is None:
            backend = get_backend(None)
            flush(backend)
            self._event, self._device = backend.get(Control).mark(backend.queue), backend.device
        elif isinstance(stream, Stream):
            self._event, self._device = stream._mark(), stream.device
        else:
            raise TypeError(
                f"record: expected a Stream, got {type(stream).__name__}; "
                "wrap another library's with Stream(stream)"
            )
        return self

    def synchronize(self) -> None:
        """Return when the work before the event is done."""
        self._recorded("synchronize").wait()

    def query(self) -> bool:
        """Whether the work before the event is done."""
        return self._recorded("query").is_done()

    def elapsed_time(self, end: "Event", /) -> float:
        """Wait for both events, and return the milliseconds from this one to `end`."""
        if not isinstance(end, Event):
            raise TypeError(f"elapsed_time: expected an Event, got {type(end).__name__}")
        first, last = self._recorded("elapsed_time"), end._recorded("elapsed_time")
        if self._device is not end._device:
            raise ValueError(
                f"elapsed_time: the events are on two devices, {self._device} and {end._device}"
            )
        first.wait()
        last.wait()
        return first.milliseconds_until(last)

    def _recorded(self, name: str) -> DeviceEvent:
        if self._event is None:
            raise ValueError(f"{name}: the event has not been recorded; call event.record() first")
        return self._event
