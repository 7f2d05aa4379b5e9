"""Time gpkit-xp beside the peers that are installed, and check every result.

Ratios say how many times as fast gpkit-xp is: "x eager" as the fastest eager peer on that case,
"x compiler" as the faster of jax.jit and torch.compile. The exit status is 1 if one of our results
is wrong or missing.
"""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

# SciPy reads this when it is imported, which JAX does.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

import gpkit_xp as xp

from . import chart, groups, report
from .case import Sizes, full_name
from .libraries import PEERS, load_ours, load_peer
from .results import OURS, Results, Row
from .run import Session, copy_bandwidth, run_group

_FIRST = ("call", "map", "reduce", "algo", "linalg", "program", "application", "sklearn")
_FOUND = sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(groups.__path__))
GROUPS = [*_FIRST, *(name for name in _FOUND if name not in _FIRST)]


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)} (default: all)")
    add("--cases", nargs="+", default=(), metavar="TEXT", help="only names that contain a TEXT")
    add("--list", action="store_true", help="name all the cases of the groups; run nothing")
    peers = parser.add_mutually_exclusive_group().add_argument
    peers("--peers", nargs="*", choices=PEERS, help="default: those that suit the device and group")
    peers("--alone", action="store_true", help="time only gpkit-xp, and check nothing")
    add("--device", help="ours (default: the default device)")
    add("--offsets", nargs="+", type=int, default=[0], metavar="N", help="add each to the sizes")
    add("--seeds", nargs="+", type=int, default=[1], metavar="N", help="of the sweep's shapes")
    add("--scale", type=float, default=1.0, help="this share of the elements, for small machines")
    add("--warm", action="store_true", help="check, but time nothing: it fills the kernel caches")
    add("--json", type=Path, metavar="FILE", help="save the results")
    add("--load", nargs="+", type=Path, metavar="FILE", help="show saved results; run nothing")
    add("--baseline", type=Path, metavar="FILE", help="compare our times with those of a saved run")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios, as .svg or .png")
    options = parser.parse_args(argv)
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group {', '.join(sorted(unknown))}; there are {', '.join(GROUPS)}")
    if options.scale <= 0:
        parser.error(f"--scale must be positive, got {options.scale}")
    return options


def _modules(options: argparse.Namespace) -> dict[str, ModuleType]:
    return {
        name: importlib.import_module(f"{groups.__name__}.{name.replace('-', '_')}")
        for name in options.groups or GROUPS
    }


def _list(options: argparse.Namespace) -> None:
    for module in _modules(options).values():
        if hasattr(module, "GROUP"):
            for case in module.GROUP.cases(Sizes(options.scale, seeds=options.seeds)):
                print(full_name(case.section, case.name))


def _print_tables(rows: list[Row], results: Results, baseline: Results | None) -> None:
    if baseline:
        rows = baseline.as_baseline_of(rows)
    if rows:
        print(report.tables(rows, results.bandwidth), flush=True)


def _heading(results: Results, baseline: Results | None) -> str:
    return report.heading(results) + (f"Baseline: {report.heading(baseline)}" if baseline else "")


def _run(options: argparse.Namespace, baseline: Results | None) -> Results:
    ours = load_ours(options.device)
    peers = [] if options.alone else options.peers
    session = Session(ours, peers, options.cases, timed=not options.warm, checked=not options.alone)
    modules = _modules(options)
    usual = {name: module.GROUP for name, module in modules.items() if hasattr(module, "GROUP")}

    results = Results(f"{ours.backend.name} ({ours.kind})", {OURS: ours.version}, options.scale)
    for group in usual.values():
        for name in session.peer_names(group.peers):
            if library := load_peer(name, ours):
                results.versions[name.partition(".")[0]] = library.version
    with xp.extensions.default_device(ours.backend.device):
        if session.timed and any(group.rate == "bandwidth" for group in usual.values()):
            results.bandwidth = copy_bandwidth(session, Sizes(options.scale))
        print(_heading(results, baseline))
        for name, module in modules.items():
            takes_offsets = name in usual and usual[name].takes_offsets
            for offset in options.offsets if takes_offsets else [0]:
                size = Sizes(options.scale, offset, options.seeds)
                if name in usual:
                    rows = run_group(session, name, usual[name], size)
                else:
                    rows = module.measure(session, size)
                results.rows += rows
                _print_tables(rows, results, baseline)
                if options.json:
                    results.save(options.json)
    return results


def _show(options: argparse.Namespace, baseline: Results | None) -> Results:
    results = Results.load(options.load)
    results.rows = [row for row in results.rows if row.group in (options.groups or GROUPS)]
    results.rows.sort(key=lambda row: (GROUPS.index(row.group), row.offset))
    print(_heading(results, baseline))
    _print_tables(results.rows, results, baseline)
    if options.json:
        results.save(options.json)
    return results


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    options = _parse(argv)
    if options.list:
        _list(options)
        return 0
    baseline = Results.load([options.baseline]) if options.baseline else None
    results = _show(options, baseline) if options.load else _run(options, baseline)
    if not results.rows:
        print("No case was chosen.", file=sys.stderr)
        return 1
    if options.chart:
        chart.draw(results, options.chart)
    return int(any(row.entries[OURS].fault for row in results.rows))


if __name__ == "__main__":
    sys.exit(main())
