"""scikit-learn's metrics on our arrays agree with the same metrics on NumPy's."""

from functools import partial

import numpy as np
import pytest
import sklearn
from helpers import dev
from manual import names, table, traffic
from sklearn import cluster, ensemble, linear_model, metrics, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import pairwise
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

import gpkit_xp as xp

rng = np.random.default_rng(0)
N = 40
BITS, OTHER_BITS = rng.integers(2, size=(2, N))
LABELS, OTHER_LABELS = rng.integers(3, size=(2, N))
SCORES = rng.uniform(0.05, 0.95, N)
PROBABILITIES = rng.dirichlet(np.ones(3), N)
TARGET, ESTIMATE, WEIGHTS = rng.uniform(0.5, 3, (3, N))
POINTS, OTHER_POINTS = rng.uniform(size=(2, N, 4))

CLASSIFICATION = """accuracy_score balanced_accuracy_score cohen_kappa_score confusion_matrix
    hamming_loss multilabel_confusion_matrix precision_recall_fscore_support zero_one_loss"""
AVERAGED = "f1_score jaccard_score precision_score recall_score"
PROBABILISTIC = "brier_score_loss d2_brier_score d2_log_loss_score log_loss"
RANKING = "average_precision_score confusion_matrix_at_thresholds det_curve precision_recall_curve"
REGRESSION = """d2_absolute_error_score d2_pinball_score d2_tweedie_score explained_variance_score
    max_error mean_absolute_error mean_absolute_percentage_error mean_gamma_deviance
    mean_pinball_loss mean_poisson_deviance mean_squared_error mean_squared_log_error
    mean_tweedie_deviance median_absolute_error r2_score root_mean_squared_error
    root_mean_squared_log_error"""
PAIRWISE = """additive_chi2_kernel chi2_kernel cosine_distances cosine_similarity
    euclidean_distances laplacian_kernel linear_kernel manhattan_distances paired_cosine_distances
    paired_euclidean_distances paired_manhattan_distances pairwise_distances
    pairwise_distances_argmin pairwise_kernels polynomial_kernel rbf_kernel sigmoid_kernel"""
CLUSTERING = "calinski_harabasz_score davies_bouldin_score"


def calls(names, *arrays, module=metrics, note="", **options):
    return [
        pytest.param(partial(getattr(module, name), **options), arrays, id=name + note)
        for name in names.split()
    ]


def weighted(name):
    return lambda a, b, weights: getattr(metrics, name)(a, b, sample_weight=weights)


CALLS = [
    *calls(CLASSIFICATION, LABELS, OTHER_LABELS),
    *calls(AVERAGED, LABELS, OTHER_LABELS, average="macro"),
    *calls(AVERAGED, BITS, OTHER_BITS, note="-binary"),
    *calls("fbeta_score", BITS, OTHER_BITS, beta=2),
    *calls(PROBABILISTIC, LABELS, PROBABILITIES),
    *calls(PROBABILISTIC, BITS, SCORES, note="-binary"),
    *calls(RANKING, BITS, SCORES),
    *calls("roc_curve", BITS, SCORES, note="-every-threshold", drop_intermediate=False),
    *calls(REGRESSION, TARGET, ESTIMATE),
    *calls("mean_squared_error r2_score", POINTS, OTHER_POINTS, note="-multioutput"),
    *calls(PAIRWISE, POINTS, OTHER_POINTS, module=pairwise),
    *calls("euclidean_distances rbf_kernel", POINTS.astype("f4"), module=pairwise, note="-float32"),
    *calls(CLUSTERING, POINTS, LABELS),
    pytest.param(weighted("accuracy_score"), (LABELS, OTHER_LABELS, WEIGHTS), id="weighted-labels"),
    pytest.param(weighted("r2_score"), (TARGET, ESTIMATE, WEIGHTS), id="weighted-r2"),
    pytest.param(weighted("median_absolute_error"), (TARGET, ESTIMATE, WEIGHTS), id="weighted-mae"),
]
OLD = sklearn.__version__.startswith("1.9.")
if not OLD:  # there, these step outside the standard
    CALLS += [
        *calls("matthews_corrcoef", LABELS, OTHER_LABELS),
        *calls("roc_auc_score roc_curve", BITS, SCORES),
        *calls("roc_auc_score", LABELS, PROBABILITIES, note="-multiclass", multi_class="ovr"),
        *calls("coverage_error", np.eye(3, dtype=int)[LABELS], PROBABILITIES),
    ]


DOWNLOADERS = {name for row in table("Metric that downloads") for name in names(row[0])}


@pytest.mark.parametrize(("metric", "arrays"), CALLS)
def test_metric_agrees_with_numpy(device, metric, arrays):
    expected = metric(*arrays)
    with sklearn.config_context(array_api_dispatch=True), traffic() as seen:
        result = metric(*map(dev, arrays))
    if device != "cpu":
        name = getattr(metric, "func", metric).__name__
        is_binary_brier = "brier" in name and arrays[0] is BITS
        assert seen.moved(arrays[0]) == (name in DOWNLOADERS and not is_binary_brier)
    if not isinstance(expected, tuple):
        result, expected = (result,), (expected,)
    for ours, theirs in zip(result, expected, strict=True):
        if isinstance(theirs, np.ndarray):
            assert ours.__array_namespace__() is xp
        tolerance = 1e-5 if arrays[0].dtype == np.float32 else 1e-9
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.devices("opencl", "cuda")
def test_strict_does_not_stop_a_download_through_dlpack(device, strict):
    with sklearn.config_context(array_api_dispatch=True), traffic() as seen:
        metrics.confusion_matrix(dev(LABELS), dev(OTHER_LABELS))
    assert seen.moved(LABELS)


INDICATORS = np.eye(3, dtype=int)[LABELS]
FAILING = {
    name: (getattr(metrics, name), *arrays)
    for group, arrays in {
        "roc_curve roc_auc_score hinge_loss": (BITS, SCORES),
        "matthews_corrcoef class_likelihood_ratios": (BITS, OTHER_BITS),
        "silhouette_score": (POINTS, LABELS),
        "top_k_accuracy_score": (LABELS, PROBABILITIES),
        "coverage_error dcg_score ndcg_score": (INDICATORS, PROBABILITIES),
        "label_ranking_loss label_ranking_average_precision_score": (INDICATORS, PROBABILITIES),
    }.items()
    for name in group.split()
} | {
    type(estimator).__name__: (estimator.fit, POINTS, BITS)
    for estimator in (
        CalibratedClassifierCV(GaussianNB(), method="temperature", cv=2),
        cluster.KMeans(2),
        ensemble.RandomForestClassifier(2),
        linear_model.LinearRegression(),
        svm.SVC(),
    )
}
FAILING["classification_report"] = (
    partial(metrics.classification_report, target_names=["no", "yes"]),
    BITS,
    OTHER_BITS,
)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("name", "release"),
    [(name, row[1]) for row in table("What fails in scikit-learn") for name in names(row[0])],
)
def test_what_the_manual_says_fails_does_and_works_on_host_copies(device, name, release):
    function, *arrays = FAILING[name]
    ours = [dev(x) for x in arrays]
    with sklearn.config_context(array_api_dispatch=True):
        if release == "Both" or OLD:
            with pytest.raises((AttributeError, IndexError, TypeError)):
                function(*ours)
        else:
            assert function(*ours) is not None
        assert function(*map(xp.extensions.to_numpy, ours)) is not None


@pytest.mark.devices("cpu")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scoring_by_roc_auc_gives_nan_on_the_old_release_alone(device):
    labels = (POINTS[:, 0] > 0.5).astype(int)
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e3, 1e-9]}, scoring="roc_auc", cv=2)
    expected = sklearn.clone(search).fit(POINTS, labels).cv_results_["mean_test_score"]
    with sklearn.config_context(array_api_dispatch=True):
        scores = search.fit(dev(POINTS), dev(labels)).cv_results_["mean_test_score"]
    np.testing.assert_allclose(scores, [np.nan, np.nan] if OLD else expected)
