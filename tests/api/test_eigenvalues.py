"""What `eig` and `eigh` promise beyond a small residual: structure that rounding must not blur."""

import matrices
import numpy as np
import pytest
from matrices import DTYPES, adjoint, normal, results, wide
from numpy.testing import assert_allclose, assert_array_equal

import gpkit_xp as xp

# OpenCL hands these to the host.
pytestmark = pytest.mark.devices("cpu", "cuda")
every_dtype = pytest.mark.parametrize("dtype", DTYPES)
# On `cuda`, in our kernel and in the library.
either_route = pytest.mark.parametrize("n", [2, 5, 60, 130])


def shuffled(a):
    order = np.random.default_rng(0).permutation(len(a))
    return a[order][:, order]


def assert_same_set(got, want, tolerance):
    distances = np.abs(got[:, None] - want)
    assert max(distances.min(0).max(), distances.min(1).max()) <= tolerance


@every_dtype
@either_route
def test_a_triangular_matrix_in_any_order_shows_its_eigenvalues(device, n, dtype):
    """They are so ill-conditioned that an iteration would get their first digit wrong."""
    lower = np.tril(normal((n, n), dtype) + 2)
    for a in (lower, lower.T, shuffled(lower)):
        for w in (results(xp.linalg.eigvals, a), matrices.check_eig(a)):
            assert_array_equal(np.sort_complex(w), np.sort_complex(a.diagonal()))


@every_dtype
@pytest.mark.parametrize("n", [12, 60, 130])
def test_a_dense_core_between_triangular_ends(device, n, dtype):
    """The ends are large enough to swamp the core, if they took part."""
    core = slice(n // 2, n // 2 + 5)
    a = np.triu(normal((n, n), dtype) + 2) * 1e9
    a[core, core] = normal((5, 5), dtype, 1)
    want = np.append(np.delete(a.diagonal(), core), np.linalg.eigvals(wide(a[core, core])))
    for matrix in (shuffled(a), shuffled(a.T)):
        assert_same_set(matrices.check_eig(matrix), want, 200 * np.finfo(dtype).eps)


@every_dtype
@either_route
def test_eigenvalues_do_not_depend_on_the_units_of_the_variables(device, n, dtype):
    a = normal((n, n), dtype)
    reach = np.finfo(dtype).maxexp // 5
    units = np.exp2(np.linspace(0, reach, n).round())
    w, v = results(xp.linalg.eig, (a * units[:, None] / units).astype(dtype))
    tolerance = 1e4 * np.finfo(dtype).eps
    assert_same_set(w, np.linalg.eigvals(wide(a)), tolerance)
    v = v / units[:, None]
    assert (np.linalg.norm(a @ v - v * w, axis=0) <= tolerance * np.linalg.norm(v, axis=0)).all()


def real_matrices(n):
    rotations = np.kron(np.eye(n // 2), [[0, 1], [-1, 0]])
    basis = np.linalg.qr(normal((n, n), "float64")).Q
    return {
        "normal": normal((n, n), "float64"),
        "companion": np.polynomial.polynomial.polycompanion(np.poly(np.linspace(0.1, 1, n))[::-1]),
        "cycle": np.roll(np.eye(n), 1, 0),
        "repeated pair": basis @ rotations @ basis.T,
        "defective": basis @ np.eye(n, k=1) @ basis.T,
        "Grcar": np.triu(np.tril(np.ones((n, n)), 3)) - np.eye(n, k=-1),
    }


@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize("n", [2, 10, 40, 130])
def test_a_real_matrix_has_real_or_exactly_conjugate_eigenpairs(device, n, dtype):
    for name, a in real_matrices(n).items():
        w, v = results(xp.linalg.eig, a.astype(dtype))
        above = np.flatnonzero(w.imag > 0)
        assert_array_equal(np.flatnonzero(w.imag < 0), above + 1, name)
        assert_array_equal(w[above + 1], w[above].conj(), name)
        assert_array_equal(v[:, above + 1], v[:, above].conj(), name)
        assert not v[:, w.imag == 0].imag.any(), name
        alone = results(xp.linalg.eigvals, a.astype(dtype))
        assert_array_equal(np.sort_complex(alone), np.sort_complex(alone.conj()), name)
        if name != "companion":  # balancing can enlarge the residual
            matrices.check_eig(a.astype(dtype), name)


@every_dtype
@pytest.mark.parametrize("shape", [(2, 2), (3, 40, 40), (130, 130), (2, 130, 130)], ids=str)
def test_eigh_reads_only_the_lower_triangle_and_the_real_diagonal(device, shape, dtype):
    limits, diagonal = np.finfo(dtype), np.arange(shape[-1])
    a = normal(shape, dtype)
    for scale in (1, limits.tiny * 2**30, limits.max / 2**10):
        clean = (a + adjoint(a)) * scale
        want = results(xp.linalg.eigh, clean)
        assert_allclose(want[0] / scale, np.linalg.eigvalsh(a + adjoint(a)), atol=2e3 * limits.eps)
        for junk in (limits.max, np.inf, np.nan):
            dirty = np.where(np.tri(shape[-1], dtype=bool), clean, junk)
            if dirty.dtype.kind == "c":
                dirty.imag[..., diagonal, diagonal] = junk
            np.testing.assert_equal(results(xp.linalg.eigh, dirty), want)
        assert_allclose(results(xp.linalg.eigvalsh, dirty), want[0], atol=2e3 * limits.eps * scale)
