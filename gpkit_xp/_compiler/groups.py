"""A *group*: the units that one kernel computes, lowered over a common domain."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from . import affine, checks
from .affine import Form
from .axes import Axis
from .facts import Facts
from .graph import Kind, Value, dense_strides
from .lowering import Conflict, Slot
from .parts import Part, walk


class Group(NamedTuple):
    """Members are in the graph's order. With `unrolls`, a thread takes all of each short axis."""

    facts: Facts
    unrolls: bool = False
    members: tuple[int, ...] = ()
    parts: tuple[Part, ...] = ()
    lead: int | None = None  # the first parallel fold or scan, whose shape is the domain

    @classmethod
    def of(cls, facts: Facts, members: Sequence[int], unrolls: bool) -> Self:
        """Lower `members` afresh."""
        group = cls(facts, unrolls, lead=next(filter(facts.is_teamwork, members), None))
        for member in members:
            group = group._with(member, members)
        checks.require_runnable(facts, group.parts, group.members)
        return group

    def adding(self, unit: int) -> Self:
        """Return the group with one more member."""
        members = sorted((*self.members, unit))
        leads = self.lead is None and self.facts.is_teamwork(unit)
        if leads or any(self._overwrites(unit, member) for member in self.members):
            return self.of(self.facts, members, self.unrolls)
        group = self._with(unit, members)
        checks.require_runnable(self.facts, group.parts, group.members)
        return group._replace(members=tuple(members))

    def _with(self, unit: int, everyone: Sequence[int]) -> Self:
        members = (*self.members, unit)
        if self.lead is not None and self.facts.graph[self.lead].kind == Kind.SCAN:
            shape = tuple([n for n in self.facts.graph[self.lead].shape if n > 1])
            part = self.parts[0] if self.parts else Part(shape, len(shape))
            part = part.with_slots(self.facts, frozenset(members), lambda p: self._in_scan(p, unit))
            return self._replace(members=members, parts=(part,))
        if self.lead is not None:
            part = self.parts[0] if self.parts else self._fold_domain()
            part = part.with_slots(self.facts, frozenset(members), lambda p: self._in_fold(p, unit))
            return self._replace(members=members, parts=(part,))
        shape = domain_of(self.facts, unit)
        unrolled = self._unrolled(shape)
        looped = tuple([n for axis, n in enumerate(shape) if axis not in unrolled and n > 1])
        parts = list(self.parts)
        at = next((at for at, part in enumerate(parts) if part.size == math.prod(looped)), None)
        if at is None:
            if parts and unit not in self.facts.patches:
                raise Conflict
            at = len(parts)
            parts.append(Part(looped))
        # Where a later patch of the group overlaps this one, both must write the later value.
        final = max([later for later in everyone if self._overwrites(later, unit)], default=unit)
        parts[at] = parts[at].with_slots(
            self.facts, frozenset(members), lambda part: self._in_map(part, unit, unrolled, final)
        )
        return self._replace(members=members, parts=tuple(parts))

    def _unrolled(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return self.facts.short_axes(shape) if self.unrolls else ()

    def _overwrites(self, later: int, earlier: int) -> bool:
        """Whether two patches overlap, and the `later` one does not simply replace the other."""
        facts = self.facts
        if later <= earlier or facts.storage[later] != facts.storage[earlier]:
            return False
        if later not in facts.patches or earlier not in facts.patches:
            return False
        first, second = (_region_of(facts.graph[number]) for number in (earlier, later))
        if first == second:
            return False
        return affine.may_overlap(affine.footprint(*first), affine.footprint(*second))

    def _in_map(self, part: Part, unit: int, unrolled: Sequence[int], final: int) -> list[Slot]:
        shape, region = domain_of(self.facts, unit), self.facts.graph[unit].region
        dense = dense_strides(shape)
        if unit not in self.facts.patches:
            axes = [Axis(extent, (stride,)) for extent, stride in zip(shape, dense, strict=True)]
            return [Slot(unit, form) for (form,) in walk(part, part.position(), axes, unrolled, 1)]
        assert region is not None
        axes = list(map(Axis, shape, zip(region.strides, dense, strict=True)))
        slots = []
        for form, point in walk(part, part.position(), axes, unrolled, 2):
            form = form._replace(constant=form.constant + region.offset)
            slots.append(Slot(unit, form, point) if final == unit else Slot(final, form))
        return slots

    def _in_scan(self, part: Part, unit: int) -> list[Slot]:
        """Any other member has an element for each of the scan's."""
        assert self.lead is not None
        facts, lead = self.facts, self.facts.graph[self.lead]
        if unit == self.lead:
            return [Slot(unit, part.position(), part.position())]
        is_alike = facts.graph[unit].size == lead.points == lead.size
        if not is_alike or unit in facts.patches or facts.is_teamwork(unit):
            raise Conflict
        return [Slot(unit, part.position())]

    def _fold_domain(self) -> Part:
        assert self.lead is not None
        value, results = self.facts.graph[self.lead], self.facts.shapes[self.lead]
        unrolled = self._unrolled(results)
        kept = [n for axis, n in enumerate(results) if axis not in unrolled and n > 1]
        folded = [value.shape[axis] for axis in value.axes if value.shape[axis] > 1]
        return Part((*kept, *folded), len(kept))

    def _in_fold(self, part: Part, unit: int) -> list[Slot]:
        """A member is a fold like the lead, or has an element for each point or for each result."""
        assert self.lead is not None
        facts = self.facts
        lead, value = facts.graph[self.lead], facts.graph[unit]
        is_fold = facts.is_teamwork(unit)
        is_alike = value.kind == Kind.FOLD and _pattern(value) == _pattern(lead)
        if unit in facts.patches or (is_fold and not is_alike):
            raise Conflict
        forms = self._fold_forms(part, lead)
        if is_fold:
            return [Slot(unit, result, point) for result, point in forms]
        if value.size == lead.size:
            return [Slot(unit, result) for result, _ in forms]
        if value.size == lead.points:
            return [Slot(unit, point) for _, point in forms]
        raise Conflict

    def _fold_forms(self, part: Part, lead: Value) -> list[tuple[Form, Form]]:
        """Return the position of the result and of the point, for each unrolled result."""
        assert self.lead is not None and part.kept is not None
        results, dense = self.facts.shapes[self.lead], dense_strides(lead.shape)
        kept = [stride for axis, stride in enumerate(dense) if axis not in lead.axes]
        axes = list(map(Axis, results, zip(dense_strides(results), kept, strict=True)))
        folded = [Axis(lead.shape[axis], (dense[axis],)) for axis in lead.axes]
        ((within,),) = walk(part, part.position(part.kept), folded, (), 1)
        rows = walk(part, part.position(0, part.kept), axes, self._unrolled(results), 2)
        return [(result, affine.combine(0, (1, 1), (row, within))) for result, row in rows]


def domain_of(facts: Facts, unit: int) -> tuple[int, ...]:
    """Return the shape that a kernel for `unit` alone runs over."""
    if unit in facts.patches or facts.is_teamwork(unit):
        return facts.graph[unit].shape
    return facts.shapes[unit]


def _region_of(update: Value) -> tuple[Form, dict[int, int]]:
    assert update.region is not None
    variables = [affine.variable(axis) for axis in range(len(update.shape))]
    form = affine.combine(update.region.offset, update.region.strides, variables)
    return form, dict(enumerate(update.shape))


def _pattern(fold: Value) -> list[tuple[bool, int]]:
    """Return the runs of folded and of kept axes, which decide the order of a fold."""
    runs: list[tuple[bool, int]] = []
    for axis, extent in enumerate(fold.shape):
        is_folded = axis in fold.axes
        if runs and runs[-1][0] == is_folded:
            runs[-1] = (is_folded, runs[-1][1] * extent)
        elif extent > 1:
            runs.append((is_folded, extent))
    return runs
