"""Tables of results, as aligned Markdown that reads well in a terminal too."""

from collections.abc import Callable

from .case import COMPILERS, EAGER
from .results import BASELINE, OURS, Results, Row, geometric_mean

_TITLES = {"numpy": "NumPy", "cupy": "CuPy", "torch": "PyTorch", "jax": "JAX"}
_ORDER = (OURS, "numpy", *EAGER, "pyopencl", *COMPILERS)


def heading(results: Results) -> str:
    """Say what was measured, and with what."""
    text = f"{results.device}; " + ", ".join(f"{n} {v}" for n, v in results.versions.items()) + "."
    if results.scale != 1:
        text += f" Arrays have {results.scale:g} of their nominal size."
    if results.bandwidth:
        text += f" A copy moves {results.bandwidth / 1e9:,.0f} GB/s, read and written."
    return text + "\n"


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _time(row: Row, name: str, unit: float) -> str:
    entry = row.entries.get(name)
    if entry is None:
        return ""
    text = _number(entry.seconds and entry.seconds / unit)
    return f"{text} (!)".strip() if entry.fault else text or "ran"


def _rate(row: Row, bandwidth: float | None) -> str:
    seconds = row.seconds(OURS)
    if not seconds or not row.amount:
        return ""
    if row.rate == "bandwidth":
        return f"{row.amount / seconds / bandwidth:.0%}" if bandwidth else ""
    return _number(row.amount / seconds / (1e12 if row.rate == "flops" else 1e9))


def _ratios(rows: list[Row], names: list[str]) -> dict[str, Callable[[Row], float | None]]:
    ratios: dict[str, Callable[[Row], float | None]] = {
        "x eager": lambda row: row.over_eager,
        "x compiler": lambda row: row.over_compilers,
    }
    if any(row.has_gpu_peer for row in rows):
        ratios["x NumPy"] = lambda row: row.speedup("numpy")
    for name in names:
        if name not in _ORDER:
            ratios[f"x {name}"] = lambda row, name=name: row.speedup(name)  # type: ignore[misc]
    return ratios


def _markdown(columns: dict[str, list[str]]) -> list[str]:
    cells = [[title, *values] for title, values in columns.items() if any(values)]
    widths = [max(3, *map(len, column)) for column in cells]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]
        for line in zip(*cells, strict=True)
    ]
    return [f"| {' | '.join(line)} |" for line in (lines[0], rule, *lines[1:])]


def _memory(rows: list[Row]) -> list[str]:
    peaks = [[row.entries[n].peak for n in (OURS, "torch") if n in row.entries] for row in rows]
    pairs = [(p[0], p[1]) for p in peaks if len(p) == 2 and p[0] is not None and p[1] is not None]
    if not any(theirs for _, theirs in pairs):
        return []
    ours, theirs = (sum(column) / 2**20 for column in zip(*pairs, strict=True))
    return [
        f"Peak device memory, inputs aside, summed over the cases: {ours:,.0f} MiB, "
        f"{ours / theirs:.2f} of PyTorch's {theirs:,.0f} MiB."
    ]


def _launches(row: Row, name: str) -> str:
    entry = row.entries.get(name)
    return "" if entry is None or entry.launches is None else f"{round(entry.launches, 1):,g}"


def tables(rows: list[Row], bandwidth: float | None) -> str:
    """Return a table for each section of each group at each offset."""
    sections: dict[tuple[str, int, str], list[Row]] = {}
    for row in rows:
        sections.setdefault((row.group, row.offset, row.section), []).append(row)
    return "\n".join(_table(section, bandwidth) for section in sections.values())


def _table(rows: list[Row], bandwidth: float | None) -> str:
    """Return one table, with its summary and its faults."""
    names = list(dict.fromkeys(name for row in rows for name in row.entries))
    names.sort(key=lambda name: _ORDER.index(name) if name in _ORDER else len(_ORDER))
    slow = min(row.seconds(OURS) or 0 for row in rows) > 5e-4
    unit, unit_name = (1e-3, "milliseconds") if slow else (1e-6, "microseconds")
    ours = [row.entries[OURS] for row in rows]

    columns = {"Case": [f"`{row.case}`" for row in rows]}
    for name in names:
        columns[_TITLES.get(name, name)] = [_time(row, name, unit) for row in rows]
    notes = []
    for title, ratio in _ratios(rows, names).items():
        values = [ratio(row) for row in rows]
        columns[title] = list(map(_number, values))
        if known := [value for value in values if value]:
            mean = geometric_mean(known)
            notes.append(f"{title}: geometric mean {mean:.2f}, lowest {min(known):.2f}.")
    title = {"bandwidth": "Of copy", "flops": "TFLOP/s"}.get(rows[0].rate or "", "GB/s")
    columns[title] = [_rate(row, bandwidth) for row in rows]
    columns["Launches"] = [_launches(row, OURS) for row in rows]
    columns["Baseline's launches"] = [_launches(row, BASELINE) for row in rows]
    columns["Peak MiB"] = ["" if e.peak is None else f"{e.peak / 2**20:,.0f}" for e in ours]
    columns["Error"] = ["" if e.error is None else f"{e.error:.1g}" for e in ours]

    notes += _memory(rows)
    if references := sorted({row.reference for row in rows if row.reference}):
        notes.append(f"Errors are against {' or '.join(_TITLES.get(n, n) for n in references)}.")
    else:
        notes.append("No result was compared with a peer's.")
    faults = [
        f"- (!) {name}, `{row.case}`: {entry.fault}"
        for row in rows
        for name, entry in row.entries.items()
        if entry.fault
    ]
    offset = f", sizes offset by {rows[0].offset}" if rows[0].offset else ""
    section = f", {rows[0].section}" if rows[0].section else ""
    lines = [f"**{rows[0].group}**{section}{offset}, in {unit_name}", "", *_markdown(columns)]
    return "\n".join([*lines, "", " ".join(notes), *faults, ""])
