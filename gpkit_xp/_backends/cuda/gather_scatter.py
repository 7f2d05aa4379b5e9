"""Gather and scatter, with the check of the indices read from pinned memory.

The host then waits for the check alone while the gather is already queued behind it, so the GPU
never idles for the answer.
"""

from ..gpu import gather_scatter
from .backend import CudaBackend
from .flags import new_flag


class CudaGatherScatter(gather_scatter.GpuGatherScatter):
    backend: CudaBackend

    def new_flag(self) -> gather_scatter.Flag:
        return new_flag(self.backend)
