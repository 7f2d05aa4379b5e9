"""The parent's side of a worker process, and how many of them the machine has room for."""

import contextlib
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

from .._spec.errors import CompileError
from . import nvrtc
from .worker import Order, PlanOrder

# An empty module stands for the package, whose `__init__` would import NumPy. The user's script is
# never imported, so it needs no `__main__` guard.
_START = """
import sys
sys.modules["gpkit_xp"] = package = type(sys)("gpkit_xp")
package.__path__ = [sys.argv[1]]
from gpkit_xp._compiler import worker
worker.serve(int(sys.argv[2]))
"""
_PACKAGE = str(Path(__file__).resolve().parents[1])
_CGROUPS = Path("/sys/fs/cgroup")

_processes: set[subprocess.Popen[bytes]] = set()


class WorkerLost(Exception):
    """A worker could not start, or died, twice in a row."""


class WorkerProcess:
    """A process that runs `worker.serve`. It starts with its first order."""

    def __init__(self, niceness: int, environment: dict[str, str]) -> None:
        self._command = [sys.executable, "-S", "-P", "-c", _START, _PACKAGE, str(niceness)]
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None

    def build(self, order: Order | PlanOrder) -> bytes:
        """Return the binary for `order`, or raise `CompileError` or `WorkerLost`."""
        for _ in range(2):
            try:
                answer = self._ask(order)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.stop()
                continue
            if isinstance(answer, nvrtc.Rejected):
                raise CompileError(f"NVRTC did not build a kernel, {answer}")
            return answer
        raise WorkerLost

    def stop(self) -> None:
        """End the process, which has no order in hand."""
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(OSError), process:
                process.kill()
            _processes.discard(process)

    def _ask(self, order: Order | PlanOrder) -> bytes | nvrtc.Rejected:
        if self._process is None:
            # It shares no pipe with the parent's reader, who would wait for it, and no terminal
            # signal reaches its process group.
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=self._environment,
                process_group=0,
            )
            _processes.add(self._process)
        assert self._process.stdin is not None and self._process.stdout is not None
        self._process.stdin.write(pickle.dumps(order))
        self._process.stdin.flush()
        answer: bytes | nvrtc.Rejected = pickle.load(self._process.stdout)
        return answer


def can_start() -> bool:
    """Whether `sys.executable` is Python, and not a program that has Python inside it."""
    return Path(sys.executable or "").name.startswith("python")


def usable_cores() -> int:
    """Return the cores that this process may run on, or fewer if a cgroup limits its time."""
    cores = len(os.sched_getaffinity(0))
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2 and v1
        with contextlib.suppress(OSError, ValueError):  # no limit reads as "max" or as -1
            quota, period = " ".join((_CGROUPS / name).read_text() for name in files).split()
            if int(quota) > 0:
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def _let_go_of_pipes() -> None:
    # A worker ends when its pipe closes, which a forked child's copy would prevent.
    for process in _processes:
        for pipe in (process.stdin, process.stdout):
            pipe.raw.close()  # type: ignore[union-attr]
        process.returncode = 0  # it is not this process's to wait for


os.register_at_fork(after_in_child=_let_go_of_pipes)
