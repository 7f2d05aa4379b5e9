"""The cuda backend's host code, and each way in which CUDA can be missing, on a stub driver."""

import re

import pytest
from processes import OPEN_STUB, finish, run, script, start

pytestmark = pytest.mark.devices("cpu")

NO_DRIVER = """
import ctypes
load = ctypes.CDLL
ctypes.CDLL = lambda name, **options: load(name.replace("libcuda.so", "libabsent.so"), **options)
"""
NO_CUDA_12 = """
from gpkit_xp._backends.cuda.driver import toolkit
toolkit._FILES_OF_CUDA_12["nvrtc"] = "absent"
"""
ASK_FOR_CUDA = """
assert not E.is_cuda_available()
try:
    xp.ones(3, device="cuda")
except E.DeviceError as error:
    print(error)
for _ in range(2):
    assert str(xp.ones(3).device) == "cpu"
"""
TRANSFER_TUNING = """
from gpkit_xp._runtime.tuning import HOPPER
TUNING = HOPPER.transfer
"""


def test_import_loads_no_driver_and_no_optional_package(stub):
    code = """
    assert "libcuda" not in open("/proc/self/maps").read()
    assert not {"cuda", "nvmath", "pyopencl", "ml_dtypes"} & set(sys.modules)
    xp.ones(3, device="cpu") + 1, E.Device("cuda:3"), E.counters(), E.synchronize()
    assert "libcuda" not in open("/proc/self/maps").read()
    print(xp.ones(3).device)
    """
    assert run(code, **stub) == "cuda:0\n"


def test_a_warm_cache_needs_no_compiler(stub):
    code = """
    float(xp.sum(xp.ones(8)))
    print(E.counters()["compiles"], "libnvrtc" in open("/proc/self/maps").read())
    """
    run(code, **stub)
    assert run(code, **stub) == "0 False\n"


@pytest.mark.parametrize(
    ("setup", "environment", "cure"),
    [
        ("", {"STUB_VERSION": 11080}, "supports CUDA 11.8 .* update the driver to release 525"),
        (NO_CUDA_12, {"STUB_VERSION": 12040}, r"CUDA 12.4 .* of CUDA 13.* 'gpkit-xp\[cuda12\]'"),
        ("sys.modules['cuda'] = None", {"STUB_VERSION": 12000}, r"'gpkit-xp\[cuda12\]'"),
        ("", {"CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES='' hides every GPU; unset it"),
        ("", {"STUB_INIT": 803}, "did not start .* check that nvidia-smi works"),
        ("", {"STUB_MAJOR": 6}, "compute capability 6.0 .* use the opencl device"),
        ("sys.modules['cuda'] = None", {}, r"pip install 'gpkit-xp\[cuda\]'"),
    ],
)
def test_an_unusable_gpu_gives_the_cure_and_one_warning(stub, setup, environment, cure):
    output, errors = finish(script(setup + ASK_FOR_CUDA, **stub | environment))
    assert re.search(cure, output)
    assert re.search(cure, errors)
    assert errors.count("RuntimeWarning") == 1


def test_no_driver_gives_the_cure(stub):
    output, _ = finish(script(NO_DRIVER + ASK_FOR_CUDA, **stub))
    assert re.search(r"libcuda.so.1\) was not found; install release 525", output)


def test_a_device_that_was_named_is_never_swapped(stub):
    environment = stub | {"GPKIT_DEVICE": "cuda:2", "STUB_GPUS": 2}
    _, errors = finish(script("xp.ones(3)", **environment), status=1)
    assert (
        "GPKIT_DEVICE=cuda:2: there is no device cuda:2; this process sees cuda:0, cuda:1" in errors
    )


def test_large_copies_keep_every_byte(stub):
    code = """
    values = np.random.default_rng(0).integers(0, 256, 40 << 20, np.uint8)
    for size in (0, 1, 4097, (1 << 20) - 1, 1 << 20, (4 << 20) + 1, 9_999_999, 37 << 20):
        for skip in (0, 4099):
            part = values[skip : skip + size]
            assert np.array_equal(E.to_numpy(xp.asarray(part)), part), (size, skip)
    """
    assert run(code, **stub) == ""


def test_an_upload_takes_lanes_from_its_threshold_on(stub):
    code = """
for size in (TUNING.thread_share - 1, TUNING.thread_share):
    xp.asarray(np.ones(size, np.uint8))
    print(live("events") > 0)  # only lanes have them
"""
    assert run(OPEN_STUB + TRANSFER_TUNING + code, **stub).split() == ["False", "True"]


def test_a_download_is_waited_for_and_takes_lanes_above_its_threshold(stub):
    code = """
for size in (1, 8, TUNING.small_download, TUNING.small_download + 1):
    x = xp.asarray(np.ones(size, np.uint8))
    syncs = live("syncs")
    assert E.to_numpy(x).all()
    print("lanes" if live("events") else "waited" if live("syncs") > syncs else "unsure")
"""
    routes = run(OPEN_STUB + TRANSFER_TUNING + code, **stub).split()
    assert routes == ["waited", "waited", "waited", "lanes"]


def test_small_downloads_go_by_the_courier_once_it_is_built_and_they_recur(stub, tmp_path):
    code = """
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.architecture import COURIER
values = np.arange(TUNING.most_by_courier + 4).astype(np.uint8)
x = xp.asarray(values)
def delivered(size, times=1):
    before = live("deliveries")
    for _ in range(times):
        assert np.array_equal(E.to_numpy(x[3 : 3 + size]), values[3 : 3 + size])
    return live("deliveries") - before
print(delivered(1, TUNING.courier_after))
get_backend("cuda").program(COURIER)
print(delivered(1, TUNING.courier_after))
print(*map(delivered, (2, 5, TUNING.most_by_courier, TUNING.most_by_courier + 1)))
"""
    counts = run(OPEN_STUB + TRANSFER_TUNING + code, **stub | {"GPKIT_CACHE_DIR": tmp_path})
    assert counts == "0\n1\n1 1 1 0\n"


@pytest.mark.parametrize(("major", "expected"), [(9, "1 0 0\n"), (8, "0 0 0\n")])
def test_only_kernels_that_wait_for_the_one_before_start_early(stub, major, expected):
    code = """
x = xp.asarray(np.ones((64, 64), np.float32))
custom = E.jit("__global__ void k(float *x) { *x = 0; }", "k")
def early_starts(work):
    before = live("early_starts"), live("launches")
    work()
    assert live("launches") == before[1] + 1
    return live("early_starts") - before[0]
print(*map(early_starts, (lambda: E.evaluate(x + x), lambda: E.softmax(x), lambda: custom(x))))
"""
    assert run(OPEN_STUB + code, **stub, STUB_MAJOR=major) == expected


@pytest.mark.parametrize("order", [1, -1], ids=["growing", "shrinking"])
def test_arrays_whose_size_keeps_changing_reuse_their_memory(stub, order):
    code = f"""
from gpkit_xp._backends import get_backend
pool = get_backend("cuda").pool
def hold(nbytes):
    x = xp.empty(nbytes, dtype=xp.uint8)
    E.evaluate(x)
    return pool.in_use
def run_through():
    before = live("allocations")
    largest = max(hold(n << 16) / (n << 16) for n in range(16, 250)[::{order}])
    return live("allocations") - before, largest
for pool.limit in (1 << 40, 200 << 20):
    E.empty_cache()
    (first, rounding), (second, _) = run_through(), run_through()
    print(first < 32, second, "twice" if 1.125 < rounding < 2 else "closely")
"""
    plentiful, scarce = run(OPEN_STUB + code, **stub).splitlines()
    assert plentiful == "True 0 twice"
    assert scarce.endswith("closely")


def test_no_lane_copies_on_its_own_per_thread_stream(stub):
    code = """
values = np.arange(1 << 20)
with E.Stream(2):
    assert np.array_equal(E.to_numpy(xp.asarray(values)), values)
print(live("per_thread_copies"))
"""
    assert run(OPEN_STUB + code, **stub) == "0\n"


def test_asarray_orders_its_work_after_every_kind_of_producer(stub):
    code = """
x = xp.asarray(np.arange(4.0))
def producer(dlpack=None, **changes):
    members = {"__cuda_array_interface__": x.__cuda_array_interface__ | changes}
    if dlpack:
        members |= {"__dlpack__": dlpack, "__dlpack_device__": x.__dlpack_device__}
    return type("Producer", (), members)()
def export(self, stream, **options):
    asked.append(stream)
    return x.__dlpack__(stream=-1, **options)
def refuse(self, **options):
    raise BufferError
asked, other = [], E.Stream()
with E.Stream() as ours:
    E.to_numpy(x)
    for theirs in (
        producer(stream=other.__cuda_stream__()[1]),
        producer(stream=None),
        producer(export, stream=None, version=2),
        producer(refuse, stream=None, version=2),
        producer(stream=None, version=2),
    ):
        before = live("waits"), live("device_syncs")
        assert E.to_numpy(xp.asarray(theirs, copy=False)).tolist() == [0, 1, 2, 3]
        print(live("waits") - before[0], live("device_syncs") - before[1])
assert asked == [ours.__cuda_stream__()[1]]
frozen = producer(export, stream=None, data=(x.__cuda_array_interface__["data"][0], True))
assert "read-only" in fails(ValueError, lambda: xp.asarray(frozen).__setitem__(0, 1.0))
frozen.is_conj = lambda: True
assert "resolve_conj" in fails(BufferError, lambda: xp.asarray(frozen))
"""
    waits = run(OPEN_STUB + code, **stub).splitlines()
    assert waits == ["1 0", "1 0", "0 0", "0 1", "0 1"]  # of a stream, and of the host


def test_a_stream_that_the_interface_names_lives_as_long_as_the_memory(stub):
    code = """
x = xp.asarray(np.zeros(4))
named = []
for _ in range(10):
    with E.Stream() as stream:
        E.to_numpy(x)
        waits = live("waits")
        named.append(x[1:].__cuda_array_interface__["stream"])
        assert named[-1] == stream.__cuda_stream__()[1] or live("waits") > waits
del stream
E.to_numpy(x)
print(named[0] > 2, named[1:] == [1] * 9, live("streams"))
del x
E.empty_cache()
print(live("streams"))
"""
    assert run(OPEN_STUB + code, **stub).splitlines() == ["True True 1", "0"]


def test_an_export_is_taken_back_without_blocking_the_host(stub):
    code = """
x = xp.asarray(np.zeros(4))
x.__dlpack__()
before = [live(name) for name in ("launches", "device_syncs", "waits")]
y = x * x + x
print(*(live(name) - n for name, n in zip(("launches", "device_syncs", "waits"), before)))
"""
    assert run(OPEN_STUB + code, **stub) == "0 0 1\n"


def test_imports_fuse_inside_exclusive_unless_they_overlap(stub):
    code = """
from gpkit_xp._backends import get_backend
address = get_backend().allocate(800)[0]
def imported(start, stop):
    interface = {"version": 3, "typestr": "<f8", "shape": (stop - start,)}
    interface["data"] = (address + 8 * start, False)
    return xp.asarray(type("Theirs", (), {"__cuda_array_interface__": interface})())
def waits(x):
    before = live("launches")
    return (-x).size and live("launches") == before
left, right = imported(0, 50), imported(50, 100)
with E.exclusive(left, right):
    print(waits(left), waits(right))
    left += 1
    before = live("launches")
    inner = imported(10, 20)
    print(live("launches") - before, waits(left), waits(right))
with E.exclusive(left):
    print(waits(left))
del inner
with E.exclusive(left):
    print(waits(left))
"""
    lines = run(OPEN_STUB + code, **stub).splitlines()
    assert lines == ["True True", "1 False True", "False", "True"]


def test_driver_objects_and_memory_go_back(stub):
    code = """
x = xp.asarray(np.zeros(1 << 10))
for _ in range(100):
    with E.Stream():
        x += 1
        E.Event().record()
assert live("waits") >= 100  # each stream waited for the one before
big = xp.empty(200 << 20, dtype=xp.uint8)
del big
big = xp.empty(150 << 20, dtype=xp.uint8)  # it fits only when the pool has been trimmed
print(fails(MemoryError, lambda: xp.empty(150 << 20, dtype=xp.uint8)))
del x, big
E.empty_cache()
print(live("streams"), live("events"), live("bytes"))
"""
    message, counts = run(OPEN_STUB + code, **stub).splitlines()
    assert re.search(r"out of memory on cuda:0: asked for 157286400 bytes .* hold \d+", message)
    assert counts == "0 0 0"


def test_a_launch_takes_the_pools_spare_memory_for_its_stacks(stub):
    code = """
x, big = xp.asarray(np.zeros(4)), xp.empty(200 << 20, dtype=xp.uint8)
ctypes.c_long.in_dll(stub, "stub_stack_bytes").value = 150 << 20
assert "launching" in fails(MemoryError, lambda: E.evaluate(x + x))
del big
E.evaluate(x + x)
print(live("bytes") < 100 << 20)
"""
    assert run(OPEN_STUB + code, **stub) == "True\n"


def test_a_refused_launch_passes_and_a_fault_stays(stub):
    code = """
x = xp.asarray(np.zeros(4))
status = ctypes.c_int.in_dll(stub, "stub_launch_status")
status.value = 701  # out of resources
assert "launching" in fails(E.DeviceError, lambda: E.evaluate(x + x))
status.value = 0
E.evaluate(x + x)
status.value = 700  # an illegal address
fails(E.DeviceError, lambda: E.evaluate(x + x))
status.value = 0
for work in (lambda: x + 1, lambda: E.to_numpy(x), lambda: xp.ones(3), E.Stream):
    assert "restart the process" in fails(E.DeviceError, work)
E.synchronize()
print(E.is_cuda_available(), float(xp.sum(xp.ones(3, device="cpu"))))
"""
    assert run(OPEN_STUB + code, **stub) == "False 3.0\n"


def test_every_error_that_cuda_calls_sticky_stays(stub):
    sticky = [226, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911]
    code = f"""
from gpkit_xp._backends import get_backend
x, status = xp.asarray(np.zeros(4)), ctypes.c_int.in_dll(stub, "stub_launch_status")
for status.value in {sticky}:
    assert "restart the process" in fails(E.DeviceError, lambda: E.evaluate(x + x)), status
    assert not E.is_cuda_available()
    get_backend().failure = None
"""
    assert run(OPEN_STUB + code, **stub) == ""


def test_the_report_names_the_cures_and_passes_on_the_cpu(stub):
    environment = stub | {"CUDA_VISIBLE_DEVICES": ""}
    output, errors = finish(start("-m", "gpkit_xp", **environment))
    for part in ("gpkit_xp 0.", "hides every GPU", "opencl is not available", "cpu: ok"):
        assert part in output
    assert str(stub["GPKIT_CACHE_DIR"]) in output
    assert not errors


def test_the_self_check_finds_a_device_that_computes_nothing(stub):
    code = """
    from gpkit_xp import __main__ as report
    for name in ("sort", "matmul", "solve", "fft"):  # NVIDIA's libraries need a real driver
        del report._CHECKS[name]
    sys.exit(report.main())
    """
    output, _ = finish(script(code, **stub), status=1)
    assert "cuda:0: Stub GPU, 0.5 GiB, compute capability 9.0" in output
    assert "cuda:0: FAILED\n    map and reduce disagrees with NumPy" in output
