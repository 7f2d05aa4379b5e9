"""A newcomer's first result: the scikit-learn pipeline of the demo, on the digits data."""

import numpy as np
import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .common import Array, Inputs, Namespace

TOLERANCE = 5e-3  # rounding may decide two of the 450 test images


def digits_inputs(full: bool) -> Inputs:
    """Return the same data at either size."""
    x, y = load_digits(return_X_y=True)
    return train_test_split(x.astype(np.float32), y, random_state=0)


def digits(xp: Namespace, x_train: Array, x_test: Array, y_train: Array, y_test: Array) -> float:
    """Fit the pipeline and return its accuracy."""
    model = make_pipeline(StandardScaler(), PCA(32), LinearDiscriminantAnalysis())
    # Without dispatch NumPy is at its fastest.
    with sklearn.config_context(array_api_dispatch=xp is not np):
        return float(model.fit(x_train, y_train).score(x_test, y_test))
