"""New processes: the import, the first result, and the demo with an empty kernel cache."""

import importlib.util
import statistics
import time
from pathlib import Path

from ..case import Sizes
from ..processes import empty_caches, python
from ..results import OURS, Entry, Row
from ..run import Session

_DEMO = Path(__file__).resolve().parents[2] / "examples" / "demo.py"
_MODULES = {OURS: "gpkit_xp", "cupy": "cupy", "torch": "torch"}
_FIRST_RESULT = """
import time, numpy
start = time.time()
import {module} as xp
imported = time.time()
assert float(xp.sum(xp.ones(8{device}))) == 8
print(imported - start, time.time())
"""


def _first_result(module: str, device: str) -> tuple[float, float]:
    code = _FIRST_RESULT.format(module=module, device=", device='cuda'" * (module == "torch"))
    start = time.time()
    importing, end = map(float, python(["-c", code], device).split())
    return importing, end - start


def _cold_demo(module: str, device: str, size: Sizes) -> float:
    arguments = [str(_DEMO), "--namespace", module, "--rows", str(max(size.length(500_000), 1000))]
    with empty_caches() as caches:
        start = time.perf_counter()
        python(arguments, device, caches)
        return time.perf_counter() - start


def measure(session: Session, size: Sizes) -> list[Row]:
    importing, first, demo = rows = [
        Row("startup", name)
        for name in ("import, beyond NumPy's", "first result", "demo, empty kernel cache")
    ]
    device = str(session.ours.backend.device)
    for name in (OURS, *session.peer_names(("cupy", "torch"))):
        module = _MODULES.get(name)
        if module is None or importlib.util.find_spec(module) is None:
            continue
        row = first
        try:
            if session.wants(importing.case) or session.wants(first.case):
                # The median leaves out a first run that fills the kernel cache.
                runs = [_first_result(module, device) for _ in range(1 if name == "torch" else 3)]
                for row, times in zip((importing, first), zip(*runs, strict=True), strict=True):
                    row.entries[name] = Entry(statistics.median(times))
            row = demo
            if session.timed and session.wants(demo.case) and name != "torch":
                demo.entries[name] = Entry(_cold_demo(module, device, size))
        except RuntimeError as error:
            row.entries[name] = Entry(fault=str(error))
    return [row for row in rows if OURS in row.entries]
