"""scikit-learn's metrics on our arrays agree with the same metrics on NumPy's."""

from functools import partial

import numpy as np
import pytest
import sklearn
from helpers import dev
from sklearn import metrics
from sklearn.metrics import pairwise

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
if not sklearn.__version__.startswith("1.9."):  # there, these step outside the standard
    CALLS += [
        *calls("matthews_corrcoef", LABELS, OTHER_LABELS),
        *calls("roc_auc_score roc_curve", BITS, SCORES),
        *calls("roc_auc_score", LABELS, PROBABILITIES, note="-multiclass", multi_class="ovr"),
        *calls("coverage_error", np.eye(3, dtype=int)[LABELS], PROBABILITIES),
    ]


@pytest.mark.parametrize(("metric", "arrays"), CALLS)
def test_metric_agrees_with_numpy(device, metric, arrays):
    expected = metric(*arrays)
    with sklearn.config_context(array_api_dispatch=True):
        result = metric(*map(dev, arrays))
    if not isinstance(expected, tuple):
        result, expected = (result,), (expected,)
    for ours, theirs in zip(result, expected, strict=True):
        if isinstance(theirs, np.ndarray):
            assert ours.__array_namespace__() is xp
        tolerance = 1e-5 if arrays[0].dtype == np.float32 else 1e-9
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=tolerance, atol=tolerance)
