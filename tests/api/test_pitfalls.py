"""Kinds of fault that array libraries are known for, each sought in every function it could touch.

Integer edge cases, subnormals and branch cuts are in test_maths.py; DLPack lifetimes, failed
factorizations and index errors are with the tests of those chapters.
"""

import operator
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

import numpy as np
import pytest
from calls import COMPARABLE, arguments, compare_call
from conformance import Pair, compare, pair, view_pair
from helpers import dev, host, same

import gpkit_xp as xp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAN, INF = float("nan"), float("inf")
# These may return their argument or a view of it.
VIEWS = {
    "asarray", "broadcast_arrays", "broadcast_to", "expand_dims", "flip", "from_dlpack",
    "linalg.diagonal", "linalg.matrix_transpose", "matrix_transpose", "moveaxis", "permute_dims",
    "reshape", "squeeze", "unstack",
}  # fmt: skip

# A kernel for each function and layout is more than OpenCL builds in a test's time.
every_function = pytest.mark.parametrize("name", COMPARABLE)
not_on_opencl = pytest.mark.devices("cpu", "cuda")


def flattened(values, kind):
    if isinstance(values, kind):
        return [values]
    nested = values if isinstance(values, tuple | list) else ()
    return [one for item in nested for one in flattened(item, kind)]


# Layout and aliasing.


def backwards(values):
    """Transposed, with negative strides and gaps, at an odd offset."""
    return view_pair(values, range(values.ndim)[::-1], [-2, -1][: values.ndim], 1)


def shifted(values):
    """Contiguous, but one element past an aligned address."""
    whole = pair(np.concatenate([np.ones(1, values.dtype), values.reshape(-1)]))
    ours, strict = (
        x.__array_namespace__().reshape(x[1:], values.shape) for x in (whole.ours, whole.strict)
    )
    return Pair(ours, strict, values.copy())


@not_on_opencl
@every_function
@pytest.mark.parametrize("layout", [backwards, shifted])
def test_layout_changes_no_result_and_no_function_writes_its_argument(device, name, layout):
    args = arguments(name, layout)
    assert compare_call(name, args) is not None
    for x in flattened(args, Pair):
        same(x.ours, x.values)


@not_on_opencl
@pytest.mark.parametrize("name", sorted(set(COMPARABLE) - VIEWS))
def test_a_result_does_not_follow_a_later_write_to_its_argument(device, name):
    inputs = []

    def make(values):
        inputs.append(dev(values))
        return inputs[-1]

    def snapshot(result):
        return [host(x) for x in flattened(result, type(dev(0)))]

    function, args = attrgetter(name)(xp), arguments(name, make)
    expected, result = snapshot(function(*args)), function(*args)
    for x in inputs:
        x[...] = xp.zeros((), dtype=x.dtype)
    np.testing.assert_equal(snapshot(result), expected)


OVERLAPS = {
    "transpose": lambda x: (x, x.T),
    "own row": lambda x: (x, x[5, :]),
    "own column": lambda x: (x, x[:, 2:3]),
    "shifted": lambda x: (x[1:, :], x[:-1, :]),
    "reversed": lambda x: (x, x[::-1, ::-1]),
}


@pytest.mark.parametrize("overlap", OVERLAPS)
def test_a_write_sees_its_whole_source_first(device, overlap):
    def assign(target, source):
        target[...] = source

    values = np.random.default_rng(0).integers(1, 9, (301, 301), np.int32)
    others = [operator.iadd, operator.imul, operator.ixor, operator.imod, operator.ilshift]
    for write in [assign, operator.isub, *(others if device == "cpu" else ())]:
        x, expected = dev(values), values.copy()
        write(*OVERLAPS[overlap](x))
        write(OVERLAPS[overlap](expected)[0], OVERLAPS[overlap](values)[1])
        same(x, expected)


def test_an_indexed_write_sees_its_whole_source_and_key_first(device):
    n = 5000
    x = xp.arange(n)
    x[xp.ones(n, dtype=xp.bool)] = x[::-1]
    same(x, np.arange(n)[::-1])
    x[x] = x[::-1]
    same(x, np.arange(n)[::-1])
    flags = dev(np.arange(n) % 3 == 0)
    flags[flags[::-1]] = True
    same(flags, (np.arange(n) % 3 == 0) | (np.arange(n)[::-1] % 3 == 0))


def test_read_only_memory_refuses_every_write_through_every_view(device):
    base = dev([1.0, 2.0])
    frozen = xp.broadcast_to(base, (2, 2))
    views = [
        frozen, frozen.T, frozen[::-1, :], xp.flip(frozen), xp.reshape(frozen, (2, 1, 2)),
        xp.expand_dims(frozen, axis=0), xp.unstack(frozen)[0], xp.moveaxis(frozen, 0, 1),
        xp.linalg.diagonal(frozen), xp.asarray(frozen), xp.broadcast_arrays(base, frozen)[0],
    ]  # fmt: skip
    for x in views:
        writes = [
            (operator.iadd, 1.0),
            (operator.imatmul, xp.eye(2)),
            (operator.setitem, ..., 0.0),
            (operator.setitem, (0,) * x.ndim, 0.0),
            (operator.setitem, x > 0, 0.0),
            (operator.setitem, (dev([0]),) * x.ndim, 0.0),
        ]
        for write, *args in writes:
            with pytest.raises(ValueError, match="read-only"):
                write(x, *args)
    same(base, [1.0, 2.0])


# Nothing, and not a number.


@not_on_opencl
@every_function
def test_empty_arguments(device, name):
    # A recycled block must not show through a result that no kernel writes.
    xp.extensions.evaluate(dev(np.full(64, NAN)))
    args = arguments(name, lambda values: pair(np.zeros((0,) * values.ndim, values.dtype)))
    if name not in ("linalg.matrix_rank", "linalg.pinv"):  # which the oracle cannot do
        compare_call(name, args)


# What these do with NaN is open in the standard, and test_linalg.py pins it.
FACTORIZATIONS = "cholesky eig eigh eigvals eigvalsh inv matrix_rank pinv qr slogdet solve"


@not_on_opencl
@pytest.mark.parametrize(
    "name", [name for name in COMPARABLE if name[len("linalg.") :] not in FACTORIZATIONS.split()]
)
def test_nan_is_never_dropped(device, name):
    def spoiled(values):
        values = values.copy()
        if values.dtype.kind == "f" and values.size:
            values.flat[-1] = NAN
        return pair(values)

    if name.startswith("fft.") and name not in ("fft.fftshift", "fft.ifftshift"):
        args = [x.ours if isinstance(x, Pair) else x for x in arguments(name, spoiled)]
        had_nan = any(np.isnan(host(x)).any() for x in flattened(args, type(dev(0))))
        assert np.isnan(host(attrgetter(name)(xp)(*args))).any() == had_nan
    else:
        compare_call(name, arguments(name, spoiled))


@pytest.mark.parametrize("length", [5, 70_001])
def test_infinity_is_an_extremum_like_any_other(device, length):
    for name, value in (("max", -INF), ("min", INF)):
        x = xp.full((2, length), value, dtype=xp.float32)
        same(getattr(xp, name)(x, axis=1), [value] * 2, np.float32)
        same(getattr(xp, f"arg{name}")(x, axis=1), [0, 0])


def test_both_zeros_and_both_nans_compare_alike(device):
    x = pair([0.0, -NAN, -1.0, -0.0, NAN, 0.0, INF], np.float32)
    for name in ("sort", "argsort", "count_nonzero", "nonzero"):
        assert compare(name, x) is not None
    same(xp.unique_counts(x.ours).counts, [1, 3, 1, 1, 1])
    same(xp.searchsorted(xp.sort(x.ours), x.ours), [1, 5, 0, 1, 5, 1, 4])


# Accuracy.


def test_single_precision_totals_do_not_stall_along_any_axis(device):
    n = 2**24 + 2**21
    x = xp.broadcast_to(dev([1, 0.7], np.float32), (n, 2))
    row = host(x[0, :]).astype(np.float64)
    totals = {
        "sum": (xp.sum(x, axis=0), n * row),
        "mean": (xp.mean(x, axis=0), row),
        "vecdot": (xp.vecdot(x.T, x.T), n * row**2),
        "vector_norm": (xp.linalg.vector_norm(x, axis=0), n**0.5 * row),
        "cumulative_sum": (xp.cumulative_sum(x[:, 1])[-1], n * row[1]),
    }
    for name, (got, want) in totals.items():
        np.testing.assert_allclose(host(got), want, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("scale", [2.0**100, 2.0**-100])
def test_a_length_survives_squares_that_leave_the_range(device, scale):
    x = dev([[3 * scale, 4 * scale]], np.float32)
    lengths = [
        xp.hypot(x[0, 0], x[0, 1]),
        xp.abs(dev(complex(3 * scale, 4 * scale), np.complex64)),
        xp.linalg.vector_norm(x),
        xp.linalg.matrix_norm(x),
        xp.linalg.svdvals(x)[0],
    ]
    np.testing.assert_allclose([float(one) for one in lengths], 5 * scale, rtol=1e-6)


@not_on_opencl
def test_no_product_drops_mantissa_bits(device):
    values = np.random.default_rng(1).uniform(1, 2, (192, 192)).astype(np.float32)
    x, identity = dev(values), xp.eye(192, dtype=xp.float32)
    same(x @ identity, values)
    same(xp.tensordot(x, identity, axes=1), values)
    same(xp.vecdot(x, identity), np.diagonal(values))
    same(xp.astype(x, xp.complex64) @ identity, values, np.complex64)
    same(xp.linalg.solve(identity, x), values)


# The process.


@not_on_opencl
def test_threads_may_call_any_function_at_once(device):
    names = [name for name in COMPARABLE if "." in name or name in ("sort", "sum", "matmul")]
    calls = [(attrgetter(name)(xp), arguments(name, dev)) for name in names]

    def results(_):
        with xp.extensions.default_device(device):
            return [host(x) for f, args in calls for x in flattened(f(*args), type(dev(0)))]

    expected = results(None)
    with ThreadPoolExecutor(4) as pool:
        for got in pool.map(results, range(8)):
            np.testing.assert_equal(got, expected)


HUGE = 2**50
TOO_LARGE = {
    "zeros": lambda x: xp.zeros(HUGE),
    "arange": lambda x: xp.arange(HUGE),
    "linspace": lambda x: xp.linspace(0, 1, HUGE),
    "eye": lambda x: xp.eye(2**25),
    "add": lambda x: x + 1,
    "astype": lambda x: xp.astype(x, xp.float32),
    "reshape": lambda x: xp.reshape(x, (-1,)),
    "sum": lambda x: xp.sum(x, axis=1),
    "concat": lambda x: xp.concat([x, x]),
    "tile": lambda x: xp.tile(x[0, :], (HUGE,)),
    "repeat": lambda x: xp.repeat(x[0, :], HUGE),
    "sort": lambda x: xp.sort(x),
    "matmul": lambda x: x @ xp.eye(2),
    "fft": lambda x: xp.fft.rfft(x[0, :], n=HUGE),
    "to_numpy": host,
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_result_beyond_memory_fails_at_the_call_and_work_goes_on(device, case):
    row = dev([1.0, 2.0])
    with pytest.raises(MemoryError):
        TOO_LARGE[case](xp.broadcast_to(row, (HUGE, 2)))
    same(row + 1, [2.0, 3.0])
