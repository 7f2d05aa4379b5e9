"""Instantiates csrc/portable/fold/folds.h for one fold and dtype, so a kernel can hold several."""

import re
from functools import lru_cache

import numpy as np

from .._spec import dtypes, folds
from .._spec.dtypes import DType, c_type
from . import sources
from .render import render_cast, render_op

_DEFINED = re.compile(r"^#define (\w+)", re.MULTILINE)
_DECLARED = re.compile(r"^GK_(?:FN|COLD) \w+ (gk_\w+)\(", re.MULTILINE)


def suffix_of(fold: str, element: DType, result: DType) -> str:
    """Return what ends the names of the fold's state and functions, as in `gk_push_<suffix>`."""
    return f"{fold}_{c_type(element)}_{c_type(result)}"


@lru_cache(maxsize=256)
def render_fold(name: str, element: DType, result: DType, has_lanes: bool) -> str:
    """Define the fold's state and functions; with `has_lanes`, also those that merge threads'."""
    fold, suffix = folds.TABLE[folds.FOLD[name]], suffix_of(name, element, result)
    value = dtypes.int64 if fold.result == folds.INDEX else element
    floats = element in dtypes.FLOATING
    lowest, highest = _limits(element)
    text = sources.macros(
        {
            f"GK_FOLD_{name}": 1,
            "GK_T": c_type(element),
            "GK_REAL": c_type(divisor_dtype(element)),
            "GK_VALUE": c_type(value),
            "GK_FLOATS": floats,
            "GK_COMPLEX": element in dtypes.COMPLEX,
            "GK_DOUBLE": element in dtypes.DOUBLE,
            "GK_LOWEST": lowest,
            "GK_HIGHEST": highest,
        }
    )
    text += sources.read("portable/fold/folds.h")
    text += sources.read("portable/fold/lanes.h") if has_lanes else ""
    names = "|".join({"gk_state", "gk_parts", "gk_combine", *_DECLARED.findall(text)})
    text = re.sub(rf"\b({names})\b", rf"\1_{suffix}", text)
    text += "".join(f"#undef {macro}\n" for macro in dict.fromkeys(_DEFINED.findall(text)))
    combine = render_op(f"gk_combine_{suffix}", fold.combine, element) if fold.combine else ""
    return render_cast(f"gk_round_{suffix}", value, result) + combine + text


def divisor_dtype(element: DType) -> DType:
    """Return the dtype of what `gk_finish` divides by."""
    return dtypes.float64 if element in dtypes.DOUBLE else dtypes.float32


def divisor(element: DType, length: int, correction: float) -> bytes:
    """Return what `gk_finish` divides by."""
    count = length - correction if length > correction else np.nan
    return np.array(min(count, 3e38), divisor_dtype(element)).tobytes()


def _limits(dtype: DType) -> tuple[str, str]:
    if dtype not in dtypes.INTEGER:
        return "(-GK_INFINITY)", "GK_INFINITY"
    info = np.iinfo(dtype)
    return f"((GK_T){info.min % 2**64}UL)", f"((GK_T){info.max}UL)"
