"""What follows from a GPU's compute capability alone, which is enough to build its kernels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..._compiler import cache
from ..._compiler.sources import Source, variant
from ..._runtime.backend import Primitives
from ..gpu.backend import KernelBackend
from . import cards, compiler

if TYPE_CHECKING:
    from ..._compiler.worker import Order

OLDEST = (7, 5)  # the compute capability where NVRTC 13 starts
COURIER = variant("cuda/courier.h")

# A compiler takes such loads for constant, and may move them before GK_BEGIN.
_READ_ONLY_LOADS = ("__restrict__", "__ldg")


class Architecture(KernelBackend):
    """The part of a CUDA backend that needs no driver. On its own it can only `warm` the cache.

    Kernels are built for `capability`, and planned for `card`: by default a typical one of those.
    """

    kind = "cuda"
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
        card: cards.Card | None = None,
    ) -> None:
        super().__init__(index, name, capacity, primitives)
        self.card = card or cards.typical(capability)
        self.compute_units = self.card.units
        self.arch = "90a" if capability == (9, 0) else "{}{}".format(*capability)
        if self.card.capability < capability:  # kernels then do without the later instructions
            self.macros["GK_ARCH"] = "{}{}0".format(*self.card.capability)
        self._has_early_starts = capability >= (9, 0) and self.card.has_early_starts
        self.tuning = cards.tuning_for(self.card)
        self.group_size = self.tuning.group_size

    def toolchain(self) -> str:
        return f"{compiler.library().identity} sm_{self.arch} {' '.join(compiler.FLAGS)}"

    def can_start_early(self, source: str) -> bool:
        """Whether the kernels of `source` may start while the kernel before them is ending."""
        waits = "GK_BEGIN();" in source and not any(word in source for word in _READ_ONLY_LOADS)
        return waits and self._has_early_starts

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
