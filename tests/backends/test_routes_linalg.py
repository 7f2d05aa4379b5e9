"""Each route of the factorizations and transforms on `cuda`, on both sides of its thresholds."""

import itertools

import matrices
import numpy as np
import pytest
from helpers import dev, fusion, host, same
from matrices import DTYPES, adjoint, assert_near, normal, wide
from routes import COMPLEX, FLOATS, Route, cases, dtypes, hardware, tuning

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.fft.transforms import MAX_TRIAL_BYTES
from gpkit_xp._backends.cuda.linalg.batched_linalg import SIDE, STATIC_SHARED, Room
from gpkit_xp._backends.cuda.linalg.gram_qr import LIMITS
from gpkit_xp._backends.cuda.linalg.tiny_linalg import largest_order as largest_tiny_order
from gpkit_xp._runtime.primitives.transforms import Transforms
from gpkit_xp._spec.shapes import ceil_div

pytestmark = pytest.mark.devices("cuda")


def near_identity(batch, n, dtype):
    return (np.eye(n) + normal((batch, n, n), dtype) / (8 * n**0.5)).astype(dtype)


def hermitian(a):
    return a / 2 + adjoint(a) / 2


def cholesky(batch, n, dtype):
    a = hermitian(near_identity(batch, n, dtype))
    route = Route(xp.linalg.cholesky, dev(a))
    assert_near(host(route.result), np.linalg.cholesky(wide(a)), dtype, "cholesky")
    return route


def solve(batch, n, dtype, k=3):
    a, b = near_identity(batch, n, dtype), normal((batch, n, k), dtype, 1)
    route = Route(xp.linalg.solve, dev(a), dev(b))
    assert_near(host(route.result), np.linalg.solve(wide(a), wide(b)), dtype, "solve", 2)
    return route


def det(batch, n, dtype):
    a = near_identity(batch, n, dtype)
    route = Route(xp.linalg.det, dev(a))
    tolerance = 1e3 * np.finfo(dtype).eps
    np.testing.assert_allclose(host(route.result), np.linalg.det(wide(a)), tolerance)
    return route


def qr(batch, n, dtype):
    return Route(matrices.check_qr, normal((batch, n, n), dtype))


def svd(batch, n, dtype):
    return Route(matrices.check_svd, normal((batch, n, n), dtype))


def eig(batch, n, dtype):
    return Route(matrices.check_eig, normal((batch, n, n), dtype))


def eigh(batch, n, dtype):
    return Route(matrices.check_eigh, hermitian(normal((batch, n, n), dtype)))


# For each function: our kernel, the library's routines, and the room that our kernel needs.
ROUTES = {
    cholesky: ("batched_cholesky", ["cusolverDnXpotrf"], lambda n: Room(n, n)),
    solve: ("batched_solve", ["cusolverDnXgetrf"], lambda n: Room(n, n + 3)),
    det: ("batched_determinant", ["cusolverDnXgetrf"], lambda n: Room(n, n)),
    qr: ("batched_qr", ["cusolverDnXgeqrf"], lambda n: Room(n, n, 2 * n)),
    svd: (
        "batched_svd",
        ["cusolverDnXgesvd", "cusolverDnXgesvdp"],
        lambda n: Room(2 * n, n, 3 * n),
    ),
    eig: ("batched_eig", ["cusolverDnXgeev"], lambda n: Room(2 * n, n, 2 * n)),
}
EIGH = ("batched_eigh", "tridiagonalize", "cusolverDnXsyevd", "cusolverDnXsyev_batched")
FROM_GRAM = ("singular_from_eigen", "batched_gram")


def place(function, *problem, **options):
    """Where the matrices were worked on: in "shared" memory, "spilled", or in the "library"."""
    kernel, routines, _ = ROUTES[function]
    route = function(*problem, **options)
    if route.first(kernel, *routines) in routines:
        return "library"
    return "spilled" if route.macros(kernel)["SPILL"] else "shared"


def shared_bytes():
    return get_backend(None).card.shared_bytes - STATIC_SHARED


def element_bytes(dtype, is_complex=False):
    """What an element takes in our kernels, which work in double precision where that is fast."""
    real_bytes = 8 if tuning().has_fast_float64 else np.finfo(dtype).bits // 8
    return real_bytes * (2 if is_complex or dtype.kind == "c" else 1)


def require_shared(room, dtype, is_complex=False):
    if room.size * element_bytes(dtype, is_complex) > shared_bytes():
        pytest.skip("on this GPU, shared memory runs out before the threshold is reached")


def room_for(function, n, dtype):
    room = ROUTES[function][2](n)
    if function is eig and element_bytes(dtype, True) == 8:
        return room._replace(vectors=3 * n)  # the balancing's integers take twice the room
    return room


def largest_order(function, dtype, elements):
    return next(n for n in itertools.count(1) if room_for(function, n + 1, dtype).size > elements)


# Our kernels for stacks.


@dtypes(DTYPES)
def test_tiny_matrices_get_a_thread_each(device, dtype):
    largest = largest_tiny_order(get_backend(device), dtype)
    for n in range(1, largest + 2):
        prefix = "tiny_" if n <= largest else "batched_"
        assert cholesky(300, n, dtype).names == [prefix + "cholesky"]
        assert solve(300, n, dtype).names == [prefix + "solve"]
        assert det(300, n, dtype).names[0] == prefix + "determinant"
        a = near_identity(300, n, dtype)[:, ::-1]  # each step exchanges rows
        route = Route(xp.linalg.inv, dev(a.mT).mT)
        assert route.names == [prefix + "solve"]
        assert_near(host(route.result), np.linalg.inv(wide(a)), dtype, "inv", 2)


@dtypes(DTYPES)
def test_a_thread_and_a_group_agree_on_awkward_matrices(retune, dtype):
    def outcomes(a):
        found = [host(part) for part in xp.linalg.slogdet(dev(a))]
        for function in (xp.linalg.det, xp.linalg.inv, xp.linalg.cholesky):
            try:
                found.append(host(function(dev(a))))
            except np.linalg.LinAlgError as error:
                found.append(np.array([len(str(error))]))
        return found

    stacks = []
    for value, key in itertools.product((0, 2, np.nan, np.inf), ((0, 0), (2, 1), (1,), (..., 1))):
        stacks.append(hermitian(near_identity(3, 3, dtype)))
        stacks[-1][2][key] = value
    stacks.append(np.repeat(normal((3, 1, 3), dtype), 3, axis=1))
    by_threads = [outcomes(a) for a in stacks]
    retune("batched", max_tiny_order=0, max_tiny_complex_order=0)
    for a, ours in zip(stacks, by_threads, strict=True):
        for got, want in zip(ours, outcomes(a), strict=True):
            np.testing.assert_allclose(got, want, 1e-4, 1e-6, strict=True)


@dtypes(DTYPES)
def test_the_right_sides_of_a_few_matrices_spread_over_idle_units(device, dtype):
    share, (units, _) = tuning().batched.solve_least_share, hardware()
    for batch in (units // 3, units // 3 + 1):
        a = near_identity(batch, 2 * share + 1, dtype)
        assert_near(host(xp.linalg.inv(dev(a))), np.linalg.inv(wide(a)), dtype, "inv", 2)


@dtypes(DTYPES)
def test_the_svd_of_a_few_usual_matrices_is_one_launch(device, dtype):
    few = tuning().batched.few_matrices
    for batch, scale, launches in ((few, 1, 1), (few, 2.0**50, 2), (few, 2.0**-50, 2), (few, 0, 2)):
        a = normal((batch, 9, 9), dtype)
        a[-1] *= scale
        route = Route(xp.linalg.svd, dev(a))
        assert route.names.count("batched_svd") == launches
        assert (len(route.names) == 1) == (launches == 1)
        np.testing.assert_allclose(host(route.result.S), np.linalg.svdvals(wide(a)), 1e-4)
    assert Route(xp.linalg.svd, dev(normal((few + 1, 9, 9), dtype))).names[0] != "batched_svd"


@cases(DTYPES)
@pytest.mark.parametrize("function", ROUTES)
def test_matrices_that_outgrow_shared_memory_spill_if_they_are_many(function, dtype, lower):
    limits = lower("batched", least_spilled_matrices=5)
    n = largest_order(function, dtype, shared_bytes() // element_bytes(dtype, function is eig))
    many = limits.least_spilled_matrices
    assert place(function, many - 1, n, dtype) == "shared"
    assert place(function, many - 1, n + 1, dtype) == "library"
    assert place(function, many, n + 1, dtype) == "spilled"


@cases(DTYPES)
def test_very_large_matrices_do_not_spill(dtype, lower):
    limits = lower("batched", max_spilled_elements=60_000, least_spilled_matrices=5)
    n = largest_order(cholesky, dtype, limits.max_spilled_elements)
    assert place(cholesky, limits.least_spilled_matrices, n, dtype) == "spilled"
    assert place(cholesky, limits.least_spilled_matrices, n + 1, dtype) == "library"


@cases(DTYPES)
@pytest.mark.parametrize("function", [solve, svd, eig])
def test_a_few_large_matrices_go_to_the_library(function, dtype, lower):
    limits = lower("batched", max_lone_order=12)
    few, n = limits.few_matrices, limits.max_lone_order
    require_shared(room_for(function, n + 1, dtype), dtype, function is eig)
    assert place(function, few, n, dtype) == "shared"
    assert place(function, few, n + 1, dtype) == "library"
    assert place(function, few + 1, n + 1, dtype) == "shared"


@cases(DTYPES)
def test_very_many_right_sides_go_to_the_library(dtype, lower):
    limits = lower("batched", solve_shares_per_unit=1)
    n = limits.solve_refactored_order
    require_shared(Room(n + 1, n + 1 + limits.solve_share), dtype)
    most = limits.solve_shares_per_unit * hardware()[0] * limits.solve_share
    assert place(solve, 1, n + 1, dtype, k=most) == "shared"
    assert place(solve, 1, n + 1, dtype, k=most + 1) == "library"
    assert place(solve, 1, n, dtype, k=most + 1) == "shared"


@cases(DTYPES)
def test_a_long_stack_shares_units_and_then_groups(dtype, lower):
    limits = lower("batched", max_groups_per_unit=3)
    units, _ = hardware()
    for step in (0, 1):
        for function in ROUTES:
            assert place(function, limits.crowded_per_unit * units + step, 9, dtype) == "shared"
        batch = limits.max_groups_per_unit * units + step
        assert place(solve, batch, limits.max_tiny_order + 1, dtype) == "shared"


@dtypes(FLOATS)
def test_real_eigh_goes_by_jacobi_then_by_a_tridiagonal_matrix(retune, dtype):
    retune(None, has_fast_float64=True)
    limits = tuning().batched
    units, _ = hardware()
    for batch, n in (
        (units, limits.least_tridiagonal),
        (units + 1, limits.least_tridiagonal_crowded),
    ):
        assert eigh(batch, n - 1, dtype).first(*EIGH) == "batched_eigh"
        assert eigh(batch, n, dtype).first(*EIGH) == "tridiagonalize"
    assert eigh(1, SIDE, dtype).first(*EIGH) == "tridiagonalize"
    assert eigh(1, SIDE + 1, dtype).first(*EIGH) == "cusolverDnXsyevd"


@cases(FLOATS, real=["float32"])
def test_the_tridiagonal_route_has_a_bound_on_its_scratch_memory(dtype, lower, retune):
    retune(None, has_fast_float64=True)
    limits = lower("batched", max_tridiagonal_scratch=1 << 15)
    n = limits.least_tridiagonal_crowded
    most = limits.max_tridiagonal_scratch // ((n + 3) * SIDE)
    assert eigh(most, n, dtype).first(*EIGH) == "tridiagonalize"
    assert eigh(most + 1, n, dtype).first(*EIGH) == "batched_eigh"


@cases(COMPLEX)
def test_complex_eigh_goes_by_jacobi_then_to_the_library(dtype, lower):
    n = lower("batched", max_lone_order=12).max_lone_order
    require_shared(Room(2 * n, n, 4 * n + 2), dtype)
    assert eigh(5, n, dtype).first(*EIGH) == "batched_eigh"
    assert eigh(5, n + 1, dtype).first(*EIGH) == "cusolverDnXsyev_batched"


# Tall matrices.


def svd_takes_gram(shape, dtype):
    return bool(Route(matrices.check_svd, normal(shape, dtype)).among(*FROM_GRAM))


def qr_takes_gram(shape, dtype):
    return "batched_gram" in Route(matrices.check_qr, normal(shape, dtype)).names


@cases(DTYPES)
def test_a_few_tall_real_matrices_go_by_their_gram_matrix(dtype, lower):
    limits = lower("gram_qr", least_columns=6, least_elements=500)
    n, few = limits.least_columns, tuning().batched.few_matrices
    m = limits.least_aspect * n
    long = ceil_div(limits.least_elements, n - 1)
    for shape in ((m, n), (long, n - 1), (few, m, n)):
        assert svd_takes_gram(shape, dtype) == (dtype.kind == "f")
    for shape in ((m - 1, n), (long - 1, n - 1), (few + 1, m, n)):
        assert not svd_takes_gram(shape, dtype)


@dtypes(DTYPES)
def test_qr_does_so_only_once_it_outgrows_shared_memory(device, dtype):
    elements = shared_bytes() // element_bytes(dtype)
    m = next(m for m in itertools.count(1) if Room(m + 1, 20, 40).size > elements)
    for rows, expected in (
        (m, "batched_qr"),
        (m + 1, "batched_gram" if dtype.kind == "f" else "cusolverDnXgeqrf"),
    ):
        route = Route(matrices.check_qr, normal((rows, 20), dtype))
        assert route.first("batched_qr", "batched_gram", "cusolverDnXgeqrf") == expected


@cases(FLOATS, real=["float32"])
def test_a_large_gram_matrix_needs_a_taller_one(dtype, lower):
    limits = lower("gram_qr", quick_order=20, slow_aspect=100)
    n = limits.quick_order
    assert qr_takes_gram((1600, n), dtype)
    assert not qr_takes_gram((limits.slow_aspect * (n + 1) - 1, n + 1), dtype)
    assert qr_takes_gram((limits.slow_aspect * (n + 1), n + 1), dtype)


@cases(FLOATS, real=())
def test_a_very_large_gram_matrix_is_not_factored(dtype, lower):
    n = lower("gram_qr", quick_order=20, max_order=24, slow_aspect=10).max_order
    assert qr_takes_gram((1600, n), dtype)
    assert not qr_takes_gram((1600, n + 1), dtype)


def test_float32_is_widened_in_chunks(retune):
    retune(None, has_fast_float64=True)
    retune("skinny", enabled=False)  # that kernel widens as it loads
    retune("gram_qr", chunk_elements=2000 * 16)
    products = []
    for rows in (2000, 2001):
        route = Route(matrices.check_qr, normal((rows, 16), "float32"))
        products.append(len(route.among("matmul_direct", "cublasLtMatmul")))
    assert products[1] == products[0] + 2  # the second chunk, and the sum of both


@dtypes(FLOATS)
def test_only_a_well_conditioned_svd_comes_from_the_gram_matrix_alone(retune, dtype):
    retune(None, has_fast_float64=True)
    limit = LIMITS[dtype].amplification ** 0.5
    for condition in (limit / 1.5, limit * 1.5):
        a = matrices.with_spectrum(400, np.geomspace(1, condition, 16), dtype)
        last = Route(matrices.check_svd, a).among(*FROM_GRAM)[-1]
        assert last == ("batched_gram" if condition > limit else "singular_from_eigen")


# cuSOLVER.


@cases(DTYPES)
def test_a_large_svd_goes_by_the_polar_decomposition(dtype, lower):
    n = lower("solver", least_polar_order=20).least_polar_order
    for order, expected in ((n - 1, "cusolverDnXgesvd"), (n, "cusolverDnXgesvdp")):
        # The full U is too large for our kernel.
        route = Route(matrices.check_svd, normal((200, order), dtype), full=True)
        assert route.first("batched_svd", *ROUTES[svd][1]) == expected


@cases(DTYPES)
def test_slow_numbers_of_right_sides_are_padded(dtype, lower):
    limits = lower("solver", slow_widths_from_order=100)
    large, slow = limits.slow_widths_from_order, limits.slow_widths
    for n, k, width in (
        (large, slow.start - 1, slow.start - 1),
        (large, slow.start, slow.stop),
        (large, slow.stop - 1, slow.stop),
        (large, slow.stop + 1, slow.stop + 1),
        (large - 1, slow.start, slow.start),
    ):
        # The padded copy and the right sides, then an index for each row and a flag.
        nbytes = n * (width + k) * dtype.itemsize + 8 * n + 1
        assert solve(1, n, dtype, k).nbytes("gather_rows") == nbytes


@cases(DTYPES, real=["float32"])
def test_the_library_takes_a_stack_for_eigh_in_batches(dtype, lower, retune):
    n = SIDE + 1
    most = lower("solver", eigh_batch_elements=2 * n * n).eigh_batch_elements // (n * n)
    retune("solver", eigh_workspace_bytes=2**62)
    single, batched = EIGH[2:]
    for batch, calls in ((1, [single]), (most, [batched]), (most + 1, [batched, single])):
        assert eigh(batch, n, dtype).among(*EIGH) == 2 * calls  # of eigh, then of eigvalsh


def test_a_batch_for_eigh_is_bounded_by_its_workspace(retune):
    """Each of these matrices needs over a megabyte."""
    retune("batched", max_lone_order=12)
    limits = retune("solver", eigh_workspace_bytes=64 << 20)
    a = hermitian(normal((1001, 44, 44), "complex128"))
    pool = get_backend(None).pool
    pool.peak = before = pool.in_use
    assert len(Route(matrices.check_eigh, a).among(*EIGH)) > 2
    assert pool.peak - before < limits.eigh_workspace_bytes + 5 * a.nbytes


# cuFFT.


def transform(name, a, x=None, **options):
    route = Route(getattr(xp.fft, name), dev(a) if x is None else x, **options)
    got, want = host(route.result), getattr(np.fft, name)(wide(a), **options)
    assert (got.shape, got.real.dtype) == (want.shape, a.real.dtype)
    assert np.linalg.norm(got - want) <= 20 * np.finfo(a.dtype).eps * np.linalg.norm(want)
    return route


@dtypes(DTYPES)
def test_one_plan_takes_three_axes_and_none_of_one_element(device, dtype):
    for shape, plans in (((4, 3, 6), 1), ((2, 4, 3, 6), 2), ((4, 1, 3, 6), 1), ((1, 1), 0)):
        options = {"s": shape, "axes": tuple(range(len(shape)))}
        for name in ("fftn", "ifftn", "irfftn") if dtype.kind == "c" else ("rfftn",):
            route = transform(name, normal(shape, dtype), **options)
            trials = route.names.count("find_nan")
            assert route.names.count("cufftXtExec") == plans + trials


@dtypes(FLOATS)
@pytest.mark.parametrize("mixes", [False, True])
def test_real_signals_go_as_complex_ones_where_the_plan_mixes_them(
    device, monkeypatch, dtype, mixes
):
    monkeypatch.setattr(get_backend(device).get(Transforms), "_mixes", lambda *_: mixes)
    for shape in ((3, 2), (3, 9), (3, 10), (3, 4, 7), (2, 3, 4, 6), (2, 3, 2, 4, 5)):
        options = {"s": shape[1:], "axes": tuple(range(1, len(shape)))}
        transform("rfftn", normal(shape, dtype), **options)
        route = transform("irfftn", normal(shape, np.result_type(dtype, 1j)), **options)
        assert ("hermitian_extension" in route.names) == mixes


@dtypes(FLOATS)
def test_a_plan_is_tried_once_and_on_a_bounded_batch(device, dtype):
    for rows, plans in ((1, 1), (2, 2), (4 * MAX_TRIAL_BYTES // (1024 * dtype.itemsize), 2)):
        x = xp.ones((rows, 1024), dtype=dtype)
        first = Route(xp.fft.rfft, x)
        assert len(first.among("cufftXtExec")) == plans
        assert rows == 1 or first.nbytes("cufftXtExec") < 3 * MAX_TRIAL_BYTES
        with xp.extensions.explain() as again:
            xp.fft.rfft(x)
        assert [step.name for step in again.kernels] == ["cufftXtExec"]


@dtypes(FLOATS)
def test_a_real_signal_is_copied_unless_it_is_aligned_like_a_complex_one(device, dtype):
    a = normal(66, dtype)
    for skip in (2, 1):
        key = slice(skip, skip + 64)
        assert transform("rfft", a[key], dev(a)[key]).names.index("cufftXtExec") == skip % 2


@dtypes(COMPLEX)
def test_complex_signals_are_read_by_their_strides_where_cufft_can(device, dtype):
    a = normal((6, 10, 8), dtype)
    for key, axis, copies in (
        (np.s_[:, :, 0], 0, 0),
        (np.s_[:, :, :], 0, 0),
        (np.s_[:, :, 1:6], 2, 0),
        (np.s_[2, ::3, 1], 0, 0),
        (np.s_[:, :, :], 1, 1),
        (np.s_[::-1, :, 0], 0, 1),
    ):
        assert transform("fft", a[key], dev(a)[key], axis=axis).names.index("cufftXtExec") == copies


@dtypes(COMPLEX)
@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_a_pending_spectrum_is_computed_into_the_copy_that_cufft_overwrites(device, dtype, axes):
    a = normal((8, 8), dtype)
    x, options = dev(a), {"s": (8, 8), "axes": axes}
    with fusion("force"):
        doubled = x * 2
        route = transform("irfftn", a * 2, doubled, **options)
    assert route.names[1:3] == ["hermitian_planes", "cufftXtExec"]
    same(doubled, a * 2)
    transform("irfftn", a[:, :5], x[:, :5], s=(8, 8), axes=(0, 1))
    same(x, a)
