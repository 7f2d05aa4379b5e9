"""Random programs give the same bits in every mode of fusion, and agree with NumPy.

GPKIT_TEST_STEPS sets how many steps to run at least, and GPKIT_TEST_SEEDS over how many tests.
`tests/support/random_programs/` writes and runs the programs.
"""

import functools
import itertools
import os
import random
import runpy
from types import SimpleNamespace

import pytest
from random_programs import programs, rules
from random_programs.draft import Draft
from random_programs.search import search
from random_programs.worlds import Failure, check

import gpkit_xp as xp
from gpkit_xp import _core
from gpkit_xp._api import exchange, indexing

# Building kernels takes nearly all of the time.
USUAL_STEPS = {"cpu": 5000, "opencl": 300, "cuda": 2000}
STEPS = int(os.environ.get("GPKIT_TEST_STEPS", "0"))
SEEDS = int(os.environ.get("GPKIT_TEST_SEEDS", "1"))


@pytest.mark.parametrize("part", range(SEEDS))
def test_programs_give_the_same_bits_in_every_mode_and_agree_with_numpy(device, part, tmp_path):
    steps = STEPS or USUAL_STEPS[device.partition(":")[0]]
    seeds = itertools.count(part * programs.VARIANTS * 1_000_000)
    print(search(device, seeds, steps / SEEDS, tmp_path / "program.py"))


@pytest.mark.devices("opencl", "cuda")
def test_a_new_stencil_over_its_own_input_fits_where_it_fits_unfused(device, monkeypatch, tmp_path):
    monkeypatch.setenv("GPKIT_CACHE_DIR", str(tmp_path))
    lines = [
        "limit_memory()",
        "x = data(1, (65536,), xp.float32)",
        "x[1:-1] = x[1:-1] - (x[2:] + x[:-2] - 2 * x[1:-1]) * 3",
        "read(x)",
    ]
    check("\n".join(lines), fused=["default"])


NEWER_RESULT_FIRST = """
x = data(1, (2579, 3, 3), xp.float64)
y = data(2, (2579, 3, 3), xp.float64)
for i in range(3):
    y[i:, ...] -= xp.sin(y[i : i + 1, ...] * 2.7)
    rolled = xp.roll(x, 1, axis=0)
    y = (y + rolled) * 1.3 % 2.5 - 1.2
tiled = xp.tile(rolled * rolled, (2, 1, 1))
read(tiled)
read(y)
"""
OTHER_READERS_LEFT_BEHIND = """
spare = data(1, (20960,), xp.int8)
x = data(2, (20960,), xp.int8)
sums = data(3, (), xp.int64)
maxima = data(4, (), xp.int8)
for i in range(5):
    greatest = xp.max(x)
    total = xp.sum(x) // 3
    x[1:] -= x[:-1] * 7 // 3
    sums = sums + total
    maxima = maxima + greatest
read(maxima)
"""


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize(
    "program", [NEWER_RESULT_FIRST, OTHER_READERS_LEFT_BEHIND], ids=["newer", "readers"]
)
def test_a_read_leaves_room_for_the_work_that_stays_pending(device, monkeypatch, tmp_path, program):
    monkeypatch.setenv("GPKIT_CACHE_DIR", str(tmp_path))
    check("limit_memory()" + program, fused=["default"])


@pytest.mark.devices("opencl", "cuda")
def test_after_a_shortage_the_oldest_work_gets_the_room_that_is_freed(device):
    lines = [
        "limit_memory()",
        "x = data(1, (2, 310, 82), xp.float64)",
        "y = x - xp.floor(data(2, (2, 310, 82), xp.float64))",
        "x = xp.sin((x + xp.astype(xp.arange(1, 83) % 5, xp.float64)) * 2.7)",
        "flips = data(3, (2, 310, 82), xp.bool)",
        "for i in range(7):",
        "    signs = y > 0",
        "    y[:, 1:-1, 1:-1] = y[:, 1:-1, 1:-1] + (y[:, 2:, 1:-1] + y[:, :-2, 1:-1]"
        " + y[:, 1:-1, 2:] + y[:, 1:-1, :-2] - 4 * y[:, 1:-1, 1:-1]) * 0.1",
        "    flips = flips ^ signs",
        "total = y + xp.astype(flips, xp.float64)",
        "read(xp.sin(total))",
    ]
    check("\n".join(lines), fused=["forced"])


# Fused, each stores the values of several rounds before it uses any of them.
ROUNDS_OF_A_WRITE = """
x = data(1, (80720,), xp.float32)
kept = data(2, (52224,), xp.float32)
y = data(3, (80720, 1), xp.float32)
for i in range(6):
    x[i:, ...] -= x[i : i + 1, ...] * 1.3 % 2.5 - 1.2
    column = x[:, None, ...]
    y = xp.sin((y + column) * 2.7)
read(x, y)
"""
ROUNDS_OF_A_STENCIL = """
x = data(1, (8604, 2), xp.float64)
y = data(2, (8604, 2, 2), xp.float64)
for i in range(24):
    x[1:-1, :] = x[1:-1, :] + (x[2:, :] + x[:-2, :] - 2 * x[1:-1, :]) * 0.1
    pairs = xp.stack([x, abs(x) - 1.3], axis=-1)
    y = (y + pairs) * 1.3 % 2.5 - 1.2
evaluate(x, y)
read(x, y)
"""


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize(
    "program", [ROUNDS_OF_A_WRITE, ROUNDS_OF_A_STENCIL], ids=["write", "stencil"]
)
def test_a_plan_that_would_not_fit_does_not_start(device, program):
    check("limit_memory()" + program, fused=["forced"])


def check_short_programs(rule):
    """Check programs that apply one rule to one vector, and so build few kernels."""
    for rng in map(random.Random, range(50)):
        draft = Draft(rng, rng, (8,), "float32")
        draft.define(draft.data(draft.shape, draft.dtype))
        rule(draft)
        check(programs.conclude(draft).source)


@pytest.mark.devices("opencl", "cuda")
def test_the_programs_find_a_disabled_write_gate(device, monkeypatch):
    monkeypatch.setattr(indexing, "for_write", _core.for_read)
    with pytest.raises(Failure, match=r"(default|forced) world, at `read"):
        check_short_programs(functools.partial(rules.write_after_reader, writes=[rules.scatter]))


@pytest.mark.devices("opencl", "cuda")
def test_the_programs_find_a_disabled_export_gate(device, monkeypatch):
    monkeypatch.setattr(exchange, "Lease", lambda view: SimpleNamespace(view=view))
    with pytest.raises(Failure, match=r"(default|forced) world, at `.*read"):
        check_short_programs(rules.share)


@pytest.mark.devices("cpu")
def test_a_fault_of_every_mode_is_found_and_printed_as_a_short_script(
    device, monkeypatch, tmp_path
):
    def inexact_sum(x, exact=xp.sum, **over):
        total = exact(x, **over)
        return total * 1.0001 if xp.isdtype(x.dtype, "real floating") else total

    script = tmp_path / "program.py"
    with monkeypatch.context() as patch:
        patch.setattr(xp, "sum", inexact_sum)
        with pytest.raises(AssertionError, match="NumPy world") as found:
            search(device, range(100), 10_000, script)
        assert script.read_text() in str(found.value)
        with pytest.raises(Failure, match="NumPy world"):
            runpy.run_path(script)
    program = runpy.run_path(script)["PROGRAM"]
    assert "xp.sum" in program
    assert len(program.strip().splitlines()) <= 5
