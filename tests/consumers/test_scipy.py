"""SciPy's Array API functions on our arrays agree with the same calls on NumPy's."""

import numpy as np
import pytest
from helpers import dev, host
from manual import names, table, traffic
from scipy import differentiate, fft, integrate, ndimage, signal, special, stats
from scipy.cluster import hierarchy, vq
from scipy.optimize import elementwise

import gpkit_xp as xp

rng = np.random.default_rng(0)
X, Y = rng.normal(1, 2, (2, 64))
P, Q = rng.uniform(0.1, 0.9, (2, 64))
POINTS = rng.normal(size=(24, 2)) + 6 * np.repeat([[0, 0], [1, 0], [0, 1]], 8, axis=0)
IMAGE = rng.normal(size=(8, 8))


def bootstrap(x):
    mean = lambda x, axis: x.__array_namespace__().mean(x, axis=axis)  # noqa: E731
    found = stats.bootstrap((x,), mean, n_resamples=50, method="percentile", rng=0)
    return found.confidence_interval


CALLS = {
    "stats.describe": (lambda x: stats.describe(x)[2:], X),
    "stats.zscore": (stats.zscore, X),
    "stats.sem": (stats.sem, X),
    "stats.gmean": (stats.gmean, P),
    "stats.entropy": (stats.entropy, P),
    "stats.rankdata": (stats.rankdata, np.round(X)),
    "stats.quantile": (lambda x: stats.quantile(x, 0.3), X),
    "stats.ttest_ind": (stats.ttest_ind, X, Y),
    "stats.mannwhitneyu": (stats.mannwhitneyu, X, Y),
    "stats.f_oneway": (stats.f_oneway, X, Y, P),
    "stats.pearsonr": (stats.pearsonr, X, Y),
    "stats.bootstrap": (bootstrap, X),
    "fft.fft": (fft.fft, X + 1j * Y),
    "fft.rfft": (fft.rfft, X),
    "fft.rfft2": (lambda x: fft.irfft2(fft.rfft2(x)), IMAGE),
    "fft.fftshift": (fft.fftshift, IMAGE),
    "fft.dct": (fft.dct, X),
    "special.logsumexp": (special.logsumexp, X),
    "special.softmax": (special.softmax, X),
    "special.xlogy": (special.xlogy, X, P),
    "special.erf": (special.erf, X),
    "special.expit": (special.expit, X),
    "special.gammaln": (special.gammaln, P),
    "special.k0": (special.k0, P),
    "cluster.whiten": (vq.whiten, POINTS),
    "cluster.vq": (vq.vq, POINTS, POINTS[::8]),
    "cluster.kmeans2": (lambda x, k: vq.kmeans2(x, k, minit="matrix"), POINTS, POINTS[::8]),
    "cluster.linkage": (lambda x: hierarchy.linkage(x, "ward"), POINTS),
    "signal.fftconvolve": (signal.fftconvolve, X, P[:9]),
    "signal.hilbert": (signal.hilbert, X),
    "signal.resample": (lambda x: signal.resample(x, 32), X),
    "signal.detrend": (signal.detrend, X),
    "signal.lfilter": (signal.lfilter, P[:3], np.array([1, 0.5]), X),
    "ndimage.gaussian_filter": (lambda x: ndimage.gaussian_filter(x, 1.0), IMAGE),
    "integrate.trapezoid": (integrate.trapezoid, X),
}
# Solvers launch many different small kernels, which PoCL is slow to build.
SOLVERS = {
    "find_root": (lambda a, b: elementwise.find_root(lambda x: x**3 - 2, (a, b)).x, P, P + 2),
    "derivative": (lambda a: differentiate.derivative(lambda x: x**3, a).df, P),
}
# So do these. `CALLS` has a test for each of the t, normal, F and beta distributions.
HYPOTHESIS_TESTS = {
    "ttest_1samp": (lambda x: stats.ttest_1samp(x, 0.5).confidence_interval(), X),
    "ttest_rel": (stats.ttest_rel, X, Y),
    "wilcoxon": (stats.wilcoxon, X),
    "kruskal": (stats.kruskal, X, Y, P),
    "friedmanchisquare": (stats.friedmanchisquare, X, Y, P),
    "levene": (stats.levene, X, Y),
    "bartlett": (stats.bartlett, X, Y),
    "chisquare": (stats.chisquare, 9 * P),
    "normaltest": (stats.normaltest, X),
    "jarque_bera": (stats.jarque_bera, X),
    "combine_pvalues": (stats.combine_pvalues, P),
}

PLACE = {
    name.rpartition(".")[2]: place
    for place, cell in table("Where SciPy computes")
    for name in names(cell)
}


def place_of(seen, arrays, device):
    """The first words of the manual for a call with this traffic."""
    if device.startswith("opencl"):  # whose own FFTs go through the host
        seen.downloads = [s for s in seen.downloads if not s.location.startswith("_basic_backend")]
    return "On the host" if seen.moved(*arrays) or seen.asked_by_numpy else "On the device"


def agrees(device, name, function, *arrays):
    """Check the values, and that they are computed where the manual says."""
    with traffic() as seen:
        result = function(*map(dev, arrays))
    if device != "cpu":
        assert PLACE[name.rpartition(".")[2]].startswith(place_of(seen, arrays, device))
    expected = function(*arrays)
    if not isinstance(expected, tuple):
        result, expected = (result,), (expected,)
    for ours, theirs in zip(result, expected, strict=True):
        assert ours.__array_namespace__() is xp
        np.testing.assert_allclose(host(ours), theirs, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("name", CALLS)
def test_function_agrees_with_numpy(device, name):
    agrees(device, name, *CALLS[name])


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("name", SOLVERS)
def test_solver_agrees_with_numpy(device, name):
    agrees(device, name, *SOLVERS[name])


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("name", HYPOTHESIS_TESTS)
def test_p_values_stay_on_the_device(device, name):
    agrees(device, name, *HYPOTHESIS_TESTS[name])
    function, *arrays = HYPOTHESIS_TESTS[name]
    with traffic() as seen:
        function(*map(dev, arrays))
    assert not seen.asked_by_numpy


def test_welch_answers_on_the_host(device):
    found = signal.welch(dev(X), nperseg=16)
    assert {type(part) for part in found} == {np.ndarray}
    assert PLACE["welch"].endswith("returning NumPy arrays")
    np.testing.assert_allclose(found, signal.welch(X, nperseg=16))


def test_the_manual_places_the_functions_that_are_tested():
    tested = (*CALLS, *SOLVERS, *HYPOTHESIS_TESTS, "welch")
    assert set(PLACE) == {name.rpartition(".")[2] for name in tested}


@pytest.mark.devices("cpu")
def test_tanhsinh_fails_as_the_manual_says(device):
    with pytest.raises(TypeError, match="got <class 'bool'>"):
        integrate.tanhsinh(lambda x: x, dev(0.0), dev(1.0))
