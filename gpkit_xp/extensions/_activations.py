"""Activation functions. They are rows of the op table, so they fuse like any elementwise op."""

from .._core import Array, unary
from .._spec.ops import OP

__all__ = ["gelu", "relu", "rsqrt", "sigmoid"]


def gelu(x: Array, /) -> Array:
    """Return the tanh form of GELU: `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)))`.

    `x` must be real floating-point. The negative tail keeps its relative accuracy, and `-inf`
    gives `-0.0`.

    >>> round(float(xp.extensions.gelu(xp.asarray(1.0))), 4)
    0.8412
    """
    return unary(OP["gelu"], x)


def relu(x: Array, /) -> Array:
    """Return `x` where it is positive or NaN, and zero elsewhere. `x` must be real-valued.

    >>> float(xp.extensions.relu(xp.asarray(-2.0)))
    0.0
    """
    return unary(OP["relu"], x)


def sigmoid(x: Array, /) -> Array:
    """Return `1 / (1 + exp(-x))`, without overflow. `x` must be real floating-point.

    >>> float(xp.extensions.sigmoid(xp.asarray(0.0)))
    0.5
    """
    return unary(OP["sigmoid"], x)


def rsqrt(x: Array, /) -> Array:
    """Return `1 / sqrt(x)`. `x` must be real floating-point.

    >>> round(float(xp.extensions.rsqrt(xp.asarray(4.0))), 6)
    0.5
    """
    return unary(OP["rsqrt"], x)
