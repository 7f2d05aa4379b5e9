"""Runs one case on each library: it compiles, checks the compiled code's result, then times it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import gpkit_xp as xp

from . import data
from .case import EAGER, Case, Function, Group, Sizes, full_name
from .libraries import PEERS, Library, Ours, Torch, load_peer, parts
from .results import OURS, Entry, Row
from .standard import standard_namespace
from .timing import Runner, time_in_turns

_DEFAULT_PEERS = {"cpu": ("numpy",), "opencl": ("pyopencl",)}


@dataclass(frozen=True)
class Session:
    """The choices that hold for a whole run."""

    ours: Ours
    peers: Sequence[str] | None = None  # None for each group's own
    patterns: Sequence[str] = ()
    timed: bool = True
    checked: bool = True  # False does without NumPy's result where no peer gives one

    def wants(self, case: str, section: str = "") -> bool:
        name = full_name(section, case)
        return not self.patterns or any(pattern in name for pattern in self.patterns)

    def peer_names(self, usual: Sequence[str]) -> list[str]:
        """Return the peers of a group whose peers on CUDA are `usual`, the best reference first."""
        chosen = _DEFAULT_PEERS.get(self.ours.kind, usual) if self.peers is None else self.peers
        possible = {*usual, f"{OURS}.cuda"}
        if "cupy" in usual:  # what CuPy runs, NumPy runs
            possible |= {"numpy", "pyopencl"}
        return [name for name in PEERS if name in chosen and name in possible]


def _functions(case: Case, name: str) -> Iterator[tuple[str, Function]]:
    """Yield the label and the function of each column that the peer `name` has in this case."""
    if name == "pyopencl":  # too unlike the standard to share code
        function = case.native.get(name)
    else:
        eager = "cupy" if name == "numpy" else name.partition(".")[0]
        function = case.native.get(name, case.native.get(eager, case.run))
    if function:
        yield name, function
    for label, variant in case.native.items():
        if variant and label.startswith(f"{name}:"):
            yield label, variant


class Judge:
    """Holds the reference result of a case, on the device if it is PyTorch's."""

    def __init__(self, library: Library, result: Any) -> None:
        self.library = library if isinstance(library, Torch) else Library()
        self.expected = self._receive(library, result)

    def _receive(self, source: Library, result: Any) -> list[Any]:
        def receive(x: Any) -> Any:
            native = source.module == self.library.module
            on_host = isinstance(x, int | float | np.ndarray | np.generic)
            return x if native or on_host else self.library.receive(x, source)

        return [receive(x) for x in parts(result)]

    def check(self, entry: Entry, source: Library, result: Any, tolerance: float | None) -> None:
        """Record in `entry` how far `source`'s result is from the reference."""
        entry.error = 0.0
        results = self._receive(source, result)
        for got, want in zip(results, self.expected, strict=True):
            error, exact = self.library.error(got, want)
            error = math.inf if math.isnan(error) else error
            entry.error = max(entry.error, error)
            if error > (tolerance if tolerance is not None else 0 if exact else 1e-4):
                entry.fault = f"differs from the reference by {error:.2g}"


def _nbytes(values: Sequence[Any]) -> int:
    return sum(x.size * x.dtype.itemsize for x in values if hasattr(x, "dtype"))


def _measure(runners: Sequence[tuple[Entry, Runner]], memory: bool) -> None:
    times = time_in_turns([runner for _, runner in runners])
    for (entry, runner), seconds in zip(runners, times, strict=True):
        entry.seconds, entry.launches = seconds, runner.launches
        if memory:
            entry.peak = runner.library.peak(runner.batch)


def run_case(session: Session, name: str, group: Group, case: Case, offset: int) -> Row:
    """Check and time `case`. A library that fails is reported in its entry."""
    ours = session.ours
    row = Row(name, case.name, offset, {OURS: Entry()}, rate=group.rate, amount=case.flops)
    row.section = case.section
    try:
        inputs = ours.arguments(case.inputs(), ours)
    except Exception as error:
        row.entries[OURS].fault = f"making the inputs: {error!r}"
        return row
    judge: Judge | None = None
    runners: list[tuple[Entry, Runner]] = []

    def attempt(label: str, library: Library, function: Function, measured: bool = True) -> None:
        nonlocal judge
        entry = row.entries.setdefault(label, Entry()) if measured else Entry()
        try:
            namespace = standard_namespace(library.module) if group.standard else library.namespace
            arrays = library.arguments(inputs, ours)
            runner = Runner(library, case, function, (namespace, *arrays))
            if case.comparable:
                runner.result = case.comparable(namespace, runner.result, *arrays)
            if judge:
                judge.check(entry, library, runner.result, case.tolerance)
            elif library is not ours:
                judge, row.reference = Judge(library, runner.result), label
            if library is ours and group.rate in ("bandwidth", "transfer"):
                row.amount = _nbytes(parts(runner.result))
                row.amount += _nbytes(inputs) if group.rate == "bandwidth" else 0
            runner.result = None
            if not session.timed:
                library.release()  # other processes may be warming the same device
            elif measured:
                runners.append((entry, runner))
        except Exception as error:
            entry.fault = f"{type(error).__name__}: {str(error)[:300]}"

    for peer in session.peer_names((*group.peers, *case.more_peers)):
        if library := load_peer(peer, ours):
            for label, function in _functions(case, peer):
                attempt(label, library, function)
    if judge is None and session.checked and "cupy" in group.peers:
        for label, function in _functions(case, "numpy"):
            attempt(label, Library(), function, measured=False)
    attempt(OURS, ours, case.run)
    entry, judge = row.entries[OURS], None
    try:
        if session.timed:
            _measure(runners, group.memory)
    except Exception as error:
        entry.fault = f"a library failed while it was timed: {error!r}"
    if entry.launches == 0 and case.launches and ours.kind != "cpu":
        entry.fault = "launched nothing"
    return row


def run_group(session: Session, name: str, group: Group, size: Sizes) -> list[Row]:
    """Run the wanted cases of `group`, then give their memory back."""
    cases = (case for case in group.cases(size) if session.wants(case.name, case.section))
    rows = [run_case(session, name, group, case, size.offset) for case in cases]
    data.forget()
    peers = (load_peer(peer, session.ours) for peer in session.peer_names(group.peers))
    for library in (*filter(None, peers), session.ours):
        library.release()
    return rows


def copy_bandwidth(session: Session, size: Sizes) -> float | None:
    """Return the bytes read and written per second by the faster of our copy and PyTorch's."""
    case = Case(
        "copy",
        lambda: [data.uniform(size.vec)],
        lambda _, x: xp.asarray(x, copy=True),
        {"torch": lambda _, x: x.clone()},
    )
    peers = ["torch"] if "torch" in session.peer_names(EAGER) else []
    group = Group(lambda _: [case], ("torch",), "bandwidth")
    row = run_case(Session(session.ours, peers), "copy", group, case, 0)
    times = [entry.seconds for entry in row.entries.values() if entry.seconds]
    return 8 * size.vec[0] / min(times) if times else None
