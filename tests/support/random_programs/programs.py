"""Draws a whole program: its shape, its dtype, its rules and its loops."""

import contextlib
import itertools
import math
import random
from typing import NamedTuple

import numpy as np

from .draft import Draft, Unfit
from .rules import RULES
from .worlds import Failure

MOST_VARIABLES = 8
LONG = None
SHAPES = [
    (LONG,), (LONG,), (LONG, LONG), (LONG, LONG), (LONG, LONG), (LONG, 2), (LONG, 3), (LONG, 9),
    (3, LONG), (4, LONG), (LONG, 4, 4), (LONG, 3, 3), (2, LONG, LONG), (LONG, LONG, 3),
    (LONG, 9, LONG), (LONG, 2, 3, 4), (2, LONG, 3, LONG),
]  # fmt: skip
DTYPES = {"float32": 18, "float64": 6, "int32": 3, "int8": 1, "float16": 1, "complex64": 1}
# Consecutive seeds share a structure, with other extents, offsets and scalars. They need few new
# kernels, and they find what the key of a cache leaves out.
VARIANTS = 2


class Size(NamedTuple):
    """A class of programs. NumPy's time limits the loops over larger arrays."""

    weight: int
    least: int  # elements of the first array
    most: int
    most_loops: int
    most_rounds: int
    share_with_memory_limit: float  # small arrays would vanish in its slack


SIZES = [
    Size(6, 1 << 6, 1 << 13, most_loops=2, most_rounds=60, share_with_memory_limit=0),
    Size(3, 1 << 14, 1 << 17, most_loops=2, most_rounds=40, share_with_memory_limit=0.6),
    Size(1, 1 << 19, 1 << 23, most_loops=1, most_rounds=3, share_with_memory_limit=0.5),
]


class Program(NamedTuple):
    source: str
    steps: int  # the lines that run, counted once for each round


def draw_shape(rng, numbers, least, most):
    """Return a shape of about `least` to `most` elements."""
    pattern, square, multiple = rng.choice(SHAPES), rng.random() < 0.4, rng.choice([1, 1, 4, 32])
    size = least * (most / least) ** numbers.random()
    side = (size / math.prod(filter(None, pattern))) ** (1 / pattern.count(LONG))
    skew = 1 if square or pattern.count(LONG) == 1 else numbers.uniform(0.4, 2.5)
    sides = iter([side * skew, side / skew])
    return tuple(n or math.ceil(max(next(sides), 5) / multiple) * multiple for n in pattern)


def apply_a_rule(d, rules):
    for chosen in d.rng.sample(rules, len(rules)):
        with contextlib.suppress(Unfit):
            chosen(d)
            return


def apply_rules(d, rules, count):
    for _ in range(count):
        apply_a_rule(d, rules)
        if d.chance(0.15):
            d.emit_rarely(f"finish_builds({d.choose(1, 3, 100)})")
        for name in d.variables[MOST_VARIABLES:]:
            if d.is_used(name):
                d.drop(name)


def carry(d, x):
    """Make what a round left in `x` count after the loop, which would else drop it unseen."""
    shape, dtype = d[x].shape, d[x].dtype
    fits = [name for name in d.candidates() if name in d.outer and d[name].shape == shape]
    if fits and d[fits[0]].dtype == dtype:
        total = fits[0]
    else:
        total = d.define_before_loop(d.data(shape, dtype))
    combined = f"{total} {'^' if dtype.kind == 'b' else '+'} {x}"
    d.emit(f"{total} = {d.wrapped(combined, dtype)}")
    if d.chance(0.7):
        d.drop(x)


def loop(d, rules, most_rounds):
    rounds = d.choose(3, d.rng.randint(3, most_rounds), d.rng.randint(3, most_rounds))
    with d.loop(rounds):
        apply_rules(d, rules, d.rng.randint(2, 4))
        for name in [name for name in d.variables if name not in d.outer]:
            if not d.is_used(name):
                carry(d, name)
        d.emit_rarely(f"finish_builds({d.choose(1, 100)})")


def conclude(d):
    """Read all that is left, and return the program."""
    if d.chance(0.3):
        d.emit_rarely(f"evaluate({', '.join(d.variables)})")
    results = [*d.variables, *(f"{name}.load()" for name in d.consumers)]
    if d["kept"]:
        results.append("*kept")
    for result in d.rng.sample(results, len(results)):
        d.emit_rarely(f"read({result})")
    d.world.close()
    return Program("\n".join(d.lines), d.steps)


def write_program(rng, numbers, largest):
    size = rng.choices(SIZES, [size.weight for size in SIZES])[0]
    shape = draw_shape(rng, numbers, min(size.least, largest), min(size.most, largest))
    d = Draft(rng, numbers, shape, rng.choices(list(DTYPES), DTYPES.values())[0])
    if d.chance(size.share_with_memory_limit):
        d.emit_rarely("limit_memory()")
    # With a few rules each, some programs run long with nothing that ends their waiting.
    rules = rng.choices(RULES, k=rng.choice([3, 6, 12, 24]))
    for _ in range(d.choose(1, 2)):
        d.define(d.data(d.shape, d.dtype))
    for _ in range(rng.randint(1, size.most_loops)):
        apply_rules(d, rules, rng.randint(0, 3))
        loop(d, rules, size.most_rounds)
    apply_rules(d, rules, rng.randint(0, 3))
    return conclude(d)


def draw_program(seed, largest):
    """Return the program of `seed`, whose values stay finite. `largest` bounds its first array."""
    for attempt in itertools.count():
        rng = random.Random(f"structure {seed // VARIANTS} {attempt}")
        numbers = random.Random(f"numbers {seed} {attempt}")
        try:
            with np.errstate(all="raise", under="ignore"):
                return write_program(rng, numbers, largest)
        except FloatingPointError:
            pass
        except Failure as failure:
            if failure.kind is not FloatingPointError:
                raise
