"""A program that is being written, and the pieces of source that its rules share.

Each line runs on NumPy as it is added, so the variables tell their shapes and dtypes. No device
takes part, and a seed gives the same program whatever gpkit_xp does.
"""

import ast
import collections
import contextlib
import math
import re

import numpy as np

from .worlds import NumPyWorld

# Elementwise formulas for each kind of dtype: `x` and `y` are arrays, and `c` is a scalar.
_NUMERIC = ["-{x}", "{x} + {y}", "{y} - {x}", "{c} - {x}"]
_REAL = [
    *_NUMERIC,
    "{x} * {c}",
    "{x} * {y}",
    "{x} * {c} + {y}",  # a fused multiply-add would round once
    "abs({x}) - {c}",
    "xp.maximum({x}, {y})",
    "xp.where({y} > {c}, {x}, -{x})",
]
FORMULAS = {
    "b": ["~{x}", "{x} ^ {y}", "{x} & {y}", "{x} | {y}"],
    "i": [*_REAL, "{x} ^ {y}", "{x} // 3", "{x} % 7"],
    "f": [
        *_REAL,
        "{x} / {c}",
        "{x} / (abs({y}) + 1.5)",
        "{x} - xp.floor({y})",
        "xp.sqrt(abs({x}))",
        "xp.tanh({x})",
        "xp.exp(-abs({x}))",
        "xp.log1p(abs({x}))",
    ],
    "c": [*_NUMERIC, "xp.conj({x})", "xp.multiply({x}, {y})"],
}
# These keep values small. Unlike a contraction, they do not forget a wrong bit of an early round.
WRAPS = ["({x}) * 1.3 % 2.5 - 1.2", "xp.sin(({x}) * 2.7)"]


class Unfit(Exception):
    """The rule at hand finds no variable that suits it."""


def axis_key(axis, part):
    """Return the index that applies `part` to one axis."""
    return ", ".join([":"] * axis + [str(part), "..."])


def is_writable(x):
    return x.flags.writeable


class Draft:
    """`rng` draws the structure of the program, and `numbers` its extents, offsets and scalars."""

    def __init__(self, rng, numbers, shape, dtype):
        self.rng, self.numbers = rng, numbers
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.world = NumPyWorld()
        self.lines = []
        self.steps = 0
        self.variables = []  # the names of the arrays, the one that changed last first
        self.consumers = []
        self.names = collections.Counter()
        self.rounds = None  # of the loop that is open
        self.outer = set()  # the names from before that loop, which must last through it

    def __getitem__(self, expression):
        return eval(expression, self.world.scope)

    def chance(self, probability):
        return self.rng.random() < probability

    def choose(self, *options):
        return self.rng.choice(options)

    # Lines.

    def emit(self, line):
        """Add a line, which runs in every round."""
        line = ast.unparse(ast.parse(line))  # without needless parentheses
        self._add(line)
        self.steps += 0 if line.startswith("del ") else self.rounds or 1

    def emit_rarely(self, line):
        """Add a line that binds no name. In a loop it runs in some rounds only."""
        if self.rounds:
            period = self.choose(2, 5, self.rounds)
            line = f"if i % {period} == {self.numbers.randrange(period)}: {line}"
        self._add(line)

    def _add(self, line):
        self.world.run(0, line, line)
        self.lines.append("    " + line if self.rounds else line)

    @contextlib.contextmanager
    def loop(self, rounds):
        """Make the lines of this block the body of a loop."""
        self.rounds, self.outer = rounds, {*self.variables, *self.consumers}
        self.header = len(self.lines)
        self.lines.append(f"for i in range({rounds}):")
        yield
        body = [line.strip() for line in self.lines[self.header + 1 :]]
        codes = [compile(line, "<program>", "exec") for line in body]
        for i in range(1, rounds):
            for line, code in zip(body, codes, strict=True):
                self.world.run(i, line, code)
        if not body:
            del self.lines[self.header]
        self.rounds, self.outer = None, set()

    def define_before_loop(self, expression):
        name = self.new_name("x")
        line = f"{name} = {expression}"
        self.world.run(0, line, line)
        self.lines.insert(self.header, line)
        self.header += 1
        self.variables.append(name)
        self.outer.add(name)
        return name

    def is_used(self, name):
        """Whether any line but its definition mentions a variable."""
        return sum(bool(re.search(rf"\b{name}\b", line)) for line in self.lines) > 1

    # Variables.

    def new_name(self, letter):
        self.names[letter] += 1
        return f"{letter}{self.names[letter]}"

    def define(self, expression):
        """Give an array a new name."""
        name = self.new_name("x")
        self.emit(f"{name} = {expression}")
        self.variables.insert(0, name)
        return name

    def derive(self, x, expression):
        """Keep an array that was made from the variable `x`, which is often dropped then."""
        name = self.define(expression)
        if self.chance(0.4):
            self.drop(x)
        return name

    def update(self, x, expression):
        """Keep a new array with the shape and dtype of the variable `x`, often under its name."""
        if self.chance(0.4):
            return self.derive(x, expression)
        self.emit(f"{x} = {self.wrapped(expression, self[x].dtype)}")
        self.touch(x)
        return x

    def touch(self, x):
        self.variables.remove(x)
        self.variables.insert(0, x)

    def drop(self, name):
        if name not in self.outer:
            self.emit(f"del {name}")
            (self.consumers if name in self.consumers else self.variables).remove(name)

    def candidates(self):
        """Return the variables in a random order that favours recent ones, which makes chains."""
        ranked = [(rank * self.rng.random(), name) for rank, name in enumerate(self.variables, 1)]
        return [name for _, name in sorted(ranked)]

    def pick(self, *conditions, kinds="bifc", ndim=0):
        """Return a variable of at least `ndim` axes that meets the conditions."""
        for name in self.candidates():
            x = self[name]
            if x.dtype.kind in kinds and x.ndim >= ndim and all(met(x) for met in conditions):
                return name
        raise Unfit

    def has_room(self, factor):
        """Return the condition that an array may grow by `factor`."""
        return lambda x: x.size * factor <= max(2 * math.prod(self.shape), 4096)

    # Numbers.

    def scalar(self, dtype):
        if dtype.kind == "b":
            return self.choose("True", "False")
        moves = self.rounds and self.chance(0.2)
        if dtype.kind == "i":
            return "(i % 5 - 2)" if moves else f"({self.numbers.choice([-5, -3, 2, 3, 7])})"
        return "(0.01 * i + 0.6)" if moves else f"({self.numbers.choice([-1.1, -0.7, 0.9, 1.3])})"

    def position(self, extent):
        """Return an index into an axis: often an end, and in a loop often one that moves."""
        if self.rounds and self.chance(0.4):
            return f"(i + {self.numbers.randrange(3)}) % {extent}"
        return str(self.numbers.choice([0, -1, self.numbers.randrange(extent)]))

    def axis(self, x):
        return self.rng.randrange(self[x].ndim)

    def window(self, extent, length):
        """Return a slice of `length` elements of an axis."""
        step = self.choose(1, 1, 1, 1, -1, 2, 2, -2, 3)
        if (length - 1) * abs(step) >= extent:
            step = -1 if step == -1 else 1
        span = (length - 1) * abs(step) + 1
        low = self.numbers.choice([0, extent - span, self.numbers.randint(0, extent - span)])
        high = low + span
        if step > 0:
            ends = [low or "", high if high < extent else ""]
        else:
            ends = [high - 1 if high < extent else "", low - 1 if low else ""]
        return ":".join(map(str, ends if step == 1 else [*ends, step]))

    def windows(self, shape, lengths):
        return ", ".join(map(self.window, shape, lengths))

    def part_of(self, shape):
        """Return a shape that fits inside `shape`."""
        return tuple(max(self.choose(n, n, n - 1, n - 2, n // 2, n // 3), 1) for n in shape)

    def region(self, shape):
        """Return a basic index: a block, a row or a column, or one element."""
        parts = list(map(self.window, shape, self.part_of(shape)))
        count = self.choose(0, 0, 1, 1, len(shape))
        for axis in self.rng.sample(range(len(shape)), min(count, len(shape))):
            parts[axis] = self.position(shape[axis])
        return ", ".join(parts) or "..."

    # Expressions.

    def data(self, shape, dtype):
        seed = self.numbers.randrange(100)
        return f"data({f'{seed} + i % 3' if self.rounds else seed}, {shape}, xp.{dtype})"

    def cast(self, expression, source, dtype):
        if source == dtype:
            return expression
        if source.kind == "c":
            part = self.choose("real", "imag", "abs")
            return self.cast(f"xp.{part}({expression})", np.dtype("float32"), dtype)
        if dtype.kind == "b":
            return f"(({expression}) > 0)"
        if source.kind == "f" and dtype.kind == "i":
            expression = f"({expression}) * 9.0"
        if source.kind == "i" and dtype.kind != "i":
            expression = f"({expression}) % 5"
        return f"xp.astype({expression}, xp.{dtype})"

    def fitted(self, x, shape):
        """Return the variable `x`, or a view of it, that broadcasts to `shape`; else None."""
        own = self[x].shape
        if len(own) > len(shape):
            return None
        last = shape[len(shape) - len(own) :]
        if all(n in (1, wanted) for n, wanted in zip(own, last, strict=True)):
            return x
        if own == shape[: len(own)]:
            return f"{x}[...{', None' * (len(shape) - len(own))}]"
        if own[:-2] + own[:-3:-1] == last:
            return f"{x}.mT"
        if all(n >= wanted for n, wanted in zip(own, last, strict=True)):
            return f"{x}[{self.windows(own, last)}]"
        return None

    def operand(self, shape, dtype, beside=None):
        """Return an array that broadcasts to `shape`, and has `dtype`.

        To stand `beside` another in a formula it may be narrower, and is seldom that same array.
        """
        for name in self.candidates():
            wanted = self.chance(0.1 if name == beside else 0.9)
            if wanted and (expression := self.fitted(name, shape)):
                own = self[name].dtype
                if beside and own.kind == dtype.kind and own.itemsize < dtype.itemsize:
                    return expression
                return self.cast(expression, own, dtype)
        return self.data(shape, dtype)

    def formula(self, x, like=None):
        """Return an elementwise function of `x`, with its shape and dtype, or those of `like`."""
        like = self[x] if like is None else like
        for _ in range(self.choose(1, 1, 1, 2, 3)):
            x = self.rng.choice(FORMULAS[like.dtype.kind]).format(
                x=f"({x})",
                y=self.operand(like.shape, like.dtype, beside=x),
                c=self.scalar(like.dtype),
            )
        return f"({x})"

    def perhaps_formula(self, x):
        return self.formula(x) if self.chance(0.5) else x

    def value_for(self, target):
        """Return something that may be written to the array `target`."""
        if self.chance(0.2):
            return self.scalar(target.dtype)
        value = self.operand(target.shape, target.dtype)
        if self.chance(0.4):
            return value
        return self.wrapped(self.formula(value, target), target.dtype)

    def mask(self, x):
        """Return a boolean array of the shape of `x`."""
        return self.cast(self.perhaps_formula(x), self[x].dtype, np.dtype("bool"))

    def wrapped(self, expression, dtype):
        """Keep a value that a loop feeds back from growing or dying away."""
        if self.rounds and dtype.kind == "f":
            return self.rng.choice(WRAPS).format(x=expression)
        return expression
