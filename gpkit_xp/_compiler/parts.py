"""A *part* of a kernel: one domain of loop variables, and the slots that are computed over it."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, Self

from . import affine
from .affine import Factor, Form, NotAffine, Split
from .axes import Axis, collapse
from .facts import Facts
from .graph import dense_strides
from .lowering import Piece, Slot


class Part(NamedTuple):
    """A domain, cut into pieces. In a fold's part the first `kept` variables pick the result."""

    shape: tuple[int, ...]
    kept: int | None = None
    slots: tuple[Slot, ...] = ()
    pieces: tuple[Piece, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def position(self, first: int = 0, last: int | None = None) -> Form:
        """Return the flat position among the variables from `first` to `last`."""
        numbers = range(len(self.shape))[first:last]
        strides = dense_strides(self.shape[first:last])
        return affine.combine(0, strides, [affine.variable(number) for number in numbers])

    def with_slots(
        self, facts: Facts, members: frozenset[int], make: Callable[[Self], Sequence[Slot]]
    ) -> Self:
        """Return the part with the slots that `make` gives for it, cut up as far as they need."""
        part = self
        while True:
            try:
                return part._lowered(facts, members, tuple(make(part)))
            except Factor as factor:
                part = part._factored(factor)

    def _lowered(self, facts: Facts, members: frozenset[int], new: tuple[Slot, ...]) -> Self:
        slots, whole = self.slots + new, (0,) * len(self.shape)
        waiting = [(piece.copy(), new) for piece in self.pieces]
        waiting = waiting or [(Piece(facts, whole, self.shape), slots)]
        pieces: list[Piece] = []
        while waiting:
            piece, missing = waiting.pop()
            try:
                for slot in missing:
                    piece.add(slot, members)
            except Split as split:
                if self.kept is not None or len(pieces) + len(waiting) >= facts.tuning.most_pieces:
                    raise
                waiting += [(half, slots) for half in piece.halves(split.variable, split.at)]
            else:
                pieces.append(piece)
        return self._replace(slots=slots, pieces=tuple(pieces))

    def _factored(self, factor: Factor) -> Self:
        at, inner = factor.variable, factor.extent
        if self.shape[at] % inner or self.shape[at] == inner:
            raise NotAffine(factor.value) from None
        variables = [affine.variable(n + (n > at)) for n in range(len(self.shape))]
        variables[at] = Form(0, ((at, inner), (at + 1, 1)))
        slots = [
            Slot(
                value,
                affine.substitute(form, variables),
                point and affine.substitute(point, variables),
            )
            for value, form, point in self.slots
        ]
        return self._replace(
            shape=(*self.shape[:at], self.shape[at] // inner, inner, *self.shape[at + 1 :]),
            kept=None if self.kept is None else self.kept + (at < self.kept),
            slots=tuple(slots),
            pieces=(),
        )


def walk(
    part: Part, position: Form, axes: Sequence[Axis], unrolled: Sequence[int], operands: int
) -> Iterator[list[Form]]:
    """Yield each operand's position at `position` among `axes`, for each unrolled point."""
    looped = collapse([axis for at, axis in enumerate(axes) if at not in unrolled], operands)
    shape = [axis.extent for axis in looped]
    coordinates = affine.unravel(position, shape, dict(enumerate(part.shape)))
    every = looped + [axes[at] for at in unrolled]
    for point in product(*[range(axes[at].extent) for at in unrolled]):
        full = coordinates + [Form(at) for at in point]
        yield [affine.combine(0, [a.strides[k] for a in every], full) for k in range(operands)]
