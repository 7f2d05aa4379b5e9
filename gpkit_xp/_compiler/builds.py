"""The queue of builds: what is awaited first, then the hottest chain, then the spare builds.

One thread, the dispatcher, hands builds to worker processes. Without those it compiles the chains
itself, one at a time, and whoever waits for a build compiles it.

A signal handler may call in at any line, so callers take no lock. They only make single changes to
dicts and lists, and put to a `SimpleQueue`, all of which are atomic.
"""

import atexit
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from queue import Empty, SimpleQueue

from . import worker_process
from .worker import Order, PlanOrder
from .worker_process import WorkerLost, WorkerProcess

MAX_CHAINS = 64  # in the queue. The coldest is dropped, and comes back if it is asked for again
MAX_WORKERS = 16  # in a lane
IDLE_SECONDS = 10.0  # after which workers are stopped
# Whoever waits leaves a core free, so the workers for that are only just behind other programs.
AWAITED_NICENESS, BACKGROUND_NICENESS = 2, 10

_THREAD_NAME = "gpkit_xp-builds"
_heat = attrgetter("heat")


class Build:
    """One run of a compiler: a worker's `order`, or else a call of `compile_here`."""

    def __init__(
        self,
        order: Order | PlanOrder | None,
        compile_here: Callable[[], object],
        on_done: Callable[["Build"], None],
    ) -> None:
        self.order, self.compile_here, self.on_done = order, compile_here, on_done
        self.heat = 0.0
        self.outcome: object = None  # what the compiler returned, or raised
        self.is_done = False  # whether `on_done`, which follows the outcome, has returned


class _Lane:
    """Workers of one priority, and their builds."""

    def __init__(self, size: int, niceness: int) -> None:
        self.size, self.niceness = size, niceness
        self.queued: dict[Build, None] = {}  # oldest first
        self.running: set[Build] = set()
        self.idle: list[WorkerProcess] = []

    def __contains__(self, build: Build) -> bool:
        return build in self.queued or build in self.running

    @property
    def has_room(self) -> bool:
        return len(self.running) < self.size


class BuildQueue:
    """The builds of one device.

    `spare` finds builds for workers that have nothing else to do. Each short step of it yields a
    list of one build or none, or None to be asked again later.
    """

    def __init__(self, spare: Iterator[list[Build] | None], *, wants_workers: bool) -> None:
        self._spare = spare
        self.has_workers = wants_workers and worker_process.can_start()
        cores = min(worker_process.usable_cores(), MAX_WORKERS) if self.has_workers else 1
        self._awaited = _Lane(cores, AWAITED_NICENESS)
        self._background = _Lane(max(cores - 1, 1), BACKGROUND_NICENESS)
        self._environment = dict(os.environ)
        self._inbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()  # of the dispatcher
        self._bells: list[SimpleQueue[None]] = []  # one for each caller that waits
        self._compiling: Build | None = None  # what the dispatcher itself is building
        self._is_open = True
        self._dispatcher = threading.Thread(target=self._dispatch, name=_THREAD_NAME, daemon=True)
        atexit.register(self._close)
        with contextlib.suppress(RuntimeError):  # out of threads, or Python is shutting down
            self._dispatcher.start()

    def submit(self, build: Build) -> None:
        """Add to the heat of a chain's `build`, and queue it unless it is under way."""
        build.heat += 1
        if build in self._background or build in self._awaited or build is self._compiling:
            return
        queued = self._background.queued
        queued[build] = None
        if len(queued) > MAX_CHAINS:
            queued.pop(min(list(queued), key=_heat), None)
        self._inbox.put(None)

    def wait(self, builds: Sequence[Build]) -> None:
        """Return when all of `builds` are done."""
        for _ in self.as_done(builds):
            pass

    def as_done(self, builds: Sequence[Build]) -> Iterator[Build]:
        """Have `builds` built side by side, before any other. Yield them in turn, once done."""
        if self.has_workers and builds:
            self._awaited.queued.update(dict.fromkeys(builds))
            self._inbox.put(None)
        for build in builds:
            self._see_through(build)
            yield build

    def finish(self) -> None:
        """Wait for the chains that are queued or being built."""
        builds = [*self._background.queued, *self._background.running, self._compiling]
        self.wait([build for build in builds if build and build.heat])

    # The callers' side.

    def _see_through(self, build: Build) -> None:
        self._sleep_while(lambda: self.has_workers and not build.is_done)
        self._awaited.queued.pop(build, None)
        self._background.queued.pop(build, None)
        self._sleep_while(lambda: build is self._compiling)
        if build.outcome is None:
            self._conclude(build, _outcome_of(build.compile_here))

    def _sleep_while(self, condition: Callable[[], bool]) -> None:
        """Wait for our threads, unless they cannot run: a finalizer may call in anywhere."""
        if sys.is_finalizing() or threading.current_thread().name == _THREAD_NAME:
            return
        bell: SimpleQueue[None] = SimpleQueue()
        self._bells.append(bell)
        try:
            while self._dispatcher.is_alive() and condition():
                bell.get()
        finally:
            self._bells.remove(bell)

    def _close(self) -> None:
        # A compiler that is still running when its library's destructors run would crash Python.
        self._is_open = False
        self._sleep_while(lambda: self._compiling is not None)

    # Either side.

    def _conclude(self, build: Build, outcome: object) -> None:
        if build.outcome is None:  # both lanes may have had it
            build.outcome = outcome
            build.on_done(build)
        build.is_done = True
        self._ring()

    def _ring(self) -> None:
        for bell in list(self._bells):
            bell.put(None)

    # The dispatcher's side.

    def _dispatch(self) -> None:
        # Writing to a worker that has died must not end a program that has restored SIGPIPE.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
        try:
            while True:
                if message := self._next_message():
                    message()
                if self.has_workers:
                    self._fill_lanes()
                else:
                    self._compile_chains()
        finally:
            self._lose_workers()

    def _next_message(self) -> Callable[[], None] | None:
        has_idle = self._awaited.idle or self._background.idle
        try:
            return self._inbox.get(timeout=IDLE_SECONDS if has_idle else None)
        except Empty:
            return self._stop_idle_workers

    def _stop_idle_workers(self) -> None:
        for lane in (self._awaited, self._background):
            while lane.idle:
                lane.idle.pop().stop()

    def _fill_lanes(self) -> None:
        for build in list(self._awaited.queued):
            if self._awaited.has_room:
                self._start(build, self._awaited)
        # Finding spare builds takes a while, and a message may bring a more urgent one.
        while self._is_open and self._background.has_room and self._inbox.empty():
            hottest = self._hottest()
            chosen = [hottest] if hottest else next(self._spare, None)
            if chosen is None:
                return
            for build in chosen:
                self._start(build, self._background)

    def _hottest(self) -> Build | None:
        """Return the hottest chain. The others cool, so that old heat counts for less than new."""
        chains = list(self._background.queued)
        hottest = max(chains, key=_heat, default=None)
        for build in chains:
            if build is not hottest:
                build.heat /= 2
        return hottest

    def _start(self, build: Build, lane: _Lane) -> None:
        is_in_hand = build in lane.running or build in self._awaited.running
        if not build.is_done and not is_in_hand:
            lane.running.add(build)
            idle = lane.idle
            worker = idle.pop() if idle else WorkerProcess(lane.niceness, self._environment)
            job = (build, lane, worker)
            try:
                threading.Thread(target=self._run, args=job, name=_THREAD_NAME, daemon=True).start()
            except RuntimeError:
                self._inbox.put(partial(self._end, *job, WorkerLost()))
        lane.queued.pop(build, None)

    def _run(self, build: Build, lane: _Lane, worker: WorkerProcess) -> None:
        assert build.order is not None
        outcome = _outcome_of(partial(worker.build, build.order))
        self._inbox.put(partial(self._end, build, lane, worker, outcome))

    def _end(self, build: Build, lane: _Lane, worker: WorkerProcess, outcome: object) -> None:
        if not isinstance(outcome, WorkerLost):
            self._conclude(build, outcome)
        else:
            if build.heat:
                self._background.queued[build] = None
            self._lose_workers()
        lane.running.discard(build)
        lane.idle.append(worker)

    def _lose_workers(self) -> None:
        self.has_workers = False
        self._ring()

    def _compile_chains(self) -> None:
        queued = self._background.queued
        while queued and self._is_open and self._inbox.empty():
            build = self._compiling = self._hottest()
            # A caller that waits for it, or one that exits, may have come first.
            if build and self._is_open and build in queued:
                queued.pop(build, None)
                if build.outcome is None:
                    self._conclude(build, _outcome_of(build.compile_here))
            self._compiling = None
            self._ring()


def _outcome_of(work: Callable[[], object]) -> object:
    try:
        return work()
    except Exception as error:
        return error.with_traceback(None)
