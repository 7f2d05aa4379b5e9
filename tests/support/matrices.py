"""Seeded matrices that are hard to factorize, and checks of a factorization by its residuals."""

import numpy as np
from helpers import dev, host

import gpkit_xp as xp

DTYPES = ("float32", "float64", "complex64", "complex128")


def wide(a):
    return a.astype(np.result_type(a, np.float64))


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def normal(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.standard_normal(shape)
    return (a + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else a).astype(dtype)


def with_spectrum(m, values, dtype):
    """A matrix of `m` rows with these singular values."""
    n, kind = len(values), np.result_type(dtype, np.float64)
    u, v = (np.linalg.qr(normal((rows, n), kind, rows)).Q for rows in (m, n))
    return ((u * values) @ adjoint(v)).astype(dtype)


def awkward(m, n, dtype):
    """Matrices (m, n) by name, for m >= n >= 4."""
    a, info = normal((m, n), dtype), np.finfo(dtype)
    found = {"normal": a, "zero": 0 * a, "ones": 0 * a + 1, "identity": np.eye(m, n)}
    for digits in (1, 3, 5, 9, 17):
        found[f"condition 1e{digits}"] = with_spectrum(m, np.logspace(0, -digits, n), dtype)
    found["one small value"] = with_spectrum(m, [1] * (n - 1) + [1e-6], dtype)
    found["rank 2"] = a[:, :2] @ a[:2]
    found["graded columns"] = a * np.logspace(-8, 4, n)
    found["offset"] = a + 1000
    found["zero columns"] = a * (np.arange(n) % 3 > 0)
    found["repeated column"] = a[:, [0, 1, 1, *range(3, n)]]
    found["nearly repeated"] = found["repeated column"] + 1e-5 * a
    found["one-hot"] = np.eye(n)[np.arange(m) % n] - 1 / n
    kahan = (np.eye(n) - 0.6 * np.triu(np.ones((n, n)), 1)) * 0.8 ** np.arange(n)[:, None]
    found["Kahan"] = np.linalg.qr(wide(a)).Q @ kahan
    found["huge"] = a * (info.max / (8 * m))
    found["tiny"] = a * (info.tiny * 2**30)
    return {name: matrix.astype(dtype) for name, matrix in found.items()}


def assert_near(got, want, dtype, what, units=1.0):
    """Assert that each matrix is within a few roundings of `want`, relative to its norm."""
    scale = np.maximum(np.abs(want).max(axis=(-2, -1), keepdims=True), np.finfo(float).tiny)
    error, size = (np.linalg.norm(x / scale, axis=(-2, -1)) for x in (wide(got) - want, want))
    bound = units * (40 + 10 * min(want.shape[-2:]) ** 0.5) * np.finfo(dtype).eps
    assert (error <= bound * size).all(), f"{what}: {np.max(error / size):.1e}, over {bound:.1e}"


def assert_orthonormal(q, what):
    m, n = q.shape[-2:]
    # In blocks, or the rounding of this very product would be the larger error.
    gram = sum(adjoint(part) @ part for part in np.array_split(wide(q), m // 64 + 1, axis=-2))
    assert_near(gram, np.eye(n), q.dtype, f"{what}, orthogonality", 1 + m / 4000)


def results(function, a, **options):
    """Return what `function` gives for `a`, which it must leave as it is."""
    x = dev(a)
    found = function(x, **options)
    np.testing.assert_array_equal(host(x), a)
    return [host(y) for y in found] if isinstance(found, tuple) else host(found)


def check_qr(a, what="", mode="reduced"):
    q, r = results(xp.linalg.qr, a, mode=mode)
    *batch, m, n = a.shape
    k = m if mode == "complete" else min(m, n)
    assert (q.shape, r.shape, q.dtype, r.dtype) == ((*batch, m, k), (*batch, k, n), *[a.dtype] * 2)
    assert not np.tril(r, -1).any()
    assert_orthonormal(q, what)
    assert_near(wide(q) @ r, wide(a), a.dtype, what)


def check_svd(a, what="", full=False):
    u, s, vh = results(xp.linalg.svd, a, full_matrices=full)
    *batch, m, n = a.shape
    k = min(m, n)
    assert (u.shape, vh.shape) == ((*batch, m, m if full else k), (*batch, n if full else k, n))
    assert (u.dtype, s.dtype, vh.dtype) == (a.dtype, a.real.dtype, a.dtype)
    assert_orthonormal(u, what)
    assert_orthonormal(adjoint(vh), what)
    assert_near((wide(u[..., :k]) * s[..., None, :]) @ vh[..., :k, :], wide(a), a.dtype, what)
    alone = results(xp.linalg.svdvals, a)
    for values in (s, alone):
        assert (values >= 0).all() and (np.diff(values) <= 0).all()
    assert_near(alone[..., None], wide(s)[..., None], a.dtype, f"{what}, svdvals", 2)


def check_eigh(a, what=""):
    """`a` is Hermitian. The functions get it with another upper triangle."""
    lower = np.tril(a) + np.triu(a, 1) / 2
    w, v = results(xp.linalg.eigh, lower)
    assert (w.dtype, v.dtype) == (a.real.dtype, a.dtype)
    assert (w[..., 1:] >= w[..., :-1]).all()
    assert_orthonormal(v, what)
    assert_near((wide(v) * w[..., None, :]) @ adjoint(v), wide(a), a.dtype, what)
    alone = results(xp.linalg.eigvalsh, lower)
    assert_near(alone[..., None], wide(w)[..., None], a.dtype, f"{what}, eigvalsh", 2)


def check_eig(a, what=""):
    w, v = results(xp.linalg.eig, a)
    assert w.dtype == v.dtype == np.result_type(a, np.complex64)
    np.testing.assert_allclose(np.linalg.norm(wide(v), axis=-2), 1, 50 * np.finfo(a.dtype).eps)
    # `a` is added to both sides so that the error counts relative to it.
    assert_near(wide(a) @ v - wide(v) * w[..., None, :] + a, wide(a), a.dtype, what, 4)
    return w
