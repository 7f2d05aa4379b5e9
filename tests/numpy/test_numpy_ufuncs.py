"""Ufuncs and operators have NumPy's values, dtypes and errors."""

import itertools
import operator
import pickle

import numpy as np
import pytest
from helpers import counter, fusion
from hypothesis import given
from hypothesis import strategies as st
from like_numpy import EVERY, agree, arrays, axes_of, layouts, ours, refuse, sample, shapes

import gpkit_xp.numpy as gnp

on_cpu = pytest.mark.devices("cpu")
UFUNCS = sorted({f.__name__ for f in vars(gnp).values() if isinstance(f, gnp.ufunc)})
UNARY = [name for name in UFUNCS if getattr(np, name).nin == 1]
BINARY = [name for name in UFUNCS if getattr(np, name).nin == 2]
DTYPES = (*EVERY, "float16")
SOME = ("bool", "int8", "uint8", "int64", "uint64", "float16", "float32", "float64", "complex64")
SCALARS = (True, 2, -3, 300, 2.5, 1 + 2j, np.int64(2), np.float32(1.5), np.float64(2), np.array(3))
OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
OPERATORS += ("lshift", "rshift")


def test_every_elementwise_ufunc_of_numpy_is_here():
    theirs = {name for name in np.__all__ if isinstance(getattr(np, name), np.ufunc)}
    assert {name for name in theirs if not hasattr(gnp, name)} == {"isnat"}


@on_cpu
@pytest.mark.parametrize("name", UNARY)
def test_unary_on_every_dtype(device, name):
    for dtype in DTYPES:
        a = sample(12, dtype, special=dtype in ("float32", "float64"))
        if name == "reciprocal":  # NumPy's integer 1 / 0 is arbitrary
            a[a == 0] = 1
        agree(name, a, may_raise=True)


@on_cpu
@pytest.mark.parametrize("name", BINARY)
def test_binary_on_pairs_of_dtypes(device, name):
    for first, second in itertools.product(SOME, SOME):
        a, b = sample((3, 4), first, 1), sample(4, second, 2)
        agree(name, a, np.where(b == 0, b.dtype.type(1), b), may_raise=True)


@on_cpu
@pytest.mark.parametrize("name", ["add", "divide", "power", "less", "maximum", "bitwise_and"])
def test_scalars_promote_as_in_numpy(device, name):
    for dtype, scalar in itertools.product(SOME, SCALARS):
        a = sample(4, dtype, 3) % 2 + 1 if dtype in ("uint8", "int8") else np.ones(4, dtype)
        agree(name, a, scalar, may_raise=True)
        agree(name, scalar, a, may_raise=True)
    for pair in itertools.product(SCALARS, SCALARS):
        agree(name, *pair, may_raise=True)


@on_cpu
@pytest.mark.parametrize("name", OPERATORS)
def test_operators(device, name):
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    for dtype in ("bool", "uint8", "int32", "float32", "complex128"):
        a = np.array([1, 2, 3]).astype(dtype)
        for other in (2, 0.5, [1, 2, 3], np.float64(2), np.array([3, 1, 2]), a[:, None]):
            agree(lambda np, a, b: plain(a, b), a, other, may_raise=True)
            agree(lambda np, a, b: plain(b, a), a, other, may_raise=True)
            agree(lambda np, a, b: in_place(a, b), a, other, may_raise=True)


def test_mixed_kinds_on_the_device(device):
    def program(np, i, f, m):
        return i * f + m, (i / 2 > f) + m, np.sqrt(abs(i)), m * m, i.astype("u8") < i, -3 << i

    agree(program, sample(50, "int32"), sample(50, "float32"), sample(50, "bool"))


def test_any_number_is_a_truth_value(device):
    agree("logical_or", np.array([0, 1j, 0], "complex64"), np.array([-0.0, 0, 2], "float16"))


def test_comparisons_take_any_integer(device):
    def program(np, a):
        return a < -1, a == 2**70, a >= -(2**70), 300 > a  # noqa: SIM300

    agree(program, sample(5, "uint8"))
    big, negative = np.array([2**64 - 1, 2**63, 0], "u8"), np.array([-1, 2**63 - 1, 0])
    agree(lambda np, a, b: (a == b, a > b, b >= a), big, negative)


def test_a_host_operand_goes_to_the_device_of_the_array(device):
    x = ours([1.0, 2.0])
    with gnp.extensions.default_device("cpu"):
        results = x + np.ones(2), np.ones(2) + x, np.float64(1) + x, gnp.add([1, 1], x)
    assert [(y.device, y.tolist()) for y in results] == [(x.device, [2, 3])] * 4


@on_cpu
def test_out_where_dtype_and_casting(device):
    a, b, mask = sample((2, 3), seed=1), sample(3, "int16"), np.array([True, False, True])
    for out in (np.zeros((2, 3)), np.zeros((2, 2, 3), "f4"), np.zeros((2, 3), "c8")):
        agree("add", a, b, out)
        agree("add", a, b, out=(out,))
        agree("subtract", a, 1, out=out, where=mask)
        agree("multiply", 2, 3.5, out=out, where=[True, False, False])
    agree("add", a, b, out=np.zeros((2, 3), "i4"), casting="unsafe")
    agree("add", a, b, dtype="f4")
    agree("add", a, b, dtype=int, casting="unsafe")
    agree("divmod", a, b + 9, np.zeros((2, 3)), np.zeros((2, 3)))
    agree(lambda np, a: np.add(a[1:], a[:-1], out=a[1:]), sample(6))
    refuse("add", a, b, out=np.zeros((2, 3), "i4"))
    refuse("add", a, b, out=np.zeros(3))
    refuse("add", a, b, dtype=int)
    refuse("add", a, b, out=a, where=b)
    refuse("add", a)
    with pytest.raises(TypeError, match=r"out must be an array of gpkit_xp\.numpy, got numpy"):
        gnp.add(ours(a), 1, out=a)


@on_cpu
@given(data=st.data())
@pytest.mark.parametrize(
    "name", ["add", "multiply", "maximum", "fmin", "logical_and", "bitwise_xor", "subtract", "gcd"]
)
def test_methods(device, name, data):
    a, layout = data.draw(arrays(shape=shapes(1, max_side=5))), data.draw(layouts)
    options = {"layout": layout, "may_raise": True, "rtol": 1e-5}
    axis, keepdims = data.draw(axes_of(a)), data.draw(st.booleans())
    agree(f"{name}.reduce", a, axis, keepdims=keepdims, **options)
    agree(f"{name}.reduce", a, -1, initial=2, where=sample(a.shape[-1:], bool), **options)
    agree(f"{name}.accumulate", a, -1, **options)
    agree(f"{name}.outer", a, a[..., :2], **options)
    if len(a):
        index = data.draw(st.lists(st.integers(0, len(a) - 1), max_size=6))
        agree(f"{name}.reduceat", a, np.array(index, int), **options)
        agree(f"{name}.at", a, index, sample((len(index), *a.shape[1:]), a.dtype), **options)


def test_methods_on_the_device(device):
    a, index = sample(37, seed=1), sample(37, "int64")
    agree(lambda np, a: (np.maximum.accumulate(a), np.fmax.reduce(a)), a)
    agree("add.at", np.zeros(6), index, a)
    agree("maximum.at", np.zeros(6), index, a)


@on_cpu
@pytest.mark.parametrize("name", ["add", "minimum", "subtract"])
def test_at_takes_every_index(device, name):
    a, rows = sample((4, 3)), np.array([[0, -1], [3, 0]])
    keys = [1, (1, 2), slice(1, 3), rows, (rows, 1), (..., [0, 0]), (rows, rows % 3), a > 0]
    for key, layout in itertools.product(keys, ("C", "F")):
        agree(f"{name}.at", a, key, -2, layout=layout)
        agree(f"{name}.at", a, key, sample(a[key].shape, seed=5), layout=layout)
    agree(f"{name}.at", sample(4, int), [0, 0, 1], [1.5, -2.5, 0.5])
    agree("negative.at", a, [0, 0, 1])
    refuse(f"{name}.at", a, [4], 1)
    refuse(f"{name}.at", a, ([0], [3]), 1)


def test_half_precision_and_bfloat16(device):
    x = gnp.asarray([1.0, 2.0], "bfloat16")
    others = (2, 2.5, x, np.int8(1), np.int16(1), np.float16(1), np.float64(1))
    wanted = ["bfloat16"] * 4 + ["float32", "float32", "float64"]
    assert [gnp.result_type(x, other).name for other in others] == wanted
    assert ((x * 2.5).dtype, (x * 2.5).tolist()) == (x.dtype, [2.5, 5])


def test_ufuncs_pickle_by_name():
    assert pickle.loads(pickle.dumps(gnp.abs)) is gnp.absolute
    assert b"_ufunc" not in pickle.dumps(gnp.abs)


@pytest.mark.devices("opencl", "cuda")
def test_a_chain_is_one_kernel(device, default_mode):
    i, z = ours(sample(100, "int32")), ours(sample(100, "complex128"))
    before = counter("launches")
    w = z * i
    result = gnp.where(w.real > 0, gnp.clip(w.imag, -1, 1), gnp.deg2rad(i) ** 2).sum()
    del w
    with fusion("force"):
        gnp.extensions.evaluate(result)
    assert counter("launches") - before == 1


@on_cpu
@given(a=arrays(special=True), layout=layouts)
def test_other_elementwise_functions(device, a, layout):
    finite = np.asarray(np.nan_to_num(a, posinf=1, neginf=-1))
    for name in ("real", "imag", "iscomplex", "isreal", "isposinf", "isneginf", "real_if_close"):
        agree(name, a, layout=layout, may_raise=True)
    for name in ("angle", "sinc", "round"):
        agree(name, finite, layout=layout)
    agree("nan_to_num", a, True, 7, layout=layout)
    agree("nan_to_num", a, copy=False, posinf=1, layout=layout)
    agree("where", a, a, 1, layout=layout)
    agree("where", a, 0.5, 1, layout=layout)
    agree("isclose", a, finite, 0.1, equal_nan=True, layout=layout)
    agree("isclose", 1, a, layout=layout)
    for name in ("allclose", "array_equal", "array_equiv"):
        agree(name, a, a, layout=layout)
    agree("array_equal", a, a, equal_nan=True)
    for bounds in ((0, 2), (None, 1.5), (-1000, 1000), (finite, None), (2, 1)):
        agree("clip", a, *bounds, layout=layout)
    if a.dtype != bool:
        agree("round", finite * 7, 1)
        agree("round", finite * 7, -1)
