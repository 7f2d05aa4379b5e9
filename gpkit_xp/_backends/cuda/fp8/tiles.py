"""The tilings of `csrc/cuda/fp8/fp8_gemm.h`, and the cost model that picks one for a shape."""

import math
from functools import lru_cache
from typing import NamedTuple

from ...._runtime.primitives.fp8 import BLOCK
from ...._spec.shapes import ceil_div

SHARED_LIMIT = 227 * 1024


class Tiling(NamedTuple):
    """The kernel's macros of the same names."""

    tile_m: int
    tile_n: int
    mma_n: int
    cluster_m: int
    cluster_n: int
    stages: int

    @property
    def cluster(self) -> int:
        return self.cluster_m * self.cluster_n

    @property
    def group(self) -> int:
        """The columns of a tile that are sure to lie in one block of b's scales."""
        return math.gcd(self.tile_n, BLOCK)

    @property
    def threads(self) -> int:
        return 2 * self.tile_m + 128

    @property
    def shared_bytes(self) -> int:
        return self.stages * ((self.tile_m + self.tile_n) * BLOCK + 24)

    def slab_columns(self, itemsize: int) -> int:
        """Return how many columns of the result one store covers."""
        return math.gcd(self.tile_n, 128 // itemsize)

    def tiles(self, m: int, n: int) -> tuple[int, int]:
        """Return how many of a cluster's tiles cover the result, down and across."""
        return ceil_div(m, self.tile_m * self.cluster_m), ceil_div(n, self.tile_n * self.cluster_n)


# With the nanoseconds that each takes on an H200: for a step, and for the rest of a tile.
TILINGS = {
    Tiling(128, 256, 128, 2, 1, 4): (630, 1400),
    Tiling(128, 256, 128, 1, 1, 4): (640, 1100),
    Tiling(128, 192, 192, 1, 1, 5): (485, 850),
    Tiling(128, 160, 160, 1, 1, 6): (425, 750),
    Tiling(128, 128, 128, 1, 1, 7): (345, 500),
    Tiling(128, 64, 64, 1, 1, 9): (225, 500),
    Tiling(64, 64, 64, 1, 1, 14): (180, 400),
}
_L2_BYTES_PER_NANOSECOND = 10_000


def nanoseconds(tiling: Tiling, batch: int, m: int, n: int, steps: int, units: int) -> float:
    """Estimate the time of a product on a GPU with `units` multiprocessors."""
    down, across = tiling.tiles(m, n)
    tiles = batch * down * across
    waves = ceil_div(tiles, units // tiling.cluster)
    step, rest = TILINGS[tiling]
    fetched = min(m, tiling.tile_m * tiling.cluster_m) + tiling.tile_n * tiling.cluster_n
    loading = tiles * fetched * BLOCK / _L2_BYTES_PER_NANOSECOND
    return steps * max(waves * step, loading) + waves * rest


@lru_cache(maxsize=1024)
def choose(batch: int, m: int, n: int, steps: int, units: int) -> Tiling:
    """Return the cheapest tiling; of equals, the first."""
    fitting = (tiling for tiling in TILINGS if tiling.cluster <= units)
    return min(fitting, key=lambda tiling: nanoseconds(tiling, batch, m, n, steps, units))
