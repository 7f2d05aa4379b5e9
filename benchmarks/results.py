"""What a run measured, as it is saved to JSON."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from .case import COMPILERS, EAGER

OURS = "gpkit-xp"
BASELINE = "baseline"  # our times in another run


@dataclass
class Entry:
    """One library on one case."""

    seconds: float | None = None
    error: float | None = None  # against the row's reference
    fault: str | None = None  # why the library failed or its result is wrong
    launches: float | None = None  # per call
    peak: int | None = None  # bytes


@dataclass
class Row:
    """One case at one size."""

    group: str
    case: str
    offset: int = 0
    entries: dict[str, Entry] = field(default_factory=dict)
    reference: str | None = None  # the library whose result the others were compared with
    rate: str | None = None
    amount: float = 0.0  # bytes or floating-point operations, as `rate` says
    section: str = ""

    @property
    def key(self) -> tuple[str, int, str, str]:
        """What tells this row from the others of its run."""
        return self.group, self.offset, self.section, self.case

    def seconds(self, name: str) -> float | None:
        entry = self.entries.get(name)
        return entry.seconds if entry else None

    def speedup(self, *names: str) -> float | None:
        """Return how many times as fast we are as the fastest of these libraries."""
        ours = self.seconds(OURS)
        theirs = [seconds for name in names if (seconds := self.seconds(name))]
        return min(theirs) / ours if ours and theirs else None

    @property
    def has_gpu_peer(self) -> bool:
        return bool(set(self.entries) - {OURS, BASELINE, "numpy"})

    @property
    def over_eager(self) -> float | None:
        return self.speedup(*EAGER, "pyopencl") if self.has_gpu_peer else self.speedup("numpy")

    @property
    def over_compilers(self) -> float | None:
        return self.speedup(*COMPILERS)


@dataclass
class Results:
    """A whole run."""

    device: str
    versions: dict[str, str]
    scale: float
    bandwidth: float | None = None  # bytes read and written per second by the fastest copy
    rows: list[Row] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), separators=(",", ":")) + "\n")

    @classmethod
    def load(cls, paths: list[Path]) -> "Results":
        """Join saved runs on one device. Of two rows for one case, the later is kept."""
        runs = [json.loads(path.read_text()) for path in paths]
        if len({(run["device"], run["scale"]) for run in runs}) > 1:
            raise ValueError("these runs differ in their device or scale")
        rows = {row.key: row for run in runs for row in map(_row, run["rows"])}
        versions = {name: version for run in runs for name, version in run["versions"].items()}
        bandwidth = max(run["bandwidth"] or 0 for run in runs) or None
        return cls(runs[0]["device"], versions, runs[0]["scale"], bandwidth, list(rows.values()))

    def as_baseline_of(self, rows: list[Row]) -> list[Row]:
        """Return `rows`, each with one more entry: ours for the same case in this run."""
        ours = {row.key: {BASELINE: row.entries[OURS]} for row in self.rows}
        return [replace(row, entries=row.entries | ours.get(row.key, {})) for row in rows]


def _row(saved: dict[str, Any]) -> Row:
    entries = {name: Entry(**entry) for name, entry in saved["entries"].items()}
    return Row(**(saved | {"entries": entries}))


def geometric_mean(values: list[float]) -> float:
    return math.exp(sum(map(math.log, values)) / len(values))
