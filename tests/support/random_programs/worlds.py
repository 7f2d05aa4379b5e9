"""Runs one program in every world, and compares what it reads there.

A program is Python source: simple statements, and loops `for i in range(n):` that do not nest.
Beside `xp` it has the names that `World.scope` lists.

Only the unfused world is watched step by step. The fused ones run alone afterwards, and are read
only where the program says so, because looking at an array would end its waiting.
"""

import ast
import collections
import contextlib
import functools
import gc
import traceback
import types
import warnings

import numpy as np

import gpkit_xp as xp
from gpkit_xp import extensions

from . import internals, oracle
from .consumer import Consumer

FUSED = {"default": "1", "forced": "force"}  # in this order, or the default finds all kernels built

# What a fused world may take beyond the peak of the unfused one. It may hold other blocks, which
# the pool rounds up by at most an eighth, and the scratch of several folds at once.
ROUNDING_SLACK = 1 / 8
SCRATCH_SLACK = 32 << 10


class Failure(AssertionError):
    """A program went wrong in `world`."""

    def __init__(self, world, line, error):
        super().__init__(f"in the {world} world, at `{line}`: {type(error).__name__}: {error}")
        self.world = world
        self.kind = type(error)


@functools.lru_cache(maxsize=8)
def values(seed, shape, dtype):
    """Return random values of order 1, or small integers. The caller must not change them."""
    rng = np.random.default_rng(seed)
    drawn = rng.uniform(-2, 2, shape)
    if dtype.kind == "c":
        drawn = drawn + 1j * rng.uniform(-2, 2, shape)
    return np.asarray({"b": drawn > 0, "i": drawn * 20}.get(dtype.kind, drawn)).astype(dtype)


def refused(function, *arguments, **options):
    """Require that the call itself raises IndexError."""
    try:
        function(*arguments, **options)
    except IndexError:
        return
    raise AssertionError("an index out of range was accepted")


def steps(source):
    """Yield the round, the line and the code of each statement, in the order in which they run."""
    for statement in ast.parse(source).body:
        is_loop = isinstance(statement, ast.For)
        body = statement.body if is_loop else [statement]
        lines = [ast.unparse(part) for part in body]
        codes = [compile(line, "<program>", "exec") for line in lines]
        for i in range(statement.iter.args[0].value if is_loop else 1):
            for line, code in zip(lines, codes, strict=True):
                yield i, line, code


class World:
    """The variables of one run of a program. A call that only affects scheduling does nothing."""

    def __init__(self, name, namespace, consumer):
        self.name = name
        self.scope = {
            "xp": namespace,
            "data": self.data,
            "values": values,
            "read": self.read,
            "kept": [],
            "refused": refused,
            "Consumer": consumer,
            "evaluate": self.evaluate,
            "synchronize": self.synchronize,
            "starve": self.starve,
            "finish_builds": self.finish_builds,
            "limit_memory": self.limit_memory,
        }

    def run(self, i, line, code):
        self.scope["i"] = i
        try:
            exec(code, self.scope)
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # their arrays would burden the next run
            raise Failure(self.name, line, error) from error

    def close(self):
        self.scope.clear()

    def data(self, seed, shape, dtype):
        """Return a new array of random values."""
        raise NotImplementedError

    def read(self, *arrays):
        """Bring arrays to the host, to be compared among the worlds."""
        raise NotImplementedError

    def evaluate(self, *arrays):
        """As in `extensions`."""

    def synchronize(self):
        """As in `extensions`."""

    def starve(self, nbytes, *arrays):
        """Try to evaluate arrays with only `nbytes` to spare. A MemoryError must lose nothing."""

    def finish_builds(self, count):
        """Let this many background builds finish."""

    def limit_memory(self):
        """As the first line: allow no more memory than the program needs unfused."""


class NumPyWorld(World):
    """Checks the `answers` of the unfused world, or with None just runs."""

    def __init__(self, answers=None):
        super().__init__("NumPy", oracle.namespace(answers), oracle.Consumer)
        self.answers = answers

    def data(self, seed, shape, dtype):
        return oracle.dense(values(seed, shape, dtype))

    def read(self, *arrays):
        if self.answers is not None:
            for x in arrays:
                oracle.require_equal(self.answers.popleft(), x)


class DeviceWorld(World):
    def __init__(self, name, **functions):
        names = vars(xp) | {"float16": extensions.float16, "linalg": xp.linalg} | functions
        super().__init__(name, types.SimpleNamespace(**names), Consumer)

    def data(self, seed, shape, dtype):
        return extensions.from_numpy(values(seed, shape, dtype))

    def read(self, *arrays):
        for x in arrays:
            self.observe(x if isinstance(x, np.ndarray) else extensions.to_numpy(x))

    def observe(self, got):
        raise NotImplementedError


class UnfusedWorld(DeviceWorld):
    """Leaves `answers` for the NumPy world, and `reads` and `room` for the fused ones."""

    def __init__(self):
        answering = {name: functools.partial(self.answer, name) for name in oracle.ROUNDED}
        super().__init__("unfused", **answering)
        self.answers = collections.deque()
        self.reads = []
        self.in_use_before = None
        self.room = None

    def answer(self, name, *operands, **options):
        result = getattr(xp, name)(*operands, **options)
        self.answers.append(extensions.to_numpy(result))
        return result

    def observe(self, got):
        self.answers.append(got)
        self.reads.append(got)

    def limit_memory(self):
        gc.collect()  # an array of an earlier test that died later would hide part of the peak
        internals.reset_peak()
        self.in_use_before = extensions.memory_info().in_use

    def close(self):
        super().close()
        if self.in_use_before is not None:
            needed = extensions.memory_info().peak - self.in_use_before
            self.room = needed + int(needed * ROUNDING_SLACK) + SCRATCH_SLACK


class FusedWorld(DeviceWorld):
    """Must read the bits that `unfused` has read."""

    def __init__(self, name, unfused):
        super().__init__(name)
        self.expected = iter(unfused.reads)
        self.room = unfused.room
        self.limit_before = extensions.memory_info().limit

    def observe(self, got):
        expected = next(self.expected)
        oracle.require_equal(got, expected)
        # Equal values can differ only in the sign of a zero, or in the bits of a NaN.
        for part in (np.real, np.imag) if got.dtype.kind in "fc" else ():
            flipped = np.signbit(part(got)) != np.signbit(part(expected))
            assert not np.any(flipped & (part(got) == 0)), "a zero has the other sign"

    def evaluate(self, *arrays):
        extensions.evaluate(*arrays)

    def synchronize(self):
        extensions.synchronize()

    def starve(self, nbytes, *arrays):
        memory = extensions.memory_info()
        extensions.set_memory_limit(min(memory.in_use + nbytes, memory.limit))
        with contextlib.suppress(MemoryError):
            extensions.evaluate(*arrays)
        extensions.set_memory_limit(memory.limit)

    def finish_builds(self, count):
        internals.finish_builds(count)

    def limit_memory(self):
        extensions.set_memory_limit(extensions.memory_info().in_use + self.room)

    def close(self):
        super().close()
        extensions.set_memory_limit(self.limit_before)


def run_together(source, *worlds):
    """Run each step of a program in one world after another."""
    try:
        for step in steps(source):
            for world in worlds:
                world.run(*step)
    finally:
        for world in worlds:
            world.close()


def check(source, fused=tuple(FUSED)):
    """Run a program on the default device and on NumPy, and raise `Failure` if they disagree."""
    with warnings.catch_warnings(action="error"), np.errstate(all="ignore"):
        unfused = UnfusedWorld()
        with internals.fusion("0"):
            run_together(source, unfused, NumPyWorld(unfused.answers))
        for name in fused if extensions.get_device_capabilities().has_fusion else ():
            with internals.fusion(FUSED[name]), internals.holding_builds():
                run_together(source, FusedWorld(name, unfused))
            internals.finish_builds()
