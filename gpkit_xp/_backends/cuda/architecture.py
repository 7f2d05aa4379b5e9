"""What follows from a GPU's compute capability alone, which is enough to build its kernels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..._compiler import cache
from ..._compiler.sources import Source
from ..._runtime import tuning
from ..._runtime.backend import Primitives
from ..gpu.backend import KernelBackend
from . import compiler

if TYPE_CHECKING:
    from ..._compiler.worker import Order

OLDEST = (7, 5)  # the compute capability where NVRTC 13 starts


class Architecture(KernelBackend):
    """The part of a CUDA backend that needs no driver. On its own it can only `warm` the cache."""

    kind = "cuda"
    compute_units = 1  # until a driver says how many; no source depends on it
    local_memory = 48 << 10
    parameter_bytes = 4096
    array_bytes = 8
    builds_in_workers = True

    def __init__(
        self,
        capability: tuple[int, int],
        index: int = 0,
        name: str = "",
        capacity: int = 0,
        primitives: Primitives = dict,
    ) -> None:
        super().__init__(index, name, capacity, primitives)
        self.capability = capability
        self.arch = "90a" if capability == (9, 0) else "{}{}".format(*capability)
        self.tuning = tuning.for_cuda(capability)
        self.group_size = self.tuning.group_size

    def toolchain(self) -> str:
        return f"{compiler.library().identity} sm_{self.arch} {' '.join(compiler.FLAGS)}"

    def base_set(self) -> Iterator[Source]:
        from ..gpu.base_set import sources_of
        from .base_set import PARTS  # its modules import this one

        return sources_of(self, PARTS)

    def build(self, source: str, options: tuple[str, ...]) -> tuple[None, bytes]:
        return None, compiler.compile_cubin(source, self.arch, options)

    def worker_order(self, source: str, options: tuple[str, ...], key: str) -> "Order":
        from ..._compiler.worker import Order

        flags = compiler.flags_for(self.arch, options)
        return Order(compiler.library().path, source, flags, str(cache.directory().parent), key)
