"""Every elementwise function and operator against array-api-strict: values, dtypes and refusals.

test_maths.py takes the arithmetic to the ends of the range; these tests are about the calls.
"""

import inspect
import operator

import numpy as np
import pytest
from conformance import ALL, INTEGER, REAL, compare, oracle, pair, pairs, tame, xps
from helpers import dev, host, same
from hypothesis import given, settings
from hypothesis import strategies as st

import gpkit_xp as xp
from gpkit_xp._api import elementwise
from gpkit_xp._spec.ops import OP, TABLE

ARITY = {name: TABLE[OP[name]].arity for name in elementwise.__all__}
UNARY = [name for name, arity in ARITY.items() if arity == 1]
BINARY = [name for name, arity in ARITY.items() if arity == 2]
UNARY_OPERATORS = {"abs": "abs", "neg": "negative", "pos": "positive", "invert": "bitwise_invert"}
COMPARISONS = {
    "eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal",
    "gt": "greater", "ge": "greater_equal",
}  # fmt: skip
ARITHMETIC = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide",
    "floordiv": "floor_divide", "mod": "remainder", "pow": "pow",
    "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift",
}  # fmt: skip
SCALARS = [True, 3, 2.5, 1.5 - 2j]
TOLERANCE = {"rtol": 2e-5, "atol": 1e-6}

# Hypothesis draws from every dtype where kernels are free. Elsewhere each combination of op, dtype
# and layout is a build, so the GPU devices take the fixed sample of `test_function_on_views`.
on_cpu = pytest.mark.devices("cpu")


def accepted(name):
    return [dtype for dtype in ALL if dtype in TABLE[OP[name]].accepts]


def partners(dtype):
    """The dtypes that `dtype` promotes with, itself first."""
    kinds = next(kinds for kinds in ("b", "iu", "fc") if dtype.kind in kinds)
    return [dtype, *(other for other in ALL if other.kind in kinds)]


@st.composite
def operands(draw, name, count):
    """Arrays that broadcast together, with dtypes that `name` mostly takes."""
    shapes = draw(xps.mutually_broadcastable_shapes(count, max_dims=3, min_side=0, max_side=4))
    dtype = draw(st.sampled_from(accepted(name)))
    return [
        draw(pairs(partners(dtype) if i else dtype, shape, elements=tame))
        for i, shape in enumerate(shapes.input_shapes)
    ]


def scalars_for(name):
    """The oracle lets a complex scalar into functions of real values, against the standard."""
    return SCALARS if np.dtype("complex64") in accepted(name) else SCALARS[:-1]


def call_operator(name):
    def call(_, *arrays):
        return getattr(operator, f"__{name}__")(*arrays)

    return call


def in_place(name):
    def call(xp, target, other):
        target = xp.asarray(target, copy=True)
        assert getattr(operator, f"__i{name}__")(target, other) is target
        return target

    return call


def test_signatures_are_those_of_the_oracle():
    def layout(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    functions = vars(oracle._elementwise_functions)
    assert set(ARITY) == {
        name for name in oracle.__all__
        if name in functions and functions[name].__module__.endswith("_elementwise_functions")
    }  # fmt: skip
    for name in ARITY:
        assert layout(getattr(xp, name)) == layout(getattr(oracle, name))


@on_cpu
@pytest.mark.parametrize("name", UNARY + BINARY)
@given(data=st.data())
def test_function(device, name, data):
    compare(name, *data.draw(operands(name, ARITY[name])), **TOLERANCE)


@on_cpu
@pytest.mark.parametrize("name", UNARY_OPERATORS | COMPARISONS | ARITHMETIC)
@given(data=st.data())
def test_operator(device, name, data):
    function = (UNARY_OPERATORS | COMPARISONS | ARITHMETIC)[name]
    arrays = data.draw(operands(function, ARITY[function]))
    if name.endswith("shift") and (arrays[1].values < 0).any():
        # The oracle's shift functions refuse a negative count, but its operators forget to.
        arrays[1] = pair(abs(arrays[1].values))
    compare(call_operator(name), *arrays, **TOLERANCE)
    if name in ARITHMETIC:
        compare(in_place(name), *arrays, **TOLERANCE)


@on_cpu
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_every_combination_of_dtypes(device, name):
    arrays = [pair([1, 2, 3], dtype) for dtype in ALL]
    for x in arrays:
        if ARITY[name] == 1:
            compare(name, x, **TOLERANCE)
            continue
        for other in arrays + scalars_for(name):
            compare(name, x, other, **TOLERANCE)
        for scalar in scalars_for(name):
            compare(name, scalar, x, **TOLERANCE)


@on_cpu
@pytest.mark.parametrize("name", COMPARISONS | ARITHMETIC)
def test_operators_with_scalars(device, name):
    for x in (pair([1, 2, 3], dtype) for dtype in ALL):
        for scalar in scalars_for((COMPARISONS | ARITHMETIC)[name]):
            compare(call_operator(name), x, scalar, **TOLERANCE)
            compare(call_operator(name), scalar, x, **TOLERANCE)


def compare_on_views(name):
    """Layouts and mixed dtypes go round with the ops."""
    index, choices = (UNARY + BINARY).index(name), accepted(name)
    dtype = choices[index % len(choices)]
    other = next(t for t in choices if t.kind == dtype.kind)
    values = np.random.default_rng(index).uniform(0, 4, (2, 9, 35))
    a, b = pair(values[0], dtype), pair(values[1].T, other)

    def call(xp, a, b):
        views = [(a, b.T), (a[::-2, 1:], b[1:, 0]), (a[3, 2:], b[0, 0])][index // 3 % 3]
        return getattr(xp, name)(*views[: ARITY[name]])

    assert compare(call, a, b, **TOLERANCE) is not None, name


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize("start", range(0, len(UNARY + BINARY), 3))
def test_function_on_views(device, start):
    for name in (UNARY + BINARY)[start : start + (1 if device.startswith("opencl") else 3)]:
        compare_on_views(name)


@pytest.mark.parametrize("name", ARITY)
def test_only_arrays_are_taken(name):
    for stranger in (1, [1], np.ones(1), None):
        with pytest.raises(TypeError, match=f"^{name}: "):
            getattr(xp, name)(*[stranger] * ARITY[name])


def test_a_complex_scalar_has_no_order(device):
    with pytest.raises(TypeError, match=r"^less: .*real-valued"):
        xp.less(dev([1.0]), 1j)


@on_cpu
@settings(max_examples=100)
@given(data=st.data())
def test_clip(device, data):
    shapes = data.draw(xps.mutually_broadcastable_shapes(3, max_dims=3, min_side=0, max_side=4))
    x = data.draw(pairs(REAL, shapes.input_shapes[0], elements=tame))
    bounds = [
        data.draw(st.none() | values | pairs(x.dtype, shape, elements=values))
        for values, shape in zip(
            [st.integers(0, 3), st.integers(3, 6)], shapes.input_shapes[1:], strict=True
        )
    ]
    assert compare("clip", x, *bounds) is not None


def test_clip_keeps_the_dtype_and_spreads_nan(device):
    x = dev([np.nan, -5, 0.5, 5], np.float32)
    same(xp.clip(x, 0, 1), [np.nan, 0, 0.5, 1], np.float32)
    same(xp.clip(x), host(x))
    same(xp.clip(x, max=float("nan")), [np.nan] * 4, np.float32)
    same(xp.clip(x, dev([0, np.nan, 1, 1])), [np.nan, np.nan, 1, 5], np.float32)
    same(xp.clip(dev([-128, 127], np.int8), -1000, 1000), [-128, 127], np.int8)


@on_cpu
def test_clip_refusals(device):
    for dtype in ALL:
        x = pair([1, 2], dtype)
        for bound in (2, 2.5, 1j, "2", pair(2), pair(2.0), pair([2, 2, 2], dtype)):
            if not (dtype == np.uint64 and getattr(bound, "dtype", None) in INTEGER):
                compare("clip", x, max=bound)
        compare("clip", x, 2, 1)


def test_activations(device):
    values = np.linspace(-6, 6, 97, dtype=np.float32)
    x, wide, extensions = dev(values), values.astype(np.float64), xp.extensions
    gelu = wide / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (wide + 0.044715 * wide**3)))
    np.testing.assert_allclose(host(extensions.gelu(x)), gelu, rtol=1e-5, atol=1e-14)
    np.testing.assert_allclose(host(extensions.sigmoid(x)), 1 / (1 + np.exp(-wide)), rtol=1e-6)
    np.testing.assert_allclose(host(extensions.rsqrt(x[49:])), wide[49:] ** -0.5, rtol=1e-6)
    same(extensions.relu(x), np.maximum(values, 0))
    with pytest.raises(TypeError, match=r"^gelu: "):
        extensions.gelu(dev([1, 2]))


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_half_precision_rounds_after_every_op(device, name):
    dtype = getattr(xp.extensions, name)
    a, b = np.random.default_rng(0).standard_normal((2, 1000)).astype(dtype)
    x, y = dev(a), dev(b)
    same((x * y + x) / y, (a * b + a) / b)
    same(x + dev(b, np.float32), a.astype(np.float32) + b.astype(np.float32))


def test_fp8_takes_no_arithmetic(device):
    x = dev([1, 2], xp.extensions.float8_e4m3fn)
    with pytest.raises(TypeError, match=r"^add: .*float8_e4m3fn.*astype"):
        x + x


def test_a_negative_exponent_of_no_element_is_no_error(device):
    assert (xp.zeros((0, 2), dtype=xp.int8) ** xp.asarray([-1, 2], dtype=xp.int8)).shape == (0, 2)


def test_a_negative_shift_of_no_element_is_refused_as_array_api_strict_does(device):
    with pytest.raises(ValueError, match="shift count must not be negative"):
        xp.bitwise_left_shift(xp.zeros(0, dtype=xp.int8), xp.asarray(-1, dtype=xp.int8))
