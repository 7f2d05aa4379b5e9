"""matmul, tensordot, vecdot and matrix_transpose."""

import gc

import numpy as np
import pytest
from conformance import ALL, NUMERIC, axis, compare, dtypes_on, pairs, shapes, tame
from helpers import counter, dev, host, same
from hypothesis import given
from hypothesis import strategies as st
from layouts import LAYOUTS, laid_out
from samples import exact_product, whole_numbers

import gpkit_xp as xp

ext = xp.extensions
HALVES = [ext.float16, ext.bfloat16]


def exact(dtype):
    """Elements whose products and sums are exact: small floats, or any integers, which wrap."""
    return None if dtype.kind in "iu" else tame(dtype)


def factors(data, device, first, second):
    """Two `Pair`s with these shapes, whose dtypes the standard promotes."""
    choices = dtypes_on(device, NUMERIC)
    x1 = data.draw(pairs(choices, first, elements=exact))
    related = [one for one in choices if (one.kind in "fc") == (x1.dtype.kind in "fc")]
    related = [one for one in related if one == x1.dtype or xp.uint64 not in (one, x1.dtype)]
    dtype = data.draw(st.just(x1.dtype) | st.sampled_from(related))
    return x1, data.draw(pairs(dtype, second, elements=exact))


def thinned(data, shape):
    """A shape that broadcasts to `shape`."""
    kept = shape[data.draw(st.integers(0, len(shape))) :]
    return tuple(data.draw(st.sampled_from([n, n, 1])) for n in kept)


def check_product(first, second, dtype, layouts=("C", "C")):
    a, b = whole_numbers(first, dtype, 1), whole_numbers(second, dtype, 2)
    same(laid_out(a, layouts[0]) @ laid_out(b, layouts[1]), exact_product(a, b))


# Beside array-api-strict


@given(data=st.data())
def test_matmul(device, data):
    batch, (m, k, n) = data.draw(shapes(max_side=3)), data.draw(shapes(3, 3))
    first = (*thinned(data, batch), m, k) if data.draw(st.integers(0, 3)) else (k,)
    second = (*thinned(data, batch), k, n) if data.draw(st.integers(0, 3)) else (k,)
    x1, x2 = factors(data, device, first, second)
    assert compare("matmul", x1, x2, atol=1e-30) is not None
    compare(lambda _, a, b: a @ b, x1, x2, atol=1e-30)


@given(data=st.data())
def test_matmul_of_any_shapes(device, data):
    x1, x2 = factors(data, device, shapes(max_side=2), shapes(max_side=2))
    compare("matmul", x1, x2, atol=1e-30)


@given(data=st.data())
def test_tensordot(device, data):
    first, extra = data.draw(shapes(max_side=3)), data.draw(shapes(max_dims=2, max_side=3))
    count = data.draw(st.integers(0, len(first)))
    if data.draw(st.booleans()):
        second, axes = first[len(first) - count :] + extra, count
    else:
        inner = data.draw(st.permutations(range(len(first))))[:count]
        unordered = [first[one] for one in inner] + list(extra)
        order = data.draw(st.permutations(range(len(unordered))))
        second = tuple(unordered[one] for one in order)
        axes = (tuple(inner), [order.index(one) - len(order) for one in range(count)])
    x1, x2 = factors(data, device, first, second)
    assert compare("tensordot", x1, x2, axes=axes, atol=1e-30) is not None


@pytest.mark.devices("cpu", "cuda")
@given(data=st.data())
def test_vecdot(device, data):
    shape = data.draw(shapes(min_dims=1))
    x1, x2 = factors(data, device, shape, thinned(data, shape[:-1]) + shape[-1:])
    chosen = data.draw(st.just(-1) | axis(x2.ndim))
    assert compare("vecdot", x1, x2, atol=1e-30) is not None
    compare("vecdot", x2, x1, axis=chosen, atol=1e-30)


@pytest.mark.devices("cpu", "cuda")
@given(data=st.data())
def test_matrix_transpose(device, data):
    compare("matrix_transpose", data.draw(pairs(ALL)))


# Each kernel, on whole numbers, whose products are exact in any order


SHAPES = [
    ((1, 1), (1, 1)),
    ((127, 129), (129, 131)),
    ((200, 17), (17, 300)),
    ((3, 2500), (2500, 5)),
    ((300, 260), (260,)),
    ((260,), (260, 300)),
    ((700, 3, 3), (700, 3, 3)),
    ((4, 33, 70), (70, 20)),
    ((33, 70), (4, 70, 20)),
    ((70,), (4, 70, 20)),
    ((2, 1, 18, 80), (3, 80, 19)),
]


@pytest.mark.parametrize("dtype", [xp.float32, xp.int32], ids=str)
@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_shapes_and_layouts(device, sizes, dtype):
    for at, layout in enumerate(LAYOUTS):
        check_product(*sizes, dtype, (layout, layout))
        check_product(*sizes, dtype, (layout, LAYOUTS[at - 1]))


@pytest.mark.parametrize("dtype", [*NUMERIC, *HALVES], ids=str)
def test_every_dtype(device, dtype):
    for sizes in SHAPES[1:4] + SHAPES[6:]:
        check_product(*sizes, dtype)


@pytest.mark.parametrize("dtype", [xp.float32, xp.int32, xp.int64], ids=str)
def test_large_tiles(device, dtype):
    check_product((2, 513, 67), (67, 600), dtype, ("F", "C"))
    check_product((513, 300), (300, 515), dtype, ("C", "F"))


def test_broadcast_operands(device):
    row, matrix = whole_numbers((1, 90), np.float32), whole_numbers((90, 80), np.float32)
    want = np.broadcast_to(row, (70, 90)) @ matrix
    same(xp.broadcast_to(dev(row), (70, 90)) @ dev(matrix), want)
    same(
        xp.broadcast_to(dev(row), (70, 90)) @ xp.broadcast_to(dev(matrix), (2, 90, 80)), [want] * 2
    )


TALL = 20_003
TALLER = 83_001


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
@pytest.mark.parametrize(
    ("k", "n"),
    [(128, 1), (128, 4), (128, 10), (127, 3), (16, 16), (3, 3), (6, 32), (260, 17), (100, 125)],
)
def test_tall_matrix_times_small_one(device, dtype, k, n):
    for layout in ("C", "F", "offset"):
        check_product((TALL, k), (k, n), dtype, (layout, "F"))
    check_product((n, k), (k, TALL), dtype, ("C", "F"))
    check_product((TALL, k), (k,), dtype)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
@pytest.mark.parametrize(("m", "n"), [(1, 128), (4, 128), (10, 127), (2, 3), (40, 70), (128, 128)])
def test_long_inner_axis(device, dtype, m, n):
    for layouts in (("F", "C"), ("C", "C"), ("reversed", "F")):
        check_product((m, TALLER), (TALLER, n), dtype, layouts)
    check_product((TALL,), (TALL, n), dtype)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
@pytest.mark.parametrize("columns", [1, 3, 16, 17, 30, 64, 100, 128, 160, 200])
def test_gram_matrix(device, dtype, columns):
    a = whole_numbers((TALLER, columns), dtype)
    for layout in ("C", "F"):
        x = laid_out(a, layout)
        same(x.T @ x, exact_product(a.T, a))


@pytest.mark.devices("cuda")
@pytest.mark.parametrize(
    ("first", "second", "layouts"),
    [
        ((901, 803), (803, 805), ("offset", "C")),
        ((901, 803), (803, 805), ("F", "F")),
        ((901, 800), (800, 805), ("C", "stepped")),
        ((901, 803), (803, 808), ("reversed", "padded")),
        ((3, 301, 803), (3, 803, 805), ("C", "F")),
        ((301, 803), (3, 803, 805), ("F", "C")),
    ],
    ids=str,
)
def test_large_ragged_products_on_tensor_cores(device, first, second, layouts):
    check_product(first, second, ext.float16, layouts)
    a, b = whole_numbers(first, np.float32, 1), whole_numbers(second, np.float32, 2)
    same(ext.matmul(*map(laid_out, (a, b), layouts), use_tf32=True), a @ b)


@pytest.mark.devices("cuda")
def test_huge_products_beyond_32_bit_offsets(device):
    x = xp.ones((2**25 + 3, 128), dtype=xp.float32)
    x[-1, :] = 2.0
    sums = x @ xp.ones(128, dtype=xp.float32)
    same(sums[-2:], [128, 256], np.float32)
    same((x.T @ x)[0, :], [2**25 + 6] * 128, np.float32)
    wide = x @ xp.ones((128, 40), dtype=xp.float32)
    same(wide[-2:, 39], [128, 256], np.float32)


# Values


@pytest.mark.parametrize(("m", "k"), [(8, 8), (256, 256), (TALL, 16)])
def test_float32_keeps_all_its_bits(device, m, k):
    rng = np.random.default_rng(0)
    order = rng.permutation(k)
    shuffle = dev(np.eye(k, dtype=np.float32)[:, order])
    for scale in (1, 2.0**-140):
        a = (rng.uniform(1, 2, (m, k)) * scale).astype(np.float32)
        same(dev(a) @ shuffle, a[:, order])
        same(ext.matmul(dev(a), shuffle), a[:, order])


@pytest.mark.parametrize(("m", "k", "n"), [(5, 3, 2), (70, 70, 70), (TALL, 13, 3), (3, TALL, 5)])
def test_nan_and_infinity_stay_in_their_row_and_column(device, m, k, n):
    a, b = np.ones((m, k), np.float32), np.ones((k, n), np.float32)
    a[-1, -1], a[0, 0], b[-1, -1] = np.inf, np.nan, np.inf
    want = np.full((m, n), k, np.float32)
    want[-1, :], want[:, -1], want[0, :] = np.inf, np.inf, np.nan
    same(dev(a) @ dev(b), want)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_halves_accumulate_in_float32(device, dtype):
    ones = dev(np.ones((3, 8192)), dtype)
    same(ones @ ones.T, np.full((3, 3), 8192), dtype)
    same(ones[0, :] @ ones[1, :], 8192, dtype)
    same(xp.vecdot(ones, ones), [8192] * 3, dtype)


def test_only_vecdot_conjugates(device):
    x = dev([1 + 2j, 3j], np.complex64)
    same(xp.vecdot(x, x), 14, np.complex64)
    same(x @ x, -12 + 4j, np.complex64)
    same(xp.tensordot(x, x, axes=1), -12 + 4j, np.complex64)


def test_empty_inner_axis_gives_zeros(device):
    dirty = dev(np.full((4, 6, 5), np.nan))
    del dirty
    same(xp.ones((4, 6, 0)) @ xp.ones((0, 5)), np.zeros((4, 6, 5)))
    same(xp.ones(0) @ xp.ones(0), 0.0)


def test_in_place_product_reads_before_it_writes(device):
    a = whole_numbers((90, 90), np.float32)
    x = dev(a)
    row = x[0, :]
    x @= x
    same(x, a @ a)
    same(row, (a @ a)[0])
    with pytest.raises(ValueError, match="cannot change the shape"):
        x @= x[:, :3]


@pytest.mark.parametrize("sizes", [((40, 9000), (9000, 40)), ((4, TALL), (TALL, 32))], ids=str)
def test_same_bits_on_every_run(device, sizes):
    rng = np.random.default_rng(1)
    a, b = (dev(rng.standard_normal(shape), np.float32) for shape in sizes)
    first = host(a @ b)
    for _ in range(3):
        same(a @ b, first)


def test_plans_keep_no_memory(device):
    gc.collect()
    ext.synchronize()
    before = counter("bytes_in_use")
    for sizes in [*SHAPES, ((TALL, 8), (8, 2)), ((2, TALL), (TALL, 8))]:
        check_product(*sizes, np.float32, ("stepped", "F"))
    ext.synchronize()
    assert counter("bytes_in_use") <= before


def test_equal_layouts_of_other_arrays_do_not_share_a_symmetric_plan(device):
    a, b = (whole_numbers((TALL, 16), np.float32, seed) for seed in range(2))
    x, y = dev(a), dev(b)
    same(x.T @ x, a.T @ a)
    same(x.T @ y, a.T @ b)


# Errors


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m @ m, ValueError, r"matmul: .* same size, got shapes \(2, 3\) and \(2, 3\)"),
        (lambda m: m @ m[0, 0], ValueError, "matmul: .* at least 1 dimension"),
        (lambda m: m @ 2.0, TypeError, "matmul: x2 must be a gpkit_xp array, got float"),
        (lambda m: np.ones((2, 2)) @ m, TypeError, "matmul: x1 must be a gpkit_xp array"),
        (
            lambda m: (m > 0) @ (m.T > 0),
            TypeError,
            "matmul: x1 must have a numeric dtype, got bool",
        ),
        (lambda m: m @ xp.astype(m.T, xp.int32), TypeError, "matmul: .* no promotion"),
        (lambda m: xp.ones((2, 1, 1)) @ xp.ones((3, 1, 1)), ValueError, "matmul: .* broadcast"),
        (lambda m: xp.tensordot(m, m, axes=3), ValueError, "tensordot: .* from 0 to 2"),
        (lambda m: xp.tensordot(m, m, axes=-1), ValueError, "tensordot: .* from 0 to 2"),
        (lambda m: xp.tensordot(m, m, axes=1.0), TypeError, "tensordot: .* integer"),
        (lambda m: xp.tensordot(m, m, axes=(1, 1)), TypeError, "tensordot: .* pair of sequences"),
        (lambda m: xp.tensordot(m, m, axes=((0,), (1,))), ValueError, "tensordot: .* must match"),
        (lambda m: xp.tensordot(m, m[:1, :]), ValueError, "tensordot: .* must match"),
        (
            lambda m: xp.tensordot(m, m, axes=((0, -2), (0, 1))),
            ValueError,
            "tensordot: .* repeated",
        ),
        (lambda m: xp.tensordot(m, m, axes=((2,), (0,))), IndexError, "tensordot: .* out of range"),
        (lambda m: xp.vecdot(m, m, axis=0), ValueError, "vecdot: axis must be negative"),
        (lambda m: xp.vecdot(m, m[0, :], axis=-2), ValueError, "vecdot: .* axis of both"),
        (lambda m: xp.vecdot(m, m[:, :1]), ValueError, "vecdot: .* same size"),
        (lambda m: xp.vecdot(m, xp.ones((4, 3))), ValueError, "vecdot: .* broadcast"),
        (lambda m: xp.matrix_transpose(m[0, :]), ValueError, "matrix_transpose: .* 2 dimensions"),
        (lambda m: ext.matmul(m, m.T, use_tf32=1), TypeError, "use_tf32 must be True or False"),
    ],
)
def test_errors(device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3)))


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize("function", [xp.matmul, xp.tensordot, xp.vecdot])
def test_devices_do_not_mix(device, function):
    with pytest.raises(ValueError, match=f"{function.__name__}: .* different devices"):
        function(xp.ones((2, 2)), xp.ones((2, 2), device="cpu"))
