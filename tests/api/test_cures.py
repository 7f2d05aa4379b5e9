"""Every cure that an error message names works.

A row holds the words of the cure, a call that is refused with them, the call that follows them, and
its result. The last test finds the cures in the source, so a new one needs a row.
"""

import io
import pickle
import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import dev, host

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp import extensions as ext
from gpkit_xp._core import Array

KERNEL = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }"
TEMPLATE = "template <class T> __global__ void twice(T *x) { x[threadIdx.x] *= 2; }"
WRAPPED_TEMPLATE = """
template <class T> __device__ void body(T *x) { x[threadIdx.x] *= 2; }
__global__ void twice(float *x) { body(x); }
"""
MASKED = np.ma.masked_equal([1, 2], 2)
NULLS = pd.Series([1, None], dtype="Int64")
MIXED = pd.DataFrame({"size": [1.5], "flag": [True]})
UNALIGNED = np.frombuffer(bytes(9), np.float64, offset=1)


def vector():
    return dev([1.0, 2.0])


def saved(**arrays):
    with tempfile.TemporaryDirectory() as folder:
        ext.save_safetensors(arrays, Path(folder, "arrays"))
        return ext.load_safetensors(Path(folder, "arrays"))


def matrix():
    return dev([[1.0, 2.0], [3.0, 4.0]])


def ids():
    """Two axes of indices."""
    return dev([[1], [0]])


def single(x):
    return xp.astype(x, xp.float32)


def assigned(x, key, value):
    x[key] = value
    return x


def doubled(x):
    ext.jit(KERNEL, "twice")(x, grid=1, block=2)
    return x


def fp8(x, **options):
    return ext.quantize_fp8(single(x), **options)


def fp8_product(a, b, *scales):
    a, b = (xp.astype(x, ext.float8_e4m3fn) for x in (a, b))
    return ext.matmul_fp8(a, b, *scales)


class OnlyDLPack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def quietly(function, x):
    """Call `function`, with any copy to the host as an error."""
    with warnings.catch_warnings(action="error"), ext.host_copies("warn"):
        return function(x)


def row(words, refused, cured, expected, devices=("cpu",)):
    return pytest.param(
        words, refused, cured, expected, id=words, marks=pytest.mark.devices(*devices)
    )


def on_gpu(*fields):
    return row(*fields, devices=("opencl", "cuda"))


def on_cuda(*fields):
    return row(*fields, devices=("cuda",))


# fmt: off
CONVERSIONS = [
    row("if they are numbers or None, pass numpy.asarray(obj, float)", lambda: dev([1, None]),
        lambda: xp.asarray(np.asarray([1, None], float), dtype=xp.float32), [1, np.nan]),
    row("convert it with xp.asarray", lambda: xp.sum([1, 2]),
        lambda: xp.sum(xp.asarray([1, 2])), 3),
    row("convert it with xp.asarray", lambda: vector() + np.ones(2),
        lambda: vector() + xp.asarray(np.ones(2)), [2, 3]),
    row("convert it with xp.asarray", lambda: xp.clip(vector(), max=np.ones(2)),
        lambda: xp.clip(vector(), max=xp.asarray(np.ones(2))), [1, 1]),
    row("convert one with xp.asarray", lambda: xp.isin(1, 1),
        lambda: xp.isin(xp.asarray(1), 1), True),
    row("make an array with xp.asarray", lambda: Array([1]), lambda: xp.asarray([1]), [1]),
    row("xp.asarray takes lists", lambda: ext.from_numpy([1]), lambda: xp.asarray([1]), [1]),
    row("use xp.asarray", lambda: xp.from_dlpack([1]), lambda: xp.asarray([1]), [1]),
    row("pass the array that made the capsule", lambda: xp.from_dlpack(vector().__dlpack__()),
        lambda: xp.from_dlpack(vector()), [1, 2]),
    row("use xp.from_dlpack", lambda: xp.asarray(OnlyDLPack(vector())),
        lambda: xp.from_dlpack(OnlyDLPack(vector())), [1, 2]),
    row("pass copy=None", lambda: xp.asarray([1], copy=False),
        lambda: xp.asarray([1], copy=None), [1]),
    row("pass copy=None", lambda: xp.from_dlpack(UNALIGNED, copy=False),
        lambda: xp.from_dlpack(UNALIGNED, copy=None), [0]),
    row("make each entry an array, and join each list with xp.stack",
        lambda: xp.asarray([[dev(1.0), 2.0]]),
        lambda: xp.stack([xp.stack([dev(1.0), xp.asarray(2.0)])]), [[1, 2]]),
    row("replace them with numpy.ma.filled(a, value)", lambda: xp.asarray([MASKED]),
        lambda: xp.asarray([np.ma.filled(MASKED, 7)]), [[1, 7]]),
    row("fill them first", lambda: xp.asarray(NULLS, dtype=xp.int8),
        lambda: xp.asarray(NULLS.fillna(7), dtype=xp.int8), [1, 7]),
    row("get NaN with dtype=xp.float32", lambda: xp.asarray(NULLS, dtype=xp.int8),
        lambda: xp.asarray(NULLS, dtype=xp.float32), [1, np.nan]),
    row("pass one, such as dtype=xp.float32", lambda: xp.asarray(MIXED),
        lambda: xp.asarray(MIXED, dtype=xp.float32), [[1.5, 1]]),
    row("to repeat an array use xp.broadcast_to", lambda: xp.full((1, 2), vector()),
        lambda: xp.broadcast_to(vector(), (1, 2)), [[1, 2]]),
    row("index or reduce it first", lambda: float(vector()), lambda: float(vector()[1]), 2),
    row("write to xp.asarray(x, copy=True) instead",
        lambda: assigned(xp.broadcast_to(dev(1), (2,)), 0, 7),
        lambda: assigned(xp.asarray(xp.broadcast_to(dev(1), (2,)), copy=True), 0, 7), [7, 1]),
]

DTYPES = [
    row("convert it with xp.astype(x, dtype)", lambda: xp.sqrt(dev([4])),
        lambda: xp.sqrt(single(dev([4]))), [2]),
    row("convert it with xp.astype(x, dtype)", lambda: xp.logical_not(dev([1j])),
        lambda: xp.logical_not(xp.astype(dev([1j]), xp.bool)), [False]),
    row("convert the array with xp.astype(x, dtype)", lambda: dev([1]) * 0.5,
        lambda: single(dev([1])) * 0.5, [0.5]),
    row("convert the array with xp.astype(x, dtype)", lambda: xp.clip(dev([1]), max=0.5),
        lambda: xp.clip(single(dev([1])), max=0.5), [0.5]),
    row("convert one operand with xp.astype(x, dtype)", lambda: dev([1]) + vector(),
        lambda: single(dev([1])) + vector(), [2, 3]),
    row("convert one with xp.astype(x, dtype)", lambda: xp.meshgrid(dev([1]), vector()),
        lambda: xp.meshgrid(xp.astype(dev([1]), xp.float64), vector())[1], [[1], [2]]),
    row("convert the array to a wider dtype", lambda: dev([1], "i1") + 300,
        lambda: xp.astype(dev([1], "i1"), xp.int16) + 300, [301]),
    row("convert it with xp.astype(value, x.dtype)",
        lambda: assigned(single(vector()), 0, dev(7.0)),
        lambda: assigned(single(vector()), 0, single(dev(7.0))), [7, 2]),
    row("assign its real or its imaginary part", lambda: assigned(vector(), 0, dev(7j)),
        lambda: assigned(vector(), 0, xp.imag(dev(7j))), [7, 2]),
    row("convert the scalar with int", lambda: vector() + True, lambda: vector() + 1, [2, 3]),
    row("convert the result with xp.astype", lambda: xp.arange(2, dtype=xp.bool),
        lambda: xp.astype(xp.arange(2), xp.bool), [False, True]),
    row("choose a part with xp.real or xp.imag first", lambda: xp.max(dev([2j])),
        lambda: xp.max(xp.imag(dev([2j]))), 2),
    row("choose a part with xp.real or xp.imag first", lambda: single(dev([2j])),
        lambda: single(xp.imag(dev([2j]))), [2]),
    row("take xp.real(x) first", lambda: float(dev(1 + 2j)),
        lambda: float(xp.real(dev(1 + 2j))), 1),
    row("take xp.real(x) first", lambda: xp.sum(dev([1 + 2j]), dtype=xp.float64),
        lambda: xp.sum(xp.real(dev([1 + 2j])), dtype=xp.float64), 1),
    row("convert the operands or the result with xp.astype",
        lambda: ext.matmul(matrix(), vector(), out_dtype=xp.int32),
        lambda: xp.astype(ext.matmul(matrix(), vector()), xp.int32), [5, 11]),
    row("save xp.real(x) and xp.imag(x) instead", lambda: saved(x=dev([1 + 2j])),
        lambda: saved(re=xp.real(dev([1 + 2j])), im=xp.imag(dev([1 + 2j])))["im"], [2]),
    row("see xp.iinfo", lambda: xp.finfo(xp.int8), lambda: xp.iinfo(xp.int8).bits, 8),
    row("see xp.finfo", lambda: xp.iinfo(xp.float32), lambda: xp.finfo(xp.float32).bits, 32),
    row("write it as x = x op y", lambda: single(vector()).__iadd__(vector()),
        lambda: single(vector()) + vector(), [2, 4]),
]

SHAPES = [
    row("for a column use xp.reshape(x, (-1, 1))", lambda: vector().T,
        lambda: xp.reshape(vector(), (-1, 1)), [[1], [2]]),
    row("use x.mT", lambda: dev([[[1, 2]]]).T, lambda: dev([[[1, 2]]]).mT, [[[1], [2]]]),
    row("use xp.unstack(x)", lambda: list(matrix()), lambda: xp.unstack(matrix())[1], [3, 4]),
    row("add an axis with x[None]", lambda: list(dev(7)), lambda: next(iter(dev(7)[None])), 7),
    row("add one with xp.reshape(x, (1,))", lambda: xp.cumulative_sum(dev(7)),
        lambda: xp.cumulative_sum(xp.reshape(dev(7), (1,))), [7]),
    row("add one with xp.reshape(x, (1,))", lambda: xp.nonzero(dev(7)),
        lambda: xp.nonzero(xp.reshape(dev(7), (1,)))[0], [0]),
    row("flatten them with xp.reshape(x, (-1,))", lambda: xp.linalg.outer(ids(), dev([2])),
        lambda: xp.linalg.outer(xp.reshape(ids(), (-1,)), dev([2])), [[2], [0]]),
    row("pass copy=None", lambda: xp.reshape(matrix().T, (4,), copy=False),
        lambda: xp.reshape(matrix().T, (4,), copy=None), [1, 3, 2, 4]),
    row("scale an array with x1 * x2", lambda: dev(2.0) @ vector(),
        lambda: dev(2.0) * vector(), [2, 4]),
    row("write it as x = x op y", lambda: vector().__iadd__(matrix()),
        lambda: vector() + matrix(), [[2, 4], [4, 6]]),
    row("write it as x = x @ y", lambda: matrix().__imatmul__(vector()),
        lambda: matrix() @ vector(), [5, 11]),
    row("write a stack of vectors as x2[..., None]",
        lambda: xp.linalg.solve(xp.eye(2), xp.ones((3, 2))),
        lambda: xp.linalg.solve(xp.eye(2), xp.ones((3, 2))[..., None]), np.ones((3, 2, 1))),
    row("xp.linalg.pinv gives a least-squares answer", lambda: xp.linalg.inv(xp.ones((2, 2))),
        lambda: xp.linalg.pinv(xp.ones((2, 2))), np.full((2, 2), 0.25)),
]

INDICES = [
    row("end it with an ellipsis, as in x[0, ...]", lambda: matrix()[0],
        lambda: matrix()[0, ...], [1, 2]),
    row("end it with an ellipsis, as in x[indices, ...]", lambda: matrix()[ids()],
        lambda: matrix()[ids(), ...], [[[3, 4]], [[1, 2]]]),
    row("end it with an ellipsis, as in x[indices, ...]", lambda: assigned(matrix(), dev([1]), 7),
        lambda: assigned(matrix(), (dev([1]), ...), 7), [[1, 2], [7, 7]]),
    row("flatten them with xp.reshape(indices, (-1,))", lambda: xp.take(vector(), ids()),
        lambda: xp.take(vector(), xp.reshape(ids(), (-1,))), [2, 1]),
    row("put the integer arrays of xp.nonzero(mask) in its place",
        lambda: matrix()[:, vector() > 1],
        lambda: matrix()[:, *xp.nonzero(vector() > 1)], [[2], [4]]),
    row("put the integer arrays of xp.nonzero(mask) in its place",
        lambda: assigned(matrix(), (matrix() > 2, ...), 7),
        lambda: assigned(matrix(), (*xp.nonzero(matrix() > 2), ...), 7), [[1, 2], [7, 7]]),
    row("convert it with xp.asarray or xp.astype", lambda: vector()[np.array([False, True])],
        lambda: vector()[xp.asarray(np.array([False, True]))], [2]),
    row("convert it with xp.asarray or xp.astype", lambda: vector()[dev([1.0])],
        lambda: vector()[xp.astype(dev([1.0]), xp.int64)], [2]),
    row("an index is made of integers, slices, ..., None and arrays", lambda: vector()[[1]],
        lambda: vector()[dev([1])], [2]),
    row("clamp its bounds with min and max", lambda: vector()[1:9],
        lambda: vector()[1 : min(9, 2)], [2]),
    row("leave it out, and squeeze that axis out of the value",
        lambda: assigned(vector(), (None, ...), dev([[7.0, 8.0]])),
        lambda: assigned(vector(), ..., xp.squeeze(dev([[7.0, 8.0]]), 0)), [7, 8]),
]

DEVICES = [
    on_gpu("move one with x.to_device(device)", lambda: vector() + vector().to_device("cpu"),
        lambda: vector().to_device("cpu") + vector().to_device("cpu"), [2, 4]),
    on_gpu("move it with to_device(device)", lambda: vector()[dev(1).to_device("cpu")],
        lambda: vector()[dev(1)], 2),
    on_gpu("pass copy=None", lambda: xp.from_dlpack(vector(), device="cpu", copy=False),
        lambda: xp.from_dlpack(vector(), device="cpu", copy=None), [1, 2]),
    on_cuda("use DLPack", lambda: dev([1], ext.bfloat16).__cuda_array_interface__,
        lambda: xp.from_dlpack(OnlyDLPack(dev([1], ext.bfloat16))), [1]),
    row("wrap another library's with Stream(stream)", lambda: ext.Event().record(0),
        lambda: ext.Event().record(ext.Stream(0)).synchronize() is None, True, devices=("cuda",)),
    row("call event.record() first", lambda: ext.Event().query(),
        lambda: ext.Event().record().query(), True),
]

EXTENSIONS = [
    row("convert it with xp.astype(gamma, dtype)",
        lambda: ext.rmsnorm(xp.ones(2), single(vector())),
        lambda: ext.rmsnorm(xp.ones(2), xp.astype(single(vector()), xp.float64)), [1, 2]),
    row("convert it with quantize_fp8", lambda: ext.dequantize_fp8(vector(), dev(1, "f4")),
        lambda: ext.dequantize_fp8(*fp8(vector())), [1, 2]),
    row("convert it with xp.astype(scales, xp.float32)",
        lambda: ext.dequantize_fp8(dev([1], ext.float8_e4m3fn), dev(2.0)),
        lambda: ext.dequantize_fp8(dev([1], ext.float8_e4m3fn), single(dev(2.0))), [2]),
    row("pass the block that quantize_fp8 was given",
        lambda: ext.dequantize_fp8(*fp8(xp.ones((2, 256)), block=(1, 128)), block=(128, 128)),
        lambda: ext.dequantize_fp8(*fp8(xp.ones((2, 256)), block=(1, 128)), block=(1, 128)),
        np.ones((2, 256))),
    row("pass a weight stored as (N, K) as weight.T",
        lambda: fp8_product(matrix(), xp.ones((1, 2))),
        lambda: fp8_product(matrix(), xp.ones((1, 2)).T), [[3], [7]]),
    row("convert it with xp.asarray", lambda: fp8_product(matrix(), xp.eye(2), np.float32(2)),
        lambda: fp8_product(matrix(), xp.eye(2), xp.asarray(np.float32(2))), [[2, 4], [6, 8]]),
    row("the third argument is the shape", lambda: ext.random.default_rng(0).normal((2, 3)),
        lambda: ext.random.default_rng(0).normal(0, 1, (2, 3)).shape, (2, 3)),
    row("leave out '-arch=sm_80'", lambda: ext.jit(KERNEL, "twice", ["-arch=sm_80"]),
        lambda: callable(ext.jit(KERNEL, "twice", [])), True),
    row("put a template's body in a __device__ function", lambda: ext.jit(TEMPLATE, "twice"),
        lambda: callable(ext.jit(WRAPPED_TEMPLATE, "twice")), True),
    on_cuda("move them with x.to_device('cuda')",
        lambda: doubled(single(vector()).to_device("cpu")),
        lambda: doubled(single(vector()).to_device("cpu").to_device("cuda")), [2, 4]),
    on_cuda("convert it with xp.astype", lambda: doubled(vector()),
        lambda: doubled(single(vector())), [2, 4]),
    on_cuda("copy it with xp.asarray(x, copy=True)", lambda: doubled(single(matrix())[:, 0]),
        lambda: doubled(xp.asarray(single(matrix())[:, 0], copy=True)), [2, 6]),
]

NUMPY = [
    row("convert on the host, as in x.get().astype('>i4')", lambda: gnp.arange(2).astype(">i4"),
        lambda: gnp.arange(2).get().astype(">i4"), [0, 1]),
    row("keep such data in a NumPy array", lambda: gnp.array(["a"], str),
        lambda: len(np.array(["a"], str)), 1),
    row("convert it with asarray, and keep the result", lambda: gnp.add(1, 2, out=np.zeros(1)),
        lambda: gnp.add(1, 2, out=gnp.asarray(np.zeros(1))), [3]),
    row("for an in-place operator, write x = x op y", lambda: gnp.arange(2).__itruediv__(2),
        lambda: gnp.arange(2) / 2, [0, 0.5]),
    row("to broadcast, write a[...] = value", lambda: gnp.zeros(2).fill([1, 2]),
        lambda: assigned(gnp.zeros(2), ..., [1, 2]), [1, 2]),
    row("use array_split", lambda: gnp.split([1, 2, 3], 2),
        lambda: gnp.array_split([1, 2, 3], 2)[1], [3]),
    row("use the method a.round()", lambda: round(gnp.ones(1)), lambda: gnp.ones(1).round(), [1]),
    row("write to a copy of it", lambda: gnp.broadcast_to(0, 1).setflags(write=True),
        lambda: assigned(gnp.broadcast_to(0, 1).copy(), 0, 7), [7]),
    row("use pickle instead", lambda: gnp.save(io.BytesIO(), gnp.ones(1, "bfloat16")),
        lambda: pickle.loads(pickle.dumps(gnp.ones(1, "bfloat16"))), [1]),
    row("numpy.i0 works on the host, where x.get() puts an array", lambda: gnp.i0,
        lambda: np.i0(gnp.zeros(1).get()), [1]),
    row("to do so without this warning, pass it x.get()", lambda: quietly(np.poly, gnp.ones(1)),
        lambda: quietly(np.poly, gnp.ones(1).get()), [1, -1]),
    on_gpu("if that is meant, call xp.extensions.to_numpy(x) first",
        lambda: quietly(np.asarray, xp.ones(20)),
        lambda: quietly(np.asarray, ext.to_numpy(xp.ones(20))), [1] * 20),
]

# Only GPKIT_STRICT=1 refuses these, and it must accept their cures.
EXTRAS = [
    row("use xp.extensions.to_numpy(x)", lambda: np.asarray(dev([1], ext.bfloat16)),
        lambda: ext.to_numpy(dev([1], ext.bfloat16)), [1]),
    row('numpy.from_dlpack(x, device="cpu")', lambda: np.asarray(vector()),
        lambda: np.from_dlpack(vector(), device="cpu"), [1, 2]),
    row("convert them with xp.astype(x, dtype)", lambda: dev([1]) / 2,
        lambda: xp.astype(dev([1]), xp.float64) / 2, [0.5]),
    row("use a boolean mask or xp.where", lambda: assigned(vector(), dev([1]), 7),
        lambda: assigned(vector(), xp.arange(2) == 1, 7), [1, 7]),
    row("give every axis an integer array, as in x[indices[..., None], xp.arange(n)]",
        lambda: matrix()[ids(), :], lambda: matrix()[ids()[..., None], xp.arange(2)],
        [[[3, 4]], [[1, 2]]]),
    row("convert it with xp.asarray", lambda: vector()[np.array([1])],
        lambda: vector()[xp.asarray(np.array([1]))], [2]),
    row("pass a tuple", lambda: xp.zeros([1]), lambda: xp.zeros((1,)), [0]),
    row("pass a Python scalar", lambda: xp.full(1, dev(7)), lambda: xp.full(1, int(dev(7))), [7]),
    row("pass a Python scalar", lambda: xp.arange(dev(2)), lambda: xp.arange(int(dev(2))), [0, 1]),
    row("pass a dtype such as xp.float32", lambda: xp.result_type("float32"),
        lambda: xp.result_type(xp.float32) == xp.float32, True),
    row("use xp.astype(xp.floor(points), dtype)", lambda: xp.linspace(-1, 0, 3, dtype=xp.int8),
        lambda: xp.astype(xp.floor(xp.linspace(-1, 0, 3)), xp.int8), [-1, -1, 0]),
    row("format int(x) or float(x)", lambda: f"{dev(7):02d}",
        lambda: f"{int(dev(7)):02d}" == "07", True),
]
# fmt: on

REFUSALS = [*CONVERSIONS, *DTYPES, *SHAPES, *INDICES, *DEVICES, *EXTENSIONS, *NUMPY]

# The first words of what has no row.
ELSEWHERE = (
    # Cures that change the machine, the installation or the process.
    "check that nvidia-smi", "install ", "unset it", "update the driver", "use the opencl device",
    "start workers with", "set GPKIT_CACHE_DIR", "upgrade gpkit-xp", "name a device, as in",
    # test_opencl.py has the weak devices, and test_exchange_gpu.py the other libraries.
    "use single precision", "ask for single precision", "split it", "pass x.resolve_conj()",
    "bfloat16 and FP8 need", "fill the masked elements", "pass device=",
    # test_numpy_spellings.py follows these.
    "import gpkit_xp.numpy", "it is not in the standard", "the standard spells it",
    # Facts that follow a semicolon.
    "arrays hold", "by default", "host copies", "its kernels", "the device's", "this process sees",
)  # fmt: skip


def check(words, refused, cured, expected):
    with pytest.raises(Exception, match=re.escape(words)):
        refused()
    result = cured()
    result = host(result) if isinstance(result, Array) else result
    np.testing.assert_allclose(np.asarray(result, float), expected, rtol=1e-5)
    assert np.shape(result) == np.shape(expected)


@pytest.mark.parametrize(("words", "refused", "cured", "expected"), REFUSALS)
def test_a_cure_works(device, words, refused, cured, expected):
    check(words, refused, cured, expected)


@pytest.mark.parametrize(("words", "refused", "cured", "expected"), EXTRAS)
def test_the_cure_for_an_extra_is_in_the_standard(device, strict, words, refused, cured, expected):
    check(words, refused, cured, expected)


@pytest.mark.parametrize(
    "refused",
    [
        lambda: xp.finfo(xp.bool),
        lambda: xp.iinfo(xp.bool),
        lambda: xp.linalg.solve(xp.eye(2), xp.ones(3)),
        lambda: vector()[ids(), ids()],
    ],
)
@pytest.mark.devices("cpu")
def test_no_cure_is_named_where_the_usual_one_would_fail(device, refused):
    with pytest.raises((TypeError, ValueError, IndexError), match=r"^[^;]*$"):
        refused()


def cures_in_the_source():
    """Yield what follows a semicolon in each string of the package that is not C."""
    for path in Path(xp.__file__).parent.rglob("*.py*"):
        if path.suffix in (".py", ".pyx") and "_compiler" not in path.parts:
            without_docstrings = re.sub(r'(?s)""".*?"""', "", path.read_text())
            joined = re.sub(r'"\s+f?"', "", without_docstrings)
            for string in re.findall(r'"([^"\n]*)"', joined):
                yield from re.findall(r"; ([a-z].* .*)", string)


def test_every_cure_in_the_source_has_a_row():
    tested = [case.values[0] for case in (*REFUSALS, *EXTRAS)]

    def has_row(cure):
        pattern = re.sub(r"\\\{.*?\\\}", ".+", re.escape(cure))
        return any(cure.startswith(words) or re.fullmatch(pattern, words) for words in tested)

    cures = set(cures_in_the_source())
    assert len(cures) > 50
    assert not {cure for cure in cures if not has_row(cure) and not cure.startswith(ELSEWHERE)}
