"""Every row of the op table on every device: special values, accuracy and integer edge cases."""

import itertools
import math
import operator

import numpy as np
import pytest
from batched import EVERY_DTYPE, all_casts, all_ops, kernel_source, ops_for, program_source, run_ops
from helpers import dev, host

from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._compiler.render import render_cast, render_op
from gpkit_xp._spec import dtypes
from gpkit_xp._spec.host_maths import convert

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAN, INF = float("nan"), float("inf")
FLOATING = ["float32", "float64", "complex64", "complex128"]
# These round once, so every device must give the same bits.
EXACT = """add subtract multiply divide reciprocal square sqrt floor_divide remainder positive
    negative abs sign conj real ceil floor trunc round copysign nextafter relu fmod heaviside ldexp
    frexp_mantissa frexp_exponent""".split()  # noqa: SIM905


def joined(real, imag, dtype):
    z = np.empty(len(real), dtype)
    z.real, z.imag = real, imag
    return z


def grid(values, repeat):
    return [
        np.array(column) for column in zip(*itertools.product(values, repeat=repeat), strict=True)
    ]


def parts(x):
    return np.stack([x.real, x.imag], axis=-1) if x.dtype.kind == "c" else x[:, None]


def require(good, name, got, want, *operands):
    bad = np.flatnonzero(~good)
    shown = [([x[i] for x in operands], got[i], want[i]) for i in bad[:: len(bad) // 6 + 1]]
    return [f"{name}: {len(bad)} wrong, as (operands, got, want): {shown}"] if len(bad) else []


def agree(got, want, rtol, signs=True):
    """Per element. Zeros must match in sign, and so be zeros, where `signs` is true."""
    got, want = parts(got), parts(want)
    if want.dtype.kind != "f":
        return (got == want).all(axis=1)
    tiny = np.finfo(got.dtype).smallest_subnormal
    close = np.isclose(got, want, rtol=rtol, atol=4 * tiny if rtol else 0, equal_nan=True)
    signed = (np.signbit(got) == np.signbit(want)) | (want != 0) | ~np.reshape(signs, (-1, 1))
    return (close & signed).all(axis=1)


def on_host(op, *operands):
    return np.asarray(op.numpy(*operands[: op.arity]))


# Special values. The host functions stand for the standard: the official suite checks them against
# its text, and test_elementwise.py against array-api-strict.


def special_values(dtype):
    limits = np.finfo(dtype)
    sizes = [
        0,
        limits.smallest_subnormal,
        limits.tiny,
        0.1,
        0.5,
        1,
        2,
        2.5,
        3,
        100,
        limits.max,
        INF,
    ]
    return np.array([*sizes, NAN, *np.negative([*sizes, NAN])], dtype)


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_real_special_values(device, dtype):
    a, b = grid(special_values(dtype), 2)
    c = np.roll(b, 5)
    results, faults = run_ops(device, a, b, c), []
    for op in ops_for(a.dtype):
        got, want = results[op.name], on_host(op, a, b, c)
        rtol = 0 if op.name in EXACT else 16 * np.finfo(dtype).eps
        signs = op.name not in ("maximum", "minimum", "clip")
        faults += require(agree(got, want, rtol, signs), op.name, got, want, a, b)
    assert not faults, "\n".join(faults)


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_special_values(device, dtype):
    z = joined(*grid(special_values(np.finfo(dtype).dtype), 2), dtype)
    results, faults = run_ops(device, z), []
    for op in ops_for(z.dtype):
        if op.arity == 2 or op.name in ("square", "reciprocal"):
            continue  # the standard leaves these to the implementation
        got, want = results[op.name], on_host(op, z)
        # Where a NaN arises, the standard leaves some signs open.
        open_signs = np.isnan(z) | (np.isinf(z) & np.isnan(want))
        if op.name in ("exp", "exp2", "expm1"):
            open_signs |= np.isinf(z.imag)
        unsigned = np.where(open_signs, joined(abs(got.real), abs(got.imag), dtype), got)
        expected = np.where(open_signs, joined(abs(want.real), abs(want.imag), dtype), want)
        good = agree(unsigned, expected, 64 * np.finfo(dtype).eps)
        faults += require(good, op.name, got, want, z)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("floor_divide", (INF, 2), INF),
        ("floor_divide", (1, -INF), -0.0),
        ("floor_divide", (1, 0.1), 9),
        ("pow", (-INF, 0.5), INF),
        ("pow", (-0.0, 0.5), 0.0),
        ("pow", (-0.0, 3), -0.0),
        ("pow", (-0.0, -1), -INF),
        ("hypot", (-np.finfo(float).max, 100), np.finfo(float).max),
        ("gelu", (-INF,), -0.0),
        ("gelu", (INF,), INF),
        ("gelu_exact", (-INF,), -0.0),
        ("gelu_exact", (INF,), INF),
        ("gelu_exact", (NAN,), NAN),
        ("sigmoid", (-INF,), 0.0),
        ("relu", (NAN,), NAN),
        ("rsqrt", (-0.0,), -INF),
        ("expm1", (complex(INF, 0),), complex(INF, 0)),
        ("expm1", (complex(-INF, NAN),), complex(-1, 0)),
        ("expm1", (complex(NAN, 0),), complex(NAN, 0)),
        ("tanh", (complex(INF, 2),), complex(1, 0)),
        ("tanh", (complex(0, INF),), complex(0, NAN)),
        ("sign", (complex(NAN, 1),), complex(NAN, NAN)),
        ("pow", (1 + 2j, 3 + 0j), -11 - 2j),
        ("pow", (0j, 0j), 1 + 0j),
        ("divide", (complex(1e308, 1e308), complex(1e308, 1e308)), 1 + 0j),
        ("divide", (complex(2e-323, 0), complex(1e-323, 0)), 2 + 0j),
    ],
)
def test_cases_that_libraries_miss(device, name, operands, expected):
    dtype = np.result_type(expected, 1.0)
    got = run_ops(device, *(np.array([x], dtype) for x in operands))[name]
    assert agree(got, np.array([expected], dtype), 0).all(), got


# Accuracy, against long double.


def samples(dtype, seed):
    """Values of every size, with many near 0 and 1, where functions cancel."""
    rng, limits, n = np.random.default_rng(seed), np.finfo(dtype), 1500

    def draw():
        sizes = [
            rng.uniform(0, 4, n),
            rng.uniform(0, 1.1 * np.log(limits.max), n),
            2.0 ** rng.uniform(limits.minexp, limits.maxexp - 0.01, n),
            2.0 ** rng.uniform(-30, 30, n),
            1 + rng.choice([-1, 1], n) * 2.0 ** rng.uniform(-limits.nmant, -1, n),
        ]
        return rng.permutation(np.concatenate(sizes)) * rng.choice([-1, 1], 5 * n)

    return joined(draw(), draw(), dtype) if np.dtype(dtype).kind == "c" else draw().astype(dtype)


def near_zero(series, function):
    return lambda z: np.where(abs(z) < 0.05, np.polyval([*series[::-1], 0], z), function(z))


_K = np.arange(1, 20, dtype=np.longdouble)
REFERENCES = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "log", "log2", "log10", "abs", "sign")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    "expm1": near_zero(1 / np.cumprod(_K), lambda z: np.exp(z) - 1),
    "log1p": near_zero(-((-1) ** _K) / _K, lambda z: np.log(1 + z)),
    "cbrt": np.cbrt,
    "exp2": np.exp2,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
BINARY_REFERENCES = {name: getattr(np, name) for name in ("divide", "atan2", "hypot", "pow")}


@pytest.mark.parametrize("dtype", FLOATING)
def test_accuracy_over_the_whole_range(device, dtype):
    a, b = samples(dtype, 1), samples(dtype, 2)
    wide = np.result_type(dtype, np.longdouble)
    results, limits, faults = run_ops(device, a, b), np.finfo(dtype), []
    for name, reference in (REFERENCES | BINARY_REFERENCES).items():
        if name not in results or (name in ("pow", "exp2") and a.dtype.kind == "c"):
            continue
        operands = (a, b) if name in BINARY_REFERENCES else (a,)
        exact = reference(*(x.astype(wide) for x in operands))
        got = results[name]
        want = exact.astype(got.dtype)
        good = agree(got, want, 8 * limits.eps, signs=False)
        if a.dtype.kind == "c":
            # A component that cancels, or is lost beside the other, is judged against the whole.
            whole = abs(got - exact) <= 8 * limits.eps * abs(exact) + 4 * limits.smallest_subnormal
            good |= whole & (name in ("expm1", "log1p", "divide", "sign"))
            good |= np.isinf(want) & np.isinf(got)
        faults += require(good, name, got, want, *operands)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("dtype", FLOATING)
def test_accuracy_of_ill_conditioned_functions(device, dtype):
    rng = np.random.default_rng(3)
    a, b = rng.uniform(-6, 6, (2, 2000)) + 1j * rng.uniform(-2, 2, (2, 2000))
    b[::2] = rng.choice([2, 3, 0.5, 1, -1, 0, -2, 7], 1000)
    a, b = (convert(x, np.dtype(dtype)) for x in (a, b))
    x, y = (v.astype(np.result_type(dtype, np.longdouble)) for v in (a, b))
    results, eps = run_ops(device, a, b), np.finfo(dtype).eps
    np.testing.assert_allclose(results["pow"], x**y, rtol=40 * eps)
    np.testing.assert_allclose(results["exp2"], 2**x, rtol=8 * eps)
    np.testing.assert_allclose(results["multiply"], x * y, rtol=2 * eps)
    if a.dtype.kind == "f":
        total = np.log(np.exp(x) + np.exp(y))
        np.testing.assert_allclose(results["logaddexp"], total, rtol=2 * eps, atol=2 * eps)
        total = np.log2(2**x + 2**y)
        np.testing.assert_allclose(results["logaddexp2"], total, rtol=2 * eps, atol=2 * eps)
        gelu = x / 2 * (1 + np.tanh(np.sqrt(2 / np.longdouble(np.pi)) * (x + 0.044715 * x**3)))
        np.testing.assert_allclose(results["gelu"], gelu, rtol=60 * eps, atol=1e-18)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exact_functions_of_numpy(device, dtype):
    a = np.concatenate([np.repeat(special_values(dtype), 300), samples(dtype, 7)])
    rng, span = np.random.default_rng(8), 3 * np.finfo(dtype).maxexp
    b, exponents = rng.permutation(a), rng.integers(-span, span, a.size)
    results = run_ops(device, a, b)
    for name in ("fmod", "fmax", "fmin", "heaviside"):
        np.testing.assert_array_equal(results[name], getattr(np, name)(a, b), name)
    np.testing.assert_array_equal(results["round"], np.rint(a))
    np.testing.assert_array_equal(
        [results["frexp_mantissa"], results["frexp_exponent"]], np.frexp(a)
    )
    scaled = run_ops(device, a, exponents.astype(dtype))["ldexp"]
    assert agree(scaled, np.ldexp(a, exponents), 0).all()


def test_float32_sine_and_cosine_beside_every_quarter_turn(device):
    turns = np.concatenate([np.arange(70_000), np.random.default_rng(5).uniform(0, 7e4, 70_000)])
    a = (turns * np.pi / 2).astype(np.float32)
    a = np.concatenate([a, -np.nextafter(a, 0), a / np.float32(3e4)])
    results = run_ops(device, a)
    for name in ("sin", "cos"):
        exact = getattr(np, name)(a.astype(np.float64))
        assert (abs(results[name] - exact) <= 2 * np.spacing(abs(exact).astype(np.float32))).all()
        assert abs(results[name]).max() == 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dividing_by_a_scalar_rounds_as_dividing_by_an_array(device, dtype):
    limits = np.finfo(dtype)
    a = np.concatenate([special_values(dtype), samples(dtype, 6)])
    edges = [-4, 1 + limits.eps, 2 - limits.eps, limits.tiny / 2, 1 / limits.tiny, 2 / limits.tiny]
    x = dev(a)
    for b in (*special_values(dtype), *np.array(edges, dtype)):
        assert agree(host(x / float(b)), a / b, 0).all(), b


# Integers and bools, against Python's.

INTEGER_REFERENCES = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": lambda a, b: a // b if b else 0,
    "remainder": lambda a, b: a % b if b else 0,
    "fmod": lambda a, b: a % (abs(b) if a > 0 else -abs(b)) if b else 0,
    "gcd": math.gcd,
    "lcm": math.lcm,
    "fmax": max,
    "fmin": min,
    "pow": lambda a, b: pow(a, max(b, 0), 2**64),
    "bitwise_left_shift": lambda a, b: a << min(max(b, 0), 64),
    "bitwise_right_shift": lambda a, b: a >> min(max(b, 0), 64),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_invert": lambda a, _: ~a,
    "negative": lambda a, _: -a,
    "abs": lambda a, _: abs(a),
    "square": lambda a, _: a * a,
    "sign": lambda a, _: (a > 0) - (a < 0),
    "relu": lambda a, _: max(a, 0),
    "maximum": max,
    "minimum": min,
    "clip": lambda _, b: b,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "isfinite": lambda *_: True,
    **dict.fromkeys(["isnan", "isinf"], lambda *_: False),
    **dict.fromkeys(
        ["positive", "conj", "real", "ceil", "floor", "trunc", "round"], lambda a, _: a
    ),
}


@pytest.mark.parametrize("dtype", [t for t in EVERY_DTYPE if t in dtypes.INTEGER], ids=str)
def test_integer_edge_cases(device, dtype):
    low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).bits
    edges = [low, low + 1, -11, -2, -1, 0, 1, 2, 3, 11, bits - 1, bits, 97, high // 2 + 1, high]
    a, b = grid(np.array([value for value in edges if value >= low], dtype), 2)
    faults = []
    for op, got in zip(ops_for(dtype), run_ops(device, a, b).values(), strict=True):
        exact = map(INTEGER_REFERENCES[op.name], a.tolist(), b.tolist())
        want = np.array([value % 2**64 for value in exact], np.uint64).astype(got.dtype)
        undefined = (b < 0) & bool(op.refuses_negative)
        faults += require((got == want) | undefined, op.name, got, want, a, b)
    assert not faults, "\n".join(faults)


def test_any_nonzero_byte_is_true(device):
    a, b = grid(np.array([0, 1, 2, 128, 255], np.uint8), 2)
    results = run_ops(device, a.view(bool), b.view(bool))
    for op in ops_for(dtypes.bool_):
        want = on_host(op, a != 0, b != 0)
        np.testing.assert_array_equal(results[op.name].view(np.uint8), want, op.name)


# 16-bit floats.


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_half_precision_rounds_the_float32_result(device, name):
    dtype = dtypes.from_name(name)
    bits = np.arange(2**16, dtype=np.uint16)
    specials = grid(np.array([0, -0.0, 1, -1, INF, -INF, NAN], dtype), 2)
    a = np.concatenate([bits.view(dtype), specials[0]])
    b = np.concatenate([np.random.default_rng(4).permutation(bits).view(dtype), specials[1]])
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    results, faults = run_ops(device, a, b), []
    for op in ops_for(dtype):
        got = results[op.name]
        want = on_host(op, wide_a, wide_b, wide_b).astype(got.dtype)
        if op.name == "nextafter":
            want = np.where(a == b, b, np.nextafter(a, b))
        if got.dtype == bool:
            good = got == want
        else:
            steps = abs(got.view(np.uint16).astype(int) - want.view(np.uint16))
            good = (steps <= (op.name not in EXACT)) | (np.isnan(got) & np.isnan(want))
            good |= (got == want) & (op.name in ("maximum", "minimum", "clip"))
        # A signalling NaN may or may not be ignored where a quiet one is.
        good |= (np.isnan(a) | np.isnan(b)) & (op.name in ("pow", "hypot"))
        faults += require(good, op.name, got, want, a, b)
    assert not faults, "\n".join(faults)


# CUDA, without a GPU.


def test_every_op_compiles_for_cuda():
    kernels = [kernel_source(f"on_{t}", all_ops(t)) for t in EVERY_DTYPE if ops_for(t)]
    assert compile_cubin(program_source(kernels), arch="90a", options=()).startswith(b"\x7fELF")


@pytest.mark.parametrize("arch", ["75", "80", "90a"])
def test_every_cast_compiles_for_cuda(arch):
    kernels = [kernel_source(f"from_{t}", all_casts(t, EVERY_DTYPE)) for t in EVERY_DTYPE]
    kernels += [render_cast("narrow", dtypes.float64, dtypes.float16)]
    kernels += [render_op("choose", "where", dtypes.complex64)]
    assert compile_cubin(program_source(kernels), arch=arch, options=()).startswith(b"\x7fELF")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_common_exponents_are_accurate_inside_and_outside_the_range_of_their_short_cuts(
    device, dtype
):
    a = np.geomspace(1e-9 / 2, 1e9 * 2, 999).astype(dtype)
    for exponent in (-2, -1.5, -0.5, 1.5, 4):
        exact = a.astype(np.longdouble) ** np.longdouble(exponent)
        error = abs(host(dev(a) ** exponent) / exact - 1) / np.finfo(dtype).eps
        assert error.max() <= 3, exponent
