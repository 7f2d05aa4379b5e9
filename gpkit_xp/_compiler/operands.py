"""Writes the C that tells a map or reduce kernel about its operands and its expression.

csrc/portable/map/index.h and folds.h list what these definitions mean.
"""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._runtime.expression import Expression
from .._spec import dtypes, folds
from .._spec.dtypes import DType, c_type
from .._spec.folds import Fold
from .render import render, render_cast, render_op


class Access(IntEnum):
    """How an operand walks the axis along which neighbouring threads lie."""

    FLAT = 0
    UNIT = 1
    REPEAT = 2
    STRIDED = 3
    TRANSPOSED = 4


class Variant(NamedTuple):
    """All that the source of a kernel depends on. Lengths and scalars are arguments instead."""

    expression: Expression
    accesses: tuple[Access, ...]  # of the outputs that the kernel maps to, then of the inputs
    ndim: int
    wide: bool
    vector: int  # elements in a vector
    unroll: int  # vectors, or in a tile elements, that a thread loads at once
    batch: int  # single elements that a thread loads at once
    fold: Fold | None = None
    kept: int = 0


def _macros(values: dict[str, object]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in values.items())


def _limits(dtype: DType) -> tuple[str, str]:
    if dtype not in dtypes.INTEGER:
        return "(-GK_INFINITY)", "GK_INFINITY"
    info = np.iinfo(dtype)
    return f"((GK_T){info.min % 2**64}UL)", f"((GK_T){info.max}UL)"


@lru_cache(maxsize=256)
def fold_preamble(fold: Fold, element: DType, result: DType, wide: bool) -> str:
    """Return the definitions for folding elements of one dtype into results of another."""
    value = dtypes.int64 if fold.result == folds.INDEX else element
    floats = element in dtypes.FLOATING
    lowest, highest = _limits(element)
    source = _macros(
        {
            f"GK_FOLD_{fold.name}": 1,
            "GK_WIDE": int(wide),
            "GK_T": c_type(element),
            "GK_REAL": c_type(dtypes.real_of(element)) if floats else "f32",
            "GK_VALUE": c_type(value),
            "GK_RESULT": c_type(result),
            "GK_FLOATS": int(floats),
            "GK_COMPLEX": int(element in dtypes.COMPLEX),
            "GK_DOUBLE": int(element in dtypes.DOUBLE),
            "GK_LOWEST": lowest,
            "GK_HIGHEST": highest,
        }
    )
    source += render_cast("gk_round", value, result)
    if fold.combine:
        source += render_op("gk_combine", fold.combine, element)
    return source


@lru_cache(maxsize=1024)
def preamble(variant: Variant) -> str:
    """Return the definitions for the operands and the expression of `variant`."""
    expression = variant.expression
    outputs = () if variant.fold else expression.output_dtypes
    arrays = [
        f"X({k}, {c_type(dtype)}, GK_{access.name}, gk_bits{dtype.itemsize * variant.vector})"
        for k, (dtype, access) in enumerate(
            zip((*outputs, *expression.inputs), variant.accesses, strict=True)
        )
    ]
    arguments = [
        *(f"IN({k})" for k in range(len(outputs), len(arrays))),
        *(f"s{k}" for k in range(len(expression.scalars))),
        *(f"&OUT({k})" for k in range(len(expression.outputs))),
    ]
    scalars = (f"X({k}, {c_type(dtype)})" for k, dtype in enumerate(expression.scalars))
    macros: dict[str, object] = {
        "GK_NDIM": variant.ndim,
        "GK_OPERANDS": max(len(arrays), 1),
        "GK_V": variant.vector,
        "GK_U": variant.unroll,
        "GK_BATCH": variant.batch,
        "GK_OUTPUTS(X)": " ".join(arrays[: len(outputs)]),
        "GK_INPUTS(X)": " ".join(arrays[len(outputs) :]),
        "GK_SCALARS(X)": " ".join(scalars),
        "GK_EVAL(IN, OUT)": f"gk_eval({', '.join(arguments)})",
    }
    macros |= {"GK_KEPT": variant.kept} if variant.fold else {"GK_WIDE": int(variant.wide)}
    return _macros(macros) + render("gk_eval", expression)
