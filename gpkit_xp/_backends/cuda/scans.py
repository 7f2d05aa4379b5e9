"""Scans, with long rows done in one pass by csrc/cuda/scan/scan_chained.h."""

from typing import Any

import numpy as np

from ..._runtime.tuning.algorithms import ScanTuning
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.shapes import ceil_div
from ..gpu import scans

_DIGIT_BITS = 5  # of a tile's index: 32 slots make one slot of the next level
# Each level costs a step for every element, and each count of them a build. So many serve 2 GiB.
_LEAST_LEVELS = 3


def chained_defines(tuning: ScanTuning, tiles: int) -> dict[str, Any]:
    """Return the macros that csrc/cuda/scan/scan_chained.h needs beside its arithmetic."""
    return {
        "LEVELS": max(ceil_div((tiles - 1).bit_length(), _DIGIT_BITS), _LEAST_LEVELS),
        "THREADS": tuning.chained_threads,
        "VECTORS": tuning.chained_vectors,
        "BLOCKS": tuning.chained_groups_per_unit,
        "AHEAD": tuning.chained_prefetch_tiles,
    }


class CudaScans(scans.GpuScans):
    def launch(self, out: View, source: View, op: str) -> None:
        backend = self.backend
        tuning = backend.tuning.scan
        rows, n, inner = source.shape
        is_long = inner == 1 and n > tuning.chained_above
        is_few = rows < tuning.unchained_rows_per_unit * backend.compute_units
        if is_long and (is_few or n >= tuning.always_chained_from):
            self._launch_chained(out, source, op)
        else:
            super().launch(out, source, op)

    def _launch_chained(self, out: View, source: View, op: str) -> None:
        backend = self.backend
        tuning = backend.tuning.scan
        rows, n, _ = source.shape
        itemsize = scans.carrier(out.dtype, op).itemsize
        width = min(16 // itemsize, 4)  # elements in a vector
        tiles = ceil_div(n, tuning.chained_threads * tuning.chained_vectors * width)
        row_slots = sum(tiles >> shift for shift in range(0, tiles.bit_length(), _DIGIT_BITS))
        row_words = row_slots * ceil_div(itemsize, 4)
        slots = backend.empty((rows * row_words,), dtypes.uint64)
        backend.fill(slots, 0)
        defines = scans.arithmetic(source.dtype, out.dtype, op) | chained_defines(tuning, tiles)
        kernel = backend.kernel("cuda/scan/scan_chained.h", "scan_chained", **defines)
        arguments = (out, source, slots, n, scans.gap_of(out), np.uint32(tiles), row_words)
        kernel(rows * tiles, tuning.chained_threads, *arguments)
