"""The generated kernels compile with NVRTC, which needs no GPU."""

import re

import pytest
from schedules import calls_for, stored

import gpkit_xp as xp
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._compiler import sources
from gpkit_xp._spec import dtypes, folds

pytestmark = [
    pytest.mark.devices("opencl", "cuda"),
    pytest.mark.usefixtures("device", "default_mode"),
]


def check(expected, *arrays):
    calls = calls_for(*arrays)
    assert calls[0].name == expected
    for source in {call.source for call in calls}:
        assert b"gk_" in compile_cubin(f"#define GK_THREADS 256\n{source}")


def test_every_kernel_begins_by_waiting_for_the_one_before():
    head = r'^ *(?:\w+_KERNEL\b|extern "C" __global__)[^{;#]*\{[ \\]*\n *(\S+)'
    late = {"fp8_gemm.h"}  # it sets up its shared memory first
    files = [file for file in sources.ROOT.rglob("*.h") if file.name not in late]
    firsts = [
        (file.name, first) for file in files for first in re.findall(head, file.read_text(), re.M)
    ]
    assert len(firsts) > 80
    assert [name for name, first in firsts if first != "GK_BEGIN();"] == []


@pytest.mark.parametrize("name", ["int8", "bfloat16", "float32", "complex128"])
def test_maps_compile(name):
    x = stored(64, 64, dtype=dtypes.from_name(name))
    check("gk_map", x + x[0, :])
    check("gk_map_tiles", x + x.T)


@pytest.mark.parametrize("fold", folds.TABLE, ids=lambda fold: fold.name)
def test_folds_compile(fold):
    function = xp.linalg.vector_norm if fold.name == "norm" else getattr(xp, fold.name)
    check("gk_reduce_columns", function(stored(64, 64), axis=0))
    check("gk_reduce_rows", function(xp.broadcast_to(stored(64), (2**30, 64)), axis=1))


@pytest.mark.parametrize("fold", [xp.prod, xp.mean])
def test_complex_folds_compile(fold):
    check("gk_reduce_rows", fold(stored(64, dtype="c16")), fold(stored(64, dtype="c8")))


def test_pieces_gathers_and_short_folds_compile():
    x = stored(300, 3)
    rows = xp.take(x, xp.arange(300) // 2, axis=0)
    check("gk_map", xp.roll(xp.var(rows, axis=1), 1))


def test_several_passes_compile():
    x = stored(300, 1000, dtype="f2")
    check("gk_reduce_rows", (x - xp.mean(x, axis=1, keepdims=True)) / xp.std(x, axis=1)[:, None])
