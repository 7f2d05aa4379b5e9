"""Streams, events and facts about an NVIDIA GPU."""

from ctypes import c_int, c_size_t, c_void_p

from ..._runtime.primitives.control import Control, Event
from ..._runtime.runtime import Queue
from .backend import CudaBackend
from .driver.streams import BorrowedStream, CudaEvent, new_queue

_UNORDERED, _LEGACY, _PER_THREAD = -1, 1, 2  # the numbers of streams that are not addresses
_DEVICE_ORDINAL = 9  # of CUpointer_attribute


def _queue_numbered(number: int) -> Queue:
    # The driver takes any other number for an address, and reads it.
    if number not in (0, _LEGACY, _PER_THREAD) and (not 1 << 16 <= number < 1 << 63 or number % 8):
        raise ValueError(f"{number} is not the address of a CUDA stream")
    return Queue(0 if number == _LEGACY else number)


class CudaControl(Control[CudaBackend]):
    def new_queue(self) -> Queue:
        return new_queue(self.backend)

    def borrow_queue(self, handle: int, owner: object) -> Queue:
        # The per-thread stream is another one on each thread, and memory outlives a thread's turn.
        # The legacy stream is ordered with all of them, so it stands in.
        if _queue_numbered(handle).handle in (0, _PER_THREAD):
            return self.backend.default_queue
        context = c_void_p()
        self.backend.call("cuStreamGetCtx", handle, context)
        if context.value != self.backend.context:
            raise ValueError(f"stream {handle:#x} is not a stream of {self.backend.device}")
        return Queue(handle, BorrowedStream(owner))

    def enter(self, queue: Queue) -> None:
        if isinstance(queue.owner, BorrowedStream):
            queue.owner.users += 1

    def leave(self, queue: Queue) -> None:
        if isinstance(queue.owner, BorrowedStream):
            queue.owner.parting = CudaEvent(self.backend).record(queue.handle)
            queue.owner.users -= 1

    def mark(self, queue: Queue) -> Event:
        return CudaEvent(self.backend, timing=True).record(queue.handle)

    def is_idle(self, queue: Queue) -> bool:
        return self.backend.is_done("cuStreamQuery", queue.handle)

    def free_memory(self) -> int:
        free, total = c_size_t(), c_size_t()
        self.backend.call("cuMemGetInfo_v2", free, total)
        return free.value

    def processors(self) -> int:
        return self.backend.compute_units

    def capability(self) -> tuple[int, int]:
        return self.backend.card.capability

    def stream_number(self) -> int:
        return self.backend.queue.handle or _LEGACY

    def lead_stream(self, number: int) -> None:
        if number != _UNORDERED:
            self.backend.order(self.backend.queue, _queue_numbered(number))

    def follow_stream(self, number: int) -> None:
        if number != _UNORDERED:
            self.backend.order(_queue_numbered(number), self.backend.queue)

    def can_reach(self, low: int, high: int) -> bool:
        with self.backend.current():
            return None not in (self.device_index_of(low), self.device_index_of(high - 1))

    def device_index_of(self, address: int) -> int | None:
        index = c_int()
        status = self.backend.driver.cuPointerGetAttribute(index, _DEVICE_ORDINAL, address)
        return None if status else max(index.value, 0)
