"""A lowered piece once its stores are known: only the instructions that they need."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import checks
from .affine import Form
from .lowering import Code, Instruction, Piece, reachable

# Indices run past the end by less than this margin below 2^31.
_MAX_32_BIT_INDEX = 2**31 - 2**24


class Store(NamedTuple):
    """Writes the result of an instruction to the element at `form` of a value."""

    value: int
    form: Form
    source: int


class Program(NamedTuple):
    """What each point of `shape` does."""

    shape: tuple[int, ...]
    instructions: list[Instruction]
    stores: list[Store]

    @property
    def operands(self) -> list[int]:
        """The instructions that have a position: loads and indices."""
        return [n for n, instruction in enumerate(self.instructions) if instruction.form]

    @property
    def forms(self) -> list[Form]:
        """The positions of the stores, then of the operands."""
        loaded = [instruction.form for instruction in self.instructions if instruction.form]
        return [store.form for store in self.stores] + loaded

    @property
    def structure(self) -> object:
        """All that its code depends on, apart from strides."""
        stores = [(store.value, store.source) for store in self.stores]
        return tuple([instruction[:4] for instruction in self.instructions]), tuple(stores)


def program_of(piece: Piece, outputs: Mapping[int, int | None]) -> Program:
    """Return the program that stores `outputs`, which map to the values whose memory they take."""
    by_storage = {piece.facts.storage[value]: value for value in outputs}
    stores, effects = [], []
    for (storage, form), result in piece.results.items():
        if storage not in by_storage:
            continue
        value = by_storage[storage]
        if piece.instructions[result].code == Code.STORE_IF:
            effects.append(result)
        elif not checks.keeps_value(piece, form, result, {outputs[value]}.__contains__):
            stores.append(Store(value, form, result))
    instructions = [
        i._replace(detail=by_storage.get(i.detail)) if i.code == Code.STORE_IF else i
        for i in piece.instructions
    ]
    return pruned(Program(piece.shape, instructions, stores), effects)


def pruned(program: Program, roots: Sequence[int]) -> Program:
    """Return `program` with only the instructions that its stores and `roots` need."""
    kept = reachable(program.instructions, [*roots, *[store.source for store in program.stores]])
    numbers = {old: new for new, old in enumerate(kept)}
    instructions = [
        Instruction(code, dtype, tuple([numbers[n] for n in arguments]), detail, form, own)
        for code, dtype, arguments, detail, form, own in map(program.instructions.__getitem__, kept)
    ]
    stores = [store._replace(source=numbers[store.source]) for store in program.stores]
    return Program(program.shape, instructions, stores)


def is_wide(programs: Sequence[Program]) -> bool:
    """Whether an index or an offset may need more than 31 bits."""
    for program in programs:
        extents, lookups = program.shape, 0
        for code, _, arguments, _, _, numbers in program.instructions:
            if code == Code.LOOKUP:
                ranges = [program.instructions[n].numbers[0] for n in arguments[1:]]
                lookups = max(
                    lookups, sum(abs(a * b) for a, b in zip(numbers, ranges, strict=True))
                )
        reaches = [
            abs(constant) + sum([abs(step) * extents[n] for n, step in terms])
            for constant, terms in program.forms
        ]
        if max([math.prod(extents), *reaches]) + lookups > _MAX_32_BIT_INDEX:
            return True
    return False
