"""scikit-learn's estimators on our arrays: its own checks, then whole workflows against NumPy."""

import copy
import pickle
import re

import numpy as np
import pytest
import sklearn
from helpers import dev, host
from manual import names, table
from sklearn import preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.covariance import OAS, LedoitWolf
from sklearn.datasets import load_wine, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.utils import get_tags
from sklearn.utils._test_common.instance_generator import _tested_estimators
from sklearn.utils.estimator_checks import check_array_api_input

import gpkit_xp as xp

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ALPHAS = {"alpha": [0.1, 1.0]}
CANDIDATES = {
    "Binarizer": preprocessing.Binarizer(),
    "CalibratedClassifierCV": CalibratedClassifierCV(GaussianNB(), method="temperature", cv=2),
    "FeatureUnion": FeatureUnion([("scale", preprocessing.StandardScaler())]),
    "GaussianMixture": GaussianMixture(2, init_params="random", reg_covar=0.1, max_iter=5),
    "GaussianMixture-diag": GaussianMixture(
        2, covariance_type="diag", init_params="random_from_data", max_iter=5
    ),
    "GaussianNB": GaussianNB(),
    "GridSearchCV": GridSearchCV(Ridge(solver="svd"), ALPHAS, cv=2, error_score="raise"),
    "KernelCenterer": preprocessing.KernelCenterer(),
    "LedoitWolf": LedoitWolf(),
    "LinearDiscriminantAnalysis": LinearDiscriminantAnalysis(),
    "LogisticRegression": LogisticRegression(),
    "LogisticRegression-newton": LogisticRegression(solver="newton-cg"),
    "LogisticRegressionCV": LogisticRegressionCV(Cs=2, cv=2, scoring="neg_log_loss"),
    "MaxAbsScaler": preprocessing.MaxAbsScaler(),
    "MinMaxScaler": preprocessing.MinMaxScaler(),
    "Normalizer": preprocessing.Normalizer(),
    "Nystroem": Nystroem(n_components=10),
    "OAS": OAS(),
    "PCA": PCA(3, svd_solver="full"),
    "PCA-covariance": PCA(3, svd_solver="covariance_eigh"),
    "PCA-randomized": PCA(3, svd_solver="randomized", power_iteration_normalizer="QR"),
    "PoissonRegressor": PoissonRegressor(),
    "PolynomialFeatures": preprocessing.PolynomialFeatures(),
    "RandomizedSearchCV": RandomizedSearchCV(
        Ridge(solver="svd"), ALPHAS, n_iter=2, cv=2, error_score="raise"
    ),
    "Ridge": Ridge(solver="svd"),
    "Ridge-auto": Ridge(),
    "RidgeCV": RidgeCV(),
    "RidgeClassifier": RidgeClassifier(solver="svd"),
    "RidgeClassifierCV": RidgeClassifierCV(),
    "StandardScaler": preprocessing.StandardScaler(),
}
# Release 1.9 declares support for fewer of them, and fails on binary calibration (tested below).
OLD = sklearn.__version__.startswith("1.9.")
ESTIMATORS = {
    name: estimator
    for name, estimator in CANDIDATES.items()
    if get_tags(estimator).array_api_support and not (OLD and name == "CalibratedClassifierCV")
}
# These take labels alone, which scikit-learn's check cannot give them.
ENCODERS = [preprocessing.LabelEncoder, preprocessing.LabelBinarizer]


@pytest.fixture
def dispatch():
    with sklearn.config_context(array_api_dispatch=True):
        yield


@pytest.fixture(scope="module")
def wine():
    return load_wine(return_X_y=True)


def check(estimator, device, dtype, weighted=False):
    """Run scikit-learn's check, which in float64 also compares every value with NumPy's."""
    # Calibration ends in a line search, which is accurate to less than the check asks.
    values = dtype == "float64" and not isinstance(estimator, CalibratedClassifierCV)
    options = {"dtype_name": dtype, "check_values": values, "check_sample_weight": weighted}
    if OLD:
        options |= {"array_namespace": "gpkit_xp", "device_name": device}
    else:
        options["X_ns_and_device"] = sklearn.utils._array_api.NamespaceAndDevice("gpkit_xp", device)
    check_array_api_input(type(estimator).__name__, estimator, **options)


@pytest.mark.filterwarnings("ignore")
def test_every_estimator_that_declares_support_is_tested():
    declared = {type(e) for e in _tested_estimators() if get_tags(e).array_api_support}
    assert len(declared) > 15
    assert declared <= {*map(type, ESTIMATORS.values()), *ENCODERS}


def test_the_manual_lists_the_estimators_that_are_tested():
    cells = ", ".join(cell for _, cell in table("Kind"))
    newer = set(re.findall(r"\*`(\w+)", cells)) if OLD else set()
    assert set(names(cells)) - newer == {type(e).__name__ for e in ESTIMATORS.values()}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_check_array_api_input(device, name):
    check(ESTIMATORS[name], device, "float64")


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_check_array_api_input_in_float32(device, name, weighted):
    check(ESTIMATORS[name], device, "float32", weighted)


@pytest.mark.parametrize("kind", ENCODERS)
def test_label_encoders(device, dispatch, kind):
    labels = np.array([7, 2, 2, 9, 7, 4])
    encoder = kind().fit(dev(labels))
    codes = encoder.transform(dev(labels))
    np.testing.assert_array_equal(host(codes), kind().fit_transform(labels))
    np.testing.assert_array_equal(host(encoder.inverse_transform(codes)), labels)


def classifier():
    return make_pipeline(preprocessing.StandardScaler(), PCA(3), LinearDiscriminantAnalysis())


def test_pipeline_on_a_split(device, dispatch, wine):
    def probabilities(x, y):
        x_train, x_test, y_train, _ = train_test_split(x, y, random_state=0, stratify=y)
        return classifier().fit(x_train, y_train).predict_proba(x_test)

    result = probabilities(*map(dev, wine))
    assert result.device == dev(0).device
    np.testing.assert_allclose(host(result), probabilities(*wine), atol=1e-10)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "f1_macro"])
def test_cross_validation(device, dispatch, wine, scoring):
    options = {"cv": 3, "scoring": scoring, "error_score": "raise"}
    scores = cross_val_score(classifier(), *map(dev, wine), **options)
    np.testing.assert_allclose(scores, cross_val_score(classifier(), *wine, **options))


def test_cross_val_predict(device, dispatch, wine):
    labels = cross_val_predict(classifier(), *map(dev, wine), cv=3)
    np.testing.assert_array_equal(host(labels), cross_val_predict(classifier(), *wine, cv=3))


def test_grid_search(device, dispatch, wine):
    search = GridSearchCV(classifier(), {"pca__n_components": [2, 3]}, cv=3, error_score="raise")
    ours, theirs = sklearn.clone(search).fit(*map(dev, wine)), search.fit(*wine)
    assert ours.best_params_ == theirs.best_params_
    np.testing.assert_allclose(*(s.cv_results_["mean_test_score"] for s in (ours, theirs)))


@pytest.mark.parametrize("duplicate", [lambda m: pickle.loads(pickle.dumps(m)), copy.deepcopy])
def test_a_fitted_model_can_be_saved(device, dispatch, wine, duplicate):
    x, y = map(dev, wine)
    model = classifier().fit(x, y)
    twin = duplicate(model)
    assert twin[-1].coef_.device == x.device
    np.testing.assert_array_equal(host(twin.predict_proba(x)), host(model.predict_proba(x)))


@pytest.mark.parametrize("classes", [2, 3])
def test_temperature_calibration(device, dispatch, wine, classes):
    model = CalibratedClassifierCV(LinearDiscriminantAnalysis(), method="temperature", cv=2)
    x, y = wine[0][:, :3], wine[1] % classes
    if OLD and classes == 2:  # calibration.py calls a method that the standard does not have
        with pytest.raises(AttributeError, match="reshape"):
            model.fit(dev(x), dev(y))
        return
    ours = sklearn.clone(model).fit(dev(x), dev(y)).predict_proba(dev(x))
    np.testing.assert_allclose(host(ours), model.fit(x, y).predict_proba(x), atol=1e-6)


def test_labels_may_stay_on_the_host(device, dispatch, wine):
    x, y = preprocessing.scale(wine[0]), np.array(["red", "white", "rose"])[wine[1]]
    labels = RidgeClassifier(solver="svd").fit(dev(x), y).predict(dev(x))
    np.testing.assert_array_equal(labels, RidgeClassifier(solver="svd").fit(x, y).predict(x))


def test_without_dispatch_the_fit_runs_on_the_host(device, wine):
    fitted = LinearDiscriminantAnalysis().fit(*map(dev, wine))
    assert isinstance(fitted.coef_, np.ndarray)
    np.testing.assert_allclose(fitted.coef_, LinearDiscriminantAnalysis().fit(*wine).coef_)


@pytest.mark.devices("cuda")
@pytest.mark.parametrize("name", ["StandardScaler", "PCA", "Ridge", "LogisticRegression"])
def test_the_data_stays_on_the_gpu(device, dispatch, name):
    x, y = map(dev, make_classification(20_000, 16, n_redundant=0, random_state=0))
    with xp.extensions.explain() as report:
        sklearn.clone(ESTIMATORS[name]).fit(x, y)
    downloads = [step.nbytes for step in report.transfers if step.kind == "download"]
    assert max(downloads) <= 8 * y.size
