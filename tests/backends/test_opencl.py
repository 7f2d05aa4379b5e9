"""What is particular to the opencl backend: weaker devices, errors and resources."""

import gc
import warnings

import numpy as np
import pytest
from helpers import host, same
from processes import finish, script, start

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp import _backends
from gpkit_xp._backends import get_backend
from gpkit_xp._core import for_read
from gpkit_xp.extensions import CompileError, Device, DeviceError

pytestmark = pytest.mark.devices("opencl")


@pytest.fixture
def masked(device, monkeypatch):
    """Makes a second backend of the device under test, which reports other properties."""

    def make(**properties):
        import pyopencl as cl

        from gpkit_xp._backends.opencl.backend import create

        with monkeypatch.context() as patch:
            for name, value in properties.items():
                patch.setattr(cl.Device, name, property(lambda _, value=value: value))
            backend = create(get_backend(device).index)
        backend.device = Device("opencl:99")
        monkeypatch.setitem(_backends._backends, backend.device, backend)
        return backend.device

    return make


def test_special_functions_need_no_float64(masked):
    tail = xp.special.stdtr(1, xp.asarray([-1, 1], device=masked(extensions="")))
    assert tail.dtype == xp.float32
    np.testing.assert_allclose(xp.extensions.to_numpy(tail), [0.25, 0.75], rtol=1e-6)


def test_numpy_code_computes_in_single_precision_without_float64(masked):
    with xp.extensions.default_device(masked(extensions="")):
        counts = gnp.array([1, 2])
        results = [gnp.array([0.5, 1]), counts / 2, counts * np.float64(2), gnp.zeros(2, float)]
        results += [counts.mean(), gnp.sqrt(counts), counts * [0.5, 1], gnp.linspace(0, counts, 3)]
        assert {result.dtype for result in results} == {xp.float32}
        assert results[1].tolist() == [0.5, 1]
        with pytest.raises(TypeError, match="opencl:99 has no float64"):
            gnp.zeros(2, gnp.float64)


def test_a_device_without_float64_says_so_and_refuses_it(masked):
    weak = masked(extensions="")
    info = xp.__array_namespace_info__()
    assert set(info.dtypes()) - set(info.dtypes(device=weak)) == {"float64", "complex128"}
    assert info.default_dtypes(device=weak)["real floating"] == xp.float32
    assert info.default_dtypes(device=weak)["complex floating"] == xp.complex64
    assert not xp.extensions.get_device_capabilities(weak).has_float64
    x = xp.asarray([1.0, 2.0], device=weak)
    assert x.dtype == xp.ones(2, device=weak).dtype == xp.float32
    assert xp.asarray(1j, device=weak).dtype == xp.complex64
    for refused in (
        lambda: xp.ones(2, dtype=xp.float64, device=weak),
        lambda: xp.astype(x, xp.complex128),
        lambda: xp.sum(x, dtype=xp.float64),
        lambda: xp.asarray(np.ones(2), device=weak),
        lambda: xp.ones(2, device="cpu").to_device(weak),
        lambda: xp.from_dlpack(np.ones(2), device=weak),
    ):
        with pytest.raises(TypeError, match=r"opencl:99 has no (float64|complex128)"):
            refused()


WITHOUT_FLOAT64 = {
    "map": lambda ns, a: ns.log1p(a),
    "complex": lambda ns, a: ns.exp(ns.astype(a, ns.complex64)),
    "mean": lambda ns, a: ns.mean(a, axis=0),
    "var": lambda ns, a: ns.var(a),
    "scan": lambda ns, a: ns.cumulative_sum(a, axis=1),
    "matmul": lambda _, a: a @ a,
    "det": lambda ns, a: ns.linalg.det(a),
    "norm": lambda ns, a: ns.linalg.vector_norm(a),
    "fft": lambda ns, a: ns.fft.rfft(a),
    "linspace": lambda ns, a: ns.linspace(0, 1, 7, dtype=a.dtype, device=a.device),
    "arange": lambda ns, a: ns.arange(0.5, 4.0, dtype=a.dtype, device=a.device),
}


def test_a_device_without_float64_computes_in_single_precision(masked):
    values = np.random.default_rng(0).random((5, 5), np.float32)
    x = xp.asarray(values, device=masked(extensions=""))
    for name, work in WITHOUT_FLOAT64.items():
        found, expected = host(work(xp, x)), work(np, values)
        np.testing.assert_allclose(found, expected, 1e-4, 1e-6, err_msg=name, strict=True)
    counts = xp.asarray([1, 2], device=x.device)
    same(counts / counts, [1, 1], np.float32)


def test_inexact_float32_gives_one_warning_on_first_use(masked):
    with warnings.catch_warnings(record=True, action="always") as caught:
        inexact = masked(single_fp_config=0)
        assert not caught
        for _ in range(2):
            same(xp.asarray([1, 2], device=inexact), [1, 2])
    (message,) = (str(warning.message) for warning in caught)
    assert "subnormals" in message
    assert "division" in message


def test_groups_are_no_larger_than_the_device_reports(masked):
    small = masked(max_work_group_size=24)
    assert get_backend(small).group_size == 16
    values = np.arange(3000).reshape(3, 1000)
    x = xp.asarray(values, device=small)
    same(xp.sum(x, axis=1), values.sum(axis=1))
    same(xp.cumulative_sum(x, axis=1), values.cumsum(axis=1))


def test_a_build_failure_carries_the_log(device):
    with pytest.raises(CompileError, match="no_such_name"):
        get_backend(device).program("__kernel void k(__global int *x) { *x = no_such_name; }")


def test_failures_are_device_errors_and_the_next_call_works(device):
    backend = get_backend(device)
    program = backend.program("__kernel void k(__global long *x, long skip, long n) { *x = n; }")
    with pytest.raises(DeviceError, match="INVALID_KERNEL_NAME"):
        backend.entry(program, "absent")
    kernel, out = backend.entry(program, "k"), backend.empty((), xp.int64)
    with pytest.raises(DeviceError, match=r"launching k failed on opencl:\d+: INVALID_WORK"):
        kernel(1, 1 << 20, out, 5)
    with pytest.raises(DeviceError, match="INVALID_ARG_INDEX"):
        kernel(1, 1, out, 5, 6)
    with pytest.raises(MemoryError):
        backend.allocate(1 << 50)
    kernel(1, 1, out, 7)
    assert backend.to_numpy(out) == 7


def test_a_dropped_array_frees_its_buffer(device):
    import pyopencl as cl

    x = xp.asarray(np.ones(1000))
    watched = cl.Buffer.from_int_ptr(for_read(x).buffer.handle.int_ptr, retain=True)
    xp.extensions.synchronize()
    assert watched.reference_count == 2
    del x
    gc.collect()
    xp.extensions.empty_cache()
    assert watched.reference_count == 1


def test_it_is_never_the_default():
    output, _ = finish(script("print(xp.ones(3).device)", GPKIT_DEVICE=None))
    assert output in ("cpu\n", "cuda:0\n")


def test_a_missing_extra_gives_the_cure():
    code = "sys.modules['pyopencl'] = None; xp.ones(3, device='opencl')"
    assert "pip install 'gpkit-xp[opencl]'" in finish(script(code), status=1)[1]


@pytest.mark.devices("opencl", "cuda")
def test_the_report_lists_and_checks_the_device(device):
    output, _ = finish(start("-m", "gpkit_xp", device))
    assert f"{Device(device)}: {get_backend(device).name}" in output
    assert f"{Device(device)}: ok" in output


def test_an_array_beyond_the_cap_on_one_buffer_names_that_cap(device):
    backend = get_backend(device)
    cap = backend.hardware.max_mem_alloc_size
    if cap >= backend.pool.limit or "NVIDIA" in backend.hardware.platform.name:
        pytest.skip("this driver has no cap below its memory")
    for make in (xp.empty, lambda *a, **k: xp.extensions.evaluate(xp.ones(*a, **k))):
        with pytest.raises(MemoryError, match=rf"allows one array {cap} bytes .* split it"):
            make(cap + 1, dtype=xp.uint8)
    assert xp.empty(cap, dtype=xp.uint8).size == cap
    xp.extensions.empty_cache()
