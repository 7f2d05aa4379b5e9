"""Worker processes and the modules that they build, with the real NVRTC and a stub driver."""

import contextlib
import os
import signal
import textwrap
import time
from pathlib import Path

import pytest
from processes import finish, run, script, start

pytestmark = pytest.mark.devices("cpu")

SETUP = """
import ctypes, os, signal, sys, threading, time
from pathlib import Path
from gpkit_xp._backends import get_backend
from gpkit_xp._compiler import builds, cache, worker_process
backend = get_backend("cuda")
backend.base_set = lambda: ()
def source(n):
    return f'extern "C" __global__ void k(int *x) {{ *x = {n}; }}'
def workers():
    return [process.pid for process in list(worker_process._processes)]
def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
def is_cached(source):
    return cache.load(backend._unit_of(source)[2]) is not None
def live(name):
    return ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), "stub_" + name).value
"""


@pytest.fixture
def fresh(stub, tmp_path):
    """The stub's environment, with an empty cache."""
    return stub | {"GPKIT_CACHE_DIR": tmp_path}


def program(code):
    return SETUP + textwrap.dedent(code)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_script_without_a_guard_builds_side_by_side_at_low_priority(fresh, tmp_path):
    code = """
    print("started")
    worker_process.usable_cores = lambda: 3
    assert all(backend.generated_kernels([(source(n), "k") for n in range(5)], True))
    print(len(workers()), backend.compiles)
    from gpkit_xp._backends.cuda import compiler
    assert not compiler._has_run
    for pid in workers():
        assert os.getpriority(os.PRIO_PROCESS, pid) > min(os.nice(0), 18)
        mapped = Path(f"/proc/{pid}/maps").read_text()
        assert os.path.realpath(compiler.library().path) in mapped and "numpy" not in mapped
    """
    (tmp_path / "script.py").write_text(program(code))
    process = start("-X", "dev", tmp_path / "script.py", **fresh)
    assert finish(process) == ("started\n3 5\n", "")


def test_a_chain_is_built_in_the_background_while_the_environment_changes(fresh):
    code = """
    assert backend.generated_kernel(source(0), "k", False) is None
    for step in range(10**9):
        os.environ[f"NAME_{step % 500}"] = "x" * (step % 50)
        os.environ.pop(f"NAME_{(step + 250) % 500}", None)
        if backend.builds_done:
            break
    print(backend.generated_kernel(source(0), "k", False).name)
    """
    assert run(program(code), **fresh) == "k\n"


def test_a_worker_reports_the_compilers_log_and_goes_on(fresh):
    code = """
    try:
        backend.kernel_of(source("no_such_name"), "k")
    except E.CompileError as error:
        assert "no_such_name" in str(error)
        first = workers()
    backend.kernel_of(source(0), "k")
    assert workers() == first
    """
    run(program(code), **fresh)


@pytest.mark.parametrize("ending", ["exit", "kill", "fork and exit"])
def test_workers_finish_the_kernel_in_hand_after_their_parent(fresh, ending):
    code = f"""
    backend.kernel_of(source(0), "k")
    backend.generated_kernel(source(1), "k", False)
    until(lambda: backend.builds_done == 2)
    for pid in workers():
        os.kill(pid, signal.SIGSTOP)
    sent, load = threading.Event(), worker_process.pickle.load
    worker_process.pickle.load = lambda pipe: (sent.set(), load(pipe))[1]
    backend.generated_kernel(source(2), "k", False)
    sent.wait()
    print(*workers(), flush=True)
    if {ending == "kill"}:
        os.kill(os.getpid(), signal.SIGKILL)
    if {ending == "fork and exit"} and not os.fork():
        os.close(1), os.close(2)
        until(lambda: is_cached(source(2)))
        until(lambda: not os.path.exists(os.environ["GPKIT_CACHE_DIR"] + "/keep"))
        os._exit(0)
    """
    keep = fresh["GPKIT_CACHE_DIR"] / "keep"
    keep.touch()
    # The system may send SIGHUP to a stopped process when its parent ends.
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        process = script(program(code), **fresh)
    finally:
        signal.signal(signal.SIGHUP, before)
    pids = finish(process, -signal.SIGKILL if ending == "kill" else 0)[0].split()
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGCONT)
    deadline = time.monotonic() + 100
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    keep.unlink()
    assert run(program("print(is_cached(source(2)))"), **fresh) == "True\n"


def test_a_killed_worker_is_replaced_and_idle_ones_are_stopped(fresh):
    code = """
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    backend.kernel_of(source(0), "k")
    (pid,) = workers()
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    builds.IDLE_SECONDS = 0.05
    backend.kernel_of(source(1), "k")
    assert backend.build_queue.has_workers
    until(lambda: not workers())
    """
    run(program(code), **fresh)


@pytest.mark.parametrize(
    "obstacle",
    [
        "sys.executable = '/absent/python'",
        "sys.executable = '/bin/true'",
        "worker_process._START = 'print(1)'",
        "def refuse(thread): raise RuntimeError\nthreading.Thread.start = refuse",
    ],
)
def test_without_workers_the_process_builds(fresh, obstacle):
    code = """
    assert backend.generated_kernel(source(0), "k", False) is None
    backend.finish_builds()
    assert backend.generated_kernel(source(0), "k", False) and backend.kernel_of(source(1), "k")
    print(backend.compiles, workers(), is_cached(source(1)))
    """
    assert run(SETUP + obstacle + textwrap.dedent(code), **fresh) == "2 [] True\n"


def test_a_cache_that_cannot_be_used_costs_only_time(fresh):
    (fresh["GPKIT_CACHE_DIR"] / "file").touch()
    code = """
    os.environ["GPKIT_CACHE_DIR"] += "/file"
    backend.base_set = lambda: [source(1)]
    assert backend.kernel_of(source(0), "k") and len(workers()) == 1
    """
    run(program(code), **fresh)


def test_signal_handlers_and_exit_handlers_may_wait_for_builds(fresh):
    code = """
    import atexit
    atexit.register(lambda: print(backend.kernel_of(source(99), "k").name))
    handled = []
    def handler(*_):
        handled.append(None)
        backend.kernel_of(source(len(handled)), "k")
        backend.kernel_of(source(0), "k")  # which the interrupted line waits for too
        if len(handled) < 4:
            signal.setitimer(signal.ITIMER_REAL, 0.003)
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.003)
    for n in range(0, -4, -1):
        backend.kernel_of(source(n), "k")
    until(lambda: len(handled) == 4)
    """
    assert run(program(code), **fresh) == "k\n"


def test_threads_and_interrupts_lose_no_build(fresh):
    code = """
    import itertools
    def interrupted_at(number, work):
        calls = itertools.count()
        def trace(frame, event, _):
            if next(calls) == number:
                raise KeyboardInterrupt
        sys.settrace(trace)
        try:
            work()
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(None)
    def ask(n):
        backend.generated_kernel(source(n), "k", False)
        assert backend.kernel_of(source(n), "k")
    threads = [threading.Thread(target=ask, args=[-1 - n % 3]) for n in range(8)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    for n in itertools.count(0, 5):
        if not interrupted_at(n, lambda: ask(n)):
            break
        ask(n)
    backend.finish_builds()
    assert n > 20
    """
    run(program(code), **fresh)


def test_the_base_set_starts_with_the_first_build_and_the_next_process_goes_on(fresh):
    code = """
    count = int(os.environ["COUNT"])
    backend.base_set = lambda: map(source, range(count))
    assert not workers()
    backend.kernel_of(source(-count), "k")
    until(lambda: all(is_cached(source(n)) for n in range(count)))
    until(lambda: not backend.build_queue._background.running)
    print(backend.compiles, backend.builds_done)
    """
    assert run(program(code), **fresh, COUNT=2) == "1 3\n"
    assert run(program(code), **fresh, COUNT=3) == "1 2\n"


def test_a_complete_base_set_is_not_looked_through_again(fresh):
    code = """
    looked = []
    backend.base_set = lambda: looked.append(None) or [source(0)]
    if os.environ["HOW"] == "warm":
        list(backend.warm())
    else:
        backend.kernel_of(source(os.getpid()), "k")
        until(lambda: cache.has(backend._base_set_key))
    print(len(looked))
    """
    assert run(program(code), **fresh, HOW="warm") == "1\n"
    assert run(program(code), **fresh, HOW="use") == "0\n"
    run(program("cache.discard(backend._base_set_key)"), **fresh)
    assert run(program(code), **fresh, HOW="use") == "1\n"


def test_a_worker_takes_the_kernel_that_another_process_has_in_hand(fresh):
    code = """
    from gpkit_xp._backends.cuda import compiler
    theirs, key = compiler.compile_cubin(source(1)), backend._unit_of(source("not C"))[2]
    with cache.claim(key):
        backend.generated_kernel(source("not C"), "k", False)
        until(lambda: any("claims" in os.path.realpath(entry.path)
                          for pid in workers() for entry in os.scandir(f"/proc/{pid}/fd")))
        cache.store(key, theirs)
    print(backend.kernel_of(source("not C"), "k").name)
    """
    assert run(program(code), **fresh) == "k\n"


def test_a_module_is_unloaded_after_its_last_holder_and_a_wait_for_the_device(fresh):
    code = """
    from gpkit_xp._backends.cuda import backend as cuda, compiler
    from gpkit_xp._backends.gpu.backend import REMEMBERED
    binary = compiler.compile_cubin(source(0))
    cache.load = lambda key: binary
    held = backend.kernel_of(source(0), "k")
    for n in range(1, REMEMBERED + 11):
        backend.kernel_of(source(n), "k")
    print(live("modules") - REMEMBERED, live("device_syncs"))
    E.synchronize()
    print(live("modules") - REMEMBERED)
    held(1, 1, None)
    del held
    E.synchronize()
    print(live("modules") - REMEMBERED)
    syncs = live("device_syncs")
    for n in range(10_000):
        backend.kernel_of(source(-n), "k")
        assert live("modules") <= REMEMBERED + cuda._MOST_UNUSED + 1
    assert live("device_syncs") - syncs <= 10_000 // cuda._MOST_UNUSED
    """
    assert run(program(code), **fresh).splitlines() == ["11 0", "1", "0"]


PLANNED = """
from unittest import mock
from gpkit_xp._backends import get_backend
from gpkit_xp._compiler import drafts

def run(length):
    with E.explain() as report:
        y = x
        for _ in range(length):
            y = y * 2 - x
    return {step.name for step in report.kernels}

x, backend = xp.empty(1 << 20), get_backend(None)
backend.tuning = backend.tuning._replace(tape=backend.tuning.tape._replace(enabled=False))
run(1)
with mock.patch.object(drafts, "make", wraps=drafts.make) as make:
    for _ in range(2):
        run(%d)
    backend.finish_builds()
    launches = E.counters()["launches"]
    run(%d)
    print(E.counters()["launches"] - launches, sum(len(c.args[0]) > 200 for c in make.mock_calls))
"""


def test_a_long_graph_is_planned_by_a_worker_and_a_short_one_at_once(stub, tmp_path):
    environment = stub | {"GPKIT_CACHE_DIR": tmp_path}
    assert run(PLANNED % (20, 20), **environment) == "1 0\n"
    assert run(PLANNED % (3, 3), **environment) == "1 1\n"
    # The next process finds the draft in the cache, so the second run is already fused.
    early = PLANNED.replace("range(2)", "range(1)").replace("backend.finish_builds()", "pass")
    assert run(early % (20, 20), **environment) == "1 0\n"
