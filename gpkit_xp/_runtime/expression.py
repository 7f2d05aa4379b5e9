"""Expressions: what a map or a reduction computes for each element."""

from functools import lru_cache
from typing import NamedTuple

from .._spec.dtypes import DType, from_code
from .._spec.folds import Fold
from .._spec.ops import TABLE, Op
from .view import View

# An encoded operand is a byte: one of these bases plus its position among its own kind.
INPUT, SCALAR, STEP = 0, 64, 128


class Step(NamedTuple):
    """One op. Its operands (bar a condition) are converted to `promoted` first.

    `operands` are positions in the list of all values: the inputs, the scalars, then the steps.
    """

    op: Op
    promoted: DType
    dtype: DType
    operands: tuple[int, ...]


class Expression(NamedTuple):
    """A straight-line program. `outputs` are positions in the list of all values."""

    inputs: tuple[DType, ...]
    scalars: tuple[DType, ...]
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]

    @property
    def dtypes(self) -> tuple[DType, ...]:
        """The dtype of every value."""
        return (*self.inputs, *self.scalars, *(step.dtype for step in self.steps))

    @property
    def output_dtypes(self) -> tuple[DType, ...]:
        """The dtype of every output."""
        dtypes = self.dtypes
        return tuple(dtypes[value] for value in self.outputs)


class Request(NamedTuple):
    """A map or a reduction to plan. The plan serves every later call with the same layout.

    A plan is run on a list of operands: the outputs, the inputs, the scalars, then its scratch.
    """

    expression: Expression
    shape: tuple[int, ...]
    outputs: list[View]
    inputs: list[View]  # each broadcasts to `shape`
    fold: Fold | None  # None for a map
    axes: tuple[int, ...]  # the axes that are folded, in order
    correction: float  # what var and std subtract from the count


@lru_cache(maxsize=4096)
def decode(inputs: bytes, scalars: bytes, steps: bytes, outputs: bytes) -> Expression:
    """Build the expression that the core encoded.

    `inputs` and `scalars` hold dtype codes. Each step is six bytes: the op, the promoted dtype, the
    result's dtype and three operands. `outputs` holds operands.
    """
    starts = {INPUT: 0, SCALAR: len(inputs), STEP: len(inputs) + len(scalars)}

    def positions(operands: bytes) -> tuple[int, ...]:
        return tuple(starts[byte & ~63] + (byte & 63) for byte in operands)

    def step(row: bytes) -> Step:
        op = TABLE[row[0]]
        return Step(op, from_code(row[1]), from_code(row[2]), positions(row[3 : 3 + op.arity]))

    return Expression(
        tuple(map(from_code, inputs)),
        tuple(map(from_code, scalars)),
        tuple(step(steps[start : start + 6]) for start in range(0, len(steps), 6)),
        positions(outputs),
    )
