"""Copies from one GPU to another that do not pass through the host."""

from ctypes import c_int
from functools import cache
from typing import TYPE_CHECKING

from ...._runtime.view import View
from . import libcuda

if TYPE_CHECKING:
    from ..backend import CudaBackend

_ALREADY_ENABLED = 704


@cache
def connect(reader: "CudaBackend", owner: "CudaBackend") -> bool:
    """Let one GPU read the memory of another, and return whether the driver allows that."""
    if not libcuda.query("cuDeviceCanAccessPeer", c_int, reader.ordinal, owner.ordinal):
        return False
    with reader.current():  # it may still refuse: a GPU can have only so many peers
        return reader.driver.cuCtxEnablePeerAccess(owner.context, 0) in (0, _ALREADY_ENABLED)


def copy(reader: "CudaBackend", target: View, owner: "CudaBackend", source: View) -> None:
    """Queue a copy between contiguous views, in order with the work of both GPUs."""
    places = (target.address, reader.context, source.address, owner.context)
    _follow(reader, owner)
    try:
        reader.calling()
        reader.call("cuMemcpyPeerAsync", *places, source.nbytes, reader.queue.handle)
    finally:
        _follow(owner, reader)  # its later work may overwrite the source
    reader.called("cuMemcpyPeerAsync", target, source)


def _follow(later: "CudaBackend", earlier: "CudaBackend") -> None:
    event = earlier.mark(earlier.queue)
    later.call("cuStreamWaitEvent", later.queue.handle, event.handle, 0)
