"""The *spread* of a value: how often each element would be computed, if it were not stored."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .facts import Facts
from .graph import Kind, Read, Value, dense_strides

# The offset and the strides of an update's region.
_Region = tuple[int, tuple[int, ...]]


class Spreads(NamedTuple):
    """Threads are taken to unroll the short axes."""

    by_value: dict[int, float]
    # The values whose elements several regions of a result need, as both halves of a butterfly do.
    # The threads of those regions lie far apart, so no cache joins their loads.
    scattered: set[int]


def find_spreads(facts: Facts) -> Spreads:
    """Return the spread of each pending value."""
    found = Spreads({}, set())
    feeds: dict[int, _Region | None] = {}  # the one region for which a value's op runs, if any
    for number in reversed(range(len(facts.graph))):
        if number in facts.stored:
            continue
        needs: dict[object, float] = {}
        regions: dict[object, set[_Region | None]] = defaultdict(set)
        for reader in set(facts.readers[number]):
            for walk, elements in _walks(facts, number, reader):
                needs[walk] = max(needs.get(walk, 0), elements)
                regions[walk].add(feeds[reader])
        copies = {walk: max(len(regions[walk] - {None}), 1) for walk in needs}
        total = sum(needs[walk] * copies[walk] for walk in needs)
        found.by_value[number] = total / facts.long_size(facts.shapes[number])
        if 2 * total > 3 * sum(needs.values()):
            found.scattered.add(number)
        feeds[number] = _region_fed(facts, number, set().union(*regions.values()))
    return found


def _region_fed(facts: Facts, number: int, of_readers: set[_Region | None]) -> _Region | None:
    value = facts.graph[number]
    if value.region is None:
        return next(iter(of_readers)) if value.kind == Kind.MAP and len(of_readers) == 1 else None
    is_unrolled = value.points >= facts.long_size(facts.shapes[number])
    return None if is_unrolled else (value.region.offset, value.region.strides)


def _walks(facts: Facts, number: int, reader: int) -> list[tuple[object, float]]:
    """Return each way in which a reader's threads go through a value, with its length."""
    value, other, shape = facts.graph[number], facts.graph[reader], facts.shapes[number]
    size, walks = facts.long_size(shape), list[tuple[object, float]]()
    if other.region is not None and other.replaced == number:
        walks.append(("whole", size * (1 - other.points / value.size)))
    for read in other.operands:
        if type(read) is not Read or read.value != number:
            continue
        if other.points == value.size and read.strides == dense_strides(other.shape):
            walks.append(("whole", size))
            continue
        long = _long_axes(facts, reader)
        axes = tuple([(other.shape[axis], read.strides[axis]) for axis in long])
        length = math.prod(extent for extent, _ in axes)
        short = [(shape[axis], dense_strides(shape)[axis]) for axis in facts.short_axes(shape)]
        for start in _starts(read, other, long):
            offset = start - sum(start // step % n * step for n, step in short)
            walks.append(((offset, axes), length))
    return walks


def _long_axes(facts: Facts, number: int) -> list[int]:
    """Return the axes of a value's op that different threads would take."""
    value = facts.graph[number]
    kept = [axis for axis in range(len(value.shape)) if axis not in value.axes]
    short = facts.short_axes(tuple([value.shape[axis] for axis in kept]))
    long = [axis for at, axis in enumerate(kept) if at not in short]
    long += () if number in facts.serial else value.axes
    return [axis for axis in long if value.shape[axis] > 1]


def _starts(read: Read, reader: Value, long: Sequence[int]) -> set[int]:
    """Return the positions that the first thread reads, such as all of a sliding window."""
    starts = {read.offset}
    for axis, (extent, stride) in enumerate(zip(reader.shape, read.strides, strict=True)):
        if axis not in long:
            starts = {start + at * stride for start in starts for at in range(extent)}
    return starts
