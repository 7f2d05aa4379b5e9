"""Which kernels carry out a scan, and how its lines are divided among their groups.

The portable ones fold the segments, scan their totals, then scan each: see scan.h. On `cuda`, long
rows take one pass: see scan_chained.h.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from .._runtime.primitives.scans import accumulator
from .._spec import dtypes
from .._spec.dtypes import DType, c_type
from .._spec.shapes import ceil_div, round_up
from .render import render_cast, render_op
from .sources import Variant, variant
from .target import Target

SCALED = "multiply with the exponents apart"  # an op of this module: see scan_fold.h
_DIGITS = 4  # in the index of a segment, at most: see scan.h
_CHAINED_DIGIT_BITS = 5  # of a tile's index: 32 slots make one slot of the next level
# Each level costs a step for every element, and each count of them a build. So many serve 2 GiB.
_LEAST_LEVELS = 3


class Layout(NamedTuple):
    """The launches of one scan, each as its kernel's name, its groups and its DIGIT."""

    source: Variant
    threads: int
    launches: list[tuple[str, int, int]]
    lines: tuple[int, ...]  # as in csrc/portable/scan/scan_access.h
    scratch_bytes: int
    width: int = 1  # elements that a thread moves at once

    def job(self, digit: int, first: int = 0) -> bytes:
        """Return the last parameter of a launch whose results begin at position `first`."""
        return struct.pack("10q", *self.lines, digit, first)


class _Arithmetic(NamedTuple):
    source: DType
    result: DType
    op: str

    @property
    def carrier(self) -> DType:
        """The dtype in which kernels hand running values on."""
        return dtypes.complex_of(self.result) if self.op == SCALED else accumulator(self.result)

    def items(self, target: Target) -> int:
        """Return how many consecutive elements a thread folds at a time."""
        return target.scans.thread_bytes // max(self.carrier.itemsize, 4)


class _Division(NamedTuple):
    """How the lines are divided among groups, for csrc/portable/scan/scan_<kind>.h."""

    kind: str
    span: int  # elements in a segment
    threads: int
    per_group: int  # segments
    lanes: int = 1  # threads along a row


def lay_out(
    target: Target, shape: tuple[int, ...], gap: int, source: DType, result: DType, op: str
) -> Layout:
    """Lay out `Scans.scan`, with `gap` elements between the results of two outer indices."""
    tuning, (outer, n, inner) = target.scans, shape
    arithmetic = _Arithmetic(source, result, op)
    # A line that one thread covers is folded strictly from left to right.
    if op == "multiply" and result in dtypes.REAL_FLOATING and n > arithmetic.items(target):
        arithmetic = arithmetic._replace(op=SCALED)
    is_long = target.is_cuda and inner == 1 and n > tuning.chained_above
    is_few = outer < tuning.unchained_rows_per_unit * target.units
    if is_long and (is_few or n >= tuning.always_chained_from):
        return _chained(target, outer, n, gap, arithmetic)
    return _in_segments(target, shape, gap, arithmetic)


def variants(target: Target, source: DType, op: str) -> Iterator[Variant]:
    """Yield the sources that scan `source` into its default dtype."""
    result = {"b": dtypes.int64, "i": dtypes.int64, "u": dtypes.uint64}.get(source.kind, source)
    kinds = [(kind, target.threads) for kind in ("rows", "columns", "strips")]
    kinds.append(("strips", target.threads * target.scans.wide_strip_scale))
    for way in (op, SCALED) if op == "multiply" and source.kind == "f" else (op,):
        arithmetic = _Arithmetic(source, result, way)
        for kind, threads in kinds:
            yield _segmented_variant(target, kind, threads, arithmetic)
        for levels in (_LEAST_LEVELS, _LEAST_LEVELS + 1) if target.is_cuda else ():
            yield _chained_variant(target, levels, arithmetic)


@lru_cache(maxsize=256)
def _macros(arithmetic: _Arithmetic) -> dict[str, Any]:
    """Return the arguments of `variant` that csrc/portable/scan/scan_fold.h needs."""
    source, result, op = arithmetic
    part, acc = accumulator(result), arithmetic.carrier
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


def _chained_variant(target: Target, levels: int, arithmetic: _Arithmetic) -> Variant:
    tuning = target.scans
    return variant(
        "cuda/scan/scan_chained.h",
        **_macros(arithmetic),
        LEVELS=levels,
        GK_THREADS=tuning.chained_threads,
        WIDTH=_vector_width(arithmetic),
        VECTORS=tuning.chained_vectors,
        BLOCKS=tuning.chained_groups_per_unit,
        AHEAD=tuning.chained_prefetch_tiles,
    )


def _vector_width(arithmetic: _Arithmetic) -> int:
    return min(16 // arithmetic.carrier.itemsize, 4)


def _chained(target: Target, rows: int, n: int, gap: int, arithmetic: _Arithmetic) -> Layout:
    threads, width = target.scans.chained_threads, _vector_width(arithmetic)
    tiles = ceil_div(n, threads * target.scans.chained_vectors * width)
    levels = max(ceil_div((tiles - 1).bit_length(), _CHAINED_DIGIT_BITS), _LEAST_LEVELS)
    slots = sum(tiles >> shift for shift in range(0, tiles.bit_length(), _CHAINED_DIGIT_BITS))
    words = slots * ceil_div(arithmetic.carrier.itemsize, 4)  # of 8 bytes, for each row
    return Layout(
        _chained_variant(target, levels, arithmetic),
        threads,
        [("clear_slots", ceil_div(rows * words, threads), 0), ("scan_chained", rows * tiles, 0)],
        (rows, n, 1, gap, words, tiles, 0, 0),
        8 * rows * words,
        width,
    )


def _segmented_variant(target: Target, kind: str, threads: int, arithmetic: _Arithmetic) -> Variant:
    return variant(
        f"portable/scan/scan_{kind}.h",
        **_macros(arithmetic),
        GK_THREADS=threads,
        ITEMS=arithmetic.items(target),
        DIGITS=_DIGITS,
        DEPTH=target.scans.column_loads,
        BANDS=target.threads // target.scans.strip_columns,
    )


def _in_segments(
    target: Target, shape: tuple[int, ...], gap: int, arithmetic: _Arithmetic
) -> Layout:
    (outer, n, inner), items = shape, arithmetic.items(target)
    if inner == 1:
        division = _by_rows(target, outer, n, items)
    elif _suits_strips(target, shape, items):
        division = _by_strips(target, outer * inner, n)
    else:
        division = _by_columns(target, outer * inner, n)
    kind, span, threads, per_group, lanes = division
    segments = ceil_div(n, span)
    groups, index_bits = ceil_div(outer * inner * segments, per_group), (segments - 1).bit_length()
    digit_bits = max(target.scans.least_digit_bits, ceil_div(index_bits, _DIGITS))
    launches = [(f"total_{kind}", groups, 0)] if segments > 1 else []
    for digit, shift in enumerate(range(0, index_bits, digit_bits)):
        runs = ceil_div(segments >> shift, 1 << digit_bits)
        launches.append(("scan_totals", ceil_div(outer * runs * inner, threads), digit))
    return Layout(
        _segmented_variant(target, kind, threads, arithmetic),
        threads,
        [*launches, (f"scan_{kind}", groups, 0)],
        (outer, n, inner, gap, span, segments, digit_bits, lanes),
        outer * segments * inner * arithmetic.carrier.itemsize if segments > 1 else 0,
    )


def _cuts(target: Target, lines: int, per_group: int) -> int:
    """Return how many segments each line should have."""
    tuning = target.scans
    wanted = tuning.groups_per_unit * target.units * per_group
    return 1 if lines * tuning.cut_below_share >= wanted else wanted // lines


def _by_rows(target: Target, rows: int, n: int, items: int) -> _Division:
    threads = target.threads
    tile = items * threads
    tiles = ceil_div(n, _cuts(target, rows, 1) * tile)
    span = min(tiles, target.scans.longest_segment) * tile
    lanes = min(ceil_div(n, items), threads)
    return _Division("rows", span, threads, threads // lanes, lanes)


def _by_strips(target: Target, columns: int, n: int) -> _Division:
    tuning = target.scans
    wide_from = tuning.wide_from_strips_per_unit * tuning.strip_columns * target.units
    scale = tuning.wide_strip_scale if columns >= wide_from else 1
    return _Division("strips", n, target.threads * scale, tuning.strip_columns * scale)


def _by_columns(target: Target, columns: int, n: int) -> _Division:
    tuning = target.scans
    threads = target.threads
    span = round_up(ceil_div(n, _cuts(target, columns, threads)), tuning.column_loads)
    span = min(max(span, tuning.shortest_segment), tuning.longest_segment)
    return _Division("columns", span, threads, threads)


def _suits_strips(target: Target, shape: tuple[int, ...], items: int) -> bool:
    tuning = target.scans
    outer, n, inner = shape
    strip = tuning.strip_columns
    if target.threads < strip or n <= tuning.shortest_segment:
        return False
    tiles = n * strip / (target.threads * items)
    if tiles > tuning.longest_segment:
        return False
    least_columns = strip * target.units * tuning.least_strips_per_unit
    fills_device = inner >= strip and outer * inner >= least_columns
    return fills_device or tiles <= tuning.short_strip_tiles
