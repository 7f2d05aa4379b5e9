"""The array, its views, and what is pending and when it runs."""

from .array import (
    Array,
    BaseArray,
    as_strict,
    assign,
    backend_of,
    binary,
    cast,
    empty,
    evaluate,
    for_read,
    for_write,
    full,
    ternary,
    unary,
    unwrap,
    wrap,
)
from .flushing import flush, set_fusion
from .reduction import reduce
from .shaping import reshape

__all__ = [
    "Array",
    "BaseArray",
    "as_strict",
    "assign",
    "backend_of",
    "binary",
    "cast",
    "empty",
    "evaluate",
    "flush",
    "for_read",
    "for_write",
    "full",
    "reduce",
    "reshape",
    "set_fusion",
    "ternary",
    "unary",
    "unwrap",
    "wrap",
]
