"""Linear algebra near the ends of a dtype's range: a result that fits is right."""

import numpy as np
import pytest
from helpers import same
from matrices import DTYPES, assert_near, assert_orthonormal, normal, results, wide
from numpy.testing import assert_allclose

import gpkit_xp as xp

every_dtype = pytest.mark.parametrize(
    "dtype",
    ["float32", *(pytest.param(x, marks=pytest.mark.devices("cpu", "cuda")) for x in DTYPES[1:])],
)
# On `cuda`: in our kernel, by the Gram matrix if it is real, and in the library.
every_route = pytest.mark.parametrize("shape", [(9, 5), (4000, 20), (200, 180)], ids=str)


@every_dtype
@every_route
def test_rank_does_not_depend_on_scale(device, shape, dtype):
    limits = np.finfo(dtype)
    i, j = np.indices(shape)
    a = ((i % 3 == j % 3) * (1 + 1j if np.dtype(dtype).kind == "c" else 1)).astype(dtype)
    scales = [limits.max, limits.max**0.5, 1, limits.tiny**0.5, limits.smallest_subnormal]
    for scale in scales:
        assert results(xp.linalg.matrix_rank, a * scale) == 3, scale
    stack = np.stack([a * scale for scale in (*scales, 0)]).reshape(2, 3, *shape)
    same(xp.linalg.matrix_rank(xp.asarray(stack)), [[3, 3, 3], [3, 3, 0]])


@every_dtype
@every_route
def test_pinv_whose_singular_values_or_their_inverses_overflow(device, shape, dtype):
    limits, size = np.finfo(dtype), shape[0] * shape[1]
    for element in (float(limits.max) / 4, 2 / float(limits.max) / size):
        a = np.full(shape, element, dtype)
        want = 1 / (wide(a[0, 0]).real * np.longdouble(size))
        error = np.abs(results(xp.linalg.pinv, a) - want)
        assert (error <= 1e4 * limits.eps * want + 2 * limits.smallest_subnormal).all(), element


@every_dtype
@every_route
def test_singular_vectors_of_a_matrix_whose_norm_overflows(device, shape, dtype):
    a, scale = normal(shape, dtype), 2.0 ** (np.finfo(dtype).maxexp - 3)
    a[:, 0] *= 2.0**-10
    u, s, vh = results(xp.linalg.svd, a * scale, full_matrices=False)
    assert_orthonormal(u, "U")
    assert_orthonormal(vh.T, "V")
    want = np.linalg.svdvals(wide(a))
    assert_allclose(s[-1] / scale, want[-1], atol=100 * np.finfo(dtype).eps * want[0])


@every_dtype
@every_route
def test_qr_is_accurate_column_by_column(device, shape, dtype):
    a, top = normal(shape, dtype), np.finfo(dtype).maxexp
    a[:, 1] = 0
    for exponent in (top - 12, top // 2, -top // 4, -top * 7 // 16, -top // 2 - 20, 30 - top):
        scales = np.where(np.arange(shape[1]) == 3, 2.0**exponent, 1).astype(a.real.dtype)
        q, r = results(xp.linalg.qr, a * scales)
        assert_orthonormal(q, exponent)
        assert_near(wide(q) @ (r / scales), wide(a), dtype, exponent)


@pytest.mark.devices("cpu", "opencl")
@pytest.mark.parametrize("dtype", DTYPES)
def test_qr_of_columns_whose_norm_only_just_fits(device, dtype):
    a = normal((2, 9, 3), dtype)
    a /= np.linalg.norm(a, axis=1, keepdims=True)
    top = np.finfo(dtype).max * 0.99
    scales = np.array([top, 1, top], a.real.dtype)
    q, r = results(xp.linalg.qr, a * scales)
    assert_orthonormal(q, "Q")
    assert_near(wide(q) @ (r / scales.astype(np.longdouble)).astype(dtype), wide(a), dtype, "QR")


@every_dtype
def test_small_values_survive_beside_a_large_one(device, dtype):
    top = np.finfo(dtype).maxexp
    large, small = 2.0 ** (top // 3), 2.0 ** -(top // 2)
    w = results(xp.linalg.eigvals, np.array([[0, large], [small, 0]], dtype))
    assert_allclose(np.sort_complex(w) / (large * small) ** 0.5, [-1, 1], 1e-6)
    w = results(xp.linalg.eigvalsh, np.diag([large, small]).astype(dtype))
    assert_allclose(w, [small, large], 1e-6)


@every_dtype
@pytest.mark.parametrize("length", [3, 700, 40_000])
def test_the_euclidean_norm_at_every_magnitude(device, length, dtype):
    limits = np.finfo(dtype)
    exponents = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 12, 40).astype(int)
    a = (normal((40, length), dtype) * np.ldexp(1.0, exponents)[:, None]).astype(dtype)
    want = np.sqrt(np.sum(np.abs(a.astype(np.clongdouble)) ** 2, axis=1))
    error = np.abs(results(xp.linalg.vector_norm, a, axis=1) - want)
    assert (error <= 4 * limits.eps * want + 2 * limits.smallest_subnormal).all()
    a[:5] = 0
    a[1:5, :2] = [[np.inf, 1], [np.nan, 1], [np.inf, np.nan], [limits.max, limits.max]]
    norms = xp.linalg.vector_norm(xp.asarray(a), axis=1)
    same(norms[:5], [0, np.inf, np.nan, np.nan, np.inf], limits.dtype)
