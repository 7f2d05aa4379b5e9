"""The scheduler: a pure function from a graph to the kernels that compute what it wants.

It chooses the units, packs them into groups in an order that keeps their dependencies, and then
decides which results go into the memory of values that are no longer needed.
"""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import checks
from .affine import NotAffine, Split
from .drafts import Output
from .facts import Facts
from .graph import Flag, Graph, Kind
from .groups import Group, domain_of
from .lowering import BetterStored, Conflict, TooLarge
from .partition import choose_units
from .target import Target

_FAILURES = (NotAffine, TooLarge, Conflict)
_SMALL = 1 << 18  # points; so few are worth a shared launch even if they share no data


class Task(NamedTuple):
    """One group, with what it stores, what it inlines and the stored values that it depends on."""

    group: Group
    outputs: list[Output]
    inlined: list[int]
    inputs: list[int]


class Unschedulable(Exception):
    """The graph has to run one value at a time."""


def schedule(graph: Graph, target: Target) -> list[Task]:
    """Return the tasks that store every wanted value of `graph`."""
    facts = Facts(graph, target)
    return list(_assign_memory(facts, _Packer(facts).tasks()))


def _behind(facts: Facts, roots: Iterable[int], stops: set[int]) -> tuple[set[int], set[int]]:
    """Return `roots` with all that they read short of `stops`, and the `stops` that they reach."""
    inlined, inputs = set(roots), set()
    waiting = list(inlined)
    while waiting:
        for read in facts.reads[waiting.pop()]:
            if read.value in stops:
                inputs.add(read.value)
            elif read.value not in inlined:
                inlined.add(read.value)
                waiting.append(read.value)
    return inlined, inputs


class _Packer:
    """Takes the first unit that is ready, and adds to its group every other that fits."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.waiting = choose_units(facts)
        self._link()

    def _link(self) -> None:
        """Find what each waiting unit reads, and which units must run no later than it."""
        facts, units = self.facts, set(self.waiting)
        self.inputs = {unit: _behind(facts, [unit], facts.stored | units)[1] for unit in units}
        self.after = {unit: self.inputs[unit] & units for unit in units}
        for patch in units & facts.patches:
            replaced = facts.graph[patch].replaced
            self.after[patch] |= {u for u in units if replaced in self.inputs[u] and u != patch}

    def tasks(self) -> list[Task]:
        facts, tasks = self.facts, []
        while self.waiting:
            seed = self._next_seed()
            try:
                alone = self._best_alone(seed)
                self._refuse_long_nests(seed, alone)
                group = self._grown(alone)
            except _FAILURES as failure:
                self._store_more(seed, failure)
                continue
            self.waiting = [unit for unit in self.waiting if unit not in group.members]
            needed = facts.wanted.union(*[self.inputs[unit] for unit in self.waiting])
            outputs = [member for member in group.members if member in needed]
            inlined, inputs = _behind(facts, outputs, facts.stored)
            facts.stored.update(outputs)
            if outputs:
                unassigned = [Output(value, None) for value in outputs]
                tasks.append(Task(group, unassigned, sorted(inlined), sorted(inputs)))
        return tasks

    def _is_ready(self, unit: int, members: Iterable[int] = ()) -> bool:
        return self.after[unit].difference(members).isdisjoint(self.waiting)

    def _points(self, unit: int) -> int:
        return math.prod(domain_of(self.facts, unit))

    def _next_seed(self) -> int:
        ready = list(filter(self._is_ready, self.waiting))
        if not ready:
            raise Unschedulable
        if ready[0] in self.facts.wanted or ready[0] in self.facts.patches:
            return ready[0]
        # It need not be stored if its readers can join it, so smaller work that they may wait for
        # goes first.
        return min(ready, key=self._points)

    def _can_unroll(self, units: Iterable[int]) -> bool:
        facts = self.facts
        shapes = [domain_of(facts, u) if u in facts.patches else facts.shapes[u] for u in units]
        return any(map(facts.short_axes, shapes))

    def _best_alone(self, seed: int) -> Group:
        facts = self.facts
        inlined, _ = _behind(facts, [seed], facts.stored)
        if len(inlined) == 1 or not self._can_unroll([seed]):
            return Group.of(facts, [seed], False)
        try:
            unrolled = Group.of(facts, [seed], True)
        except _FAILURES:
            return Group.of(facts, [seed], False)
        with contextlib.suppress(*_FAILURES):
            plain = Group.of(facts, [seed], False)
            # Unrolling builds a kernel for this shape alone, so it has to win clearly.
            if checks.cost(facts, plain.parts) < 1.25 * checks.cost(facts, unrolled.parts):
                return plain
        return unrolled

    def _refuse_long_nests(self, seed: int, group: Group) -> None:
        """The pieces of nested stencils multiply, and each piece takes its time to build."""
        facts = self.facts
        length = sum(len(piece.instructions) for part in group.parts for piece in part.pieces)
        if length > facts.tuning.most_nested_instructions:
            inlined, _ = _behind(facts, [seed], facts.stored)
            if facts.inner_stencils & (inlined - {seed}):
                raise TooLarge

    def _grown(self, group: Group) -> Group:
        for unit in self.waiting:
            if unit in group.members or not self._is_ready(unit, group.members):
                continue
            if not self._may_join(group, unit):
                continue
            try:
                group = group.adding(unit)
            except _FAILURES:
                members = sorted((*group.members, unit))
                if not group.unrolls and self._can_unroll(members):
                    with contextlib.suppress(*_FAILURES):
                        group = Group.of(self.facts, members, True)
        return group

    def _may_join(self, group: Group, unit: int) -> bool:
        """Whether `unit` has a domain that fits the group's, and something to gain there."""
        facts = self.facts
        relatives = [m for m in group.members if facts.storage[m] == facts.storage[unit]]
        if relatives:
            return unit in facts.patches and facts.patches.issuperset(relatives)
        if self._sizes(unit).isdisjoint(self._sizes(group.lead or group.members[0])):
            return False
        if self._points(unit) <= _SMALL:
            return True
        touched = set(group.members).union(*[self.inputs[member] for member in group.members])
        return not touched.isdisjoint(self.inputs[unit])

    def _sizes(self, unit: int) -> set[int]:
        """Return the sizes of the domains over which `unit` could be computed."""
        facts = self.facts
        if not facts.is_teamwork(unit):
            return {self._points(unit), facts.long_size(domain_of(facts, unit))}
        value = facts.graph[unit]
        if value.kind == Kind.SCAN:
            return {value.points}
        unrolled = value.size // facts.long_size(facts.shapes[unit])
        return {value.points, value.size, value.points // unrolled, value.size // unrolled}

    def _store_more(self, seed: int, failure: Exception) -> None:
        """Make units of some of what `seed` inlines, because one kernel cannot compute it all."""
        facts = self.facts
        value = facts.graph[seed]
        inlined = sorted(_behind(facts, [seed], facts.stored)[0] - {seed})
        operands = [read.value for read in facts.reads[seed] if read.value in inlined]
        can_patch = value.flags & Flag.SOLE_HEIR and seed not in facts.patches
        if stencils := sorted(facts.inner_stencils.intersection(inlined)):
            more = stencils
        elif isinstance(failure, Split) and self._is_operand_cheaper(seed, operands, inlined):
            more = operands
        elif isinstance(failure, NotAffine) and failure.value in inlined:
            more = [failure.value]
        elif isinstance(failure, checks.Hazard | BetterStored):
            more = operands
        elif isinstance(failure, NotAffine) and failure.value == seed and can_patch:
            facts.patches.add(seed)
            more = [seed, *{value.replaced} - facts.stored]
        else:
            more = _narrowest_cut(facts, [*inlined, seed])
        if not more:
            raise Unschedulable
        self.waiting = sorted({*self.waiting, *more})
        self._link()

    def _is_operand_cheaper(self, seed: int, operands: list[int], inlined: list[int]) -> bool:
        """A fold or a scan has no pieces, so its operands or the joins in them must be stored."""
        facts, graph = self.facts, self.facts.graph
        joins = {facts.storage[n] for n in inlined if graph[n].kind == Kind.UPDATE}
        nbytes = sum(graph[n].nbytes for n in set(operands))
        return facts.is_teamwork(seed) and 0 < nbytes < sum(graph[n].nbytes for n in joins)


def _narrowest_cut(facts: Facts, values: list[int]) -> list[int]:
    """Return what is live across a cut near the middle of `values`, where that is fewest bytes."""
    inside = set(values)
    last_use = {n: max(r for r in facts.readers[n] if r in inside) for n in values[:-1]}
    # Fills and ranges cost nothing to compute on both sides.
    dear = [n for n in last_use if facts.reads[n]] or list(last_use)

    def live(first_after: int) -> list[int]:
        return [n for n in dear if n < first_after <= last_use[n]]

    quarter = len(values) // 4
    cuts = filter(None, map(live, reversed(values[max(quarter, 1) : len(values) - quarter])))
    return min(cuts, key=lambda cut: sum(facts.graph[n].nbytes for n in cut), default=dear[-1:])


def _assign_memory(facts: Facts, tasks: list[Task]) -> Iterator[Task]:
    graph = facts.graph
    escaping = [n for n, value in enumerate(graph) if value.flags & Flag.ESCAPES]
    _, still_read = _behind(facts, set(escaping) - facts.stored, facts.stored)
    last_reader = {value: at for at, task in enumerate(tasks) for value in task.inputs}
    for at, task in enumerate(tasks):
        free = [n for n in task.inputs if last_reader[n] == at and n not in still_read]
        outputs = []
        for value, _ in task.outputs:
            donor = _donor(facts, task, value, free)
            if donor is not None:
                free.remove(donor)
            outputs.append(Output(value, donor))
        yield task._replace(outputs=outputs)


def _donor(facts: Facts, task: Task, value: int, free: list[int]) -> int | None:
    graph, storage = facts.graph, facts.storage
    if value in facts.patches:
        base = max(n for n in task.inputs if storage[n] == storage[value])
        if base not in free:
            raise Unschedulable
        return base
    if task.group.lead is not None:
        return None
    pieces = [piece for part in task.group.parts for piece in part.pieces]
    patched = {storage[other] for other, _ in task.outputs if other in facts.patches}
    # Its own earlier version comes first: the elements that stay the same then need no copy.
    for donor in sorted(free, key=lambda n: storage[n] != storage[value]):
        fits = (graph[donor].size, graph[donor].nbytes) == (graph[value].size, graph[value].nbytes)
        is_spare = fits and graph[donor].flags & Flag.REUSABLE and storage[donor] not in patched
        if is_spare and not checks.has_hazard(pieces, storage[value], donor.__eq__):
            return donor
    return None
