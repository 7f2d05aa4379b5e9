"""All that the random programs need and the public API does not offer."""

import contextlib
import ctypes
import random
from unittest import mock

from helpers import fusion

from gpkit_xp._backends import get_backend
from gpkit_xp._compiler import builds

__all__ = ["copy_in", "copy_out", "finish_builds", "fusion", "holding_builds", "reset_peak"]

_held_builds = {}  # and the queue of each


@contextlib.contextmanager
def holding_builds():
    """Keep the background builds that start in this block waiting for `finish_builds`."""

    def hold(queue, build):
        _held_builds[build] = queue

    with mock.patch.object(builds.BuildQueue, "submit", hold):
        yield


def finish_builds(count=None):
    """Finish `count` of the waiting builds, in a mixed order; by default, all of them."""
    chosen = random.Random(0).sample(list(_held_builds), len(_held_builds))[:count]
    for queue in {_held_builds[build] for build in chosen}:
        queue.wait([build for build in chosen if _held_builds[build] is queue])
    for build in chosen:
        del _held_builds[build]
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
