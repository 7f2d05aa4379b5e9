"""The CUDA forms of the scan, sort and movement kernels compile. No GPU is needed."""

import numpy as np
import pytest

from gpkit_xp._backends.cuda import scans as chained
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._backends.gpu import histogram, scans, sorts, value_range
from gpkit_xp._compiler import sources

BOOL, INT8, INT64, FLOAT16, FLOAT32 = map(np.dtype, ["?", "i1", "i8", "f2", "f4"])
TILING = {"ITEMS": 4, "DEPTH": scans.DEPTH, "BANDS": 8}
SCANS = [
    (FLOAT32, FLOAT32, "add"),
    (INT8, INT64, "add"),
    (FLOAT16, FLOAT16, scans.SCALED),
    (FLOAT32, np.dtype("complex128"), "multiply"),
]


def move_macros(word, flag):
    return {"INDEX": "i32", "WORD_BYTES": word, "RANK": 2, "GK_WIDE": flag, "SCATTERS": flag}


CASES = [
    *[
        (f"portable/scan/{name}.h", name, scans.arithmetic(*case) | TILING)
        for name in ("scan_rows", "scan_columns", "scan_strips")
        for case in SCANS
    ],
    *[
        ("cuda/scan/scan_chained.h", "scan_chained", scans.arithmetic(*c) | chained.TUNING)
        for c in SCANS
    ],
    ("portable/sort/sort.h", "merge_runs", sorts.merging(FLOAT32, INT64, False, False)),
    ("portable/sort/sort.h", "merge_runs", sorts.merging(INT64, np.dtype("uint32"), True, True)),
    ("portable/sort/search.h", "contains", sorts.order_of(FLOAT16)),
    ("portable/sort/value_range.h", "find_range", value_range.codes_of(FLOAT16)),
    (
        "portable/sort/histogram.h",
        "histogram",
        {**value_range.codes_of(BOOL), "SLOTS": histogram.SLOTS},
    ),
    ("cuda/sort/radix_keys.h", "decode", {**value_range.codes_of(INT64), "KEY": "u32"}),
    ("portable/gather/indices.h", "keep_last", {"INDEX": "u64", "ITEMS": 8}),
    ("portable/gather/gather_scatter.h", "gather_scatter", {**move_macros(16, False), "ITEMS": 4}),
    ("portable/gather/gather_scatter.h", "gather_scatter", {**move_macros(1, True), "ITEMS": 4}),
    ("portable/gather/concat.h", "concat", {"WORD_BYTES": 16, "ITEMS": 2, "BAND": 32}),
    ("portable/scan/select.h", "select_elements", {"WORD_BYTES": 8, "POSITIONS": 1, "BATCH": 4}),
    ("portable/scan/select.h", "select_elements", {"WORD_BYTES": 16, "POSITIONS": 0, "BATCH": 2}),
]


@pytest.mark.parametrize(("path", "kernel", "macros"), CASES, ids=[case[0] for case in CASES])
def test_the_source_compiles(path, kernel, macros):
    macros = {"GK_THREADS": 256, **macros}
    preamble = macros.pop("preamble", "")
    assert kernel.encode() in compile_cubin(sources.assemble(path, macros, preamble))
