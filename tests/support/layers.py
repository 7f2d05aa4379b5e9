"""Seeded operands for the norms and the linear layer, and their formulas in extended precision."""

import ml_dtypes
import numpy as np
import scipy.special
from helpers import host
from layouts import laid_out

from gpkit_xp import extensions as ext


def operands(shape, dtype, mean=0.5):
    rng = np.random.default_rng(shape)
    x = rng.standard_normal(shape) + mean
    gamma, beta = rng.uniform(-1.5, 1.5, (2, shape[-1]))
    return [values.astype(dtype) for values in (x, gamma, beta)]


def call(kind, x, gamma, beta, **options):
    arguments = {"layernorm": (gamma, beta), "rmsnorm": (gamma,), "softmax": ()}[kind]
    return getattr(ext, kind)(x, *arguments, **options)


def formula(kind, x, gamma, beta, eps=None, axis=-1):
    wide = np.longdouble if x.dtype == np.float64 else np.float64
    x, gamma, beta = (values.astype(wide) for values in (x, gamma, beta))
    if kind == "softmax":
        weights = np.exp(x - x.max(axis, keepdims=True))
        return weights / weights.sum(axis, keepdims=True)
    if kind == "rmsnorm":
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + (1e-6 if eps is None else eps)) * gamma
    spread = np.sqrt(x.var(-1, keepdims=True) + (1e-5 if eps is None else eps))
    return (x - x.mean(-1, keepdims=True)) / spread * gamma + beta


def assert_close(kind, result, want, dtype):
    """A 16-bit result is rounded once. Otherwise a few roundings add up."""
    got, limits = host(result), ml_dtypes.finfo(dtype)
    assert (got.shape, got.dtype) == (want.shape, dtype)
    working = 16 * float(np.finfo(np.float64 if dtype == np.float64 else np.float32).eps)
    np.testing.assert_allclose(
        got.astype(want.dtype),
        want,
        rtol=working + float(limits.eps) / 2,
        atol=float(limits.smallest_subnormal) + (0 if kind == "softmax" else working),
    )


def check_norm(kind, shape, dtype, layout="C", **options):
    values = operands(shape, dtype)
    arrays = [laid_out(one, layout) for one in values]
    result = call(kind, *arrays, **options)
    assert_close(kind, result, formula(kind, *values, **options), dtype)
    return result


def layer(shape, width, dtype):
    rng = np.random.default_rng(shape)
    weight = rng.standard_normal((width, shape[-1])) / np.sqrt(max(shape[-1], 1))
    values = rng.standard_normal(shape), weight, rng.standard_normal(width)
    return [one.astype(dtype) for one in values]


def gelu(z, approximate="tanh"):
    if approximate == "none":
        return z * scipy.special.ndtr(z)
    return z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))


def check_linear(shape, width, dtype, layout="C", approximate="tanh"):
    values = layer(shape, width, dtype)
    arrays = [laid_out(one, layout) for one in values]
    got = host(ext.linear_bias_gelu(*arrays, approximate=approximate))
    x, weight, bias = (one.astype(np.float64) for one in values)
    want = gelu(x @ weight.T + bias, approximate)
    assert (got.shape, got.dtype) == (want.shape, dtype)
    tolerance = float(ml_dtypes.finfo(dtype).eps) * (1 if dtype.itemsize == 2 else 32)
    np.testing.assert_allclose(got.astype(np.float64), want, rtol=tolerance, atol=tolerance)
