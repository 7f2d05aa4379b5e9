"""Products, `einsum`, `linalg` and `fft`, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from like_numpy import COMPLEX, EVERY, FLOATS, agree, arrays, layouts, ours, refuse, sample, shapes

import gpkit_xp as xp
import gpkit_xp.numpy as gnp

pytestmark = pytest.mark.devices("cpu", "cuda")
SOME = ("int32", *FLOATS, *COMPLEX)


@pytest.mark.parametrize("name", ["inner", "outer", "kron", "vdot"])
@given(data=st.data(), layout=layouts)
def test_product(device, name, data, layout):
    a = data.draw(arrays())
    b = data.draw(arrays(shape=st.sampled_from([a.shape, a.shape[1:]]) | shapes()))
    agree(name, a, b, layout=layout, may_raise=True)


@given(data=st.data(), layout=layouts)
def test_cross_and_trace(device, data, layout):
    a, b = data.draw(arrays(SOME, (3, 2, 3))), data.draw(arrays(SOME, (3,)))
    agree("cross", a, b, *data.draw(st.sampled_from([(), (0,), (0, 0, 1)])), layout=layout)
    agree("linalg.cross", a, a[::-1], axis=0)
    agree("trace", a, data.draw(st.integers(-3, 3)), 2, 0, layout=layout)
    for name in ("linalg.trace", "linalg.diagonal"):
        agree(name, a, offset=1)


def test_cross_of_vectors_in_the_plane(device):
    across, up = ours([[2, 0], [1, 2]]), ours([0, 3])
    assert gnp.cross(across, up).tolist() == [6, 3]
    assert gnp.cross(across, [0, 3, 1]).tolist() == [[0, -2, 6], [2, -1, 3]]
    assert gnp.cross([0, 3, 1], across.T, axisb=0, axisc=0).tolist() == [[0, -2], [2, 1], [-6, -3]]
    refuse("linalg.cross", sample(2), sample(2))
    refuse("cross", sample(4), sample(3))


@st.composite
def contractions(draw):
    sizes = {letter: draw(st.integers(1, 3)) for letter in "abcD"} | {"e": draw(st.integers(0, 2))}
    terms = draw(st.lists(st.text("abcDe", max_size=4), min_size=1, max_size=5))
    batches = [draw(st.sampled_from([None, None, (), (2,), (3, 1)])) for _ in terms]
    dtypes = st.sampled_from([[one] for one in EVERY] + [EVERY])
    operands = [
        draw(arrays(draw(dtypes), (*(batch or ()), *map(sizes.get, term))))
        for term, batch in zip(terms, batches, strict=True)
    ]
    inputs = ",".join("..." * (b is not None) + t for t, b in zip(terms, batches, strict=True))
    letters = draw(st.permutations(sorted(set("".join(terms)))))
    output = "->" + "".join(letters[: draw(st.integers(0, 4))]) + "..."
    return inputs + draw(st.sampled_from(["", output])), *operands


@settings(max_examples=5 * settings().max_examples)
@given(call=contractions(), layout=layouts)
def test_einsum(device, call, layout):
    agree("einsum", *call, layout=layout, rtol=1e-5)


def test_einsum_in_its_other_forms(device):
    a, b = sample((2, 3)), sample((3, 4), "int8")
    agree("einsum", a, [0, 1], b, [1, 2])
    agree("einsum", a, [..., 30], b, [30, 2], [2, ...])
    agree("einsum", "ij, jk -> ki", a, b, out=np.empty((4, 2)), optimize=True)
    agree("einsum", "ij,jk", a[:, :1], b)
    agree("einsum", "ij,ij->i", b, b, dtype="float32")
    agree(lambda np_, x: np_.einsum("ii->i", x).fill(7), sample((3, 3)))
    assert gnp.einsum_path("ij,jk", ours(a), ours(b)) == np.einsum_path("ij,jk", a, b)
    for subscripts in (
        "ij,kj",
        "ij",
        "i,jk",
        "ij,jk->z",
        "ij,jk->ii",
        "i1,1k",
        "ii,jk",
        "...,jk->k",
    ):
        refuse("einsum", subscripts, a, b)
    refuse("einsum", "ij->i", a, dtype="int8")


def test_a_chain_is_multiplied_in_the_cheap_order(device):
    u, v = gnp.ones((200_000, 1)), gnp.ones((1, 200_000))  # their product would not fit
    for product in (gnp.einsum("ij,jk,kl", u, v, u), gnp.linalg.multi_dot([u, v, u])):
        assert product.shape == u.shape and float(product.min()) == 200_000
    agree("linalg.multi_dot", [sample(3), sample((3, 4)), sample((4, 2)), sample(2)])
    refuse("linalg.multi_dot", [sample(3)])


def regular(a):
    return a + 20 * np.eye(*a.shape[-2:], dtype=a.dtype)


def signless(np_, result):
    return [np_.abs(x) for x in result]


FACTORED = {
    "det": lambda np_, a: np_.linalg.det(a),
    "slogdet": lambda np_, a: np_.linalg.slogdet(a),
    "inv": lambda np_, a: np_.linalg.inv(a),
    "solve": lambda np_, a: (np_.linalg.solve(a, [1, 2, 3]), np_.linalg.solve(a, a.mT)),
    "pinv": lambda np_, a: (np_.linalg.pinv(a[..., 1:]), np_.linalg.pinv(a, rtol=1e-3)),
    "cholesky": lambda np_, a: [np_.linalg.cholesky(a.real, upper=up) for up in (False, True)],
    "qr": lambda np_, a: signless(np_, [*np_.linalg.qr(a[..., 1:]), np_.linalg.qr(a, "r")]),
    "svd": lambda np_, a: (np_.linalg.svd(a).S, np_.linalg.svd(a, compute_uv=False)),
    "eigh": lambda np_, a: (np_.linalg.eigh(a, "U").eigenvalues, np_.linalg.eigvalsh(a)),
    "eig": lambda np_, a: [np_.sort(abs(w)) for w in (np_.linalg.eig(a)[0], np_.linalg.eigvals(a))],
    "matrix_power": lambda np_, a: [np_.linalg.matrix_power(a, n) for n in (-2, 0, 1, 5)],
    "matrix_rank": lambda np_, a: [np_.linalg.matrix_rank(a, tol) for tol in (None, 20.1)],
    "cond": lambda np_, a: [np_.linalg.cond(a, p) for p in (None, -2, 1, np.inf, "fro")],
}


@pytest.mark.parametrize("name", FACTORED)
@given(a=arrays(SOME, st.sampled_from([(3, 3), (2, 3, 3)])), layout=layouts)
def test_factorization(device, name, a, layout):
    is_single = a.dtype in ("float32", "complex64")
    agree(FACTORED[name], regular(a), layout=layout, rtol=1e-4 if is_single else 1e-10)


def test_singular_and_misshapen_matrices(device):
    ones = np.ones((2, 2))
    for call in (lambda: gnp.linalg.inv(ones), lambda: gnp.linalg.det(ones[:1])):
        with pytest.raises(np.linalg.LinAlgError):
            call()
    agree("linalg.cond", np.stack([ones, np.eye(2), 0 * ones]), 1)
    agree("linalg.pinv", np.ones((5, 4), "float32"), rtol=1e-5)
    agree("linalg.matrix_rank", np.zeros(3))
    tensor = regular(sample((6, 6))).reshape(2, 3, 6)
    agree("linalg.tensorinv", tensor, rtol=1e-12)
    agree("linalg.tensorsolve", tensor, sample((2, 3)), rtol=1e-12)


@given(data=st.data(), layout=layouts, m=st.integers(0, 6), n=st.integers(1, 4))
def test_lstsq(device, data, layout, m, n):
    a = regular(data.draw(arrays(SOME, (m, n))))
    a[:, -1] = a[:, 0] if data.draw(st.booleans()) else a[:, -1]
    b = data.draw(arrays(SOME, st.sampled_from([(m,), (m, 2)])))
    agree("linalg.lstsq", a, b, data.draw(st.sampled_from([1e-9, 0.5])), layout=layout, atol=1e-9)


@pytest.mark.parametrize("ord", [None, 0, 1, -1, 2, -2, 3, np.inf, -np.inf, "fro", "nuc"])
@given(a=arrays(SOME, shapes(1, min_side=1)), keepdims=st.booleans(), layout=layouts)
def test_norm(device, ord, a, keepdims, layout):
    for axis in (None, -1, (-1, 0)):
        agree("linalg.norm", a, ord, axis, keepdims, layout=layout, may_raise=True, atol=1e-5)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@given(data=st.data(), layout=layouts, norm=st.sampled_from([None, "ortho", "forward"]))
def test_transform(device, name, data, layout, norm):
    a = data.draw(arrays(("bool", *SOME), shapes(1, min_side=2, max_side=5)))
    n, axis = data.draw(st.none() | st.integers(1, 7)), data.draw(st.integers(-1, 0))
    agree(f"fft.{name}", a, n, axis, norm, layout=layout, may_raise=True)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@given(a=arrays(SOME, shapes(2, min_side=2, max_side=5)), layout=layouts)
def test_transform_along_several_axes(device, name, a, layout):
    for suffix, args in (("2", ()), ("2", ((3, 4),)), ("n", ()), ("n", ((6,), (0,), "ortho"))):
        agree(f"fft.{name}{suffix}", a, *args, layout=layout, may_raise=True)


def test_frequencies_and_shifts(device):
    for name in ("fftfreq", "rfftfreq"):
        agree(f"fft.{name}", 7, np.float64(0.1))
    for name in ("fftshift", "ifftshift"):
        for axes in (None, 0, (1,)):
            agree(f"fft.{name}", sample((3, 4), "int8"), axes)


def test_numpys_own_functions_reach_these(device):
    x = ours(regular(sample((5, 5))))
    with xp.extensions.host_copies("error"):
        results = np.linalg.inv(x), np.fft.fft2(x), np.einsum("ii", x), np.median(x)
    assert {type(result) for result in results} == {gnp.ndarray}


@pytest.mark.parametrize("rcond", [-1, 0, 1e-3, 2])
def test_lstsq_takes_the_rounding_error_for_a_cutoff_out_of_range(device, rcond):
    agree("linalg.lstsq", np.diag([1, 1e-6, 1.5e-16, 1e-17]), np.ones(4), rcond)


def test_a_transform_refuses_to_lose_its_imaginary_part_in_out(device):
    refuse("fft.fft", sample(4), out=np.zeros(4))
    refuse("fft.rfft2", sample((2, 4)), out=np.zeros((2, 3)))
    agree("fft.irfft", sample(3, "complex128"), out=np.zeros(4))
