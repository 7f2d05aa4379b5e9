"""The functions that make arrays agree with NumPy's."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from like_numpy import agree, arrays, assert_same, layouts, ours, refuse, sample, shapes

import gpkit_xp.numpy as gnp

pytestmark = pytest.mark.devices("cpu", "cuda")


@pytest.mark.parametrize(
    "value",
    [
        1, 2.5, True, 1j, 2**63, np.float32(2), [], [[]], (1, 2.0), [True, 2], range(3),
        [np.int8(1), 1], [np.float32(1), np.float32(2)], [np.ones(2, "f4"), [1, 2]],
        [[np.array(1), 2.5]], np.arange(6).reshape(2, 3),
    ],
)  # fmt: skip
def test_conversion(device, value):
    for dtype in (None, float, "complex64", np.bool_):
        agree("asarray", value, dtype, may_raise=True)
        agree("array", value, dtype, ndmin=2, may_raise=True)
    for name in ("ascontiguousarray", "asfortranarray", "copy", "shape", "ndim", "size"):
        agree(name, value)


def test_a_class_may_return_one_of_our_arrays_from_its_array_method(device):
    def program(np_, values):
        class Signal:
            def __array__(self, dtype=None, copy=None):
                return values

        return np_.asarray(Signal(), "float32"), values * Signal(), np_.mean(Signal())

    agree(program, sample(5))


def test_what_does_not_convert(device):
    agree("array", ["1.5", None], float)
    agree("array", b"1.5", float)
    assert gnp.asarray(np.array([1, 2], object), int).tolist() == [1, 2]
    refuse("array", [[1], [1, 2]])
    refuse("array", [np.ones(1), np.ones(2)])
    refuse("array", [300], "int8")
    refuse("asarray", [1], copy=False)
    refuse("asarray_chkfinite", [1, np.inf])
    for value in (["a"], [None], np.array(["2020"], "M8[Y]")):
        with pytest.raises(TypeError, match="booleans or numbers"):
            gnp.array(value)
    with pytest.raises(TypeError, match="keep such data in a NumPy array"):
        gnp.zeros(2, object)
    for masked in (np.ma.array([1, 2], mask=[0, 1]), [np.ma.array([1, 2], mask=[0, 1])]):
        with pytest.raises(ValueError, match="masked"):
            gnp.array(masked)
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="at most 64 axes"):
        gnp.array(endless)


def test_copies_and_orders(device):
    x = ours(sample((2, 3)))
    assert (
        gnp.asarray(x) is x and gnp.asarray(x, float, "C") is x and x.astype("f8", copy=False) is x
    )
    assert not gnp.shares_memory(gnp.array(x), x)
    for make in (gnp.asfortranarray, lambda x: x.copy("F"), lambda x: gnp.zeros((2, 3), order="F")):
        assert (make(x).strides, make(x).flags.f_contiguous) == ((8, 16), True)
    assert gnp.ascontiguousarray(x.T).flags["C_CONTIGUOUS"]
    assert gnp.may_share_memory(x[:, 0], x[:, 1]) and not gnp.shares_memory(x[:, 0], x[:, 1])
    assert gnp.shares_memory(x[:, 0], x[1])


@given(a=arrays(), dtype=st.sampled_from([None, int, "f4", bool, complex]), layout=layouts)
def test_filled(device, a, dtype, layout):
    for name in ("zeros", "ones"):
        agree(name, list(a.shape), dtype)
        agree(f"{name}_like", a, dtype, layout=layout)
        agree(f"{name}_like", a, shape=np.int64(3))
    for value in (2, 2.5, np.float32(1), a):
        agree("full", a.shape, value, dtype)
        agree("full_like", a, value, layout=layout)
    agree(
        lambda np, a: [(x.shape, x.dtype) for x in (np.empty_like(a), np.ndarray(a.shape, dtype))],
        a,
    )


@pytest.mark.parametrize(
    "args",
    [(5,), (2, 9, 3), (5, 0, -2), (3, 1), (0, 1, 0.1), (1, 1.3, 0.1), (2.5,), (np.int32(3),),
     (np.array(2), 5.0), (0.5, 5, 1.5, int), (0, 4, 1, "f4"), (0.0, 4, 1, complex)],
)  # fmt: skip
def test_arange(device, args):
    agree("arange", *args, rtol=0)


def test_spaced(device):
    ends = [
        (1, 8),
        (2.0, 0.5),
        (1j, 2),
        (np.float32(1), 3),
        ([1, 2], 5),
        (sample(2) + 9, [[1], [3]]),
    ]
    for start, stop in ends:
        for num in (0, 1, 5):
            for name in ("linspace", "logspace", "geomspace"):
                agree(name, start, stop, num, rtol=1e-5)
                agree(name, start, stop, num, endpoint=False, axis=-1, rtol=1e-5)
    agree("linspace", 0, 1)
    agree("linspace", -3, 7, 4, dtype=int)
    agree("linspace", 0, 1, 5, retstep=True)
    agree("logspace", 0, 2, 3, base=[2.0, 3.0])
    agree("geomspace", -1, -1000, 4)
    agree("geomspace", -1, 1, 3, dtype=complex)
    refuse("geomspace", 0, 1)
    refuse("linspace", 0, 1, -1)
    refuse("linspace", 0, 1, 2.0)
    refuse("arange", 0, 1, 0)
    refuse("zeros", -1)
    refuse("zeros", 2.0)


@given(a=arrays(shape=shapes(1)), k=st.integers(-5, 5), layout=layouts)
def test_diagonals(device, a, k, layout):
    for name in ("diag", "diagflat", "diagonal", "tril", "triu"):
        agree(name, a, k, layout=layout, may_raise=True)
    agree("diagonal", a, k, -1, 0, layout=layout, may_raise=True)
    agree("vander", a, abs(k), k % 2, layout=layout, may_raise=True, rtol=1e-5)
    for name in ("eye", "tri"):
        agree(name, len(a), a.shape[-1], k, a.dtype)
    agree("identity", abs(k))


@pytest.mark.parametrize(
    "key", [np.s_[1:4], np.s_[0:1:5j], np.s_[:2, 1:4], np.s_[0:1:0.25, -1:1:3j, 0:2]]
)
def test_grids(device, key):
    agree(lambda np: (np.mgrid[key], np.ogrid[key], np.r_[key]))


def test_coordinates_and_joined_indices(device):
    a, b = sample(3, "f4"), sample((2, 3), int)
    for options in ({}, {"indexing": "ij"}, {"sparse": True}, {"copy": False}):
        agree("meshgrid", a, b, [1], **options)
    agree("indices", (2, 3))
    agree("indices", (2, 3), float, True)
    agree(lambda np: np.indices(iter([2, 3])))
    agree(lambda np: np.mgrid[0 : 1 : np.complex128(5j)])
    agree("fromfunction", lambda i, j: i * j + 1, (2, 3), dtype="f4")
    agree(
        lambda np, a, b: (np.r_[a, 0, 1.5], np.r_[b, b], np.r_["0,2", a, b], np.r_["1,2,0", a, a]),
        a,
        b,
    )
    agree(lambda np, a, b: (np.c_[a, a], np.c_[b, [1, 2]], np.c_[0:3, a], np.r_[1, 2]), a, b)
    for name in ("bartlett", "blackman", "hamming", "hanning"):
        agree(name, 5)
    agree("kaiser", 5, 2.0)
    agree("fromiter", range(3), float)
    agree("frombuffer", b"abcd", "u2")


def test_files(device, tmp_path):
    values, path = sample((2, 3), "f4"), tmp_path / "a.npy"
    gnp.save(path, ours(values, "F"))
    assert_same(gnp.load(path), values)
    assert_same(gnp.load(path, "r"), np.load(path))
    for save in (gnp.savez, gnp.savez_compressed):
        save(tmp_path / "b.npz", ours(values), names=["a", "b"], pair=[ours(1), ours(2)])
        with gnp.load(tmp_path / "b.npz") as archive:
            assert sorted(archive) == ["arr_0", "names", "pair"] and "pair" in archive
            assert_same([archive["arr_0"], archive["pair"]], [values, np.array([1, 2])])
            assert archive["names"].tolist() == ["a", "b"]
    text = io.StringIO()
    gnp.savetxt(text, ours(values), delimiter=",")
    for read in (gnp.loadtxt, gnp.genfromtxt):
        assert_same(read(io.StringIO(text.getvalue()), "f4", delimiter=","), values)
    with pytest.raises(ValueError, match="do not reach its file"):
        gnp.load(path, "r+")
    with pytest.raises(TypeError, match="cannot name bfloat16"):
        gnp.save(path, gnp.ones(2, "bfloat16"))
