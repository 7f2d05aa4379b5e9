"""Scans with csrc/portable/scan/scan.h: fold the segments, scan their totals, then scan each."""

import struct
from functools import lru_cache
from typing import Any, NamedTuple

from ..._compiler.render import render_cast, render_op
from ..._runtime.launch import Kernel
from ..._runtime.primitives.scans import Scans, accumulator
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType, c_type
from ..._spec.shapes import ceil_div
from .backend import KernelBackend

GROUPS_PER_UNIT = 32  # lines are cut until there are this many groups
DEPTH = 8  # loads that a thread has in flight down a column
STRIP = 32  # columns that a group of the usual size walks down together
SHORTEST, LONGEST = 64, 4096  # elements in the segment of a column; a long float sum drifts
SCALED = "multiply with the exponents apart"  # an op of this module: see scan_fold.h


def carrier(result: DType, op: str) -> DType:
    """Return the dtype in which kernels hand running values on."""
    return dtypes.complex_of(result) if op == SCALED else accumulator(result)


def items_of(acc: DType) -> int:
    """Return how many consecutive elements a thread folds at a time."""
    return 64 // max(acc.itemsize, 4)


@lru_cache(maxsize=256)
def arithmetic(source: DType, result: DType, op: str) -> dict[str, Any]:
    """Return the arguments of `KernelBackend.kernel` that csrc/portable/scan/scan_fold.h needs."""
    part, acc = accumulator(result), carrier(result, op)
    functions = (
        "" if op == SCALED else render_op("apply", op, acc),
        render_cast("to_result", source, result),
        render_cast("to_acc", result, part),
        render_cast("from_acc", part, result),
    )
    return {
        "preamble": "".join(functions),
        "SOURCE": c_type(source),
        "RESULT": c_type(result),
        "ACC": c_type(acc),
        "COMPLEX": acc in dtypes.COMPLEX,
        "PRODUCT": op != "add",
        "SCALED": op == SCALED,
        "SPLITS": acc != part,
    }


def gap_of(out: View) -> int:
    """Return how many elements lie between one outer index of a scan's result and the next."""
    outer, n, inner = out.shape
    return out.strides[0] - n * inner if outer > 1 else 0


class _Plan(NamedTuple):
    total: Kernel | None
    scan: Kernel
    groups: int
    threads: int
    lines: bytes
    segments: int


class GpuScans(Scans[KernelBackend]):
    largest_scale = 1  # how many times its usual size a group may be

    def scan(self, out: View, source: View, op: str) -> None:
        # A line that two threads cover is folded strictly from left to right.
        regroups = op == "multiply" and source.shape[1] > 2 * items_of(accumulator(out.dtype))
        self.launch(out, source, SCALED if regroups and out.dtype in dtypes.REAL_FLOATING else op)

    def launch(self, out: View, source: View, op: str) -> None:
        """Do what `scan` does, once the arithmetic is settled."""
        outer, _, inner = shape = source.shape
        plan = self.backend.plan_for(self._plan, shape, gap_of(out), source.dtype, out.dtype, op)
        carries = None
        if plan.total is not None:
            shape, acc = (outer, plan.segments, inner), carrier(out.dtype, op)
            totals, carries = self.backend.empty(shape, acc), self.backend.empty(shape, acc)
            plan.total(plan.groups, plan.threads, totals, source, plan.lines)
            self.launch(carries, totals, op)
        plan.scan(plan.groups, plan.threads, out, source, carries, plan.lines)

    def _plan(
        self, shape: tuple[int, ...], gap: int, source: DType, result: DType, op: str
    ) -> _Plan:
        backend, threads = self.backend, self.backend.group_size
        (outer, n, inner), items, lanes = shape, items_of(carrier(result, op)), 1
        wanted, columns = GROUPS_PER_UNIT * backend.compute_units, outer * inner
        if inner == 1:
            kind, tile, lanes = "rows", items * threads, min(ceil_div(n, items), threads)
            # Cutting a row costs a second read, so it is done only if most units would idle.
            cuts = 1 if outer * 8 >= wanted else wanted // outer
            span, each = min(ceil_div(n, cuts * tile), LONGEST) * tile, threads // lanes
        elif self._suits_strips(shape, items):
            # A wider strip wastes less at its edges when the rows are not aligned.
            scale = self.largest_scale if columns >= 1.5 * STRIP * backend.compute_units else 1
            kind, span, each, threads = "strips", n, STRIP * scale, threads * scale
        else:
            cuts = 1 if columns * 8 >= wanted * threads else wanted * threads // columns
            span = min(max(ceil_div(n, cuts * DEPTH) * DEPTH, SHORTEST), LONGEST)
            kind, each = "columns", threads
        segments, path = ceil_div(n, span), f"portable/scan/scan_{kind}.h"
        defines = arithmetic(source, result, op).copy()
        defines.update(GK_THREADS=threads, ITEMS=items, DEPTH=DEPTH)
        defines.update(BANDS=backend.group_size // STRIP)
        return _Plan(
            backend.kernel(path, f"total_{kind}", **defines) if segments > 1 else None,
            backend.kernel(path, f"scan_{kind}", **defines),
            ceil_div(columns * segments, each),
            threads,
            struct.pack("7q", outer, n, inner, gap, span, segments, lanes),
            segments,
        )

    def _suits_strips(self, shape: tuple[int, ...], items: int) -> bool:
        (outer, n, inner), threads = shape, self.backend.group_size
        tiles = n * STRIP / (threads * items)
        if threads < STRIP or n <= SHORTEST or tiles > LONGEST:
            return False
        # Few strips leave units idle, which matters only if they are long.
        enough = inner >= STRIP and outer * inner >= STRIP * self.backend.compute_units * 0.9
        return enough or tiles <= 16
