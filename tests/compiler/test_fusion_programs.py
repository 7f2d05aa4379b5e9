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
