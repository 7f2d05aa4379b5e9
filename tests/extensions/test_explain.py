"""What `explain` reports on every device. test_fusion.py has what it says of fused kernels."""

import contextlib
import pickle

import numpy as np
import pytest
from helpers import dev

import gpkit_xp as xp
from gpkit_xp import extensions as ext

# Each takes a 64 x 64 float32 matrix and two indices, and must move so many bytes.
CALLS = {
    "svdvals": (lambda x, _: xp.linalg.svdvals(x), 64 * 65 * 4),
    "rfft": (lambda x, _: xp.fft.rfft(x), 64 * 64 * 4 + 64 * 33 * 8),
    "argsort": (lambda x, _: xp.argsort(x), 64 * 64 * (4 + 8)),
    "scan": (lambda x, _: xp.cumulative_sum(x, axis=1), 2 * 64 * 64 * 4),
    "gather": (lambda x, picks: xp.take(x, picks, axis=0), 2 * 8 + 2 * 2 * 64 * 4),
    "uniform": (lambda *_: ext.random.default_rng(0).uniform(shape=100), 100 * 8),
}


@pytest.mark.parametrize("name", CALLS)
def test_what_numpy_computes_is_listed_with_its_time(device, name):
    call, nbytes = CALLS[name]
    x, picks = dev(np.eye(64), np.float32), dev([3, 9])
    with ext.explain() as report:
        ext.evaluate(call(x, picks))
    on_host = [
        (step.name, step.nbytes, seconds > 0)
        for step, seconds in zip(report.steps, report.seconds, strict=True)
        if (step.kind, step.device) == ("library", "cpu")
    ]
    by_numpy = device == "cpu" or (device.startswith("opencl") and name in ("svdvals", "rfft"))
    assert on_host == [(name, nbytes, True)] * by_numpy


def test_a_block_that_fails_keeps_the_times_of_what_ran(device):
    x = dev(np.ones(1000, np.float32))
    with contextlib.suppress(ZeroDivisionError), ext.explain() as report:
        _ = 1 / float(xp.sum(x - 1))
    assert report.lines[0].seconds > 0


def test_a_report_of_the_first_release_prints():
    stored = (
        b"cgpkit_xp.extensions._explain\nReport\n)\x81(dVsteps\n(l"
        b"cgpkit_xp.extensions._explain\nStep\n"
        b"(Vkernel\nVmap\nVcpu\nI16\n(Vexp\ntV\nVrun.py:3\nt\x81asb."
    )
    report = pickle.loads(stored)
    assert report.lines == [ext.Line("run.py:3", 0.0, 1, 16)]
    assert "map(exp) at run.py:3" in str(report)
