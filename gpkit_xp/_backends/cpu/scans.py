"""Scans on NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime.backend import Backend
from ..._runtime.primitives.scans import Scans, accumulator
from ..._runtime.view import View
from .hosted import report

# A running float sum stalls once it dwarfs its terms, so longer ones are made in blocks.
_BLOCK = 4096


class HostScans(Scans[Backend]):
    def scan(self, out: View, source: View, op: str) -> None:
        if source.dtype != out.dtype:
            source = self.backend.clone(source, out.dtype)
        dtype = accumulator(out.dtype)
        wide = out if dtype == out.dtype else self.backend.empty(out.shape, dtype)
        self.backend.calling()
        with np.errstate(all="ignore"):
            if op == "add" and dtype.kind in "fc":
                _sum_in_blocks(wide.numpy(), source.numpy())
            else:
                getattr(np, op).accumulate(source.numpy(), 1, dtype, wide.numpy())
        report("scan", source, wide)
        if wide is not out:
            self.backend.copy(out, wide)


def _sum_in_blocks(out: NDArray[Any], source: NDArray[Any]) -> None:
    carry = None
    for start in range(0, out.shape[1], _BLOCK):
        block = out[:, start : start + _BLOCK]
        np.add.accumulate(source[:, start : start + _BLOCK], 1, out.dtype, block)
        total = block[:, -1:].astype(np.promote_types(out.dtype, np.float64))
        if carry is not None:
            # Added in the carry's precision, so that the block ends where the next one starts.
            block += carry
            total += carry
        carry = total
