"""A job's first run in a new process: with empty kernel caches, and after `gpkit_xp --warm`."""

import importlib.util
import shutil
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..case import Sizes
from ..first_job import DIGITS, JOBS, TOUR
from ..libraries import Library
from ..processes import empty_caches, python
from ..programs import digits
from ..results import OURS, Entry, Row
from ..run import Judge, Session

COLD, WARMED = "cold", "warmed"


class _Run(NamedTuple):
    entry: Entry
    results: tuple[np.ndarray, ...] | None  # None if the process failed


def _run(library: str, job: str, device: str, size: Sizes, warmed: Path | None = None) -> _Run:
    """Run `job` with caches of its own, which are empty or a copy of `warmed`."""
    with empty_caches() as caches:
        if warmed:
            shutil.copytree(warmed, caches, dirs_exist_ok=True)
        saved = caches / "results.npz"
        arguments = [library, job, "full" if size.full else "tiny", str(saved)]
        try:
            seconds = float(python(["-m", "benchmarks.first_job", *arguments], device, caches))
        except RuntimeError as error:
            return _Run(Entry(fault=str(error)), None)
        with np.load(saved) as results:
            return _Run(Entry(seconds), tuple(results.values()))


def _peers(session: Session, job: str) -> list[str]:
    names = session.peer_names(("cupy", "torch"))
    if job not in (DIGITS, TOUR) and session.peers is None:
        names = [name for name in names if name != "cupy"]  # its builds would add minutes
    return [n for n in names if n in ("numpy", "torch", "cupy") and importlib.util.find_spec(n)]


def _check(row: Row, runs: dict[str, _Run]) -> None:
    """Compare the results of `runs` with those of the first peer that has any."""
    finished = {name: run for name, run in runs.items() if run.results is not None}
    row.reference = next((name for name in finished if name != OURS), None)
    if row.reference:
        judge = Judge(Library(), finished.pop(row.reference).results)
        for entry, results in finished.values():
            judge.check(entry, Library(), results, digits.TOLERANCE if row.case == DIGITS else None)


def _warm(device: str, caches: Path) -> Row:
    start = time.perf_counter()
    try:
        python(["-m", "gpkit_xp", "--warm"], device, caches)
        entry = Entry(time.perf_counter() - start)
    except RuntimeError as error:
        entry = Entry(fault=str(error))
    return Row("first-run", "python -m gpkit_xp --warm", entries={OURS: entry}, section=WARMED)


def measure(session: Session, size: Sizes) -> list[Row]:
    if not session.timed:  # these processes fill no cache that another reads
        return []
    device = str(session.ours.backend.device)
    sections = [COLD, WARMED] if "--warm" in python(["-m", "gpkit_xp", "-h"], device) else [COLD]
    wanted = [(job, section) for job in JOBS for section in sections if session.wants(job, section)]

    @cache
    def run_peer(name: str, job: str) -> _Run:
        return _run(name, job, device, size)

    rows = []
    with empty_caches() as warmed:
        warming = [_warm(device, warmed)] if any(section == WARMED for _, section in wanted) else []
        for job, section in wanted:
            runs = {name: run_peer(name, job) for name in _peers(session, job)}
            runs[OURS] = _run(OURS, job, device, size, warmed if section == WARMED else None)
            entries = {name: run.entry for name, run in runs.items()}
            row = Row("first-run", job, entries=entries, section=section)
            if len(runs) == 1 and session.checked:
                runs["numpy"] = run_peer("numpy", job)
            _check(row, runs)
            rows.append(row)
    return rows + warming
