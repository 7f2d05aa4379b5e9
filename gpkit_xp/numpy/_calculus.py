"""Derivatives, integrals and interpolation of sampled functions."""

import math
from typing import Any

from .._api import searching
from .._core import backend_of
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    Axes,
    as_arrays,
    as_axes,
    as_inexact,
    as_result,
    asarray,
    beside,
    from_strict,
    ndarray,
    promoted_dtype,
    to_strict,
)
from ._elementwise import where
from ._joining import concatenate
from ._reductions import diff
from ._shaping import moveaxis, ndim
from ._sorting import argsort

__all__ = ["gradient", "interp", "trapezoid", "unwrap"]


def _along(x: ndarray, axis: int, start: int | None, stop: int | None) -> ndarray:
    return x[*[slice(None)] * axis, start:stop]


def _even_slopes(f: ndarray, axis: int, step: Any, edge_order: int) -> list[ndarray]:
    """Return the derivative at the first point, at the inner ones, and at the last."""
    inner = (_along(f, axis, 2, None) - _along(f, axis, None, -2)) / (2 * step)
    ends = []
    for line, towards in ((f, step), (f[*[slice(None)] * axis, ::-1], -step)):
        a, b, c = (_along(line, axis, at, at + 1) for at in range(3))
        ends.append((b - a if edge_order == 1 else 2 * b - 1.5 * a - 0.5 * c) / towards)
    return [ends[0], inner, ends[1]]


def _uneven_slopes(f: ndarray, axis: int, points: ndarray, edge_order: int) -> list[ndarray]:
    """Do what `_even_slopes` does, from the parabola through each three points."""
    steps = diff(points).reshape(-1, *[1] * (f.ndim - 1 - axis))
    slopes = diff(f, axis=axis) / steps
    before, after = _along(slopes, axis, None, -1), _along(slopes, axis, 1, None)
    bends = (after - before) / (steps[:-1] + steps[1:])
    first, last = _along(slopes, axis, None, 1), _along(slopes, axis, -1, None)
    if edge_order == 2:
        first = first - _along(bends, axis, None, 1) * steps[:1]
        last = last + _along(bends, axis, -1, None) * steps[-1:]
    return [first, before + bends * steps[:-1], last]


def _spacing(f: ndarray, axis: int, given: ArrayLike) -> Any:
    """Return the step between the points along `axis`, or if that varies, the points."""
    if type(given) in (int, float):
        return given
    points = as_inexact(beside(f, given))
    if points.ndim == 0:
        return points
    if points.shape != (f.shape[axis],):
        raise ValueError(
            f"gradient: the points of axis {axis} must have shape ({f.shape[axis]},), "
            f"got {points.shape}"
        )
    return points


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """Return the derivative along each of `axis`, by central differences.

    `varargs` is one step for all axes, or for each a step or the coordinates of its points.

    >>> gnp.gradient([1, 4, 9, 16]).tolist()
    [3.0, 4.0, 6.0, 7.0]
    """
    x = as_inexact(as_arrays(f, *varargs)[0])
    axes = as_axes("gradient", axis, x.ndim)
    if len(varargs) != len(axes):
        if len(varargs) > 1 or (varargs and ndim(varargs[0])):
            raise TypeError(f"gradient: {len(axes)} axes need one step, or one spacing each")
        varargs = (varargs or (1,)) * len(axes)
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, got {edge_order}")
    results = []
    for one, given in zip(axes, varargs, strict=True):
        if x.shape[one] <= edge_order:
            raise ValueError(f"gradient: axis {one} needs {edge_order + 1} points, got {x.shape}")
        spacing = _spacing(x, one, given)
        if ndim(spacing):
            pieces = _either_slopes(x, one, spacing, edge_order)
        else:
            pieces = _even_slopes(x, one, spacing, edge_order)
        results.append(concatenate([asarray(piece, x.dtype) for piece in pieces], one))
    return results[0] if len(axes) == 1 else tuple(results)


def _either_slopes(f: ndarray, axis: int, points: ndarray, edge_order: int) -> list[ndarray]:
    """Even points give a central element no weight, so that NaN there does not show."""
    steps = diff(points)
    is_even = (steps == steps[:1]).all()
    even = _even_slopes(f, axis, steps[0], edge_order)
    uneven = _uneven_slopes(f, axis, points, edge_order)
    return [where(is_even, *pair) for pair in zip(even, uneven, strict=True)]


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> ndarray:
    """Return the integral along `axis` by the trapezoidal rule, over the points `x` if given."""
    values = beside(x, y)
    axis = normalize_axis("trapezoid", axis, values.ndim)
    if x is not None:
        points = beside(values, x)
        if points.ndim == 1:
            points = points.reshape(-1, *[1] * (values.ndim - 1 - axis))
        dx = diff(points, axis=axis - values.ndim)
    areas = (_along(values, axis, 1, None) + _along(values, axis, None, -1)) * dx / 2.0
    return as_result(areas.sum(axis - values.ndim))


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: float | None = None,
) -> ndarray:
    """Return the values at `x` of the broken line through `(xp, fp)`, where `xp` rises.

    >>> gnp.interp([0.5, 9], [0, 1], [10, 20]).tolist()
    [15.0, 20.0]
    """
    at, knots, values = as_arrays(x, xp, fp)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(
            "interp: xp and fp must be vectors of one length, and not empty, "
            f"got shapes {knots.shape} and {values.shape}"
        )
    real = backend_of(at).default_float
    if not at.dtype is knots.dtype is real:
        at, knots = (one.astype(real, casting="same_kind", copy=False) for one in (at, knots))
    values = asarray(values, dtypes.complex_of(real) if values.dtype.kind == "c" else real)
    if period is not None:
        if period == 0:
            raise ValueError("interp: period must not be zero")
        period, left, right = abs(period), None, None
        at, order = at % period, argsort(knots % period)
        knots, values = (knots % period)[order], values[order]
        knots = concatenate([knots[-1:] - period, knots, knots[:1] + period])
        values = concatenate([values[-1:], values, values[:1]])
    passed = from_strict(searching.searchsorted(to_strict(knots), to_strict(at), side="right"))
    below, above = ufuncs.maximum(passed - 1, 0), ufuncs.minimum(passed, len(knots) - 1)
    x0, x1, y0, y1 = knots[below], knots[above], values[below], values[above]
    slope = (y1 - y0) / (x1 - x0)
    line = slope * (at - x0) + y0
    # Beside an infinite value, the line may still be defined from its other end.
    line = where(line == line, line, where(y0 == y1, y0, slope * (at - x1) + y1))
    line = where((at <= x0) | (at >= x1), y0, line)
    line = where(at == at, line, at if len(knots) > 1 else y0)  # NumPy's one point covers NaN too
    if left is not None:
        line = where(at < knots[0], beside(at, left, values.dtype), line)
    if right is not None:
        line = where(at > knots[-1], beside(at, right, values.dtype), line)
    return as_result(line)


def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = math.tau
) -> ndarray:
    """Add multiples of `period`, so that no step along `axis` exceeds `discont` or half of it."""
    x = moveaxis(p, axis, -1)
    steps = diff(x)
    dtype = promoted_dtype(steps, period if type(period) in (int, float) else beside(x, period))
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    if half * 2 == period:  # a step of exactly half a period keeps its direction
        wrapped = where((wrapped == -half) & (steps > 0), half, wrapped)
    is_smooth = abs(steps) < (period / 2 if discont is None else discont)
    shifts = where(is_smooth, 0, wrapped - steps).cumsum(-1)
    parts = [asarray(part, dtype) for part in (x[..., :1], x[..., 1:] + shifts)]
    return moveaxis(concatenate(parts, -1), -1, axis)
