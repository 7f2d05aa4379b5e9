"""Words in pinned memory, by which kernels report a failure without a fill or a download."""

import ctypes
from collections import defaultdict

import numpy as np

from .backend import CudaBackend
from .driver.streams import CudaEvent


class PinnedFlag:
    """A `u32` that starts as 0, and that kernels set across the bus. Get one from `new_flag`."""

    def __init__(self, backend: CudaBackend) -> None:
        address = backend.create("cuMemHostAlloc", 4, 0)
        self.argument = np.uint64(address).tobytes()
        self._word = ctypes.c_uint32.from_address(address)
        self._word.value = 0
        self._event = CudaEvent(backend)
        self._closed = False
        self._backend = backend

    def close(self) -> None:
        """Note that no kernel that is launched from now on may set it."""
        self._event.record(self._backend.queue.handle)
        self._closed = True

    def is_set(self) -> bool:
        """Wait for the kernels that may set it, and say. It then goes to the next caller."""
        if self._closed:
            self._event.wait()
        else:
            self._backend.call("cuStreamSynchronize", self._backend.queue.handle)
        value, self._word.value, self._closed = self._word.value, 0, False
        _spare[self._backend].append(self)
        return bool(value)


_spare: defaultdict[CudaBackend, list[PinnedFlag]] = defaultdict(list)


def new_flag(backend: CudaBackend) -> PinnedFlag:
    """Return a flag for one check."""
    try:
        return _spare[backend].pop()
    except IndexError:
        return PinnedFlag(backend)
