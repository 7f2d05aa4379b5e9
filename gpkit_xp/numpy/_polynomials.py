"""Polynomials, given by their coefficients with the highest power first."""

import operator
import warnings
from typing import Any

import numpy as np

from .._core import backend_of
from . import _ufuncs as ufuncs
from . import linalg
from ._arguments import ArrayLike, as_arrays, as_inexact, as_result, beside, ndarray, promoted_dtype
from ._joining import stack
from ._making import ones_like, zeros_like

__all__ = ["polyfit", "polyval"]


def polyval(p: ArrayLike, x: ArrayLike) -> ndarray:
    """Return the polynomial `p` at `x`, by Horner's scheme.

    >>> int(gnp.polyval([3, 0, 1], 5))
    76
    """
    coefficients, at = as_arrays(p, x)
    value = zeros_like(at)
    for coefficient in coefficients:
        value = value * at + coefficient
    return as_result(value)


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: bool | str = False,
) -> Any:
    """Return the polynomial of degree `deg` that fits `y`, or each of its columns, best.

    `full` adds the residuals, the rank, the singular values and `rcond`; `cov` adds the covariance.
    """
    points, values = map(as_inexact, as_arrays(x, y))
    order, n = operator.index(deg) + 1, points.size
    if order < 1:
        raise ValueError(f"polyfit: deg must not be negative, got {deg}")
    if points.ndim != 1 or not n or values.ndim not in (1, 2) or len(values) != n:
        raise TypeError(
            "polyfit: x must be a vector that is not empty, and y have an entry or a row for each "
            f"of its points, got shapes {points.shape} and {values.shape}"
        )
    rcond = n * float(np.finfo(points.dtype).eps) if rcond is None else rcond
    wide = promoted_dtype(points, beside(points, 0, backend_of(points).default_float))
    powers = [ones_like(points, wide)]
    for _ in range(order - 1):
        powers.append(powers[-1] * points)
    design = stack(powers[::-1], 1)
    if w is not None:
        weights = beside(points, w)
        if weights.shape != points.shape:
            raise TypeError(f"polyfit: w must have shape {points.shape}, got {weights.shape}")
        design, values = design * weights[:, None], (values.T * weights).T
    scales = ufuncs.sqrt((design * design).sum(0))  # columns of one length condition it better
    design = design / scales
    solution, residuals, rank, singular = linalg.lstsq(design, values, rcond)
    coefficients = (solution.T / scales).T
    if full:
        return coefficients, residuals, rank, singular, rcond
    if rank != order:
        warnings.warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning, stacklevel=2)
    if not cov:
        return coefficients
    spread = linalg.inv(design.T @ design) / (scales[:, None] * scales)
    spread = spread if values.ndim == 1 else spread[..., None]
    if cov == "unscaled":
        return coefficients, spread
    if n <= order:
        raise ValueError(f"polyfit: scaling the covariance needs over {order} points, got {n}")
    return coefficients, spread * (residuals / (n - order))
