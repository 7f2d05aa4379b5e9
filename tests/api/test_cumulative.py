"""cumulative_sum and cumulative_prod."""

import numpy as np
import pytest
from conformance import NUMERIC, axis, compare, dtypes_on, pairs, shapes, tame
from helpers import dev, host, same
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import around, examples, random_array, same_bits

import gpkit_xp as xp


@examples
def test_scans_conform(device, data):
    name = data.draw(st.sampled_from(["cumulative_sum", "cumulative_prod"]))
    x = data.draw(pairs(dtypes_on(device), shapes(min_dims=1), elements=tame))
    wider = [dtype for dtype in dtypes_on(device, NUMERIC) if np.can_cast(x.dtype, dtype)]
    compare(
        name,
        x,
        axis=data.draw(axis(x.ndim) | st.none()),
        dtype=data.draw(st.sampled_from([None, *wider])),
        include_initial=data.draw(st.booleans()),
        rtol=1e-6,
    )


def test_vectors_across_tiles(device):
    longest = [*around(16384, 32 * 16384), 1025 * 16384 + 1] if device == "cuda" else [1_100_003]
    for n in [*around(16, 1024, 4096, 8192, 32 * 4096), *longest]:
        a = random_array(n + 1, "int32")
        x = dev(a)
        same(xp.cumulative_sum(x[:n]), a[:n].cumsum())
        want = np.cumulative_sum(a[1:], dtype="int32", include_initial=True)
        same(xp.cumulative_sum(x[1:], dtype=xp.int32, include_initial=True), want)


@pytest.mark.parametrize(
    "shape",
    [
        (1001, 3),
        (513, 17),
        (67, 255),
        (9, 1025),
        (5, 4097),
        (3, 40_001),
        (530, 9001),
        (70_001, 2),
        (5003, 36),
        (2101, 4301),
        (131, 7001),
        (4, 700, 5),
        (3, 2051, 64),
    ],
    ids=str,
)
def test_every_axis_across_tiles(device, shape):
    a = random_array(shape, "int32")
    x = dev(a)
    for along in range(a.ndim):
        for initial in (False, True):
            want = np.cumulative_sum(a, axis=along, dtype="int32", include_initial=initial)
            same(xp.cumulative_sum(x, axis=along, dtype=xp.int32, include_initial=initial), want)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32", "float64", "complex128"])
def test_long_scans_of_other_dtypes(device, dtype):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    for shape in ((300_007,), (3001, 36)):
        a = rng.integers(0, 4, shape).astype(dtype)
        signs = rng.choice([1, 3] if dtype.kind == "u" else [1, -1], shape).astype(dtype)
        if dtype.kind == "c":
            a, signs = a + 1j * a[::-1], signs * rng.choice([1, 1j], shape).astype(dtype)
        same(xp.cumulative_sum(dev(a), axis=0), a.cumsum(0))
        same(xp.cumulative_prod(dev(signs), axis=0), signs.cumprod(0))


def test_long_float_sums_are_accurate_and_repeat(device):
    n = 2**24 + 2**20 if device == "cuda" else 2**21
    a = np.random.default_rng(0).random(n + 1, np.float32)
    x = dev(a)
    for shape in ((n,), (n // 2, 2), (n // 512, 512)):
        first = host(xp.cumulative_sum(xp.reshape(x[1:], shape), axis=0))
        assert_allclose(first[::97], a[1:].reshape(shape).cumsum(0, dtype="float64")[::97], 1e-5)
        aligned = dev(a[1:].reshape(shape))
        for _ in range(3 if device == "cuda" else 1):
            same_bits(xp.cumulative_sum(aligned, axis=0), first)


# Short rows, rows of a few tiles and of many, and columns by threads, in strips and in segments.
REGROUPED = [
    (50, 90, 1),
    (600, 5000, 1),
    (1, 1_100_003, 1),
    (1, 60, 70),
    (2, 400, 70),
    (1, 300_007, 2),
]


def sparse_noise(shape):
    """Numbers of very different sizes up to 1, half of them zero, some of those in long runs."""
    rng = np.random.default_rng(0)
    noise = rng.random(shape) ** 8 * rng.integers(0, 2, shape)
    noise[:, shape[1] // 2 : shape[1] * 5 // 8] = 0
    return noise


FLOATS = [
    "float32",
    *(
        pytest.param(dtype, marks=pytest.mark.devices("cpu", "cuda"))
        for dtype in ("float64", "float16", xp.extensions.bfloat16)
    ),
]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", REGROUPED, ids=str)
def test_a_running_sum_never_steps_against_its_term(device, shape, dtype):
    weights = sparse_noise(shape) / 2
    for terms in (weights, weights * np.sign(random_array(shape, "float32"))):
        terms = terms.astype(dtype)
        sums = host(xp.cumulative_sum(dev(terms), axis=1)).astype("float64")
        steps = np.sign(np.diff(sums, axis=1))
        assert ((steps == 0) | (steps == np.sign(terms[:, 1:]))).all()


@pytest.mark.parametrize("dtype", FLOATS[:2])
@pytest.mark.parametrize("shape", REGROUPED, ids=str)
def test_a_running_product_never_steps_against_its_factor(device, shape, dtype):
    factors = (1 + sparse_noise(shape) * random_array(shape, "float32") / 50).astype(dtype)
    steps = np.sign(np.diff(host(xp.cumulative_prod(dev(factors), axis=1)), axis=1))
    assert ((steps == 0) | (steps == np.sign(factors[:, 1:] - 1))).all()


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("shape", REGROUPED, ids=str)
def test_a_neutral_element_leaves_a_complex_running_value_alone(device, shape):
    terms = (sparse_noise(shape) * random_array(shape, "complex64") / 50).astype("complex64")
    for scan, elements in ((xp.cumulative_sum, terms), (xp.cumulative_prod, 1 + terms)):
        steps = np.diff(host(scan(dev(elements), axis=1)), axis=1)
        assert not steps[terms[:, 1:] == 0].any()


def test_special_values_go_forward_only(device):
    for n in (9, 50_001):
        a = np.full(n, -0.0, "float32")
        a[[n // 3, n // 2, n - 2]] = 1, np.inf, -np.inf
        with np.errstate(invalid="ignore"):
            same_bits(xp.cumulative_sum(dev(a)), a.cumsum())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_products_overflow_only_where_a_result_does(device, dtype):
    for n in (200, 50_001):
        counting = np.arange(n, dtype=dtype)
        same(xp.cumulative_prod(dev(counting)), np.zeros(n, dtype))
        with np.errstate(over="ignore"):
            assert_allclose(
                host(xp.cumulative_prod(dev(-counting[1:]))), np.cumprod(-counting[1:]), 1e-5
            )
    step = 2.0 ** (np.finfo(dtype).maxexp // 16)
    wave = np.array(([1 / step] * 15 + [step] * 30 + [1 / step] * 15) * 700, dtype)
    same(xp.cumulative_prod(dev(wave)), wave.cumprod())
    same(xp.cumulative_prod(dev(wave.reshape(-1, 60).T), axis=0), wave.reshape(-1, 60).T.cumprod(0))


def test_half_precision_accumulates_in_float32(device):
    a = np.ones(20_000, "float16")
    same(xp.cumulative_sum(dev(a)), a.cumsum(dtype="float32").astype("float16"))


def test_refusals_name_the_function(device):
    for error, message, x, options in [
        (TypeError, "numeric dtype, got bool", dev([True]), {}),
        (ValueError, "at least 1 dimension", dev(1), {}),
        (ValueError, "axis is required", dev([[1]]), {}),
        (TypeError, "dtype must be numeric", dev([1]), {"dtype": xp.bool}),
        (TypeError, "imaginary part", dev([1j], "complex64"), {"dtype": xp.float32}),
    ]:
        with pytest.raises(error, match=f"cumulative_sum: .*{message}"):
            xp.cumulative_sum(x, **options)
