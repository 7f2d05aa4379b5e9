"""The queue of builds and what is kept of them, on a device whose compiler the test controls."""

import gc
import queue
import sys
import threading

import pytest
from echo import Echo
from processes import run

from gpkit_xp._compiler import builds, worker_process
from gpkit_xp._spec.errors import CompileError

pytestmark = pytest.mark.devices("cpu")


class Gated(Echo):
    """In the background it reports each source that it starts on, and waits to be let through."""

    def __init__(self):
        super().__init__()
        self.started, self.gate = queue.SimpleQueue(), threading.Semaphore(0)

    def build(self, source, options):
        if "bad" in source:
            raise CompileError("a bad source")
        if threading.current_thread() is not threading.main_thread():
            self.started.put(source.splitlines()[-1])
            assert self.gate.acquire(timeout=60)
        return source, None

    def ask(self, source, times=1):
        for _ in range(times):
            kernel = self.generated_kernel(source, "k", False)
        return kernel

    def next(self):
        """Let one build end, and return the source of the next."""
        self.gate.release()
        return self.started.get(timeout=60)


@pytest.fixture
def busy(tmp_path, monkeypatch):
    """A device that is in the middle of a build."""
    monkeypatch.setenv("GPKIT_CACHE_DIR", str(tmp_path))
    backend = Gated()
    assert backend.ask("first") is None
    assert backend.started.get(timeout=60) == "first"
    yield backend
    backend.gate.release(1000)
    backend.finish_builds()


def test_the_hottest_chain_is_built_first_and_old_heat_fades(busy):
    for source, times in (("cold", 1), ("stale", 6), ("hot", 9), ("warm", 7)):
        assert busy.ask(source, times) is None
    assert [busy.next(), busy.next()] == ["hot", "warm"]
    busy.ask("fresh", 3)
    assert [busy.next(), busy.next(), busy.next()] == ["fresh", "stale", "cold"]


def test_a_kernel_is_ready_once_builds_done_has_grown(busy):
    assert (busy.builds_done, busy.ask("first"), busy.ask("second")) == (0, None, None)
    assert busy.next() == "second"
    assert busy.builds_done == busy.compiles == 1
    assert busy.ask("first") is not None


def test_what_is_awaited_passes_the_queue(busy):
    busy.ask("queued", 100)
    assert None not in busy.generated_kernels([("queued", "k"), ("new", "k"), ("new", "j")], True)
    assert busy.compiles == 2
    assert busy.ask("first") is None


@pytest.mark.parametrize("surplus", [0, 10])
def test_the_queue_drops_the_coldest_and_takes_it_back(busy, surplus):
    chains = [f"chain {n}" for n in range(builds.MAX_CHAINS + surplus)]
    busy.ask(chains[0], 2)
    for source in chains[1:]:
        busy.ask(source)
    busy.gate.release(1000)
    busy.finish_builds()
    assert [source for source in chains if busy.ask(source) is None] == chains[1 : 1 + surplus]
    busy.finish_builds()
    assert None not in map(busy.ask, chains)


def test_a_failure_is_one_warning_in_the_background_and_an_error_when_awaited(busy):
    busy.gate.release()
    with pytest.warns(RuntimeWarning, match="a bad source") as caught:
        busy.ask("bad")
        busy.finish_builds()
        assert busy.ask("bad", 3) is None
        busy.finish_builds()
    assert len(caught) == 1
    with pytest.raises(CompileError, match="a bad source"):
        busy.generated_kernel("bad", "k", True)


def test_ten_thousand_chains_leave_memory_level(tmp_path, monkeypatch):
    monkeypatch.setenv("GPKIT_CACHE_DIR", str(tmp_path))
    backend = Echo()
    backend.build = lambda source, options: (source, None)

    def blocks_after(numbers):
        for number in numbers:
            backend.generated_kernel(f"chain {number}", "k", wait=number % 2 == 0)
        backend.finish_builds()
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(range(1000))
    assert blocks_after(range(1000, 11_000)) < before + 1000


def test_exit_waits_for_a_compiler_in_this_process_and_starts_no_other():
    code = """
    import threading
    from gpkit_xp._compiler.builds import Build, BuildQueue
    began, queue = threading.Event(), BuildQueue(iter(()), wants_workers=False)
    def compile_here():
        began.set()
        threading.Event().wait(0.3)
        return b""
    for _ in range(3):
        queue.submit(Build(None, compile_here, lambda build: print("built")))
    began.wait()
    """
    assert run(code) == "built\n"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_the_cores_are_those_of_the_affinity_and_the_cgroup(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(worker_process, "_CGROUPS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)))
    assert worker_process.usable_cores() == cores
