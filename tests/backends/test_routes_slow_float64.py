"""The routes by which float32 calls keep out of float64 on a device where that is slow."""

from unittest import mock

import matrices
import numpy as np
import pytest
import scipy.linalg
from helpers import dev, host
from routes import Route, tuning

import gpkit_xp as xp
from gpkit_xp._api.creation import _SPLIT_LINE_SIZES
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.linalg.gram_qr import SINGLE_LIMITS, SingleGramQr

pytestmark = [pytest.mark.devices("cpu", "cuda"), pytest.mark.usefixtures("slow_float64")]
on_cuda = pytest.mark.devices("cuda")
EPS = np.finfo(np.float32).eps


@pytest.fixture
def slow_float64(retune):
    retune(None, has_fast_float64=False)


def without_float64(function, *arguments, **options):
    """Return the result of a call on the host, which must not make a float64 array."""
    backend = get_backend(None)
    if backend.fuses:
        return host(function(*arguments, **options))
    backend.has_float64 = False  # so that it refuses one
    try:
        with mock.patch.object(type(backend), "default_float", xp.float64):
            return host(function(*arguments, **options))
    finally:
        backend.has_float64 = True


@pytest.mark.parametrize(
    ("start", "step"), [(0.0, 0.1), (1e-30, 1e-3), (5.3, -7e-4), (-1e9, 3e4 + 0.1), (1.0, 1e-8)]
)
@pytest.mark.parametrize("count", [_SPLIT_LINE_SIZES[0], 1_000_003])
def test_evenly_spaced_values_are_all_but_correctly_rounded(start, step, count):
    stop = start + (count - 0.5) * step
    for got, exact in (
        (
            without_float64(xp.arange, start, stop, step, dtype=xp.float32),
            start + np.arange(count) * step,
        ),
        (
            without_float64(xp.linspace, start, stop, count, dtype=xp.float32),
            np.linspace(start, stop, count),
        ),
    ):
        assert (got.dtype, got[0]) == (np.float32, np.float32(start))
        assert (np.diff(got) * np.sign(step) >= 0).all()
        slack = 4 * count * EPS**2 * np.abs(exact).max()
        assert (np.abs(got - exact) <= EPS / 2 * np.abs(exact) + slack).all()


@pytest.mark.parametrize(
    ("step", "count", "dtype"),
    [
        (0.1, _SPLIT_LINE_SIZES[0] - 1, np.float32),
        (0.1, _SPLIT_LINE_SIZES[-1] + 1, np.float32),
        (1e30, 70_000, np.float32),
        (1e-44, 70_000, np.float32),
        (0.1, 70_000, np.float64),
    ],
)
def test_other_ranges_are_found_in_float64(step, count, dtype):
    got = host(xp.arange(0.0, (count - 0.5) * step, step, dtype=np.dtype(dtype)))
    assert np.array_equal(got, (np.arange(count) * step).astype(dtype))


@pytest.mark.parametrize("order", [3, 0.5, -2, 40])
@pytest.mark.parametrize("scale", [1, 1e30, 1e-30])
def test_a_norm_of_any_order_stays_in_range(order, scale):
    a = matrices.normal((3, 1000), "float32") * np.float32(scale)
    got = without_float64(xp.linalg.vector_norm, dev(a), axis=1, ord=order)
    want = np.linalg.vector_norm(matrices.wide(a) / scale, axis=1, ord=order) * scale
    np.testing.assert_allclose(got, want, 16 * EPS)
    wide = host(xp.linalg.vector_norm(dev(matrices.wide(a)), axis=1, ord=order))
    np.testing.assert_allclose(wide, want, 1e-13)


@on_cuda
@pytest.mark.parametrize("shape", [(400, 16), (SingleGramQr.BAND * 20, 5), (3001, 40)])
def test_tall_matrices_of_every_kind_are_factored(shape):
    for name, a in matrices.awkward(*shape, "float32").items():
        matrices.check_svd(a, name)
        matrices.check_svd(a.T, name)
        matrices.check_qr(a, name)


@on_cuda
def test_a_tall_matrix_is_never_widened():
    a = matrices.with_spectrum(100_000, np.geomspace(1, 100, 16), "float32")
    x, backend = dev(a), get_backend(None)
    with mock.patch.object(backend, "empty", wraps=backend.empty) as empty:
        assert Route(xp.linalg.qr, x).among("batched_gram") == 2 * ["batched_gram"]
    wide = [np.prod(call.args[0]) for call in empty.call_args_list if call.args[1] == xp.float64]
    assert 0 < max(wide) < a.size / 8


@on_cuda
def test_one_pass_needs_a_better_conditioned_matrix():
    limit = SINGLE_LIMITS.amplification**0.5
    for condition, last in ((limit / 1.5, "singular_from_eigen"), (limit * 1.5, "batched_gram")):
        a = matrices.with_spectrum(400, np.geomspace(1, condition, 16), "float32")
        assert Route(matrices.check_svd, a).among("singular_from_eigen", "batched_gram")[-1] == last


@on_cuda
def test_many_columns_and_faint_ones_go_to_the_library():
    n = tuning().gram_qr.quick_order
    faint = matrices.normal((8000, 16), "float32")
    faint[:, 3] *= 1e-25
    for a, expected in (
        (matrices.normal((2000, n), "float32"), "batched_gram"),
        (matrices.normal((2000, n + 1), "float32"), "cusolverDnXgeqrf"),
        (faint, "cusolverDnXgeqrf"),
    ):
        assert Route(matrices.check_qr, a).first("batched_gram", "cusolverDnXgeqrf") == expected


SINGLES = pytest.mark.parametrize("dtype", ["float32", "complex64"])


@on_cuda
@SINGLES
@pytest.mark.parametrize("shape", [(4, 4), (13, 9), (24, 24)], ids=str)
def test_small_matrices_of_every_kind_are_decomposed(shape, dtype):
    n = shape[1]
    named = matrices.awkward(*shape, dtype)
    stack = np.stack(list(named.values()))
    assert Route(matrices.check_qr, stack).macros("batched_qr")["SINGLE"]
    assert Route(matrices.check_svd, stack).macros("batched_svd")["SINGLE"]
    square = stack[:, :n] / 2
    hermitian = square + matrices.adjoint(square)
    assert Route(matrices.check_eigh, hermitian).macros("batched_eigh")["SINGLE"]
    # Balancing such columns costs LAPACK's eigenvectors their small residuals too.
    square = np.delete(square, list(named).index("graded columns"), axis=0)
    assert Route(matrices.check_eig, square).macros("batched_eig")["SINGLE"]


@on_cuda
@SINGLES
@pytest.mark.parametrize("n", [3, 7, 40])
def test_elimination_is_as_accurate_as_lapack_in_single_precision(n, dtype):
    a = np.stack([matrices.with_spectrum(n, np.geomspace(1, top, n), dtype) for top in (2, 1e3)])
    b = matrices.normal((2, n, 8), dtype)
    ours, lapack = host(xp.linalg.solve(dev(a), dev(b))), scipy.linalg.solve(a, b)
    residuals = [np.linalg.norm(matrices.wide(a) @ x - b, axis=(1, 2)) for x in (ours, lapack)]
    assert (residuals[0] <= 4 * residuals[1]).all()

    definite = a[0] @ matrices.adjoint(a[0])
    factor = matrices.wide(host(xp.linalg.cholesky(dev(definite))))
    matrices.assert_near(factor @ matrices.adjoint(factor), definite, dtype, "cholesky", 0.1)
    for scale in (1, 1e30, 1e-30):
        scaled = a[0] * np.float32(scale)
        for got, want in zip(
            xp.linalg.slogdet(dev(scaled)), np.linalg.slogdet(scaled), strict=True
        ):
            np.testing.assert_allclose(host(got), want, 40 * EPS)


@on_cuda
def test_double_precision_stays_double():
    route = Route(matrices.check_qr, matrices.normal((9, 5), "float64"))
    assert not route.macros("batched_qr")["SINGLE"]
