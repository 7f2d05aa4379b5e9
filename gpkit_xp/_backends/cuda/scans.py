"""Scans, with long rows done in one pass by csrc/cuda/scan/scan_chained.h."""

import numpy as np

from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.shapes import ceil_div
from ..gpu import scans

# Threads in a block, vectors per thread, blocks per multiprocessor, and tiles to fetch ahead.
TUNING = {"THREADS": 256, "VECTORS": 16, "BLOCKS": 2, "AHEAD": 96}
SHORT, LONG = 4096, 65536  # the portable kernel takes one pass over short rows, or many not long


class CudaScans(scans.GpuScans):
    largest_scale = 2

    def launch(self, out: View, source: View, op: str) -> None:
        backend = self.backend
        rows, n, inner = source.shape
        if inner > 1 or n <= SHORT or (n < LONG and rows >= 4 * backend.compute_units):
            super().launch(out, source, op)
            return
        itemsize, threads = scans.carrier(out.dtype, op).itemsize, TUNING["THREADS"]
        tiles = ceil_div(n, threads * TUNING["VECTORS"] * min(16 // itemsize, 4))
        row_words = sum(tiles >> shift for shift in range(0, 32, 5)) * ceil_div(itemsize, 4)
        slots = backend.empty((rows * row_words,), dtypes.uint64)
        backend.fill(slots, 0)
        defines = {**scans.arithmetic(source.dtype, out.dtype, op), **TUNING}
        kernel = backend.kernel("cuda/scan/scan_chained.h", "scan_chained", **defines)
        arguments = (out, source, slots, n, scans.gap_of(out), np.uint32(tiles), row_words)
        kernel(rows * tiles, threads, *arguments)
