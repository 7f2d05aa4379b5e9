"""sort, argsort, searchsorted and the set functions."""

import numpy as np
import pytest
from conformance import ALL, REAL, axis, compare, dtypes_on, pair, pairs, shapes, tame
from helpers import dev, host, same
from hypothesis import strategies as st
from samples import around, examples, random_array, same_bits

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._runtime.primitives.sorts import Sorts

SPECIAL = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-45, -1e-45]


def stable_order(a, descending, along=-1):
    if not descending:
        return np.argsort(a, along, stable=True)
    return a.shape[along] - 1 - np.flip(np.argsort(np.flip(a, along), along, stable=True), along)


def check_sorts(a, along=-1, directions=(False, True)):
    x = dev(a)
    for descending in directions:
        order = stable_order(a, descending, along)
        same(xp.argsort(x, axis=along, descending=descending), order)
        got = xp.sort(x, axis=along, descending=descending)
        same_bits(got, np.take_along_axis(a, order, along))
    same_bits(x, a)


def with_special_values(a, values=SPECIAL):
    rng = np.random.default_rng(1)
    return np.where(rng.random(a.shape) < 0.1, rng.choice(values, a.shape).astype(a.dtype), a)


def check_unique(a):
    x = dev(a)
    values, *rest = np.unique_all(a)
    indices, inverse, counts = (np.asarray(part, "int64") for part in rest)
    values = a.reshape(-1)[indices]
    same_bits(xp.unique_values(x), values)
    for got, want in [
        (xp.unique_all(x), (values, indices, inverse, counts)),
        (xp.unique_counts(x), (values, counts)),
        (xp.unique_inverse(x), (values, inverse)),
    ]:
        for part, expected in zip(got, want, strict=True):
            same_bits(part, expected)


@examples
def test_sorts_conform(device, data):
    x = data.draw(pairs(dtypes_on(device), shapes(max_side=6).filter(len)))
    options = {"axis": data.draw(axis(x.ndim)), "descending": data.draw(st.booleans())}
    compare("argsort", x, **options)
    # The oracle reverses ties in a descending sort, which shows in the signs of zeros.
    compare("sort", x, atol=1e-320 * options["descending"], **options)


@examples
def test_searchsorted_conforms(device, data):
    x1 = data.draw(pairs(dtypes_on(device, REAL), shapes(1, 1, max_side=9)))
    options = {"side": data.draw(st.sampled_from(["left", "right"]))}
    if data.draw(st.booleans()):
        options["sorter"] = pair(np.argsort(x1.values))
    else:
        x1 = pair(np.sort(x1.values))
    others = pairs(x1.dtype) | pairs(dtypes_on(device, (x1.dtype, *ALL)))
    x2 = data.draw(others | st.sampled_from([x1, 0, 3, 0.5, True, 1j]))
    kinds = {x1.dtype.kind, getattr(x2, "dtype", x1.dtype).kind}
    if kinds == {"i", "u"} and np.result_type(x1.dtype, x2.dtype).kind == "f":
        with pytest.raises(TypeError, match=r"searchsorted: .*no promotion"):
            xp.searchsorted(x1.ours, x2.ours)
    else:
        compare("searchsorted", x1, x2, **options)


@examples
def test_isin_conforms(device, data):
    arrays = pairs(dtypes_on(device), elements=tame)
    x1, x2 = (data.draw(arrays | arrays | st.sampled_from([0, 3, -1, 0.5])) for _ in range(2))
    found = compare("isin", x1, x2)
    if found is not None:  # the oracle ignores `invert`
        x1, x2 = (getattr(x, "ours", x) for x in (x1, x2))
        same(xp.isin(x1, x2, invert=True), ~host(found))


@examples
def test_unique_conforms(device, data):
    x = data.draw(pairs(dtypes_on(device), elements=data.draw(st.sampled_from([tame, None]))))
    if x.dtype.kind == "c" and np.isnan(x.values).any():
        return  # the order of those is open; they have a test of their own
    compare("unique_all", x)
    check_unique(x.values)


def test_sorts_across_tiles(device):
    for n in [*around(17, 17 * 64, 2 * 17 * 64, 17 * 256, 2 * 17 * 256), 150_001]:
        check_sorts(with_special_values(random_array(n, "float32")))


@pytest.mark.parametrize(
    "shape", [(1031, 2), (300, 17), (300, 32), (131, 100), (67, 256), (7, 1000), (3, 9001)], ids=str
)
def test_sorts_of_every_axis(device, shape):
    a = with_special_values(random_array(shape, "float32").round(1))
    check_sorts(a, 0)
    check_sorts(a, 1)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16"])
def test_sorts_of_other_widths(device, dtype):
    a = random_array(12_007, dtype)
    check_sorts(with_special_values(a) if dtype == "float16" else a, directions=[False])


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("dtype", [*REAL, np.dtype("float16")], ids=str)
def test_radix_sorts(device, dtype, retune):
    retune("sort", radix_from=1000)
    a = random_array(40_003, dtype)
    check_sorts(a)
    if dtype.kind == "f":
        for values in (SPECIAL, [0.0, -0.0]):
            check_sorts(with_special_values(a, values))
        check_sorts(abs(a))
        check_sorts(np.full_like(a, -np.nan), directions=[False])
    else:
        check_sorts(a % 100)
        check_sorts(a % 100 + np.iinfo(dtype).min)
        check_sorts(np.iinfo(dtype).max - a % 100)
    check_sorts(np.full_like(a, 5))


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("with_cub", [True, False])
def test_sorts_of_several_long_rows(device, with_cub, retune, monkeypatch):
    retune("sort", cub_rows_from=2000)
    if not with_cub:
        monkeypatch.setattr(get_backend(device).get(Sorts), "cub", None)
    a = with_special_values(random_array((2, 2**21 + 2**18 + 1), "float32"))
    check_sorts(a, directions=[False])


def test_long_searches(device):
    for n in around(2, 4096):
        ordered = np.sort(with_special_values(random_array(n, "float32").round(1)))
        values = with_special_values(random_array((7, 301), "float32", 1).round(1))
        for side in ("left", "right"):
            got = xp.searchsorted(dev(ordered), dev(values), side=side)
            same(got, np.searchsorted(ordered, values, side))


def test_long_isin(device):
    values = random_array(30_001, "int32") % 5000
    for count in (1, 7, 3001):
        members = random_array(count, "int32", 1) % 5000
        same(xp.isin(dev(values), dev(members)), np.isin(values, members))


@pytest.mark.parametrize("span", [1, 4, 1000, 3000, 40_000, 2**31])
def test_unique_integers(device, span):
    for n in (5, 9001, 300_007 if device == "cuda" else 50_021):
        a = np.random.default_rng(0).integers(0, span, n)
        check_unique(a - 2)
    check_unique(np.where(np.arange(n) % 8, span // 2, a))
    check_unique(a + np.iinfo("int64").min)
    check_unique(np.iinfo("int64").max - a)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", ["bool", "int8", "int16", "uint64", "float64", "complex64"])
def test_unique_of_other_dtypes(device, dtype):
    dtype = np.dtype(dtype)
    a = random_array((257, 256), dtype)
    check_unique(a.round(2) if dtype.kind in "fc" else a)
    if dtype.kind in "iu":
        check_unique(np.iinfo(dtype).max - a % 100)


def test_unique_floats(device):
    a = with_special_values(random_array(20_011, "float32").round(1))
    check_unique(a)
    check_unique(np.float32([-0.0, 0.0, 1.0]))


def test_unique_complex_numbers_with_nan(device):
    nan = float("nan")
    a = np.array([1 + 2j, complex(nan, 1), 1 + 1j, complex(1, nan), 1 + 2j, complex(nan, 1)])
    values, indices, inverse, counts = map(host, xp.unique_all(dev(a, "complex64")))
    assert sorted(zip(indices, counts, strict=True)) == [(0, 2), (1, 1), (2, 1), (3, 1), (5, 1)]
    np.testing.assert_array_equal(values[inverse], a)


def test_refusals_name_the_function(device):
    x = dev([1, 2, 3], "int32")
    for error, message, call in [
        (TypeError, "sort: .*real-valued dtype, got bool", lambda: xp.sort(x > 1)),
        (IndexError, "argsort: axis -1", lambda: xp.argsort(x[0])),
        (ValueError, "searchsorted: side", lambda: xp.searchsorted(x, x, side="l")),
        (ValueError, "searchsorted: x1 .*1 dim", lambda: xp.searchsorted(x[None, :], x)),
        (ValueError, "searchsorted: sorter", lambda: xp.searchsorted(x, x, sorter=x[:2])),
        (IndexError, "searchsorted: index 3", lambda: xp.searchsorted(x, x, sorter=x)),
        (OverflowError, "searchsorted: x2", lambda: xp.searchsorted(x, 2**40)),
        (TypeError, "isin: x1 or x2", lambda: xp.isin(1, 2)),
        (TypeError, "unique_values: x must be", lambda: xp.unique_values([1])),
    ]:
        with pytest.raises(error, match=message):
            call()
