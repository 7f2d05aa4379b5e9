"""Checks random programs, and turns one that fails into a short script."""

import contextlib
import itertools
import re
import textwrap
import time

import numpy as np

from gpkit_xp import extensions

from . import internals
from .programs import draw_program
from .worlds import FUSED, Failure, NumPyWorld, check, run_together

# The most elements of an array that a program starts from.
LARGEST = {"cpu": 1 << 19, "opencl": 1 << 20, "cuda": 1 << 23}
SHRINKING_SECONDS = 60

SCRIPT = '''\
# Seed {seed}. Run this with PYTHONPATH=tests/support, and GPKIT_CACHE_DIR set to an empty folder.
from gpkit_xp.extensions import default_device
from random_programs.worlds import check

PROGRAM = """
{source}
"""
with default_device("{device}"):
    check(PROGRAM)
'''


def search(device, seeds, steps, script_path):
    """Check the programs of `seeds` until `steps` have run, and return a line of totals.

    The program at hand is kept in `script_path`, where it outlives a crash or a hang.
    """
    before = extensions.counters(device)["compiles"]
    programs = done = 0
    for seed in seeds:
        program = draw_program(seed, LARGEST[device.partition(":")[0]])
        script_path.write_text(SCRIPT.format(seed=seed, source=program.source, device=device))
        try:
            check(program.source)
        except Failure as failure:
            source, failure = shrink(program.source, failure)
            script_path.write_text(SCRIPT.format(seed=seed, source=source, device=device))
            message = f"{failure}\n\n# {script_path}\n{script_path.read_text()}"
            raise AssertionError(message) from failure.__cause__
        finally:
            internals.finish_builds()
        programs += 1
        done += program.steps
        if done >= steps:
            break
    compiles = extensions.counters(device)["compiles"] - before
    return f"{done} steps in {programs} programs, which built {compiles} kernels"


def shrink(source, failure):
    """Return a shorter program that fails in the same way, and its failure."""
    deadline = time.monotonic() + SHRINKING_SECONDS
    lines, previous = source.splitlines(), None
    while lines != previous:
        previous = lines
        for at in reversed(range(len(lines))):
            while time.monotonic() < deadline and (found := _cut(lines, at, failure)):
                lines, failure = found
    return "\n".join(lines), failure


def _cut(lines, at, failure):
    """Return the program with less of line `at`, and its failure, if there is such a program."""
    for candidate in _shorter(lines, at):
        source = "\n".join(candidate)
        if not _is_valid(source):
            continue
        try:
            check(source, fused={failure.world} & set(FUSED))
        except Failure as again:
            if (again.world, again.kind) == (failure.world, failure.kind):
                return candidate, again
    return None


def _shorter(lines, at):
    if at >= len(lines):
        return
    before, after = lines[:at], lines[at + 1 :]
    loop = re.fullmatch(r"for i in range\((\d+)\):", lines[at])
    if not loop:
        yield before + after
        return
    body = list(itertools.takewhile(lambda line: line.startswith(" "), after))
    rest = after[len(body) :]
    yield before + rest
    yield [*before, *map(textwrap.dedent, body), *rest]
    if (rounds := int(loop[1])) > 2:
        yield [*before, f"for i in range({rounds * 2 // 3}):", *after]


def _is_valid(source):
    with contextlib.suppress(Failure, SyntaxError), np.errstate(all="raise", under="ignore"):
        run_together(source, NumPyWorld())
        return True
    return False
