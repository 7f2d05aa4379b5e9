"""The driver's streams and events, as objects that free themselves."""

from ctypes import c_float
from typing import TYPE_CHECKING, Self

from ...._runtime.primitives.control import Event
from ...._runtime.runtime import Queue

if TYPE_CHECKING:
    from ..backend import CudaBackend

_NON_BLOCKING = 1  # a flag of cuStreamCreate
_WITHOUT_TIMING = 2  # a flag of cuEventCreate


class CudaEvent(Event):
    """A `CUevent`. Until it is recorded it counts as done."""

    def __init__(self, backend: "CudaBackend", *, timing: bool = False) -> None:
        self._backend = backend
        flags = 0 if timing else _WITHOUT_TIMING
        self._owned = backend.own("cuEventCreate", "cuEventDestroy_v2", flags)
        self.handle = self._owned.handle

    def record(self, stream: int) -> Self:
        """Move the event to the end of the work that `stream` has now."""
        self._backend.call("cuEventRecord", self.handle, stream)
        return self

    def is_done(self) -> bool:
        return self._backend.is_done("cuEventQuery", self.handle)

    def wait(self) -> None:
        self._backend.call("cuEventSynchronize", self.handle)

    def hold(self, queue: Queue) -> None:
        self._backend.call("cuStreamWaitEvent", queue.handle, self.handle, 0)

    def milliseconds_until(self, later: "CudaEvent") -> float:
        elapsed = c_float()
        self._backend.call("cuEventElapsedTime", elapsed, self.handle, later.handle)
        return elapsed.value


def new_queue(backend: "CudaBackend") -> Queue:
    """Return a queue with a new stream, which does not wait for the default stream."""
    stream = backend.own("cuStreamCreate", "cuStreamDestroy_v2", _NON_BLOCKING)
    return Queue(stream.handle, stream)


class BorrowedStream:
    """Stands for another library's stream, which may be destroyed once we have left it.

    Memory remembers the last queue that used it for as long as it lives, so from then on an event,
    recorded on leaving, speaks for the stream.
    """

    def __init__(self, owner: object) -> None:
        self.owner = owner
        self.users = 0
        self.parting: CudaEvent | None = None


def parting_event(queue: Queue) -> CudaEvent | None:
    """Return the event that follows all our work on `queue`, if it is borrowed and was left."""
    stream = queue.owner
    return stream.parting if isinstance(stream, BorrowedStream) and not stream.users else None
