"""Activation functions. They are rows of the op table, so they fuse like any elementwise op."""

from typing import Literal, TypeVar

from .._core import BaseArray
from .._core.array import unary_of_kind
from .._spec.ops import OP
from ._operands import gelu_op

__all__ = ["gelu", "relu", "rsqrt", "sigmoid"]

Kind = TypeVar("Kind", bound=BaseArray)


def gelu(x: Kind, /, *, approximate: Literal["tanh", "none"] = "tanh") -> Kind:
    """Return the GELU of each element.

    The tanh form is `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)))`. With
    `approximate="none"` it is the exact one, `x / 2 * (1 + erf(x / sqrt(2)))`.

    `x` must be real floating-point. The negative tail keeps its relative accuracy, and `-inf`
    gives `-0.0`.

    >>> round(float(xp.extensions.gelu(xp.asarray(1.0))), 4)
    0.8412
    >>> round(float(xp.extensions.gelu(xp.asarray(1.0), approximate="none")), 4)
    0.8413
    """
    return unary_of_kind(OP[gelu_op("gelu", approximate)], x)


def relu(x: Kind, /) -> Kind:
    """Return `x` where it is positive or NaN, and zero elsewhere. `x` must be real-valued.

    >>> float(xp.extensions.relu(xp.asarray(-2.0)))
    0.0
    """
    return unary_of_kind(OP["relu"], x)


def sigmoid(x: Kind, /) -> Kind:
    """Return `1 / (1 + exp(-x))`, without overflow. `x` must be real floating-point.

    >>> float(xp.extensions.sigmoid(xp.asarray(0.0)))
    0.5
    """
    return unary_of_kind(OP["sigmoid"], x)


def rsqrt(x: Kind, /) -> Kind:
    """Return `1 / sqrt(x)`. `x` must be real floating-point.

    >>> round(float(xp.extensions.rsqrt(xp.asarray(4.0))), 6)
    0.5
    """
    return unary_of_kind(OP["rsqrt"], x)
