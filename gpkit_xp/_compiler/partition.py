"""Chooses the *units* of a graph: the values that a kernel computes in full, and may store.

Any other value is computed again by each kernel that needs it, at the positions where it does.
"""

import heapq
import math
from typing import NamedTuple

from .facts import Facts
from .graph import Flag, Kind
from .spreads import find_spreads

_SPREAD = 1.5  # a value that is needed more often than this for each element is worth a thought
_MOST_REPEATED = 32  # ops of such a value that are inlined; each copy lengthens the kernel
_TINY = 1024  # bytes that cost nothing to store beside other work


class Summary(NamedTuple):
    """What it takes to compute a value from the units and the stored values that it reads."""

    ops: int
    slots: float  # for each element
    loads: float  # for each element
    nbytes: float  # of its inputs, each counted once
    is_stencil: bool  # it reads some input at several places
    has_updates: bool
    was_computed: bool  # in part, by an earlier kernel that did not store it


def choose_units(facts: Facts) -> list[int]:
    """Return the units in order. Settle which folds are serial, and what is wanted or patched."""
    _find_long_runs_of_updates(facts)
    for number, value in enumerate(facts.graph):
        if value.kind == Kind.FOLD and _is_serial(facts, number):
            facts.serial.add(number)
    return _Partition(facts).units()


def _find_long_runs_of_updates(facts: Facts) -> None:
    """Write in place the small regions of a loop that fills or changes an array bit by bit."""
    graph = facts.graph
    runs: dict[int, list[int]] = {}
    for number, value in enumerate(graph):
        if value.flags & Flag.SOLE_HEIR and 2 * value.points <= value.size:
            runs[number] = [*runs.pop(value.replaced, ()), number]
    for run in runs.values():
        is_joined = graph[graph[run[0]].replaced].kind == Kind.EMPTY
        most = facts.tuning.most_unrolled if is_joined else facts.tuning.most_inlined_updates
        if len(run) > most:
            facts.patches.update(run)


def _is_serial(facts: Facts, number: int) -> bool:
    graph, tuning = facts.graph, facts.tuning
    value = graph[number]
    length = value.points // value.size
    if length > tuning.longest_unrolled or value.size < tuning.least_unrolling:
        return False
    is_plain = value.op.name == "cast" and facts.reads[number][0].value in facts.stored
    if is_plain and not facts.readers[number]:
        return False  # the usual kernel serves every length
    is_innermost = all(n == 1 or at in value.axes for at, n in _from_first_fold(facts, number))
    if length <= tuning.longest_unrolled_inner or not is_innermost:
        return True
    # One thread for each row would read memory far apart, which matters unless it is all cached.
    pending, seen = [number], {number}
    while pending:
        for read in facts.reads[pending.pop()]:
            if 2 * graph[read.value].size < value.points or read.value in seen:
                continue
            if graph[read.value].kind != Kind.MAP:
                return False
            seen.add(read.value)
            pending.append(read.value)
    return True


def _from_first_fold(facts: Facts, number: int) -> list[tuple[int, int]]:
    value = facts.graph[number]
    return list(enumerate(value.shape))[min(value.axes, default=0) :]


class _Partition:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.graph, self.tuning = facts, facts.graph, facts.tuning
        self.pending = [n for n in range(len(self.graph)) if n not in facts.stored]
        self.spreads, self.scattered = find_spreads(facts)
        self.chosen: set[int] = set()

    def units(self) -> list[int]:
        facts = self.facts
        for number in self.pending:
            value = self.graph[number]
            is_dear = value.kind == Kind.UPDATE or facts.is_teamwork(number)
            if value.flags & Flag.ESCAPES and is_dear:
                facts.wanted.add(number)
        required = facts.wanted | facts.patches | set(filter(facts.is_teamwork, self.pending))
        required |= {self.graph[number].replaced for number in facts.patches} - facts.stored
        gathered = [
            facts.reads[n][0].value for n in self.pending if self.graph[n].kind == Kind.GATHER
        ]
        # A piece of an update cannot be told from a loaded index.
        required |= {number for number in gathered if self.graph[number].kind == Kind.UPDATE}
        shared = self._shared(required)
        touches: dict[int, set[int]] = {}
        for number in self.pending:
            touches[number] = self._patched_inputs(number, touches)
            if self._keeps(number, number in required, number in shared, touches[number]):
                self.chosen.add(number)
        return sorted(self.chosen)

    def _keeps(self, number: int, required: bool, shared: bool, touches: set[int]) -> bool:
        value = self.graph[number]
        escapes = bool(value.flags & Flag.ESCAPES)
        if self._outlives_an_input(number, touches, escapes):
            if escapes:
                self.facts.wanted.add(number)
            return True
        is_spread = self.spreads[number] > _SPREAD
        if number in self.facts.wanted or not (escapes or shared or is_spread):
            return required
        summary = self._summarize(number)
        if escapes and self._is_worth_keeping(number, summary):
            self.facts.wanted.add(number)
            return True
        if required or (is_spread and not self._is_cheap_to_spread(number, summary)):
            return True
        if is_spread and summary.is_stencil:
            self.facts.inner_stencils.add(number)
        return shared and not self._is_cheap_to_repeat(number, summary)

    def _shared(self, required: set[int]) -> set[int]:
        """Return the values that more than one would-be unit needs."""
        owners: dict[int, int] = {}
        shared = set()
        for number in reversed(self.pending):
            found = {owners[reader] for reader in self.facts.readers[number]}
            if len(found) > 1:
                shared.add(number)
            stands_alone = len(found) != 1 or number in required or self.spreads[number] > _SPREAD
            owners[number] = number if stands_alone else found.pop()
        return shared

    def _patched_inputs(self, number: int, touches: dict[int, set[int]]) -> set[int]:
        """Return the patches that overwrite what a value is computed from."""
        facts, found = self.facts, set()
        if facts.patches:
            for read in facts.reads[number]:
                if read.value in touches and read.value not in self.chosen:
                    found |= touches[read.value]
                    continue
                for reader in facts.readers[read.value]:
                    if reader in facts.patches and self.graph[reader].replaced == read.value:
                        found.add(reader)
        return found

    def _outlives_an_input(self, number: int, patches: set[int], escapes: bool) -> bool:
        last_use = math.inf if escapes else max(self.facts.readers[number], default=0)
        return any(number < patch < last_use for patch in patches)

    def _summarize(self, number: int) -> Summary:
        facts, graph, size = self.facts, self.graph, self.graph[number].size
        inlined, pending = {number: 1.0}, [-number]  # how often the readers of each are computed
        loads: dict[int, dict[object, float]] = {}
        slots, is_stencil = 0.0, False
        while pending:
            at = -heapq.heappop(pending)  # after all its readers
            value = graph[at]
            is_large = 2 * value.size > size
            times = max(self.spreads[at], 1) if at != number and value.size > 1 else 1
            times = min(times, max(size / value.size, 1) * _MOST_REPEATED)
            is_stencil |= times > _SPREAD and is_large
            copies = times * inlined[at] if is_large else 1
            times = max(times, copies)
            if value.kind >= Kind.MAP and (value.op.name != "cast" or value.kind == Kind.FOLD):
                slots += facts.slots(value.op, value.promoted) * value.points * times
            slots += facts.misses_cache(at) * self.tuning.slots_per_miss * value.points * times
            for read in facts.reads[at]:
                if read.value in facts.stored or read.value in self.chosen:
                    points = value.size - value.points if read is value.region else value.points
                    loads.setdefault(read.value, {})[read, value.shape] = points * copies
                    continue
                if read.value not in inlined:
                    heapq.heappush(pending, -read.value)
                inlined[read.value] = max(inlined.get(read.value, 1), copies)
        points_of = {at: sum(points.values()) for at, points in loads.items()}
        is_stencil |= any(
            len(loads[at]) > 1 and points > _SPREAD * graph[at].size >= size
            for at, points in points_of.items()
        )
        return Summary(
            len(inlined),
            slots / size,
            sum(points_of.values()) / size,
            sum(min(n, graph[at].size) * graph[at].dtype.itemsize for at, n in points_of.items()),
            is_stencil,
            any(graph[at].kind == Kind.UPDATE for at in inlined),
            any(graph[at].flags & Flag.COMPUTED_BEFORE for at in inlined),
        )

    def _pass_slots(self, number: int) -> int:
        """Return what writing or reading one element of a value costs."""
        return self.graph[number].dtype.itemsize * self.tuning.slots_per_byte

    def _is_worth_keeping(self, number: int, summary: Summary) -> bool:
        """Whether to store a value that an array shows, though nobody has asked for it."""
        if summary.slots > 4 * self._pass_slots(number):
            return True
        is_tiny = self.graph[number].nbytes <= _TINY
        return summary.nbytes > 0 and (summary.was_computed or (is_tiny and summary.ops > 1))

    def _is_cheap_to_spread(self, number: int, summary: Summary) -> bool:
        tuning, size = self.tuning, self.graph[number].size
        if summary.ops > _MOST_REPEATED:
            return False
        if summary.is_stencil:  # stencils of stencils grow exponentially
            is_wide = summary.loads * self.spreads[number] > tuning.most_stencil_loads
            if is_wide or number in self.scattered:
                return False
        elif summary.has_updates and summary.slots:
            return False
        each = summary.slots + tuning.slots_per_load * (summary.loads - 1) - tuning.free_slots
        storing = 2 * self._pass_slots(number) * size + tuning.slots_per_launch
        return (self.spreads[number] - 1) * size * each <= storing

    def _is_cheap_to_repeat(self, number: int, summary: Summary) -> bool:
        if summary.is_stencil or summary.has_updates or summary.ops > _MOST_REPEATED:
            return False
        is_light = summary.slots <= self._pass_slots(number)
        return is_light and summary.nbytes <= 2 * self.graph[number].nbytes
