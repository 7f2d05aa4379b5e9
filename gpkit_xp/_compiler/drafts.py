"""A *draft*: the steps that the compiler plans for a graph, before their kernels are built.

Drafts are kept in the disk cache, so this module does without the rest of the compiler.
"""

import functools
import pickle
from typing import NamedTuple, TypeAlias

from . import cache, sources
from .target import Target


class Call(NamedTuple):
    """One launch, of a kernel that may not be built yet."""

    source: sources.Source
    name: str
    groups: int
    arrays: tuple[int | None, ...]  # each a value, `~k` for scratch k, or None for a null pointer
    job: bytes
    scalars: tuple[
        tuple[int, int, int], ...
    ]  # an argument's position, its place in `job`, its size
    threads: int = 0  # in a group, if not as many as usual


class Output(NamedTuple):
    """A value that a kernel stores, and the value whose memory it takes over, if any."""

    value: int
    donor: int | None


class StepPlan(NamedTuple):
    """Launches that together store some values. Values are numbered as in the graph."""

    name: str
    calls: list[Call]
    scratch: list[int]  # bytes
    outputs: list[Output]
    inputs: list[int]
    inlined: list[int]
    ops: tuple[str, ...]
    nbytes: int  # that it moves, each element counted once
    is_wanted: bool  # rather than stored for the sake of later steps


Draft: TypeAlias = list[StepPlan]  # empty if the graph has to run one value at a time


def make(graph: bytes, target: Target) -> Draft:
    """Plan the graph with this key."""
    from .graph import decode
    from .plan import plan_steps
    from .schedule import Unschedulable

    try:
        return plan_steps(decode(graph), target)
    except Unschedulable:
        return []


def make_and_store(graph: bytes, target: Target) -> bytes:
    """Plan the graph with this key, put the draft in the cache, and return it pickled."""
    pickled = pickle.dumps(make(graph, target))
    cache.store(key_of(graph, target), pickled)
    return pickled


def key_of(graph: bytes, target: Target) -> str:
    """Return the key of a graph's draft in the cache."""
    return cache.key(sources.generator_version(), _text_of(target), graph.hex())


_text_of = functools.cache(repr)
