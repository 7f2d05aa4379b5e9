"""Two GPUs in one process, on a stub driver."""

import pytest
from processes import OPEN_STUB, run

pytestmark = pytest.mark.devices("cpu")


def test_two_gpus_keep_their_contexts_and_leave_the_callers(stub):
    code = """
stub.cuCtxSetCurrent(1234)
first = xp.asarray(np.arange(5.0), device="cuda:0")
second = first.to_device("cuda:1")
E.evaluate(first + first, second + second)  # the stub refuses a launch in the wrong context
assert E.to_numpy(second).tolist() == [0, 1, 2, 3, 4]
class Described:
    __cuda_array_interface__ = second.__cuda_array_interface__
assert xp.asarray(Described()).device == xp.from_dlpack(second).device == second.device
assert "not a stream of cuda:1" in fails(ValueError, lambda: E.Stream(E.Stream(), device="cuda:1"))
current = ctypes.c_void_p()
stub.cuCtxGetCurrent(ctypes.byref(current))
print(current.value)
"""
    assert run(OPEN_STUB + code, **stub, STUB_GPUS=2) == "1234\n"


def test_a_thread_without_a_context_keeps_gpu_0_as_its_device(stub):
    code = """
def current():
    context = ctypes.c_void_p()
    stub.cuCtxGetCurrent(ctypes.byref(context))
    return context.value
def use(device):
    with E.Stream(device=device):
        x = xp.asarray(np.ones(1 << 19), device=device)
        E.to_numpy(x + x), float(x[0])
    E.synchronize(), E.empty_cache()
use("cuda:1")
assert current() is None
use("cuda:0")
first = current()
use("cuda:1")
assert current() == first
"""
    assert run(OPEN_STUB + code, **stub, STUB_GPUS=2) == ""


@pytest.mark.parametrize(
    ("environment", "is_direct"),
    [
        ({}, True),
        ({"STUB_PEER_STATUS": 704}, True),  # another library has connected them
        ({"STUB_PEER_STATUS": 711}, False),  # there are too many peers
        ({"STUB_PEERS": 0}, False),
    ],
)
def test_a_copy_goes_from_peer_to_peer_where_the_driver_allows(stub, environment, is_direct):
    code = """
values = np.arange(24.0).reshape(4, 6)
x = xp.asarray(values, device="cuda:0")
order = (ctypes.c_char * 256).in_dll(stub, "stub_order")
order.value = b""
moved = x[1:, :].to_device("cuda:1")
print(order.value.decode() or "unordered")
with E.explain() as report:
    x.to_device("cuda:1")
print(len(report.transfers))
assert (str(moved.device), E.to_numpy(moved).tolist()) == ("cuda:1", values[1:].tolist())
assert E.to_numpy(moved.to_device("cuda:0")).tolist() == values[1:].tolist()
assert x[:0, :].to_device("cuda:1").shape == (0, 6)
assert x.T.to_device("cuda:1").shape == (6, 4)
"""
    # GPU 0 records an event, 1 waits for it, copies, and records one for which 0 waits.
    expected = "r0w1c1r1w0\n0\n" if is_direct else "unordered\n2\n"
    assert run(OPEN_STUB + code, **stub | environment, STUB_GPUS=2) == expected


def test_a_full_queue_on_one_gpu_does_not_stall_the_thread_that_feeds_another(stub):
    code = """
import threading, time
def feed(x, count):
    for _ in range(count):
        E.evaluate(x + x)
first, second = (xp.asarray(np.zeros(4), device=name) for name in ("cuda:0", "cuda:1"))
feed(first, 1), feed(second, 1)
stalled = ctypes.c_long.in_dll(stub, "stub_stalled")
stalled.value = 1
thread = threading.Thread(target=feed, args=(first, 2000))
thread.start()
while not live("waiting"):
    time.sleep(0.001)
before = live("launches")
feed(second, 2000)
print(live("launches") - before, thread.is_alive())
stalled.value = 0
thread.join()
"""
    assert run(OPEN_STUB + code, **stub, STUB_GPUS=2) == "2000 True\n"


def test_one_gpu_alone_is_not_paced(stub):
    code = """
x = xp.asarray(np.zeros(4))
for _ in range(500):
    E.evaluate(x + x)
print(live("events"))
"""
    assert run(OPEN_STUB + code, **stub, STUB_GPUS=2) == "0\n"
