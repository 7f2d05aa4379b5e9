"""Unmodified scikit-learn, on 1,000,000 x 128 float32 that is on the device, and on the digits.

`--peers numpy` checks the results against scikit-learn on NumPy, which takes a few minutes.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import sklearn
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize

import gpkit_xp as xp
from gpkit_xp._core import Array

from .. import data
from ..case import Case, Function, Group, Sizes
from ..programs import digits

FEATURES, CLASSES = 128, 4


def _dataset(rows: int) -> dict[str, Any]:
    """Overlapping classes with features of unequal spread, and a noisy linear target."""
    labels = data.integers((rows,), 0, CLASSES)
    centres = 0.2 * data.normal((CLASSES, FEATURES), seed=1)
    spread = xp.linspace(0.5, 2.0, FEATURES, dtype=xp.float32)
    x = (data.normal((rows, FEATURES)) + xp.take(centres, labels, axis=0)) * spread + 0.25
    exact = x @ data.normal((FEATURES,), seed=2)
    return {"x": x, "labels": labels, "exact": exact, "y": exact + data.normal((rows,), seed=3)}


def _dispatched(job: Callable[..., Any]) -> Function:
    def run(_: Any, *arrays: Any) -> Any:
        with sklearn.config_context(array_api_dispatch=True), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return job(*arrays)

    return run


def _fit(estimator: Any, *attributes: str) -> Callable[..., Any]:
    def job(*arrays: Any) -> tuple[Any, ...]:
        fitted = sklearn.clone(estimator).fit(*arrays)
        # The peers compute every attribute, so we do too.
        xp.extensions.evaluate(*(x for x in vars(fitted).values() if isinstance(x, Array)))
        return tuple(getattr(fitted, name) for name in attributes)

    return job


def cases(size: Sizes) -> Iterator[Case]:
    dataset = cache(lambda: _dataset(max(size.length(1_000_000), 4 * FEATURES)))

    def case(name: str, keys: str, job: Callable[..., Any], tolerance: float = 2e-3) -> Case:
        inputs = lambda: [dataset()[key] for key in keys.split()]  # noqa: E731
        return Case(name, inputs, _dispatched(job), tolerance=tolerance)

    yield case("StandardScaler", "x", lambda x: StandardScaler().fit_transform(x))
    yield case("MinMaxScaler", "x", lambda x: MinMaxScaler().fit_transform(x))
    yield case("normalize", "x", normalize)
    for solver in ("covariance_eigh", "full"):
        pca = PCA(16, svd_solver=solver)
        yield case(f"PCA {solver}", "x", _fit(pca, "explained_variance_", "mean_"))
    yield case("Ridge svd", "x y", _fit(Ridge(solver="svd"), "coef_"))
    yield case(
        "LinearDiscriminantAnalysis", "x labels", _fit(LinearDiscriminantAnalysis(), "coef_")
    )
    yield case("LogisticRegression", "x labels", _fit(LogisticRegression(), "coef_"), 1e-2)
    mixture = GaussianMixture(
        CLASSES, covariance_type="diag", init_params="random", max_iter=5, tol=0, random_state=0
    )
    yield case("GaussianMixture diag", "x", _fit(mixture, "means_", "covariances_"), 1e-2)
    few = size.side(15_625)
    yield Case("rbf_kernel", lambda: [data.normal((few, FEATURES))], _dispatched(rbf_kernel))
    yield case("r2_score", "y exact", r2_score)
    yield Case(
        "digits pipeline",
        lambda: [xp.asarray(array) for array in digits.digits_inputs(size.full)],
        digits.digits,
        tolerance=digits.TOLERANCE,
        section="small",
        more_peers=("numpy",),
    )


GROUP = Group(cases, ("cupy", "torch"))
