"""Scans with csrc/portable/scan/scan.h: fold the segments, scan their totals, then scan each."""

import struct
from functools import lru_cache
from typing import Any, NamedTuple

from ..._compiler.render import render_cast, render_op
from ..._runtime.launch import Kernel
from ..._runtime.primitives.scans import Scans, accumulator
from ..._runtime.tuning.algorithms import ScanTuning
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType, c_type
from ..._spec.shapes import ceil_div, round_up
from .backend import KernelBackend

SCALED = "multiply with the exponents apart"  # an op of this module: see scan_fold.h
DIGITS = 4  # in the index of a segment, at most: see scan.h


def carrier(result: DType, op: str) -> DType:
    """Return the dtype in which kernels hand running values on."""
    return dtypes.complex_of(result) if op == SCALED else accumulator(result)


def items_of(acc: DType, tuning: ScanTuning) -> int:
    """Return how many consecutive elements a thread folds at a time."""
    return tuning.thread_bytes // max(acc.itemsize, 4)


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
    }


def gap_of(out: View) -> int:
    """Return how many elements lie between one outer index of a scan's result and the next."""
    outer, n, inner = out.shape
    return out.strides[0] - n * inner if outer > 1 else 0


class _Plan(NamedTuple):
    total: Kernel | None
    scan_totals: Kernel | None
    scan: Kernel
    groups: int
    threads: int
    lines: bytes
    segments: int
    digit_groups: tuple[int, ...]  # of `scan_totals`, for each digit


class _Division(NamedTuple):
    """How the lines are divided among groups, for csrc/portable/scan/scan_<kind>.h."""

    kind: str
    span: int  # elements in a segment
    threads: int
    per_group: int  # segments
    lanes: int = 1  # threads along a row


class GpuScans(Scans[KernelBackend]):
    def scan(self, out: View, source: View, op: str) -> None:
        if op == "multiply" and out.dtype in dtypes.REAL_FLOATING:
            # A line that one thread covers is folded strictly from left to right.
            items = items_of(accumulator(out.dtype), self.backend.tuning.scan)
            if source.shape[1] > items:
                op = SCALED
        self.launch(out, source, op)

    def launch(self, out: View, source: View, op: str) -> None:
        """Do what `scan` does, once the arithmetic is settled."""
        backend = self.backend
        plan = backend.plan_for(self._plan, source.shape, gap_of(out), source.dtype, out.dtype, op)
        totals = None
        if plan.total is not None and plan.scan_totals is not None:
            outer, _, inner = source.shape
            totals = backend.empty((outer, plan.segments, inner), carrier(out.dtype, op))
            plan.total(plan.groups, plan.threads, totals, source, plan.lines)
            for digit, groups in enumerate(plan.digit_groups):
                plan.scan_totals(groups, plan.threads, totals, plan.lines, digit)
        plan.scan(plan.groups, plan.threads, out, source, totals, plan.lines)

    def _plan(
        self, shape: tuple[int, ...], gap: int, source: DType, result: DType, op: str
    ) -> _Plan:
        backend = self.backend
        tuning = backend.tuning.scan
        outer, n, inner = shape
        items = items_of(carrier(result, op), tuning)
        if inner == 1:
            division = self._by_rows(outer, n, items)
        elif self._suits_strips(shape, items):
            division = self._by_strips(outer * inner, n)
        else:
            division = self._by_columns(outer * inner, n)
        kind, span, threads, per_group, lanes = division
        segments = ceil_div(n, span)
        index_bits = (segments - 1).bit_length()
        digit_bits = max(tuning.least_digit_bits, ceil_div(index_bits, DIGITS))
        runs = [
            ceil_div(segments >> shift, 1 << digit_bits)
            for shift in range(0, index_bits, digit_bits)
        ]
        path = f"portable/scan/scan_{kind}.h"
        defines: dict[str, Any] = arithmetic(source, result, op) | {
            "GK_THREADS": threads,
            "ITEMS": items,
            "DIGITS": DIGITS,
            "DEPTH": tuning.column_loads,
            "BANDS": backend.group_size // tuning.strip_columns,
        }
        return _Plan(
            backend.kernel(path, f"total_{kind}", **defines) if segments > 1 else None,
            backend.kernel(path, "scan_totals", **defines) if segments > 1 else None,
            backend.kernel(path, f"scan_{kind}", **defines),
            ceil_div(outer * inner * segments, per_group),
            threads,
            struct.pack("8q", outer, n, inner, gap, span, segments, digit_bits, lanes),
            segments,
            tuple(ceil_div(outer * count * inner, threads) for count in runs),
        )

    def _cuts(self, lines: int, per_group: int) -> int:
        """Return how many segments each line should have."""
        tuning = self.backend.tuning.scan
        wanted = tuning.groups_per_unit * self.backend.compute_units * per_group
        return 1 if lines * tuning.cut_below_share >= wanted else wanted // lines

    def _by_rows(self, rows: int, n: int, items: int) -> _Division:
        threads = self.backend.group_size
        tile = items * threads
        tiles = ceil_div(n, self._cuts(rows, 1) * tile)
        span = min(tiles, self.backend.tuning.scan.longest_segment) * tile
        lanes = min(ceil_div(n, items), threads)
        return _Division("rows", span, threads, threads // lanes, lanes)

    def _by_strips(self, columns: int, n: int) -> _Division:
        backend = self.backend
        tuning = backend.tuning.scan
        wide_from = tuning.wide_from_strips_per_unit * tuning.strip_columns * backend.compute_units
        scale = tuning.wide_strip_scale if columns >= wide_from else 1
        return _Division("strips", n, backend.group_size * scale, tuning.strip_columns * scale)

    def _by_columns(self, columns: int, n: int) -> _Division:
        tuning = self.backend.tuning.scan
        threads = self.backend.group_size
        span = round_up(ceil_div(n, self._cuts(columns, threads)), tuning.column_loads)
        span = min(max(span, tuning.shortest_segment), tuning.longest_segment)
        return _Division("columns", span, threads, threads)

    def _suits_strips(self, shape: tuple[int, ...], items: int) -> bool:
        backend = self.backend
        tuning = backend.tuning.scan
        outer, n, inner = shape
        strip = tuning.strip_columns
        if backend.group_size < strip or n <= tuning.shortest_segment:
            return False
        tiles = n * strip / (backend.group_size * items)
        if tiles > tuning.longest_segment:
            return False
        least_columns = strip * backend.compute_units * tuning.least_strips_per_unit
        fills_device = inner >= strip and outer * inner >= least_columns
        return fills_device or tiles <= tuning.short_strip_tiles
