"""Turns values into the instructions that compute one of their elements.

Asking for the element of a value at an affine position pushes that position through its reads, down
to stored values. Equal instructions are made once, so equal work and equal loads merge.
"""

import copy
import math
from collections.abc import Generator, Iterable, Sequence
from enum import IntEnum
from itertools import product
from typing import Any, NamedTuple, Self, TypeAlias

from .._spec import dtypes
from .._spec.dtypes import DType
from . import affine, fold_order
from .affine import Form, NotAffine
from .axes import Axis, collapse
from .facts import Facts
from .graph import Argument, Flag, Kind, Value


class Code(IntEnum):
    """What an instruction does, and what its `detail` holds."""

    LOAD = 0  # the element at `form` of the stored value `detail`
    INDEX = 1  # `form` itself
    SCALAR = 2  # the argument at position `detail`
    UNDEFINED = 3
    APPLY = 4  # an op's name and its promoted dtype
    POSITION = 5  # an index, counted from the front of an axis of `numbers[0]`
    LOOKUP = 6  # the element of the stored value `detail` at the arguments times `numbers`
    SERIAL_FOLD = 7  # the fold's name, its correction, and for each lane the elements' positions
    FOLD = 8  # the value `detail`, which threads fold together
    STORE_IF = 9  # at a position of the storage `detail`, under a condition, a value
    SCAN = 10  # the value `detail`


class Instruction(NamedTuple):
    """One step of a kernel. `form` and `numbers` reach the kernel as arguments."""

    code: Code
    dtype: DType
    arguments: tuple[int, ...] = ()  # earlier instructions
    detail: Any = None
    form: Form | None = None
    numbers: tuple[int, ...] = ()


class Slot(NamedTuple):
    """What a kernel computes at each point of its domain: one element of `value`."""

    value: int
    form: Form
    # For a patch, the same element's position in its region. For a fold that threads share, the
    # position of the point in the fold's shape.
    point: Form | None = None


class TooLarge(Exception):
    """The instructions outgrow one kernel."""


class Conflict(Exception):
    """The work cannot share a kernel, or would be repeated in it."""


class BetterStored(Conflict):
    """The operand of a fold or a scan should be stored first."""


# Yields the value and the position of each element that it needs, and gets its instruction back.
_Visit: TypeAlias = Generator[tuple[int, Form], int, int]

# A piece with less than this share of a value's elements may compute them a second time.
_NEGLIGIBLE = 1 / 8


class Piece:
    """A box of a kernel's domain, all of whose points run the same instructions."""

    def __init__(self, facts: Facts, starts: tuple[int, ...], shape: tuple[int, ...]) -> None:
        self.facts, self.starts, self.shape = facts, starts, shape
        self.size = math.prod(shape)
        self.extents = dict(enumerate(shape))
        self.instructions: list[Instruction] = []
        self.results: dict[tuple[int, Form], int] = {}  # of the slots, by storage and position
        self._numbers: dict[Instruction, int] = {}
        self._elements: dict[tuple[int, Form], int] = {}
        self._members: frozenset[int] = frozenset()
        # A variable that has one value drops out of every form.
        self._variables = [
            Form(start, ((number, 1),) if extent > 1 else ())
            for number, (start, extent) in enumerate(zip(starts, shape, strict=True))
        ]

    def copy(self) -> Self:
        """Return a piece to which more can be added without a change to this one."""
        other = copy.copy(self)
        other.extents, other.instructions = self.extents.copy(), self.instructions.copy()
        other.results, other._numbers = self.results.copy(), self._numbers.copy()
        other._elements = self._elements.copy()
        return other

    def halves(self, variable: int, at: int) -> list["Piece"]:
        """Return empty pieces for the positions of `variable` before `at`, and for the rest."""
        halves = []
        for skip, extent in ((0, at), (at, self.shape[variable] - at)):
            starts, shape = list(self.starts), list(self.shape)
            starts[variable] += skip
            shape[variable] = extent
            halves.append(Piece(self.facts, tuple(starts), tuple(shape)))
        return halves

    def add(self, slot: Slot, members: frozenset[int]) -> None:
        """Compute `slot`. `members` are the other values that the kernel computes in full."""
        self._members = members - {slot.value}
        form = affine.substitute(slot.form, self._variables)
        if slot.point is None:
            result = self._run(self._element(slot.value, form))
        else:
            point = affine.substitute(slot.point, self._variables)
            result = self._run(self._own(slot.value, point))
            if self.instructions[result].code != Code.STORE_IF:
                self._elements[slot.value, form] = result
        self.results[self.facts.storage[slot.value], form] = result

    def _emit(self, instruction: Instruction) -> int:
        number = self._numbers.setdefault(instruction, len(self.instructions))
        if number == len(self.instructions):
            self.instructions.append(instruction)
            if number >= self.facts.tuning.most_instructions:
                raise TooLarge
        return number

    def _run(self, root: _Visit) -> int:
        """Drive the visits with a stack of our own: a chain is longer than Python lets calls be."""
        stack: list[tuple[_Visit, tuple[int, Form] | None]] = [(root, None)]
        result: int | None = None
        while True:
            visit, element = stack[-1]
            try:
                needed = next(visit) if result is None else visit.send(result)
            except StopIteration as done:
                result = int(done.value)
                if element is None:
                    return result
                self._elements[element] = result
                stack.pop()
                continue
            except NotAffine as error:
                # Blame the last value of the chain of updates, which is the one to store.
                storage = self.facts.storage
                values = [element[0] for _, element in stack if element is not None]
                blamed = [n for n in values if storage[n] == storage[values[-1]]]
                error.value = max(blamed, default=-1)
                raise
            result = self._elements.get(needed)
            if result is None:
                stack.append((self._visit(*needed), needed))

    def _element(self, number: int, form: Form) -> _Visit:
        return (yield number, form)

    def _visit(self, number: int, form: Form) -> _Visit:
        facts = self.facts
        value = facts.graph[number]
        if number in facts.stored:
            return self._load(number, form)
        if value.flags & Flag.MASKED or value.kind == Kind.SCAN:
            raise Conflict
        if value.kind == Kind.EMPTY:
            return self._emit(Instruction(Code.UNDEFINED, value.dtype))
        if value.kind == Kind.IOTA:
            return self._iota(form)
        if value.kind == Kind.FOLD:
            self._refuse_repeats(number)
            return (yield from self._serial_fold(number, form))
        axes = facts.axes(number)
        shape = [axis.extent for axis in axes]
        if value.region is None:
            coordinates = affine.unravel(form, shape, self.extents)
        else:
            strides = [axis.strides[-1] for axis in axes]
            inside = affine.locate(form, value.region.offset, shape, strides, self.extents)
            if inside is None:
                if number not in facts.patches and value.replaced not in facts.stored:
                    self._refuse_repeats(number)
                return (yield value.replaced, form)
            coordinates = inside
        self._refuse_repeats(number)
        return (yield from self._apply(value, self._forms(number, axes, coordinates)))

    def _own(self, number: int, point: Form) -> _Visit:
        """Visit a point of a patch's region or of the shape of a fold or a scan."""
        value, axes = self.facts.graph[number], self.facts.axes(number)
        coordinates = affine.unravel(point, [axis.extent for axis in axes], self.extents)
        result = yield from self._apply(value, self._forms(number, axes, coordinates))
        if value.kind == Kind.FOLD:
            return self._emit(Instruction(Code.FOLD, value.dtype, (self._widened(result),), number))
        if value.kind == Kind.SCAN:
            return self._emit(Instruction(Code.SCAN, value.dtype, (result,), number))
        return result

    def _refuse_repeats(self, number: int) -> None:
        if number not in self._members:
            return
        value = self.facts.graph[number]
        elements = value.points if number in self.facts.patches else value.size
        if self.facts.is_teamwork(number) or self.size > _NEGLIGIBLE * elements > 1:
            raise Conflict

    def _forms(self, number: int, axes: Sequence[Axis], coordinates: list[Form]) -> list[Form]:
        """Return the position of each read of a value, at these coordinates along `axes`."""
        return [
            affine.combine(read.offset, [axis.strides[k] for axis in axes], coordinates)
            for k, read in enumerate(self.facts.reads[number])
        ]

    def _apply(self, value: Value, forms: list[Form]) -> _Visit:
        """Visit the op of `value`, whose reads are at `forms`."""
        if value.kind == Kind.GATHER:
            return (yield from self._gather(value, forms))
        arguments, positions = [], iter(forms)
        for operand in value.operands:
            if type(operand) is Argument:
                scalar = Instruction(Code.SCALAR, operand.dtype, (), operand.position)
                arguments.append(self._emit(scalar))
            else:
                arguments.append((yield operand[0], next(positions)))
        assert value.result is not None
        if value.op.name == "cast":
            return self._cast(arguments[0], value.result)
        if value.flags & Flag.MASKED:
            where = self._emit(Instruction(Code.INDEX, dtypes.int64, form=forms[-1]))
            chosen = (where, arguments[0], self._cast(arguments[1], value.dtype))
            storage = self.facts.storage[value.replaced]
            return self._emit(Instruction(Code.STORE_IF, value.dtype, chosen, storage))
        detail = (value.op.name, value.promoted)
        return self._emit(Instruction(Code.APPLY, value.result, tuple(arguments), detail))

    def _cast(self, argument: int, dtype: DType) -> int:
        if self.instructions[argument].dtype == dtype:
            return argument
        return self._emit(Instruction(Code.APPLY, dtype, (argument,), ("cast", dtype)))

    def _widened(self, element: int) -> int:
        is_half = self.instructions[element].dtype in dtypes.HALF
        return self._cast(element, dtypes.float32) if is_half else element

    def _gather(self, value: Value, forms: list[Form]) -> _Visit:
        source, *indices = value.reads
        strides, coordinates = [1], [forms[0]]
        for read, form, (extent, stride) in zip(indices, forms[1:], value.indexed, strict=True):
            index = yield read.value, form
            if extent > 1:
                position = self._emit(
                    Instruction(Code.POSITION, dtypes.int64, (index,), numbers=(extent,))
                )
                self.extents[~position] = extent
                strides.append(stride)
                coordinates.append(affine.variable(~position))
        return (yield source.value, affine.combine(0, strides, coordinates))

    def _address(self, form: Form) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the instructions and the coefficients whose products add up to `form`."""
        loaded = [(~number, coefficient) for number, coefficient in form.terms if number < 0]
        static = form._replace(terms=form.terms[len(loaded) :])
        index = self._emit(Instruction(Code.INDEX, dtypes.int64, form=static))
        return (index, *[number for number, _ in loaded]), tuple([c for _, c in loaded])

    def _load(self, number: int, form: Form) -> int:
        dtype = self.facts.graph[number].dtype
        if not form.terms or form.terms[0][0] >= 0:
            return self._emit(Instruction(Code.LOAD, dtype, (), number, form))
        arguments, numbers = self._address(form)
        return self._emit(Instruction(Code.LOOKUP, dtype, arguments, number, None, numbers))

    def _iota(self, form: Form) -> int:
        arguments, numbers = self._address(form)
        if not numbers:
            return arguments[0]
        return self._emit(Instruction(Code.LOOKUP, dtypes.int64, arguments, None, None, numbers))

    def _serial_fold(self, number: int, form: Form) -> _Visit:
        """Visit every element of one short fold, which follows the order of a parallel one."""
        value, reads = self.facts.graph[number], self.facts.reads[number]
        assert value.fold is not None and number in self.facts.serial
        axes = [
            Axis(extent, tuple([read.strides[at] for read in reads]))
            for at, extent in enumerate(value.shape)
        ]
        kept = collapse([a for at, a in enumerate(axes) if at not in value.axes], len(reads))
        folded = [axes[at] for at in value.axes]
        outer = affine.unravel(form, [axis.extent for axis in kept], self.extents)
        elements = []
        for inner in product(*[range(axis.extent) for axis in folded]):
            forms = self._forms(number, kept + folded, outer + [Form(at) for at in inner])
            elements.append(self._widened((yield from self._apply(value, forms))))
        order = fold_order.order_by_shape(self.facts.target, value.shape, value.axes)
        detail = (value.fold.name, value.correction, fold_order.positions_by_lane(order))
        return self._emit(Instruction(Code.SERIAL_FOLD, value.dtype, tuple(elements), detail))


def reachable(instructions: Sequence[Instruction], roots: Iterable[int]) -> list[int]:
    """Return the instructions that `roots` need, themselves included, in order."""
    needed = set(roots)
    for number in reversed(range(len(instructions))):
        if number in needed:
            needed.update(instructions[number].arguments)
    return sorted(needed)
