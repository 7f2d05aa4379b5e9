"""`random`: the fit of each distribution, the streams of seeds, and the interface."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from like_numpy import ours
from scipy import stats

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp._backends import get_backend
from gpkit_xp._runtime.primitives.sampling import Draw, Sampling

wide = pytest.mark.devices("cpu", "cuda")
N = 100_000
LEAST_P = 1e-4

LAWS = [
    ("random", (), stats.uniform()),
    ("uniform", (-2, 5), stats.uniform(-2, 7)),
    ("integers", (-3, 9), stats.randint(-3, 9)),
    ("integers", ([-3], [2**50]), stats.randint(-3, 2**50)),
    ("standard_normal", (), stats.norm()),
    ("normal", (3, 0.5), stats.norm(3, 0.5)),
    ("lognormal", (1, 2), stats.lognorm(2, scale=np.e)),
    ("standard_exponential", (), stats.expon()),
    ("exponential", (4,), stats.expon(scale=4)),
    ("standard_gamma", (1,), stats.gamma(1)),
    *[("gamma", (a, 2), stats.gamma(a, scale=2)) for a in (0.05, 0.99, 3.5, 1e12)],
    *[("beta", ab, stats.beta(*ab)) for ab in ((0.02, 0.5), (2, 0.7), (40, 9))],
    *[("chisquare", (df,), stats.chi2(df)) for df in (1, 7)],
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("rayleigh", (3,), stats.rayleigh(scale=3)),
    ("weibull", (1.7,), stats.weibull_min(1.7)),
    ("pareto", (3,), stats.lomax(3)),
    ("power", (2.5,), stats.powerlaw(2.5)),
    ("standard_cauchy", (), stats.cauchy()),
    *[("triangular", (1, 1 + 4 * c, 5), stats.triang(c, 1, 4)) for c in (0, 0.25, 1)],
    *[("standard_t", (df,), stats.t(df)) for df in (0.7, 5)],
    ("f", (1, 9), stats.f(1, 9)),
    *[("geometric", (p,), stats.geom(p)) for p in (0.3, 1e-9)],
    *[("negative_binomial", (n, 0.3), stats.nbinom(n, 0.3)) for n in (0.5, 40)],
    *[("poisson", (lam,), stats.poisson(lam)) for lam in (0.2, 9.99, 10, 47, 1e9)],
    *[
        ("binomial", (n, p), stats.binom(n, p))
        for n, p in ((1, 0.5), (19, 0.5), (20, 0.5), (300, 0.9), (10**9, 3e-9), (10**9, 0.3))
    ],
]


def assert_fits(values, law):
    edges = np.unique(law.ppf([0.001, *np.linspace(0.02, 0.98, 49), 0.999]))
    edges = edges[law.sf(edges) > 0]
    observed = np.bincount(np.searchsorted(edges, values), minlength=edges.size + 1)
    expected = np.diff([0, *law.cdf(edges), 1]) * values.size
    assert stats.chisquare(observed, expected).pvalue > LEAST_P


def assert_even(outcomes, count):
    _, observed = np.unique(outcomes, axis=0, return_counts=True)
    assert len(observed) == count and stats.chisquare(observed).pvalue > LEAST_P


@wide
@pytest.mark.parametrize(("name", "parameters", "law"), LAWS, ids=[f"{a}{b}" for a, b, _ in LAWS])
def test_fit(device, name, parameters, law):
    values = getattr(gnp.random.default_rng(1), name)(*parameters, size=N).get()
    assert values.dtype == getattr(np.random.default_rng(1), name)(*parameters, size=1).dtype
    assert_fits(values, law)
    assert abs(stats.spearmanr(values[1:], values[:-1]).statistic) < 4 / N**0.5


@wide
def test_each_element_has_its_own_parameters(device):
    rng = gnp.random.default_rng(2)
    for name, law, first, *rest in (
        ("gamma", stats.gamma, [0.3, 8]),
        ("poisson", stats.poisson, [2, 300]),
        ("binomial", stats.binom, [5, 900], 0.7),
        ("normal", stats.norm, [-5, 5], 2),
    ):
        values = getattr(rng, name)(ours(first), *rest, size=(N // 2, 2)).get()
        for column, parameter in zip(values.T, first, strict=True):
            assert_fits(column, law(parameter, *rest))
    assert rng.beta([[1], [2]], [1, 2, 3]).shape == (2, 3)
    assert rng.gamma([0, 0]).tolist() == rng.poisson([0, 0]).tolist() == [0, 0]
    assert rng.binomial([7, 7, 0], [0, 1, 0.5]).tolist() == [0, 7, 0]
    ends = rng.integers([0, 255], 255, (4000, 2), "uint8", endpoint=True)
    assert (ends.min(0).tolist(), ends.max(0).tolist()) == ([0, 255], [255, 255])


@wide
def test_multivariate_normal(device):
    mean, cov = np.array([1, -2, 0.0]), np.array([[2, 1, 0], [1, 3, -1], [0, -1, 1.0]])
    values = gnp.random.default_rng(3).multivariate_normal(mean, cov, N).get()
    for direction in (*np.eye(3), np.ones(3), np.array([1, -1, 2])):
        spread = np.sqrt(direction @ cov @ direction)
        assert_fits(values @ direction, stats.norm(mean @ direction, spread))
    again = gnp.random.default_rng(3).multivariate_normal(ours(mean), ours(cov), N)
    np.testing.assert_allclose(again.get(), values, atol=1e-12)
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        assert gnp.random.multivariate_normal([0, 0], [[1, 2], [2, 1]]).shape == (2,)


@wide
def test_dirichlet(device):
    alpha = [0.5, 2, 7]
    values = gnp.random.default_rng(3).dirichlet(alpha, N).get()
    for column, a in zip(values.T, alpha, strict=True):
        assert_fits(column, stats.beta(a, sum(alpha) - a))
    np.testing.assert_allclose(gnp.random.dirichlet(ours([1e-5] * 3), (9, 2)).sum(-1).get(), 1)


@wide
def test_multinomial(device):
    rng, odds = gnp.random.default_rng(3), [0.1, 0.25, 0, 0.4, 0.25]
    counts = rng.multinomial(30, [*odds[:-1], 0], N).get()
    assert counts.dtype == np.int64 and (counts.sum(1) == 30).all() and not counts[:, 2].any()
    for outcomes in ([0], [1], [3], [4], [0, 3], [1, 4]):
        law = stats.binom(30, np.take(odds, outcomes).sum())
        assert_fits(counts[:, outcomes].sum(1), law)
    assert rng.multinomial([3, 4], ours([[1.0, 0], [0, 1]])).tolist() == [[3, 0], [0, 4]]
    assert rng.multinomial(5, [1]).tolist() == [5]


@wide
def test_choice_among_text(device):
    picks = gnp.random.default_rng(5).choice(3, 20).get()
    names = gnp.random.default_rng(5).choice(["a", "b", "c"], 20)
    assert names.tolist() == ["abc"[at] for at in picks]
    assert gnp.random.choice(("up", None), p=ours([1.0, 0])) == "up"


@wide
def test_every_order_and_sample_is_as_likely(device):
    rng = gnp.random.default_rng(4)
    assert_even(rng.permuted(gnp.tile(gnp.arange(4), (N // 10, 1)), axis=1).get(), 24)
    assert_even([rng.permutation(3).get() for _ in range(300)], 6)
    assert_even([rng.choice(4, 2, replace=False).get() for _ in range(400)], 12)
    assert_even(rng.choice([5, 7, 9], N).get(), 3)
    sparse = rng.choice(10**6, 15_000, replace=False).get()
    assert len(set(sparse)) == 15_000
    assert_fits(sparse[:5000], stats.randint(0, 10**6))
    assert rng.choice(10**15, 3, replace=False).shape == (3,)


@wide
def test_choice_by_odds(device):
    rng, p = gnp.random.default_rng(5), np.array([0.5, 0, 0.3, 0.2])
    counts = np.bincount(rng.choice(4, N, p=p).get())
    assert counts[1] == 0 and stats.chisquare(counts[p > 0], p[p > 0] * N).pvalue > LEAST_P
    pairs = [tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(500)]
    odds = {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in itertools.permutations([0, 2, 3], 2)}
    observed = [pairs.count(pair) for pair in odds]
    assert stats.chisquare(observed, np.multiply(list(odds.values()), 500)).pvalue > LEAST_P


@wide
def test_shuffle_moves_whole_rows_in_place(device):
    rows = np.arange(60).reshape(20, 3)
    expected = gnp.random.default_rng(6).permutation(rows).get()
    assert sorted(expected.tolist()) == rows.tolist() != expected.tolist()
    for x in (ours(rows, "F"), rows.copy(), rows.tolist()):
        gnp.random.default_rng(6).shuffle(x)
        np.testing.assert_array_equal(x, expected)
    assert gnp.random.default_rng(6).choice(rows, (2, 4), axis=1).shape == (20, 2, 4)


def story(rng):
    """One call of each kind of draw, in order."""
    return [
        rng.integers(100, size=3),
        rng.uniform(1, 2, 2),
        rng.normal(size=2),
        rng.exponential(size=2),
        rng.gamma([0.5, 4]),
        rng.beta(2, 0.5, 2),
        rng.poisson([3, 500]),
        rng.binomial([10, 1000], 0.6),
        rng.permutation(5),
        rng.choice(9, 3, replace=False),
        rng.choice(9000, 3, replace=False),
        rng.choice(3, 4, p=[0.2, 0.3, 0.5]),
        rng.choice(3, 2, replace=False, p=[0.2, 0.3, 0.5]),
        rng.integers([10, 1000]),
        rng.multivariate_normal([0, 1], [[2, 1], [1, 2]]),
        rng.spawn(2)[1].integers(100, size=3),
    ]


# What release 0.2.0 drew. Users have saved their seeds, so this must never change.
STORY_OF_42 = [
    [46, 34, 32],
    [1.1262498542, 1.7116127378],
    [-0.40837653008, -1.0677849698],
    [0.58991561249, 0.91167639874],
    [0.34693907257, 0.82883219547],
    [0.90545176512, 0.73010571897],
    [4, 532],
    [5, 595],
    [4, 2, 0, 3, 1],
    [6, 2, 1],
    [7637, 1082, 4980],
    [1, 2, 2, 0],
    [1, 2],
    [0, 627],
    [0.17701367555, 2.5161015694],
    [70, 99, 88],
]


@wide
def test_a_seed_keeps_its_stream(device):
    for values, expected in zip(story(gnp.random.default_rng(42)), STORY_OF_42, strict=True):
        np.testing.assert_allclose(values.get(), expected, rtol=1e-9)


@pytest.mark.devices("opencl", "cuda")
def test_rejections_agree_with_the_host(device):
    def draws():
        means, backend = np.geomspace(1, 1e6, 20_000), get_backend(None)
        for law, *given in (("gamma", means), ("poisson", means), ("binomial", means // 1, [0.4])):
            out = backend.empty(means.shape, gnp.dtype(float if law == "gamma" else int))
            views = [backend.from_numpy(np.asarray(values)) for values in given]
            backend.get(Sampling).by_rejection(law, out, Draw(7, 3), views)
            yield backend.to_numpy(out)

    found = list(draws())
    with xp.extensions.default_device("cpu"):
        np.testing.assert_allclose(found, list(draws()), rtol=1e-10)


@wide
def test_the_ways_to_get_a_stream(device):
    first = xp.extensions.to_numpy(xp.extensions.random.default_rng(8).uniform(shape=4)).tolist()
    rng = gnp.random.default_rng(np.int64(8))
    twins = copy.deepcopy(rng), pickle.loads(pickle.dumps(rng)), gnp.random.default_rng(rng)
    assert [twin.random(4).tolist() for twin in twins] == [first] * 3
    gnp.random.seed(8)
    state = gnp.random.get_state()
    assert (
        gnp.random.rand(4).tolist() == gnp.random.RandomState(8).random_sample(4).tolist() == first
    )
    gnp.random.set_state(state)
    assert gnp.random.random(4).tolist() == first
    seeds = [[1, 2], 2**70, np.random.SeedSequence(3), np.random.default_rng(4), None]
    seeds.append(gnp.random.PCG64(5))
    assert len({float(gnp.random.default_rng(seed).random()) for seed in seeds}) == len(seeds)
    assert gnp.random.randn(2, 3).shape == gnp.random.randint(5, size=(2, 3)).shape == (2, 3)
    assert (
        gnp.isscalar(rng.random()) and gnp.isscalar(rng.poisson()) and gnp.isscalar(rng.choice(3))
    )
    out = gnp.zeros(3, "float32")
    assert rng.standard_normal(dtype="float32", out=out) is out and out.all()


@wide
@pytest.mark.parametrize(
    "call",
    [
        "normal(0, -1)", "normal(np.zeros(3), 1, 2)", "exponential(np.asarray([1, -1]))",
        "gamma(-1)", "beta(0, 1)", "chisquare(0)", "poisson(-1)", "poisson(np.nan)",
        "binomial(3, 1.5)", "binomial(-1, 0.5)", "integers(3, 3)", "integers([1, 5], 5)",
        "integers(300, dtype='uint8')", "integers([300], dtype='uint8')", "random(-1)", "choice(0)",
        "choice(3, 4, False)", "choice(2, p=[0.5, 0.6])", "choice(2, p=[2, -1])",
        "choice(2, 2, False, [1, 0])", "multivariate_normal([0], [[1, 0], [0, 1]])",
        "laplace(0, -1)", "rayleigh(-1)", "weibull(-1)", "pareto(0)", "standard_t(0)", "f(1, 0)",
        "triangular(0, 2, 1)", "geometric(0)", "negative_binomial(1, 0)", "dirichlet([1, -1])",
        "dirichlet([[1]])", "multinomial(-1, [1])", "multinomial(2, [0.7, 0.7, 0])",
        "multinomial(2, [])", "multinomial(2, [np.nan, 1])",
    ],
)  # fmt: skip
def test_bad_parameters_are_refused_as_numpy_does(device, call):
    for module in (np, gnp):
        with pytest.raises(ValueError):
            eval(f"np.random.default_rng(0).{call}", {"np": module})
