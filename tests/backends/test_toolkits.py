"""Drivers, compilers and GPUs of different ages, with the real NVRTC and a stub driver."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from processes import OPEN_STUB, finish, run, start

from gpkit_xp._backends.cuda.driver import toolkit

pytestmark = pytest.mark.devices("cpu")

NVRTC_12 = toolkit._installed(toolkit._FILES_OF_CUDA_12["nvrtc"])
needs_nvrtc_12 = pytest.mark.skipif(not NVRTC_12, reason="the test extra brings NVRTC 12")

ROOT = Path(__file__).parents[2]
COMPILER = "from gpkit_xp._backends.cuda import compiler\n"


@needs_nvrtc_12
def test_the_oldest_driver_gets_nvrtc_12_and_no_call_that_it_lacks(stub):
    code = """
x = xp.asarray(np.zeros(4))
x.__dlpack__()
syncs = live("device_syncs")
y = x * x + x
print(live("device_syncs") - syncs)
E.evaluate(y)
print(compiler.library().version[0], live("launches") > 0)
"""
    assert run(OPEN_STUB + COMPILER + code, **stub, STUB_VERSION=12000) == "1\n12 True\n"


@needs_nvrtc_12
def test_an_nvrtc_that_another_library_has_loaded_is_not_ours(stub, tmp_path):
    code = f"""
ctypes.CDLL({NVRTC_12!r}, ctypes.RTLD_GLOBAL)
E.jit("__global__ void k() {{}} static_assert(__CUDACC_VER_MAJOR__ == 13);", "k")
print(compiler.library().version[0])
"""
    assert run(OPEN_STUB + COMPILER + code, **stub | {"GPKIT_CACHE_DIR": tmp_path}) == "13\n"


def test_an_nvrtc_that_is_too_old_gives_the_cure(stub, tmp_path):
    file = tmp_path / toolkit._FILES_OF_CUDA_12["nvrtc"]
    file.parent.mkdir(parents=True)
    source = b"""
    int nvrtcVersion(int *major, int *minor) { *major = 12, *minor = 0; return 0; }
    void nvrtcGetErrorString(void) {}
    """
    subprocess.run(["cc", "-shared", "-fPIC", "-o", file, "-xc", "-"], input=source, check=True)
    code = f"""
sys.path.insert(0, {str(tmp_path)!r})
print(fails(E.DeviceError, lambda: xp.ones(3, device="cuda")))
"""
    message = run(OPEN_STUB + code, **stub, STUB_VERSION=12000)
    assert f"{file} is NVRTC 12.0" in message
    assert "pip install 'gpkit-xp[cuda12]'" in message


def test_a_gpu_that_is_newer_than_nvrtc_gets_ptx(stub):
    code = """
x = xp.asarray(np.arange(8, dtype=np.float32))
xp.searchsorted(x, x)
source = "namespace a { __global__ void scale(float *x, const int *y, double by) {} }"
scale = E.jit(source, "a::scale")
scale(x, xp.asarray(np.zeros(1, np.int32)), by=2.0)
assert "float32" in fails(TypeError, lambda: scale(xp.asarray([1]), x, 2.0))
assert "no __global__" in fails(ValueError, lambda: E.jit("__device__ void f() {}", "f"))
print(live("translations") == live("modules") >= 2)
"""
    assert run(OPEN_STUB + code, **stub, STUB_MAJOR=30) == "True\n"


@needs_nvrtc_12
def test_a_sample_of_the_kernels_builds_with_nvrtc_12(stub):
    """It has the interpreter and each file of the base set that is CUDA's own, on GPUs in turn."""
    code = """
    import itertools
    from gpkit_xp._backends.cuda.architecture import Architecture
    capabilities = itertools.cycle([(7, 5), (8, 0), (8, 6), (8, 9), (10, 0), (12, 0)])
    first = {}
    for source in Architecture((9, 0)).base_set():
        first.setdefault(getattr(source, "path", "cuda/the interpreter"), source)
    for path, source in first.items():
        if path.startswith("cuda/") and "_eig." not in path:  # that one takes seconds
            backend = Architecture((9, 0) if "skinny" in path else next(capabilities))
            assert backend.build(*backend._unit_of(source)[:2])[1]
            print(backend.toolchain().partition(".")[0])
    """
    built = run(code, **stub, STUB_VERSION=12000).splitlines()
    assert set(built) == {"NVRTC 12"}
    assert len(built) > 12


@needs_nvrtc_12
@pytest.mark.parametrize(
    "file",
    [
        "backends/test_algorithm_sources.py",
        "backends/test_product_kernels.py",
        "extensions/test_fp8.py",
        "extensions/test_fp8_quantize.py",
    ],
)
def test_the_kernels_outside_the_base_set_build_with_nvrtc_12(stub, file):
    """Earlier releases of NVRTC refuse some C++ that the newest takes."""
    arguments = "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "compile"
    environment = stub | {"STUB_VERSION": 12000, "GPKIT_TEST_DEVICES": "cpu"}
    output, _ = finish(start(*arguments, ROOT / "tests" / file, **environment))
    assert " passed" in output


@pytest.mark.skipif(not shutil.which("nvcc"), reason="CUB's sort is built only with nvcc")
def test_the_sort_of_cub_compiles(tmp_path):
    """An install goes on without it if it does not, so nothing else would tell."""
    source, compiled = ROOT / "csrc/cuda/sort/cub_sort.cu", tmp_path / "cub_sort.ptx"
    subprocess.run(["nvcc", "-std=c++17", "--ptx", source, "-o", compiled], check=True)
    assert "DeviceRadixSort" in compiled.read_text()


@pytest.mark.parametrize(
    ("version", "extras"),
    [(11080, "demo,opencl"), (12020, "demo,opencl,cuda12"), (13010, "demo,opencl,cuda")],
)
def test_make_picks_the_extra_that_fits_the_driver(stub, monkeypatch, tmp_path, version, extras):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stub["LD_LIBRARY_PATH"]))
    monkeypatch.setenv("STUB_VERSION", str(version))
    command = ["make", "--dry-run", "demo", f"VENV={tmp_path}", f"PYTHON={sys.executable}"]
    assert f'".[{extras}]"' in subprocess.check_output(command, cwd=ROOT, text=True)
