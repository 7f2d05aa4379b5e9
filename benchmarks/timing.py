"""Wall time per call: the median of five batches, with the device drained at the end of each."""

import gc
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from itertools import repeat, zip_longest
from typing import Any

from .case import Case, Function
from .libraries import Library, Torch

BATCHES = 5
BATCH_SECONDS = 0.008
PATIENCE = 0.5  # seconds; a call too slow for five batches in this time gets fewer
QUEUED_CALLS = 20  # in a batch that is timed on the device


class Runner:
    """One library's version of one case, compiled, with the `result` of its last call."""

    def __init__(
        self, library: Library, case: Case, function: Function, arguments: Sequence[Any]
    ) -> None:
        self.library = library
        self.case = case
        self.function = library.compile(function, case.one_graph)
        self.arguments = tuple(arguments)
        self.launches: float | None = None  # per call of the last batch, if the library counts
        start = time.perf_counter()
        self.once()
        self.first_seconds = time.perf_counter() - start
        library.settle(self.once)

    def once(self) -> None:
        """Make one call and keep its result."""
        self.result: Any = None
        self.result = self.function(*self.arguments)
        self.finish = self.library.finisher(self.result) if self.case.launches else None
        if self.finish:
            self.finish(self.result)
        self.library.drain(self.result)

    def batch(self, count: int = 1) -> float:
        """Return the seconds that `count` calls take; each result is dropped as the next comes."""
        function, arguments, finish = self.function, self.arguments, self.finish
        launches = self.library.launches()
        start = time.perf_counter()
        if finish:
            for _ in repeat(None, count):
                result = function(*arguments)
                finish(result)
        else:
            for _ in repeat(None, count):
                result = function(*arguments)
        self.library.drain(result)
        elapsed = time.perf_counter() - start
        if launches is not None:
            self.launches = ((self.library.launches() or 0) - launches) / count
        return elapsed

    def samples(self) -> Iterator[float]:
        """Yield the time of one call, as measured by each batch."""
        if self.library.kind == "cpu" and self.first_seconds > 1:
            yield self.first_seconds  # nothing was compiled, so the first call is typical
            return
        count, elapsed = 1, self.batch()
        batches = min(BATCHES, int(PATIENCE / elapsed))
        if batches < BATCHES:
            yield elapsed
        while elapsed < BATCH_SECONDS * 0.7:
            count = math.ceil(count * BATCH_SECONDS / elapsed)
            elapsed = self.batch(count)
        for _ in range(batches):
            yield self.batch(count) / count

    def device_samples(self, clock: Torch) -> Iterator[float]:
        """Yield the device's time for one call, which must launch its work at once."""

        def queue_calls() -> None:
            for _ in range(QUEUED_CALLS):
                self.function(*self.arguments)

        self.batch()  # which counts the launches
        for _ in range(BATCHES):
            yield clock.device_seconds(queue_calls) / QUEUED_CALLS


def time_in_turns(runners: Sequence[Runner]) -> list[float]:
    """Return the time of one call of each runner. They take turns, so drift hits all alike."""
    clocks = [r.library for r in runners if r.case.device_time and isinstance(r.library, Torch)]
    samples = [r.device_samples(clocks[0]) if clocks else r.samples() for r in runners]
    gc.disable()
    try:
        turns = list(zip_longest(*samples))
    finally:
        gc.enable()
    return [statistics.median(filter(None, times)) for times in zip(*turns, strict=True)]
