"""How a group of speed cases is described."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

# Called with a library's own namespace, then the inputs as that library's arrays.
Function = Callable[..., Any]

EAGER = ("cupy", "torch", "jax")
COMPILERS = ("jax.jit", "torch.compile")


@dataclass(frozen=True)
class Sizes:
    """Turns the nominal sizes of the cases into the sizes of this run."""

    scale: float = 1.0
    offset: int = 0
    seeds: Sequence[int] = (1,)  # for a group that draws its shapes

    def length(self, nominal: int) -> int:
        """Return the extent of the one long axis of an array."""
        return max(round(nominal * self.scale), 4) + self.offset

    def side(self, nominal: int) -> int:
        """Return the extent of one of two long axes."""
        return max(round(nominal * math.sqrt(self.scale)), 4) + self.offset

    @property
    def full(self) -> bool:
        """Whether a program, which has two sizes, takes its full one."""
        return self.scale >= 1

    @property
    def vec(self) -> tuple[int]:
        return (self.length(2**26),)

    @property
    def mat(self) -> tuple[int, int]:
        return (self.side(8192), self.side(8192))

    @property
    def skinny(self) -> tuple[int, int]:
        return (self.length(2**22), 16)

    @property
    def rows(self) -> tuple[int, int]:
        return (self.length(2**18), 256)


@dataclass(frozen=True)
class Case:
    """One computation, to be timed on each library.

    `inputs` returns the arguments. Our arrays reach each peer as its own arrays, with their dtypes
    and strides, and anything else is passed as it is. `run` returns an array, a tuple of arrays or
    a number. It serves every library that has no entry in `native`. There, None leaves a library
    out, a compiler falls back on the entry of its eager library, and a key such as
    "torch:two kernels" adds a column.

    `tolerance` bounds the largest error over the largest reference value, or for integers the share
    of elements that differ. It defaults to 1e-4 for floats and 0 for integers. Where more than one
    result is right, `comparable(xp, result, *inputs)` gives what they have in common.

    Each `section` of a group has its own table and its own means.
    """

    name: str
    inputs: Callable[[], Sequence[Any]]
    run: Function
    native: Mapping[str, Function | None] = field(default_factory=dict)
    tolerance: float | None = None
    flops: float = 0.0
    launches: bool = True  # False where no kernel is due, as for a view
    comparable: Function | None = None
    section: str = ""
    more_peers: tuple[str, ...] = ()  # beside those of the group
    one_graph: bool = True  # False lets torch.compile break its graph
    device_time: bool = False  # True leaves the host's cost out, if PyTorch is there to time it


@dataclass(frozen=True)
class Group:
    """The `GROUP` of a module in `groups/`.

    `rate` chooses the last column: the share of the copy bandwidth, counting each input and each
    result once; TFLOP/s; or GB/s of the result. `memory` adds the peak device memory. With
    `standard`, a case is called with the standard's names in place of the library's own namespace.
    """

    cases: Callable[[Sizes], Iterable[Case]]
    peers: tuple[str, ...] = EAGER
    rate: Literal["bandwidth", "flops", "transfer"] | None = None
    memory: bool = False
    standard: bool = False
    takes_offsets: bool = True  # False runs the group once, whatever the offsets


def full_name(section: str, name: str) -> str:
    """Return the name by which the command line knows a case."""
    return f"{section}/{name}" if section else name
