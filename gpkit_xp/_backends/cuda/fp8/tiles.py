"""The tilings of `csrc/cuda/fp8/fp8_gemm.h`, and the cost model that picks one for a shape."""

import math
from typing import NamedTuple

from ...._runtime.primitives.fp8 import BLOCK
from ...._runtime.tuning.products import Fp8Tuning, TimedTiling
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
        """Beside two warpgroups, those that feed and drain are a third, to give up registers."""
        return 384 if self.tile_m == 128 else 192

    def slab_columns(self, itemsize: int) -> int:
        """Return how many columns of the result one store covers."""
        return math.gcd(self.tile_n, 128 // itemsize)

    def outlet_slabs(self, itemsize: int) -> int:
        """Return how many of a tile's slabs fit beside the stages."""
        fitting = (SHARED_LIMIT - self._ring_bytes) // self._slab_bytes(itemsize)
        return min(fitting, self.tile_n // self.slab_columns(itemsize))

    def shared_bytes(self, itemsize: int) -> int:
        return self._ring_bytes + self.outlet_slabs(itemsize) * self._slab_bytes(itemsize)

    @property
    def _ring_bytes(self) -> int:
        """The stages, and all the barriers."""
        return self.stages * ((self.tile_m + self.tile_n) * BLOCK + 24) + 16

    def _slab_bytes(self, itemsize: int) -> int:
        return self.tile_m * self.slab_columns(itemsize) * itemsize

    def tiles(self, m: int, n: int) -> tuple[int, int]:
        """Return how many of a cluster's tiles cover the result, down and across."""
        return ceil_div(m, self.tile_m * self.cluster_m), ceil_div(n, self.tile_n * self.cluster_n)


def with_whole_blocks(tuning: Fp8Tuning) -> Fp8Tuning:
    """Keep the tilings that can quantize their result: each part is one block of scales wide."""
    tilings = tuple(timed for timed in tuning.tilings if Tiling(*timed.macros).mma_n == BLOCK)
    return tuning._replace(tilings=tilings)


def choose(tuning: Fp8Tuning, batch: int, m: int, n: int, steps: int, units: int) -> Tiling:
    """Return the cheapest tiling on a GPU with `units` multiprocessors; of equals, the first."""

    def nanoseconds(timed: TimedTiling) -> float:
        tiling = Tiling(*timed.macros)
        if tiling.cluster > units:
            return math.inf
        down, across = tiling.tiles(m, n)
        tiles = batch * down * across
        waves = ceil_div(tiles, units // tiling.cluster)
        fetched = min(m, tiling.tile_m * tiling.cluster_m) + tiling.tile_n * tiling.cluster_n
        loading = tiles * fetched * BLOCK / tuning.l2_bytes_per_nanosecond
        step = max(waves * timed.step_nanoseconds, loading)
        return steps * step + waves * timed.other_nanoseconds

    return Tiling(*min(tuning.tilings, key=nanoseconds).macros)
