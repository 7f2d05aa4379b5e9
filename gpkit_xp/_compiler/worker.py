"""What a worker process does: it takes orders from its parent, and fills each into the cache.

It starts without the package's `__init__` and without site-packages, so this module and those that
it imports use the standard library alone. Only an order to plan brings in NumPy.
"""

import contextlib
import os
import pickle
import sys
from typing import NamedTuple

from . import cache, nvrtc

_PATIENCE = 5.0  # seconds to wait for another worker that has the same kernel in hand


class Order(NamedTuple):
    """One run of NVRTC, and where its result belongs."""

    library: str
    source: str
    flags: tuple[str, ...]
    cache_root: str
    key: str


class PlanOrder(NamedTuple):
    """One run of the scheduler."""

    graph: bytes  # its key
    target: bytes  # pickled, because its class can be imported only with the parent's `path`
    path: tuple[str, ...]
    cache_root: str


def serve(niceness: int) -> None:
    """Answer each order with a binary, a pickled draft or `Rejected`, until the parent ends."""
    with contextlib.suppress(OSError):
        os.nice(niceness)
        with open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")  # if memory runs out, the system kills this before the program
    while True:
        try:
            order = pickle.load(sys.stdin.buffer)
            sys.stdout.buffer.write(pickle.dumps(_fill(order)))
            sys.stdout.buffer.flush()
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            return


def _fill(order: Order | PlanOrder) -> bytes | nvrtc.Rejected:
    os.environ["GPKIT_CACHE_DIR"] = order.cache_root
    return _plan(order) if isinstance(order, PlanOrder) else _compile(order)


def _plan(order: PlanOrder) -> bytes | nvrtc.Rejected:
    sys.path[:] = order.path
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        from . import drafts

        return drafts.make_and_store(order.graph, pickle.loads(order.target))
    except Exception as error:
        return nvrtc.Rejected(repr(error))


def _compile(order: Order) -> bytes | nvrtc.Rejected:
    with cache.claim(order.key, _PATIENCE) or contextlib.nullcontext():
        binary = cache.load(order.key)
        if binary is None:
            try:
                binary = nvrtc.compile_cubin(order.library, order.source, order.flags)
            except nvrtc.Rejected as rejection:
                return rejection
            cache.store(order.key, binary)
        return binary
