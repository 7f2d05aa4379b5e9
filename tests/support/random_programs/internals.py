"""All that the random programs need and the public API does not offer."""

import contextlib
import ctypes
import random
from unittest import mock

from helpers import fusion

from gpkit_xp._backends import get_backend
from gpkit_xp._compiler import worker

__all__ = ["copy_in", "copy_out", "finish_builds", "fusion", "holding_builds", "reset_peak"]

_held_builds = []


@contextlib.contextmanager
def holding_builds():
    """Keep the background builds that start in this block waiting for `finish_builds`."""
    with mock.patch.object(worker, "submit", _held_builds.append):
        yield


def finish_builds(count=None):
    """Finish `count` of the waiting builds, in a mixed order; by default, all of them."""
    random.Random(0).shuffle(_held_builds)
    for _ in _held_builds[:count]:
        _held_builds.pop()()
    if get_backend(None).fuses:
        get_backend(None).finish_builds()  # warns of those that failed


def reset_peak():
    """Make the `peak` of `memory_info` count from now."""
    pool = get_backend(None).pool
    pool.peak = pool.in_use


def copy_out(target, data, offset):
    """Fill a NumPy array from a DLPack tensor's `data`, behind the back of the scheduler."""
    backend = get_backend(None)
    if backend.kind == "opencl":
        import pyopencl as cl

        cl.enqueue_copy(backend.commands, target, cl.Buffer.from_int_ptr(data), src_offset=offset)
    elif backend.kind == "cuda":
        backend.call("cuMemcpyDtoHAsync_v2", target.ctypes.data, data + offset, target.nbytes, None)
        backend.call("cuCtxSynchronize")
    else:
        ctypes.memmove(target.ctypes.data, data + offset, target.nbytes)


def copy_in(source, data, offset):
    """The reverse of `copy_out`."""
    backend = get_backend(None)
    if backend.kind == "opencl":
        import pyopencl as cl

        cl.enqueue_copy(backend.commands, cl.Buffer.from_int_ptr(data), source, dst_offset=offset)
    elif backend.kind == "cuda":
        backend.call("cuMemcpyHtoDAsync_v2", data + offset, source.ctypes.data, source.nbytes, None)
        backend.call("cuCtxSynchronize")
    else:
        ctypes.memmove(data + offset, source.ctypes.data, source.nbytes)
