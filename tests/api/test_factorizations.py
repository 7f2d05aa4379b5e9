"""Factorizations, by their residuals: at sizes that reach every route, and on awkward matrices."""

import contextlib
import threading

import matrices
import numpy as np
import pytest
from helpers import counter, dev, host, same
from matrices import DTYPES, adjoint, assert_near, awkward, normal, results, wide
from numpy.testing import assert_allclose

import gpkit_xp as xp

LinAlgError = xp.extensions.LinAlgError
# OpenCL hands these to the host, and tests/api/test_linalg.py covers that.
pytestmark = pytest.mark.devices("cpu", "cuda")
every_dtype = pytest.mark.parametrize("dtype", DTYPES)
# In shared memory, alone and crowded; in device memory; in the library, alone and in a stack.
SQUARES = [
    (1, 1),
    (3, 2, 2),
    (7, 7),
    (300, 3, 3),
    (2, 33, 33),
    (16, 171, 171),
    (200, 200),
    (2, 180, 180),
]
OBLONGS = [(5, 1), (1, 6), (2, 9, 4), (300, 3, 5), (70, 13), (300, 190), (2, 170, 260)]


def hermitian(a):
    return a / 2 + adjoint(a) / 2


@every_dtype
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_cholesky(device, shape, dtype):
    a = normal(shape, dtype)
    a = hermitian(a @ adjoint(a) + np.eye(shape[-1], dtype=dtype))
    lower = results(xp.linalg.cholesky, np.tril(a) + np.triu(np.full_like(a, np.nan), 1))
    assert not np.triu(lower, 1).any()
    assert_near(wide(lower) @ adjoint(lower), wide(a), dtype, "cholesky")
    same(xp.linalg.cholesky(dev(a), upper=True), adjoint(lower))


@every_dtype
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_solve_and_determinant(device, shape, dtype):
    a, n = normal(shape, dtype) / shape[-1] ** 0.5, shape[-1]
    size = np.linalg.norm(a, axis=(-2, -1), keepdims=True)
    for b in (normal((*shape[:-1], 3), dtype, 1), np.eye(n, dtype=dtype)):
        x = host(xp.linalg.solve(dev(a), dev(b)) if b.shape[-1] == 3 else xp.linalg.inv(dev(a)))
        bound = 30 * np.finfo(dtype).eps * size * np.linalg.norm(x, axis=-2, keepdims=True)
        assert (np.linalg.norm(wide(a) @ x - b, axis=-2, keepdims=True) <= bound).all()
    tolerance = np.finfo(dtype).eps * 1e4
    for got, want in zip(results(xp.linalg.slogdet, a), np.linalg.slogdet(wide(a)), strict=True):
        assert_allclose(got, want, tolerance, tolerance)
    assert_allclose(results(xp.linalg.det, 1.5 * a), np.linalg.det(wide(1.5 * a)), 2 * tolerance)


def test_large_solve_with_a_few_right_sides(device):
    a, x = normal((1030, 1030), "float64"), normal((1030, 7), "float64", 1)
    assert_allclose(host(xp.linalg.solve(dev(a), dev(a @ x))), x, atol=1e-8)


def test_solve_with_many_right_sides(device):
    a, b = normal((5, 5), "float64"), normal((70, 5, 9), "float64", 1)
    assert_allclose(host(xp.linalg.solve(dev(a), dev(b))), np.linalg.solve(a, b), atol=1e-11)


@pytest.mark.parametrize("n", [4, 200])
def test_determinant_overflows_only_if_its_value_does(device, n):
    sign, logarithm = results(xp.linalg.slogdet, -1e200 * np.eye(n)[::-1])
    assert sign == 1
    assert_allclose(logarithm, n * np.log(1e200))
    pivots = np.repeat([1e200, 1e-200], n // 2)
    assert_allclose(results(xp.linalg.det, np.diag(pivots)), 1, 1e-9)


@every_dtype
@pytest.mark.parametrize("shape", SQUARES[:5] + OBLONGS, ids=str)
def test_qr_and_svd(device, shape, dtype):
    a = normal(shape, dtype)
    matrices.check_qr(a)
    matrices.check_svd(a)
    if shape[-1] != shape[-2]:
        matrices.check_qr(a, mode="complete")
        matrices.check_svd(a, full=True)


def test_stack_that_outgrows_shared_memory(device):
    matrices.check_qr(normal((16, 200, 150), "float32"))
    matrices.check_svd(normal((16, 350, 45), "complex64"))
    matrices.check_eig(normal((16, 86, 86), "float64"))


@every_dtype
@pytest.mark.parametrize("shape", [*SQUARES, (128, 128), (97, 97)], ids=str)
def test_eigh(device, shape, dtype):
    matrices.check_eigh(hermitian(normal(shape, dtype)))


@every_dtype
@pytest.mark.parametrize("shape", [*SQUARES[:5], (2, 130, 130)], ids=str)
def test_eig(device, shape, dtype):
    a = normal(shape, dtype)
    want = np.linalg.eigvals(wide(a))
    for w in (matrices.check_eig(a), results(xp.linalg.eigvals, a)):
        distances = np.abs(w[..., None] - want[..., None, :])
        assert max(distances.min(-1).max(), distances.min(-2).max()) < 1e4 * np.finfo(dtype).eps
        if a.dtype.kind == "f":
            same_way = np.sort_complex(w), np.sort_complex(w.conj())
            np.testing.assert_array_equal(*same_way)


@every_dtype
@pytest.mark.parametrize("n", [4, 21])
def test_awkward_small_matrices(device, n, dtype):
    for name, a in awkward(n + 3, n, dtype).items():
        matrices.check_qr(a, name)
        matrices.check_svd(a, name, full=True)
        matrices.check_eigh(hermitian(a[:n]), name)
        if name not in ("graded columns", "zero columns"):  # balancing can enlarge the residual
            matrices.check_eig(a[:n], name)
    for name, a in {"Jordan": np.eye(n, k=-1), "cycle": np.roll(np.eye(n), 1, 0)}.items():
        matrices.check_eig(a.astype(dtype), name)


@every_dtype
@pytest.mark.parametrize("n", [97, 115, 190])
def test_constant_matrix(device, n, dtype):
    """Each step of a reduction leaves a constant block of rounding errors, until it underflows."""
    a = np.ones((n, n), dtype)
    for check in (matrices.check_eigh, matrices.check_qr, matrices.check_svd):
        check(a)


def test_eigh_of_very_low_rank_in_single_precision(device):
    i, j = np.indices((112, 112))
    for a in (i >= 0, (i + j) % 2, i * 3 // 168 == j * 3 // 112):
        matrices.check_eigh(hermitian(a.astype(np.float32)))


@every_dtype
def test_awkward_large_matrices(device, dtype):
    for name, a in awkward(110, 90, dtype).items():
        matrices.check_svd(a, name)
        matrices.check_svd(a[:90].T, f"{name}, square")


@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize("n", [40, 128])
def test_awkward_symmetric_matrices(device, n, dtype):
    for name, a in awkward(n, n, dtype).items():
        matrices.check_eigh(hermitian(a), name)
        if name not in ("huge", "tiny"):
            matrices.check_eigh(hermitian(a.T @ a), f"square of {name}")
    wilkinson = np.diag(np.abs(np.arange(n) - n // 2)) + np.eye(n, k=1) + np.eye(n, k=-1)
    matrices.check_eigh(wilkinson.astype(dtype), "Wilkinson")


@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize("shape", [(4099, 5), (3001, 32), (1500, 128), (500, 170)], ids=str)
def test_awkward_tall_matrices(device, shape, dtype):
    if device == "cpu":
        shape = (shape[0] // 10, shape[1] // 4 + 4)  # LAPACK has no route of its own for them
    for name, a in awkward(*shape, dtype).items():
        matrices.check_qr(a, name)
        matrices.check_svd(a, name)


@every_dtype
def test_tall_stacks_and_views(device, dtype):
    a = normal((2, 5000, 14), dtype)
    matrices.check_qr(a)
    matrices.check_svd(a)
    matrices.check_svd(a[0].T)
    for key in (np.s_[0, ::-1, 1:], np.s_[1, 1:, ::2]):
        u, s, vh = xp.linalg.svd(dev(a)[key], full_matrices=False)
        assert_near((wide(host(u)) * host(s)) @ host(vh), wide(a[key]), dtype, "view")


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize(("n", "spread"), [(128, 2), (128, 500), (170, 500)])
def test_very_tall_matrix(device, n, spread, dtype):
    a = dev(normal((270_001, n), dtype)) @ dev(
        matrices.with_spectrum(n, np.geomspace(1, spread, n), dtype)
    )
    u, s, vh = xp.linalg.svd(a, full_matrices=False)
    for left, right in ((u, s[:, None] * vh), xp.linalg.qr(a)):
        left, right = xp.astype(left, xp.float64), xp.astype(right, xp.float64)
        assert_near(host(left.T @ left), np.eye(n), dtype, "orthogonality", 0.5)
        error = float(xp.linalg.matrix_norm(left @ right - a) / xp.linalg.matrix_norm(a))
        assert error < 60 * np.finfo(dtype).eps


@every_dtype
@pytest.mark.parametrize("shape", [(3, 3), (5, 4, 4), (200, 200), (2, 180, 180)], ids=str)
def test_one_bad_matrix_raises(device, shape, dtype):
    good = np.broadcast_to(np.eye(shape[-1], dtype=dtype), shape)
    singular, poisoned = good.copy(), good.copy()
    singular.reshape(-1)[-1] = 0
    for function in (xp.linalg.inv, xp.linalg.cholesky):
        with pytest.raises(LinAlgError, match=f"^{function.__name__}: "):
            function(dev(singular))
    assert results(xp.linalg.det, singular).flat[-1] == 0
    assert [x.flat[-1] for x in results(xp.linalg.slogdet, singular)] == [0, -np.inf]
    for value in (np.inf, np.nan):
        poisoned.reshape(-1)[-shape[-1]] = value
        for name in ("svd", "svdvals", "eigh", "eigvalsh", "eig", "eigvals", "pinv", "cholesky"):
            with pytest.raises(LinAlgError, match=f"^{name}: "):
                getattr(xp.linalg, name)(dev(poisoned))
        assert not np.isfinite(results(xp.linalg.qr, poisoned)[1]).all()
    assert np.isnan(results(xp.linalg.det, poisoned).flat[-1])
    with contextlib.suppress(LinAlgError):
        assert np.isnan(results(xp.linalg.inv, poisoned)).any()
    with contextlib.suppress(LinAlgError):
        assert np.isnan(host(xp.linalg.solve(dev(poisoned), dev(good[..., :1])))).any()
    same(xp.linalg.inv(dev(good)), good)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_tall_matrix_that_is_not_finite(device, value):
    a = normal((5000, 8), "float32")
    a[4321, 5] = value
    with pytest.raises(LinAlgError, match="finite"):
        xp.linalg.svd(dev(a), full_matrices=False)
    assert not np.isfinite(results(xp.linalg.qr, a)[1]).all()


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("name", ["cholesky", "inv", "det", "qr", "svd", "eigh", "eig"])
def test_stack_of_small_matrices_takes_few_launches(device, name):
    x = dev(normal((5000, 4, 4), "float64") + 20 * np.eye(4))
    before = counter("launches")
    getattr(xp.linalg, name)(x)
    assert counter("launches") - before < 16


@pytest.mark.devices("cuda")
def test_threads_on_their_own_streams_agree(device):
    a, found = normal((300, 300), "float64"), []

    def compute():
        x = xp.asarray(a, device=device)
        return [host(y) for y in (xp.linalg.inv(x), xp.linalg.qr(x).Q, xp.fft.rfft(x, n=1009))]

    def work():
        with xp.extensions.Stream(device=device):
            found.extend(compute() for _ in range(3))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_equal(found, [compute()] * 12)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize(
    ("binding", "routine", "function"),
    [("cusolverDn", "xgetrf", xp.linalg.inv), ("cufft", "xt_exec", xp.fft.rfft)],
)
def test_library_out_of_memory(device, monkeypatch, binding, routine, function):
    from nvmath import bindings

    x = xp.eye(300)
    want = host(function(x))
    error = bindings.cufft.cuFFTError if binding == "cufft" else bindings.cusolver.cuSOLVERError

    def fail(*args):
        raise error(2)  # ALLOC_FAILED

    with monkeypatch.context() as patch:
        patch.setattr(getattr(bindings, binding), routine, fail)
        with pytest.raises(MemoryError, match=r"out of memory .*300.* arrays hold"):
            function(x)
    same(function(x), want)
