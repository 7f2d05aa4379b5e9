"""Custom kernels. Compiling and checking arguments need NVRTC but no GPU."""

import pickle

import numpy as np
import pytest
from helpers import dev, same
from processes import run

import gpkit_xp as xp
from gpkit_xp import extensions as ext

SCALE = """
// __global__ void scale(int decoy)
extern "C" __global__ void scale(float *x, /* by */ float factor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= factor;
}
"""
MIXED = """
typedef double real;
template <class A, class B> struct Pair { A a; B b; };
namespace lib {
__global__ void __launch_bounds__(64, 1)
mixed(real *__restrict__ out, const float4 in[], unsigned char small, bool flag,
      long long big, Pair<int, float> pair, const void *) {
    out[0] = in[0].w, out[1] = small, out[2] = flag, out[3] = big, out[4] = pair.a + pair.b;
}
}
"""
REVERSE = """
__global__ void reverse(const int *x, int *out, int n) {
    extern __shared__ int held[];
    const int first = threadIdx.y * blockDim.x + threadIdx.x, step = blockDim.x * blockDim.y;
    for (int i = first; i < n; i += step) held[i] = x[i];
    __syncthreads();
    for (int i = first; i < n; i += step) out[i] = held[n - 1 - i];
}
"""
HALF = """
#include <cuda_fp16.h>
__global__ void shift(__half *x, __half by) { x[threadIdx.x] = __hadd(x[threadIdx.x], by); }
"""
on_cuda = pytest.mark.devices("cuda")
checked = pytest.mark.devices("cpu", "cuda")


def mixed_arguments(**changes):
    pair = np.array((3, 0.5), "i4, f4")[()]
    named = {"out": xp.zeros(5), "in": dev([1, 2, 3, 4], np.float32), "small": 255, "flag": True}
    return [*{**named, "big": -(2**40), "pair": pair, **changes}.values(), xp.arange(1)]


def test_names_come_from_the_source():
    assert repr(ext.jit(SCALE, "scale")) == "<kernel scale(x, factor, n)>"
    assert repr(ext.jit(MIXED, "lib::mixed")).endswith(
        "(out, in, small, flag, big, pair, argument 7)>"
    )
    hidden = "#define BOTH float *x, int n\n__global__ void k(BOTH) {}"
    assert repr(ext.jit(hidden, "k")) == "<kernel k(argument 1, argument 2)>"
    assert repr(ext.jit("__global__ void k(void) {}", "k")) == "<kernel k()>"


def test_the_users_macros_and_namespaces_do_no_harm():
    source = "#define T float\n#define get 1\nnamespace { __global__ void k(T x[N][SIZE]) {} }"
    assert repr(ext.jit(source, "k", ["-DN=4", "-DSIZE=2", "--use_fast_math"])) == "<kernel k(x)>"


def test_a_compile_error_carries_the_log():
    with pytest.raises(ext.CompileError, match=r'\(2\): error: identifier "oops" is undefined'):
        ext.jit("\n__global__ void k(float *x) { *x = oops; }", "k")


def test_bad_requests():
    for error, message, args in [
        (ValueError, "no __global__ function 'other'; its kernels: scale", (SCALE, "other")),
        (ValueError, "no __global__ function 'f'", ("__device__ void f(int) {}", "f")),
        (ValueError, "no __global__ function 'f'", ("#define F\n" + SCALE, "f")),
        (ValueError, "neither a template", ("template <class T> __global__ void k(T *) {}", "k")),
        (ValueError, "nor overloaded", (SCALE + "__global__ void scale(int *) {}", "scale")),
        (ValueError, "leave out '-arch=sm_80'", (SCALE, "scale", ["-arch=sm_80"])),
        (ValueError, "name of a kernel", (SCALE, "scale<float>")),
        (TypeError, "must be strings", (SCALE.encode(), "scale")),
        (TypeError, "list of strings", (SCALE, "scale", "-DN=1")),
        (ext.CompileError, "no-such-flag", (SCALE, "scale", ["--no-such-flag"])),
    ]:
        with pytest.raises(error, match=message):
            ext.jit(*args)


@checked
def test_arguments_are_checked_against_the_signature(device):
    kernel, x = ext.jit(SCALE, "scale"), xp.ones(8, dtype=xp.float32)
    for error, message, args, named in [
        (TypeError, r"expected 3 arguments \(x, factor, n\), got 2", (x, 2.0), {}),
        (TypeError, "expected 3 arguments", (x, 2.0, 8, 9), {}),
        (TypeError, "no parameter 'm'", (x, 2.0), {"m": 8}),
        (TypeError, "both by position and by name", (x, 2.0), {"factor": 8}),
        (TypeError, "x must have dtype float32, got float64", (xp.ones(8), 2.0, 8), {}),
        (TypeError, "x must be a gpkit_xp array", (np.ones(8, np.float32), 2.0, 8), {}),
        (ValueError, "x must be contiguous", (x[::2], 2.0, 4), {}),
        (TypeError, "n is int32, and must be a Python int, got float", (x, 2.0, 8.0), {}),
        (TypeError, "factor is float32.*got Array", (x, x[0], 8), {}),
        (OverflowError, "n is int32, which cannot hold", (x, 2.0, 2**31), {}),
        (ValueError, "block must be 1 to 3 extents", (x, 2.0, 8), {"block": 2048}),
        (ValueError, "grid must be 1 to 3 extents", (x, 2.0, 8), {"grid": (1, 65536)}),
    ]:
        with pytest.raises(error, match=f"scale: .*{message}"):
            kernel(*args, **named)
    same(x, np.ones(8, np.float32))


@checked
def test_types_come_from_the_compiler(device):
    kernel, floats = ext.jit(MIXED, "lib::mixed"), xp.ones(8, dtype=xp.float32)
    for error, message, changes in [
        (TypeError, "out must have dtype float64", {"out": floats}),
        (ValueError, "aligned to 16 bytes", {"in": floats[1:5]}),
        (OverflowError, "small is uint8", {"small": -1}),
        (TypeError, "flag is bool", {"flag": 1}),
        (TypeError, "pair is a struct, and must be 8 bytes", {"pair": b"1234"}),
    ]:
        with pytest.raises(error, match=message):
            kernel(*mixed_arguments(**changes))


@checked
def test_options_and_toolkit_headers(device):
    with pytest.raises(TypeError, match="must have dtype int16"):
        ext.jit("__global__ void k(ITEM *x) {}", "k", ["-DITEM=short"])(xp.ones(1))
    with pytest.raises(TypeError, match="x must have dtype float32, got"):
        ext.jit("__global__ void k(const float (*x)[3]) {}", "k")(xp.ones(3))
    with pytest.raises(TypeError, match="x must be a gpkit_xp array"):
        ext.jit("__global__ void k(float &x) {}", "k")(1.0)
    with pytest.raises(TypeError, match="must have dtype float16"):
        ext.jit(HALF, "shift")(xp.ones(1), 1.0)


@pytest.mark.devices("cpu", "opencl")
def test_other_devices_are_refused(device):
    with pytest.raises(ValueError, match=f"runs only on cuda, and the arrays are on {device}"):
        ext.jit(SCALE, "scale")(dev([1], np.float32), 2.0, 1)


@on_cuda
def test_one_thread_per_element_by_default(device):
    kernel, x = ext.jit(SCALE, "scale"), xp.arange(1025, dtype=xp.float32)
    kernel(x, factor=2.0, n=1025)
    kernel(x[1000:], 3, np.int64(25))
    kernel(x[:0], 5.0, 0)
    same(x, np.arange(1025) * np.repeat([2, 6], [1000, 25]), np.float32)


@on_cuda
def test_pending_work_is_ordered_around_a_kernel(device):
    x = dev(np.arange(100_000), np.float32) + 1
    earlier = x * 10
    ext.jit(SCALE, "scale")(x, 2.0, x.size)
    same(x, 2 * np.arange(1, 100_001), np.float32)
    same(earlier, 10 * np.arange(1, 100_001), np.float32)


@on_cuda
def test_every_kind_of_argument_arrives(device):
    arguments = mixed_arguments()
    ext.jit(MIXED, "lib::mixed")(*arguments)
    same(arguments[0], [4, 255, 1, -(2**40), 3.5])
    x = dev([1, 2], np.float16)
    ext.jit(HALF, "shift")(x, 0.5, grid=1, block=2)
    same(x, [1.5, 2.5], np.float16)


@on_cuda
def test_launch_geometry_and_its_limits(device):
    kernel, n = ext.jit(REVERSE, "reverse"), 15_000
    x, out = xp.arange(n, dtype=xp.int32), xp.zeros(n, dtype=xp.int32)
    with pytest.raises(ValueError, match="at most 1024 threads"):
        kernel(x, out, n, block=(64, 32))
    with pytest.raises(ValueError, match="shared_memory must be from 0"):
        kernel(x, out, n, shared_memory=2**20)
    with pytest.raises(ValueError, match="different devices"):
        kernel(x, out.to_device("cpu"), n)
    kernel(x, out, n, grid=(1, 1), block=(32, 4), shared_memory=4 * n)
    same(out, np.arange(n)[::-1], np.int32)


def test_a_kernel_pickles_as_its_source():
    kernel = ext.jit(SCALE.replace("float factor", "FACTOR factor"), "scale", ["-DFACTOR=float"])
    stored = pickle.dumps(kernel)
    assert len(stored) < len(SCALE) + 200
    assert repr(pickle.loads(stored)) == "<kernel scale(x, factor, n)>"


def test_the_classes_in_a_kernel_of_the_first_release_are_found():
    names = b"(cgpkit_xp.extensions._jit\nCustomKernel\ncgpkit_xp._kernels.signature\nParameter\nt."
    found = run(f"import pickle; print(*(kind.__name__ for kind in pickle.loads({names})))")
    assert found.split() == ["CustomKernel", "Parameter"]
