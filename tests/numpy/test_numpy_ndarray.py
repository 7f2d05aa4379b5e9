"""The array of `gpkit_xp.numpy`: its attributes, its scalars, and how others see it."""

import copy
import pickle
import warnings
from collections import deque
from collections.abc import Hashable

import numpy as np
import pandas as pd
import pytest
import xarray
from helpers import counter
from like_numpy import agree, assert_same, ours, refuse, sample
from processes import run

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp.numpy import _dispatch

on_cpu = pytest.mark.devices("cpu")


@on_cpu
def test_attributes_and_conversions(device):
    def program(np, a):
        b = a.T[::2]
        return [
            (len(b), b.nbytes, b.itemsize, b.strides, b.tolist(), b.tobytes(), list(b), 99 in b),
            (b.item(1), b.item(1, 0), b[:1, :1].item(), bool(b[:1, :1]), b[0, 0] in b, str(b)),
            (
                f"{a.sum():.2f} {a.sum()} {a[0, 0]!s}",
                round(a.sum()),
                round(a.std(), 2),
                divmod(a, 2),
            ),
            (a.view("i4"), a.view(), a.conj(), a.astype(int), a.compress([True], 0), a.mT),
            (np.isscalar(a.sum()), np.isscalar(a), np.iscomplexobj(a), np.isrealobj([1j])),
        ]

    agree(program, sample((2, 3)))
    agree(lambda np, a: a.fill(3), sample(2))
    for call in (bool, float, hash, lambda a: len(a[0, ...]), lambda a: a.item()):
        refuse(lambda np, a: call(a), sample(2))  # noqa: B023
    refuse(lambda np, a: a.astype(int, casting="safe"), sample(2))
    refuse(lambda np, a: (a.setflags(write=False), a.fill(0)), sample(2))
    x = ours(sample(6))
    x.shape = 2, -1
    assert x.shape == (2, 3) and not isinstance(x, Hashable)
    assert repr(gnp.arange(2)) == "array([0, 1], dtype=int64, device='cpu')"
    assert repr(gnp.ndarray[int]) == "gpkit_xp.numpy.ndarray[int]"


@on_cpu
def test_dtype_functions(device):
    a = sample(2, "f4")
    for args in (
        (a, 1.0),
        (a, float),
        ("i1", "u1"),
        (1, 2.0),
        (True,),
        (a, np.float64(1)),
        (int, a),
    ):
        agree("result_type", *args)
    agree(lambda np, a: (np.can_cast(a, float), np.can_cast(float, "f4", "same_kind")), a)
    agree(lambda np: (np.isdtype(np.int8, "integral"), np.isdtype(np.dtype("U1"), np.int8)))
    assert (gnp.finfo(ours(a)).eps, gnp.iinfo(int).bits) == (2**-23, 64)


def test_parts_of_complex_numbers_are_views(device):
    def program(np, z):
        w = z * 2
        real, imag = w.real, w.imag[::-1]
        before = real + imag
        w[0] = 5j
        real[1:] = 7
        w.imag *= -1
        return before, real + imag, w

    agree(program, sample(4, complex))


@on_cpu
def test_a_result_without_axes_behaves_as_a_scalar(device):
    def program(np, a):
        total = first = a.sum()
        total /= 2
        element = a[0]
        element += a
        held = alias = np.array(1.0)
        held += 1
        return total, first, element, alias, {a[0]: 1}[int(a[0])], [0] * a.max(), a

    agree(program, np.array([1, 2]))


@on_cpu
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_of_a_scalar_is_a_scalar(device, clone):
    def program(np, a):
        total = first = clone(a.sum())
        total /= 2
        held = alias = clone(np.array(1.0))
        held += 1
        return total, first, alias, {first: 1}[3], total.is_integer(), first.is_integer()

    agree(program, np.array([1, 2]))


def test_numpys_scalars_are_not_uploaded(device):
    scalars = [np.float32(0.1), np.float64(-0.0), np.uint64(2**64 - 1), np.complex64(1j), np.True_]
    with xp.extensions.explain() as report:
        x = gnp.arange(3)
        x[x > 1] = np.int64(7)
        results = [x, *map(gnp.asarray, scalars)]
        xp.extensions.evaluate(*results)
    assert not report.transfers
    assert [y.tobytes() for y in results] == [y.tobytes() for y in (np.array([0, 1, 7]), *scalars)]
    assert [y.dtype for y in results[1:]] == [y.dtype for y in scalars]


def test_the_two_faces_share_one_core(device):
    strict = xp.ones(3) * 2
    before = counter("launches")
    lenient = gnp.asarray(strict)
    back = xp.asarray(lenient)
    assert counter("launches") == before and type(back) is type(strict)
    lenient[0] = 5
    assert float(strict[0]) == float(back[0]) == 5
    for result in (strict + lenient, lenient * strict, strict < lenient, strict @ lenient):
        assert type(result) is gnp.ndarray
    strict += lenient
    assert type(strict) is type(back) and lenient.tolist() == [10, 4, 4]
    assert lenient.__array_namespace__(api_version="2024.12") is gnp
    assert not hasattr(strict, "__array_ufunc__") and not hasattr(strict, "__array_function__")
    with pytest.raises(TypeError, match=r"convert it with xp\.asarray"):
        xp.sum(lenient)


@on_cpu
def test_strictness_does_not_reach_this_face(device, strict):
    def program(np, a):
        a[[0, 1], :] = a[::-1] / 2
        return np.reshape(a, [6]), np.full(2, a[0, 0]), np.arange(a.size), f"{a.max():.1f}"

    agree(program, sample((2, 3), int))
    assert np.asarray(gnp.ones(2)).tolist() == [1, 1]


@on_cpu
def test_extensions_return_the_kind_that_they_were_given(device):
    x, ext = gnp.ones((2, 4), "f4"), xp.extensions
    for kind in (gnp.asarray, xp.asarray):
        a, row = kind(x), kind(x[0])
        results = [ext.gelu(a), ext.softmax(a), ext.layernorm(a, row, beta=row), ext.matmul(a, a.T)]
        results += ext.quantize_fp8(a)
        assert {type(result) for result in results} == {type(a)}
        ext.evaluate(a, row)
        with ext.exclusive(a):
            assert type(ext.to_numpy(a)) is np.ndarray
    assert type(ext.rmsnorm(xp.asarray(x), gamma=x[0])) is gnp.ndarray
    ext.bias_add_inplace(x, gnp.ones(4, "f4"))
    assert x.sum() == 16


def test_copies_pickles_and_exchange(device):
    values = sample((2, 3), "f4")
    x = ours(values)
    others = [copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x)), x.to_device("cpu")]
    assert_same([*others, gnp.from_dlpack(x), gnp.from_dlpack(values)], [values] * 6)
    assert x.to_device(x.device) is x
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), values)
    np.testing.assert_array_equal(np.asarray(x), values)
    assert hasattr(x, "__cuda_array_interface__") == device.startswith("cuda")


@on_cpu
def test_a_stored_pickle_opens(device):
    stored = b"cgpkit_xp.numpy\nasarray\n(cgpkit_xp\n_load_array\n"
    stored += b"(I1\nVuint8\n(I2\ntVcpu\nC\x02\x07\ttRtR."
    assert_same(pickle.loads(stored), np.array([7, 9], "uint8"))
    assert pickle.dumps(gnp.ones(1), 0).startswith(b"cgpkit_xp.numpy\nasarray\n")


def test_numpys_functions_reach_ours(device):
    values = sample((2, 3))
    x = ours(values)

    def program(a):
        np.multiply(a, 2, out=a)
        return np.add(values, a), np.concatenate([a, values]), np.sum(a, 0), np.add.reduce(a, 1)

    with warnings.catch_warnings(), xp.extensions.host_copies("error"):
        warnings.simplefilter("error")
        assert_same(program(x), program(values.copy()))
        with xp.extensions.default_device("cpu"):
            assert np.zeros(2, like=x).device == x.device


def test_what_we_lack_is_computed_on_the_host_with_one_warning(device, monkeypatch):
    monkeypatch.setattr(_dispatch, "_warned", set())
    values = np.arange(20.0)
    x, total = ours(values), np.ones(20)
    with pytest.warns(xp.extensions.HostCopyWarning) as caught:
        results = [np.i0(x), np.i0(x)]
        total += x
        np.copyto(total, x, where=values < 2)
        masked = np.add(np.ma.array(values, mask=values > 0), x)
    assert [str(w.message).split()[0] for w in caught] == [
        "numpy.i0",
        "add",
        "numpy.copyto",
    ]
    assert {w.filename for w in caught} == {__file__}
    assert_same(results, [np.i0(values)] * 2)
    assert results[0].device == x.device and masked.count() == 1
    assert type(total) is np.ndarray and total[:3].tolist() == [0, 1, 3]
    with pytest.raises(AttributeError, match=r"numpy\.i0 works on the host"):
        gnp.i0  # noqa: B018


@on_cpu
def test_what_the_host_does_for_us(device):
    def program(np, a):
        p = np.poly1d(a)
        algebra = (
            np.roots([1, -a[1], 0]),
            np.polyder(a),
            np.polymul(a, [1, 2]),
            np.polydiv(a, a[1:]),
        )
        text = np.array2string(a, precision=1), np.array_str(a), np.binary_repr(a.argmax(), 4)
        mapped = np.vectorize(lambda x, y: x if x > y else y)(a, y=a[::-1])
        listed = [(at, float(value)) for at, value in np.ndenumerate(a)]
        return algebra, text, mapped, listed, p(a), p.deriv()(a), (p * p)(a), str(p)

    agree(program, np.array([1, -3.25, 2]))


def test_vectorize_says_that_it_leaves_the_device(device, monkeypatch):
    monkeypatch.setattr(_dispatch, "_warned", set())
    x = ours([-1.0, 2])
    with pytest.warns(xp.extensions.HostCopyWarning, match="vectorize") as caught:
        result = gnp.vectorize(abs)(x)
    assert (result.tolist(), result.device, caught[0].filename) == ([1, 2], x.device, __file__)


@on_cpu
def test_wrappers_keep_their_own_operators(device):
    x, column = gnp.ones(2), pd.Series([1.0, 4.0])
    for result in (x + column, np.add(x, column), gnp.sqrt(column) + 1):
        assert type(result) is pd.Series
    assert gnp.mean(pd.Series([1.0, None])) == 1 and type(gnp.round(column)) is pd.Series
    alias = x
    x += column
    assert alias.tolist() == [2, 5]
    assert (x == None) is False and x != "text"  # noqa: E711
    with pytest.raises(TypeError, match="unsupported operand"):
        x + object()


def test_what_holds_our_arrays_converts_without_a_download(device):
    values = sample((2, 20))
    x = ours(values)
    with xp.extensions.host_copies("error"):
        results = [gnp.array(held) for held in (xarray.DataArray(x), x.flat, deque(x), [*x])]
    assert_same(results, [values, values.ravel(), values, values])


def test_the_face_loads_only_when_it_is_imported():
    assert run("print(hasattr(xp, 'median'), 'gpkit_xp.numpy' in sys.modules)") == "False False\n"


@on_cpu
def test_parts_and_copies_of_a_scalar_are_scalars(device):
    def program(np, z):
        total = z.sum()
        keys = {total.real: 1, total.imag: 2, total.real.imag: 3, np.nan_to_num(total.real): 4}
        grown = np.atleast_1d(total)
        grown *= 2
        return keys, total, grown, np.isscalar(np.array(1j).real), float(total), int(total)

    agree(program, np.array([1.5 + 2j, 3]))
    with pytest.warns(np.exceptions.ComplexWarning):
        assert float(ours([2 + 1j])[0]) == 2
    refuse(lambda np: float(np.array(1j)))


@on_cpu
def test_none_is_nan_among_floats(device):
    def program(np, a):
        a[0] = a[[2]] = None
        return np.array([a[1], None], float), np.array(None, "c8")

    agree(program, sample(3))
    refuse(lambda np, a: a.fill(None), sample(2, int))


@on_cpu
def test_the_other_byte_order_is_read_but_never_promised(device):
    swapped = np.array([1, 258], np.dtype("u2").newbyteorder())
    x = gnp.frombuffer(swapped.tobytes(), swapped.dtype)
    assert x.tolist() == gnp.asarray(swapped).tolist() == [1, 258]
    assert gnp.zeros_like(swapped).dtype == gnp.result_type(swapped, swapped.dtype) == x.dtype
    for call in (x.astype, x.view, lambda dtype: gnp.array([1], dtype)):
        with pytest.raises(TypeError, match="byte order"):
            call(swapped.dtype)


def test_numpys_functions_take_what_we_cannot_hold_to_the_host(device, monkeypatch):
    monkeypatch.setattr(_dispatch, "_warned", set())
    x = ours([1.0, -1.0])
    with pytest.warns(xp.extensions.HostCopyWarning):
        assert np.where(x > 0, "up", "down").tolist() == ["up", "down"]
        assert np.broadcast_arrays(x, None)[1].tolist() == [None, None]
        assert np.zeros_like(x, object).dtype == object
        assert_same(gnp.emath.sqrt(x), np.array([1, 1j]))


def test_testing_compares_our_arrays(device):
    x = ours([1.0, 2.0])
    for name in ("equal", "almost_equal", "allclose", "array_equal", "array_almost_equal"):
        compare = getattr(gnp.testing, f"assert_{name}")
        for actual, desired in ((x, x), (x, [1, 2]), (x.sum(), 3), (x * 1j, x.get() * 1j)):
            compare(actual, desired=desired)
            with pytest.raises(AssertionError):
                compare(actual + 1, desired)
    gnp.testing.assert_equal({"a": [x]}, {"a": [x.get()]})
    assert gnp.testing.assert_raises is np.testing.assert_raises
