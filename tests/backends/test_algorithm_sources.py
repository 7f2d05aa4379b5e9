"""The CUDA forms of the scan, sort and gather kernels compile. No GPU is needed."""

import numpy as np
import pytest
from schedules import TARGET

from gpkit_xp._backends.cuda import radix_sort
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._backends.gpu import radix_select, sampling, scatter_add, sorts, value_range
from gpkit_xp._compiler import scan_layout, sources
from gpkit_xp._runtime.tuning import HOPPER

BOOL, INT8, INT64, FLOAT16, FLOAT32 = map(np.dtype, ["?", "i1", "i8", "f2", "f4"])
SCANS = [
    (FLOAT32, FLOAT32, "add"),
    (INT8, INT64, "add"),
    (FLOAT16, FLOAT16, "multiply"),
    (FLOAT32, np.dtype("complex128"), "multiply"),
]


def code_macros(dtype, **more):
    return {**value_range.codes_of(dtype), "ITEMS": 8, **more}


def gather_macros(word, flag):
    return {"INDEX": "i32", "WORD_BYTES": word, "RANK": 2, "GK_WIDE": flag, "SCATTERS": flag}


CASES = [
    ("portable/sort/sort.h", "merge_runs", dict(sorts.merging(FLOAT32, None, False, 17).defines)),
    ("portable/sort/sort.h", "merge_runs", dict(sorts.merging(INT64, INT64, True, 11).defines)),
    ("portable/sort/search.h", "contains", sorts.order_of(FLOAT16)),
    ("portable/sort/value_range.h", "find_range", code_macros(FLOAT16)),
    ("portable/sort/histogram.h", "histogram", code_macros(BOOL, SLOTS=1024)),
    *[
        (source.path, kernel, dict(source.defines))
        for source, kernel in (
            (radix_select.selecting(FLOAT32, HOPPER.ranks), "select_pass"),
            (radix_select.partitioning(INT8, HOPPER.ranks), "move_to_sides"),
            (scatter_add.adding(INT64, INT8, HOPPER.scatter_add), "scatter_add"),
            (scatter_add.adding(INT8, np.dtype("f8"), HOPPER.scatter_add), "add_strays"),
            (radix_sort.source(HOPPER.sort, FLOAT16, False), "count_digits"),
            (radix_sort.source(HOPPER.sort, INT64, True), "sweep"),
            (sampling.rejection_variant("binomial"), "sample_by_rejection"),
        )
    ],
    ("cuda/sort/cub_keys.h", "decode", code_macros(INT64, KEY="u32")),
    ("portable/gather/indices.h", "keep_last", {"INDEX": "u64", "ITEMS": 8}),
    (
        "portable/gather/gather_scatter.h",
        "gather_scatter",
        {**gather_macros(16, False), "ITEMS": 4},
    ),
    (
        "portable/gather/gather_scatter.h",
        "gather_scatter",
        {**gather_macros(1, True), "RANK": 8, "ITEMS": 1},
    ),
    ("portable/scan/select.h", "select_elements", {"WORD_BYTES": 8, "POSITIONS": 1, "BATCH": 4}),
    ("portable/scan/select.h", "select_elements", {"WORD_BYTES": 16, "POSITIONS": 0, "BATCH": 2}),
]


@pytest.mark.parametrize(("path", "kernel", "macros"), CASES, ids=[case[0] for case in CASES])
def test_the_source_compiles(path, kernel, macros):
    macros = {"GK_THREADS": 256, **macros}
    preamble = macros.pop("preamble", "")
    assert kernel.encode() in compile_cubin(sources.assemble(path, macros, preamble))


@pytest.mark.parametrize("case", SCANS, ids=str)
@pytest.mark.parametrize("shape", [(9, 99, 1), (1, 9, 9), (1, 99, 9), (1, 1 << 20, 1)], ids=str)
def test_a_scan_compiles(shape, case):
    layout = scan_layout.lay_out(TARGET, shape, 0, *case)
    binary = compile_cubin(sources.unit_of(layout.source, {})[0])
    assert all(name.encode() in binary for name, _, _ in layout.launches)
