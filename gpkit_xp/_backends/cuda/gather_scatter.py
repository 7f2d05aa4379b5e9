"""Gather and scatter, with the check of the indices read from pinned memory.

The host then waits for the check alone while the gather is already queued behind it, so the GPU
never idles for the answer.
"""

import ctypes

import numpy as np

from ..gpu import gather_scatter
from .backend import CudaBackend
from .driver.streams import CudaEvent


class _PinnedFlag:
    """A flag that kernels write across the bus. It returns to `spare` once it has been read."""

    def __init__(self, backend: CudaBackend, spare: "list[_PinnedFlag]") -> None:
        address = backend.create("cuMemHostAlloc", 4, 0)
        self.argument = np.uint64(address)
        self._word = ctypes.c_uint32.from_address(address)
        self._word.value = 0
        self._event = CudaEvent(backend)
        self._closed = False
        self._backend, self._spare = backend, spare

    def close(self) -> None:
        self._event.record(self._backend.queue.handle)
        self._closed = True

    def is_set(self) -> bool:
        if self._closed:
            self._event.wait()
        else:
            self._backend.call("cuStreamSynchronize", self._backend.queue.handle)
        value, self._word.value, self._closed = self._word.value, 0, False
        self._spare.append(self)
        return bool(value)


class CudaGatherScatter(gather_scatter.GpuGatherScatter):
    backend: CudaBackend

    def __init__(self, backend: CudaBackend) -> None:
        super().__init__(backend)
        self._spare: list[_PinnedFlag] = []

    def new_flag(self) -> gather_scatter.Flag:
        try:
            return self._spare.pop()
        except IndexError:
            return _PinnedFlag(self.backend, self._spare)
