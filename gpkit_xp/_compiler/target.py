"""What the compiler needs of a device."""

from typing import Protocol

from .._runtime.launch import Kernel
from .._runtime.memory import Pool


class Target(Protocol):
    """A device that builds and runs our kernels."""

    group_size: int
    compute_units: int
    pool: Pool

    def kernel(self, path: str, name: str, preamble: str) -> Kernel:
        """Return the kernel `name` of `csrc/<path>`."""

    def kernel_if_ready(self, path: str, name: str, preamble: str, *, start: bool) -> Kernel | None:
        """Return that kernel if it takes no compiler. If not, perhaps `start` to build it."""
