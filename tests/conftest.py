"""One set of tests for every device.

A test that takes the `device` fixture runs once on each device, which is then the default one.
GPKIT_TEST_DEVICES (such as "cpu,opencl") names the devices and makes a missing one an error;
without it the tests use whatever is found. `@pytest.mark.devices("cuda")` narrows a test, or
one of its parameters.
"""

import contextlib
import os
import subprocess
from pathlib import Path
from unittest import mock

os.environ.setdefault("SCIPY_ARRAY_API", "1")

import hypothesis
import pytest
from helpers import fusion

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda import cards
from gpkit_xp._backends.cuda.architecture import COURIER
from gpkit_xp._compiler import opcodes

KINDS = ("cpu", "opencl", "cuda")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("GPKIT_TEST_EXAMPLES", "20")),
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def _usable(name):
    try:
        get_backend(name)
    except xp.extensions.DeviceError:
        return False
    return True


_named = os.environ.get("GPKIT_TEST_DEVICES")
DEVICES = _named.split(",") if _named else [kind for kind in KINDS if _usable(kind)]


def _kind(name):
    return name.partition(":")[0]


def _devices_for(node):
    marker = node.get_closest_marker("devices")
    return [name for name in DEVICES if marker is None or _kind(name) in marker.args]


def _can_run(item):
    case = getattr(item, "callspec", None)
    if case is None or "device" not in case.params:
        return bool(_devices_for(item))
    name = case.params["device"]
    return name in DEVICES and all(
        _kind(name) in mark.args for mark in case.marks if mark.name == "devices"
    )


def _load_interpreter(backend):
    """Which kernel runs a call then depends on the calls before it, not on a compiler's speed."""
    if backend.fuses:
        for wait in (False, True):
            for level in opcodes.LEVELS:
                backend.load_interpreter(level, wait)


def pytest_configure(config):
    config.addinivalue_line("markers", "devices(*kinds): run only on these kinds of device")
    for name in DEVICES:
        _load_interpreter(get_backend(name))
        if _kind(name) == "cuda":
            get_backend(name).program(COURIER)  # downloads then go as they do for a user


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        # A test that fits no device here is deselected below.
        names = _devices_for(metafunc.definition) or ["absent"]
        metafunc.parametrize("device", names, indirect=True)


def pytest_collection_modifyitems(config, items):
    left_out = [item for item in items if not _can_run(item)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if _can_run(item)]


def pytest_terminal_summary(terminalreporter):
    missing = [kind for kind in KINDS if kind not in map(_kind, DEVICES)]
    terminalreporter.write_line(
        f"devices tested: {', '.join(DEVICES)}; left out: {', '.join(missing) or 'none'}"
    )


@pytest.fixture
def device(request):
    """The name of the device under test, which is the default device meanwhile.

    No kernel stands in for another, so what a test runs does not depend on the cache.
    """
    backend = get_backend(request.param)
    if backend.fuses:
        backend.kernel_if_built = backend.kernel_of
    with xp.extensions.default_device(request.param):
        yield request.param
    # pytest changes the environment between tests, and a compiler on another thread reads it.
    if backend.fuses:
        backend.finish_builds()
        backend.wait()


@pytest.fixture
def stand_ins(device):
    """Returns a block inside which each kernel that has a stand-in counts as not built."""

    @contextlib.contextmanager
    def block():
        backend = get_backend(device)
        backend.plans.clear()
        with mock.patch.object(backend, "kernel_if_built", return_value=None):
            yield

    return block


@pytest.fixture
def forced(device):
    """Wait for generated kernels throughout the test."""
    with fusion("force"):
        yield


@pytest.fixture
def retune(device):
    """Changes the tuning of the device under test, until the test ends.

    `retune("sort", radix_from=1000)` sets fields of one family's record, and returns it.
    With None for the family, they are fields of the whole.
    """
    backend = get_backend(device)
    original = backend.tuning

    def install(tuning):
        xp.extensions.synchronize()  # pending work is planned when it runs
        backend.tuning = tuning
        backend.plans.clear()
        _load_interpreter(backend)

    def change(family, **fields):
        if family is None:
            install(backend.tuning._replace(**fields))
            return backend.tuning
        record = getattr(backend.tuning, family)._replace(**fields)
        install(backend.tuning._replace(**{family: record}))
        return record

    yield change
    if backend.tuning is not original:
        install(original)


@pytest.fixture
def plan_as(device, monkeypatch):
    """Gives the `cuda` device the routes of an earlier card, with at most its own memory."""
    backend = get_backend(device)

    def change(capability):
        if capability > backend.card.capability:
            pytest.skip("this GPU lacks the instructions")
        card = cards.typical(capability)
        card = card._replace(shared_bytes=min(card.shared_bytes, backend.card.shared_bytes))
        xp.extensions.synchronize()
        monkeypatch.setattr(backend, "card", card)
        backend.plans.clear()

    yield change
    backend.plans.clear()


@pytest.fixture
def lower(request, device, retune):
    """`retune` in the "lowered" cases of `routes.cases`. In the "real" ones it changes nothing."""
    if request.param == "lowered":
        return retune
    return lambda family, **fields: getattr(get_backend(device).tuning, family)


@pytest.fixture(scope="session")
def stub(tmp_path_factory):
    """The environment of a process whose driver is `stub_driver.c`."""
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).parent / "backends" / "stub_driver.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", source], check=True)
    return {
        "LD_LIBRARY_PATH": folder,
        "OCL_ICD_VENDORS": folder,  # which has no OpenCL driver
        "GPKIT_CACHE_DIR": folder / "cache",
        "GPKIT_DEVICE": None,
        "GPKIT_FUSION": None,
        "CUDA_VISIBLE_DEVICES": None,
        "_GPKIT_PLAN_AS": None,
    }


@pytest.fixture
def strict(monkeypatch):
    """Refuse the extras."""
    monkeypatch.setenv("GPKIT_STRICT", "1")


@pytest.fixture
def default_mode():
    """Work waits and is interpreted at first, whatever GPKIT_FUSION is."""
    with fusion("1"):
        yield


@pytest.fixture
def compiled(retune):
    """Generated kernels run every call, as they would once it had recurred."""
    retune("tape", enabled=False)
