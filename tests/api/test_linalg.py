"""`linalg` against array-api-strict, on small arrays and views: values, dtypes and refusals."""

import math

import conformance as c
import matrices
import numpy as np
import pytest
from helpers import dev, host, same
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gpkit_xp as xp

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
BATCHES = c.shapes(0, 2, 0, 2)
SIDES = st.integers(0, 4)
MATRICES = c.shapes(2, 4) | c.shapes(1, 3, 1)


def arrays(device, shape, dtypes=c.FLOATING):
    return c.pairs(c.dtypes_on(device, dtypes), shape, elements=c.tame, views=device != "opencl")


@st.composite
def dominant(draw, device, batch=BATCHES):
    """Square matrices with a large diagonal: well conditioned, and with distinct eigenvalues."""
    n = draw(SIDES)
    x = draw(arrays(device, (*draw(batch), n, n)))
    values = (x.values / 8 + np.diag(8 * np.arange(1, n + 1))).astype(x.dtype)
    if device == "opencl" or draw(st.booleans()):
        return c.pair(values)
    steps = [draw(st.sampled_from([1, -1, 2])) for _ in values.shape]
    return c.view_pair(values, draw(st.permutations(range(values.ndim))), steps, 1)


@pytest.mark.parametrize("name", ["cholesky", "det", "slogdet", "inv", "eigvalsh", "svdvals"])
@given(data=st.data())
def test_square_matrices(device, name, data):
    options = {"upper": data.draw(st.booleans())} if name == "cholesky" else {}
    x = data.draw(dominant(device))
    if options.get("upper"):  # the oracle reads the other triangle
        x = c.pair(x.values + matrices.adjoint(x.values))
    c.compare(f"linalg.{name}", x, **options, **CLOSE)


@given(data=st.data(), n=st.integers(-3, 5))
def test_matrix_power(device, data, n):
    x = c.pair(data.draw(dominant(device)).values / 16)
    c.compare("linalg.matrix_power", x, n, **CLOSE)


@given(data=st.data())
def test_solve(device, data):
    a = data.draw(dominant(device))
    n = data.draw(st.sampled_from([a.shape[-1]] * 5 + [2]))
    shape = data.draw(st.sampled_from([(n,), (*data.draw(BATCHES), n, data.draw(SIDES))]))
    c.compare("linalg.solve", a, data.draw(arrays(device, shape)), **CLOSE)


@given(data=st.data(), complete=st.booleans())
def test_shapes_and_dtypes_of_factors(device, data, complete):
    """Their values are not unique."""
    x, square = data.draw(arrays(device, MATRICES)), data.draw(dominant(device))
    c.compare("linalg.qr", x, mode="complete" if complete else "reduced", atol=1e9)
    c.compare("linalg.svd", x, full_matrices=complete, atol=1e9)
    c.compare("linalg.eigh", square, atol=1e9)
    c.compare("linalg.eig", square, atol=1e9)
    c.compare("linalg.eigvals", square, atol=1e9)


@given(data=st.data(), rtol=st.sampled_from([None, 0.0123, "array"]))
def test_rank_and_pseudo_inverse(device, data, rtol):
    batch, m, n = data.draw(c.shapes(0, 2, 1, 2)), *data.draw(c.shapes(2, 2, 1))
    dtype = data.draw(st.sampled_from(c.dtypes_on(device, c.FLOATING)))
    rank = data.draw(st.integers(0, min(m, n)))
    left, right = (np.round(4 * matrices.normal(s, dtype)) for s in ((*batch, m, rank), (rank, n)))
    x = c.pair(left @ right)
    rtol = c.pair(np.full(batch, 0.0123, x.values.real.dtype)) if rtol == "array" else rtol
    for name in ("matrix_rank", "pinv"):
        c.compare(lambda ns, x, r, name=name: getattr(ns.linalg, name)(x, rtol=r), x, rtol, **CLOSE)


@pytest.mark.devices("cpu", "cuda")
@given(data=st.data(), keepdims=st.booleans())
def test_vector_norm(device, data, keepdims):
    x = data.draw(arrays(device, c.shapes(min_side=1)))
    order = data.draw(st.sampled_from([2, 1, 0, -1, -2, 3, 0.5, math.inf, -math.inf]))
    axis = data.draw(c.axes(x.ndim))
    c.compare("linalg.vector_norm", x, axis=axis, keepdims=keepdims, ord=order, **CLOSE)


@pytest.mark.devices("cpu", "cuda")
@given(data=st.data(), keepdims=st.booleans())
def test_matrix_norm(device, data, keepdims):
    x = data.draw(arrays(device, c.shapes(1, 4, 1)))
    order = data.draw(st.sampled_from(["fro", "nuc", 1, 2, -1, -2, math.inf, -math.inf, 3]))
    c.compare("linalg.matrix_norm", x, keepdims=keepdims, ord=order, **CLOSE)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_norms_at_the_ends_of_the_range(device, dtype):
    info = np.finfo(dtype)
    scales = np.array([info.max / 32, 1, info.tiny, info.smallest_subnormal * 8, 0], dtype)
    x = dev(scales[:, None] * np.array([3, 4], dtype))
    assert_allclose(host(xp.linalg.vector_norm(x, axis=1)), 5 * scales, 4 * info.eps)
    cubic = xp.linalg.vector_norm(x[:3, :], axis=1, ord=3)
    assert_allclose(host(cubic), 91 ** (1 / 3) * scales[:3], 4 * info.eps)
    special = dev([[np.inf, 1], [np.nan, 1]], dtype)
    same(xp.linalg.vector_norm(special, axis=1), [np.inf, np.nan], dtype)
    same(xp.linalg.vector_norm(x[:, :0], axis=1), np.zeros(5), dtype)


@given(data=st.data(), offset=st.integers(-5, 5))
def test_diagonal_and_trace(device, data, offset):
    x = data.draw(arrays(device, MATRICES, c.ALL))
    c.compare("linalg.diagonal", x, offset=offset)
    if device != "opencl" or x.ndim == 2:
        c.compare("linalg.trace", x, offset=offset, **CLOSE)


@pytest.mark.devices("cpu", "cuda")
@given(data=st.data())
def test_cross_and_outer(device, data):
    dtypes = data.draw(st.sampled_from([c.FLOATING, c.INTEGER[:4], c.BOOLEAN]))
    after = data.draw(c.shapes(0, 1))
    x1, x2 = (data.draw(arrays(device, (*data.draw(BATCHES), 3, *after), dtypes)) for _ in "12")
    c.compare("linalg.cross", x1, x2, axis=-1 - len(after), **CLOSE)
    x1, x2 = (data.draw(arrays(device, c.shapes(1, 1) | c.shapes(), dtypes)) for _ in "12")
    c.compare("linalg.outer", x1, x2, **CLOSE)


def test_factors_multiply_back(device):
    a = matrices.normal((2, 5, 5), "float32")
    matrices.check_qr(a)
    matrices.check_svd(a)
    matrices.check_eigh(a + a.mT)
    matrices.check_eig(a)


@pytest.mark.parametrize(
    "name", ["cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "slogdet"]
)
def test_refusals_name_the_function_and_what_it_got(device, name):
    function = getattr(xp.linalg, name)
    with pytest.raises(TypeError, match=f"^{name}: .*int32"):
        function(dev([[1]], np.int32))
    with pytest.raises(TypeError, match=f"^{name}: .*ndarray"):
        function(np.eye(2))
    for shape in ((3,), (2, 3)):
        with pytest.raises(ValueError, match=rf"^{name}: .*3,?\)"):
            function(xp.ones(shape))
