"""Threads, interrupts, exit, fork and exhausted memory."""

import functools
import gc
import itertools
import pickle
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import counter, dev, fusion, host, same
from processes import finish, run, script

import gpkit_xp as xp
from gpkit_xp import extensions
from gpkit_xp._backends import get_backend
from gpkit_xp._runtime.trace import listeners


@pytest.fixture
def restless_threads():
    """Make threads take turns as often as they can."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.fixture
def limit(device):
    """Sets the memory limit to so many bytes more than arrays hold now."""
    gc.collect()
    extensions.empty_cache()
    yield lambda nbytes: extensions.set_memory_limit(extensions.memory_info().in_use + nbytes)
    extensions.set_memory_limit(None)


def in_threads(device, work, count=8):
    gate = threading.Barrier(count, timeout=120)

    def task(number):
        with extensions.default_device(device):
            gate.wait()
            return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(task, range(count)))


@pytest.mark.usefixtures("restless_threads")
@pytest.mark.parametrize("streams", [False, True])
def test_eight_threads_share_arrays(device, streams):
    values = np.arange(1000.0)
    base, rows = dev(values), dev(np.zeros((8, 1000)))
    pending = [base * step + 1 for step in range(40)]

    def steps(number):
        row = rows[number, :]
        for step, shared in enumerate(pending):
            assert float(xp.sum(shared * number)) == ((values * step + 1) * number).sum()
            row += shared

    def work(number):
        if not streams:
            return steps(number)
        with extensions.Stream():
            return steps(number)

    in_threads(device, work)
    same(rows, np.tile(values * sum(range(40)) + 40, (8, 1)))


@pytest.mark.usefixtures("restless_threads")
@pytest.mark.parametrize("mode", ["0", "1"])
def test_a_write_may_be_run_and_replaced_by_other_threads_before_it_returns(device, mode):
    ones = dev(np.ones(50))

    def work(rows, number):
        for _ in range(40):
            rows[number, :] += ones
            assert float(xp.sum(ones * number)) == 50 * number

    for _ in range(10):
        rows = dev(np.zeros((8, 50)))
        get_backend(device).plans.clear()  # new work is interpreted
        with fusion(mode):
            in_threads(device, functools.partial(work, rows))
        same(rows, np.full((8, 50), 40.0))


def test_eight_threads_make_large_copies(device):
    def work(number):
        values = np.arange(700_001 + number) + number
        with extensions.Stream():
            return all(np.array_equal(host(dev(values)), values) for _ in range(3))

    assert all(in_threads(device, work))


def test_ctrl_c_stops_a_long_loop_and_the_arrays_stay_right(device):
    code = """
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)
    base = xp.asarray(np.arange(1000.0))
    signal.alarm(100)  # a lost interrupt must not leave the loop running
    x = base
    for _ in range(10):
        try:
            print("ready", flush=True)
            while True:
                x = x + 1
                xp.sum(x)
        except KeyboardInterrupt:
            steps = E.to_numpy(x) - np.arange(1000.0)
            assert (steps == steps[0]).all() and float(xp.sum(x)) == E.to_numpy(x).sum()
    print("done")
    """
    process = script(code, GPKIT_DEVICE=device)
    for turn in range(10):
        if process.stdout.readline() != "ready\n":
            break
        threading.Event().wait(0.003 * turn)  # only to land on different lines
        process.send_signal(signal.SIGINT)
    output, errors = finish(process)
    assert output == "done\n"
    assert not re.search("Warning|Traceback", errors)


def interrupt_at_call(number, work):
    """Run `work`, with Ctrl-C at the start of the `number`th Python function. Return if it came."""
    calls = itertools.count()

    def trace(frame, event, _):
        if next(calls) == number:
            raise KeyboardInterrupt

    outer = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt as interrupt:
        return interrupt  # whose traceback keeps every frame alive, as a shell does
    finally:
        sys.settrace(outer)


@pytest.mark.parametrize("kind", ["Stream", "borrowed Stream", "default_device", "explain"])
def test_ctrl_c_leaves_no_thread_inside_a_block(device, kind):
    backend, other = get_backend(), extensions.Stream()
    scope = {
        "Stream": lambda: other,
        "borrowed Stream": lambda: extensions.Stream(other) if backend.kind == "cuda" else other,
        "default_device": lambda: extensions.default_device("cpu"),
        "explain": extensions.explain,
    }[kind]

    def work():
        with scope():
            pass

    for number in itertools.count():
        interrupt = interrupt_at_call(number, work)
        assert get_backend() is backend
        assert backend.queue is backend.default_queue
        assert not listeners
        if interrupt is None:
            break
    assert number > 2


def test_default_device_also_decorates_a_function(device):
    @extensions.default_device("cpu")
    def work(_):
        return str(xp.ones(()).device)

    assert in_threads(device, work) == ["cpu"] * 8


def test_ctrl_c_in_the_first_run_of_nvrtc_is_a_keyboard_interrupt():
    code = """
    import signal, threading
    from gpkit_xp._backends.cuda import compiler
    signal.signal(signal.SIGINT, signal.default_int_handler)
    slow_to_parse = "".join(f"template <int> struct S{n} {{}};" for n in range(20_000))
    compiler.library()
    try:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        compiler.compile_cubin(slow_to_parse)
        threading.Event().wait(100)
    except KeyboardInterrupt:
        print("interrupted")
    try:  # the handler still breaks into a system call
        threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        signal.alarm(100)
        os.read(os.pipe()[0], 1)
    except KeyboardInterrupt:
        print("interrupted")
    """
    assert run(code) == "interrupted\n" * 2


def test_exit_with_work_pending_is_quiet(device):
    code = """
    import threading
    x = xp.asarray(np.ones(1 << 20))
    stream, event = E.Stream(), E.Event().record()
    stream.__enter__()
    for _ in range(20):
        xp.sum(xp.tanh(x * 0.5) + x)  # it recurs, so a fused kernel is being built
    pending, capsule, imported = x + 1, x.__dlpack__(), xp.from_dlpack(x)
    started = threading.Event()
    def forever():
        while True:
            float(xp.sum(x))
            started.set()
    threading.Thread(target=forever, daemon=True).start()
    started.wait()
    sys.exit(3)
    """
    assert finish(script(code, GPKIT_DEVICE=device), status=3) == ("", "")


def test_fork_works_before_use_and_fails_clearly_after(device):
    code = """
    import warnings
    warnings.filterwarnings("ignore", ".*multi-threaded")
    def in_child(work):
        if not os.fork():
            try:
                print(work())
            except E.DeviceError as error:
                print(error)
            sys.exit()
        status = os.wait()[1]
        assert status == 0, status
    in_child(lambda: float(xp.sum(xp.ones(8))))
    x = xp.ones(8)
    float(xp.sum(x))
    in_child(lambda: float(xp.sum(x)))
    in_child(lambda: float(xp.sum(xp.ones(8))))
    in_child(lambda: float(xp.sum(xp.ones(8, device="cpu"))))
    print(float(xp.sum(x)))
    """
    before, inherited, fresh, on_cpu, parent = run(code, GPKIT_DEVICE=device).splitlines()
    assert before == on_cpu == parent == "8.0"
    for line in (inherited, fresh):
        assert re.search("8.0" if device == "cpu" else "forked .*'spawn'", line)


def test_numpys_linalg_error_catches_ours(device):
    with pytest.raises(np.linalg.LinAlgError, match="cholesky") as caught:
        xp.linalg.cholesky(dev(-np.eye(3)))
    assert isinstance(caught.value, extensions.LinAlgError)
    assert isinstance(caught.value, ValueError)


def test_our_exceptions_pickle(device):
    errors = [kind("why") for kind in (extensions.DeviceError, extensions.CompileError)]
    for fail in (
        lambda: xp.linalg.inv(xp.zeros((2, 2))),
        lambda: xp.empty(1 << 50),
        lambda: xp.ones(1, device="cuda:999"),
    ):
        with pytest.raises((ValueError, MemoryError, RuntimeError)) as caught:
            fail()
        errors.append(caught.value)
    for error in errors:
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy)) == (type(error), str(error))


def test_out_of_memory_states_the_amounts_and_the_program_goes_on(limit):
    limit(10 << 20)
    kept = [dev(np.ones(1 << 19)) for _ in range(2)]
    held = extensions.memory_info().in_use
    assert held >= 8 << 20 or str(kept[0].device) == "cpu"  # which shares NumPy's memory
    with pytest.raises(
        MemoryError, match=rf"asked for 12582912 bytes .* hold {held} bytes.* limit"
    ):
        xp.empty(3 << 19)
    del kept
    same(xp.sum(xp.ones(1 << 20)), float(1 << 20))


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize("mode", ["1", "force"])
def test_a_plan_that_frees_memory_as_it_goes_stays_fused_under_a_limit(limit, mode):
    values = np.arange(65536.0) % 7
    x = dev(values)
    limit(6 * values.nbytes)
    with fusion(mode), extensions.explain() as report:
        for _ in range(12):
            x = xp.sin(xp.flip(x) + x - xp.mean(x))
            values = np.sin(values[::-1] + values - values.mean())
        extensions.evaluate(x)
    assert len(report.steps) < 4 * 12  # the calls
    assert "its fused kernel is not built yet" not in {step.reason for step in report.steps}
    np.testing.assert_allclose(host(x), values, atol=1e-9)


def test_the_cache_gives_way_to_a_larger_array(limit):
    limit(10 << 20)
    for size in (3, 4, 5, 9, 2, 10):
        x = xp.empty(size << 20, dtype=xp.uint8)
        info = extensions.memory_info()
        assert info.in_use + info.cached <= info.limit
        del x


@pytest.mark.devices("cuda")
def test_filling_the_huge_memory_of_a_gpu_is_a_memory_error(device):
    kept = []
    with pytest.raises(MemoryError, match="out of memory on cuda"):
        while True:
            kept.append(xp.empty(4 << 30, dtype=xp.uint8))
    held, free = len(kept) * (4 << 30), extensions.memory_info().free
    del kept
    assert float(xp.sum(xp.ones(8))) == 8
    extensions.empty_cache()
    assert extensions.memory_info().free >= free + held * 0.9


@pytest.mark.devices("cuda")
def test_the_maths_libraries_survive_a_huge_shortage(device):
    code = """
    x = xp.asarray(np.eye(601) * 2)
    calls = (lambda: xp.fft.rfft(x)[0, 0], lambda: xp.linalg.inv(x)[0, 0], lambda: (x @ x)[0, 0])
    kept = []
    for size in (1 << 30, 1 << 25, 1 << 21):
        try:
            while True:
                kept.append(xp.empty(size, dtype=xp.uint8))
        except MemoryError:
            pass
    for _ in range(4):  # a little more room each time, so that each step of a call runs out
        for call in calls:
            try:
                complex(call())
            except MemoryError as error:
                assert "hold" in str(error), error
        del kept[-4:]
    del kept
    print([round(complex(call()).real, 9) for call in calls])
    """
    assert run(code, GPKIT_DEVICE=device) == "[2.0, 0.5, 4.0]\n"


@pytest.mark.devices("cuda")
def test_the_maths_libraries_keep_to_the_limit(limit):
    x = dev(np.eye(601) * 2)
    calls = (xp.fft.rfft, xp.linalg.inv, xp.linalg.svdvals)
    limit(1 << 20)
    for call in calls:
        with pytest.raises(MemoryError, match=r"asked for \d+ bytes .* hold \d+ bytes"):
            call(x)
    limit(1 << 30)
    assert [host(call(x)).flat[0] for call in calls] == pytest.approx([2, 0.5, 2])


@pytest.mark.devices("cuda")
def test_finished_threads_leave_no_plans_or_handles(device):
    x = dev(np.eye(300) * 2)

    def work(_):
        with extensions.Stream():
            return host(xp.fft.rfft(xp.linalg.inv(x @ x)))[0, 0]

    def held_after(rounds):
        for _ in range(rounds):
            assert in_threads(device, work) == pytest.approx([0.25] * 8)
        get_backend().finish_builds()
        extensions.empty_cache()
        gc.collect()
        return counter("bytes_in_use"), len(gc.get_objects())

    (on_device, objects), (later_on_device, later_objects) = held_after(10), held_after(25)
    assert later_on_device == on_device
    assert later_objects < objects + 100  # of 200 threads


def test_ten_thousand_steps_hold_memory_level(device):
    def step(x, number):
        x = x * 0.5 + dev(np.full(100, float(number % 7)))
        if number % 10 == 0:
            assert float(xp.sum(x)) >= 0
            np.from_dlpack(x, device="cpu")
            with extensions.Stream():
                xp.from_dlpack(x * 0.5)
        return x

    def held(x, steps):
        for number in range(steps):
            x = step(x, number)
        extensions.synchronize()
        getattr(get_backend(), "finish_builds", lambda: None)()
        gc.collect()
        return x, counter("bytes_in_use") + counter("bytes_cached"), sys.getallocatedblocks()

    x, _, _ = held(dev(np.zeros(100)), 1000)
    x, on_device, blocks = held(x, 1000)
    x, later_on_device, later_blocks = held(x, 10_000)
    assert later_on_device <= on_device + (1 << 20)
    assert later_blocks <= blocks + 500
