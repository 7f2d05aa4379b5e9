"""Instantiates the templates of csrc/portable/maths/, one function and one type at a time.

OpenCL C has neither templates nor overloading, and build time grows with the source. So a kernel
gets a copy of just the functions that it calls, each with its type at the end of its name.
"""

import math
import re
from functools import cache

import numpy as np

from .._spec import dtypes
from .._spec.dtypes import DType
from . import sources

_FUNCTION = re.compile(r"^GK_(?:FN|COLD) \w+ (gk_\w+)\(.*?^}$", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r" *//.*")
_TOKEN = re.compile(r"\d+\.\d+(?:e[-+]?\d+)?|\w+")
_SPECIAL = ("elementary", "error", "gamma", "bessel", "tails", "complex")


@cache
def _templates(topic: str) -> dict[str, str]:
    text = _COMMENT.sub("", sources.read(f"portable/maths/{topic}.h"))
    return {match[1]: match[0] for match in _FUNCTION.finditer(text)}


class Library:
    """The functions of some of the headers, for one type.

    The first topic that has a function gives it, and a header is read only once a search reaches
    it. `words` replaces the placeholders, `suffix` ends each function's name, and `literal` ends
    each floating-point literal.
    """

    def __init__(
        self, topics: tuple[str, ...], words: dict[str, str], suffix: str = "", literal: str = ""
    ) -> None:
        self._topics = topics
        self._words = words
        self._suffix = suffix
        self._literal = literal

    def expand(self, code: str, needed: dict[str, str]) -> str:
        """Return `code` for this type, and add the functions that it calls to `needed`.

        `needed` maps names to definitions, callees first.
        """
        for name in _TOKEN.findall(code):
            if name.startswith("gk_") and name + self._suffix not in needed:
                self._define(name, needed)
        return _TOKEN.sub(self._replace, code)

    def _define(self, name: str, needed: dict[str, str]) -> None:
        template = next(found[name] for found in map(_templates, self._topics) if name in found)
        head, _, body = template.partition("{")
        text = _TOKEN.sub(self._replace, head) + "{" + self.expand(body, needed)
        instance = name + self._suffix
        # Several generated functions may share a translation unit.
        guard = f"HAVE_{instance}"
        needed[instance] = f"#ifndef {guard}\n#define {guard}\n{text}\n#endif\n"

    def _replace(self, match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("gk_"):
            return token + self._suffix
        return token + self._literal if "." in token else self._words.get(token, token)


@cache
def conversions() -> Library:
    """Return the conversions, which are not templates."""
    return Library(("convert",), {})


@cache
def library(dtype: DType) -> Library:
    """Return the functions whose operands are stored as `dtype`."""
    name = dtypes.c_type(dtype)
    if dtype in dtypes.HALF:
        infinity = hex(np.array(math.inf, dtype).view(np.uint16).item())
        return Library(("half",), {"T": name, "T_INF": infinity}, f"_{name}")
    if dtype in dtypes.FLOATING:
        return _floating(dtype)
    words = {
        "T": name,
        "U": "u64" if dtype.itemsize == 8 else "u32",
        "T_SIGNED": "true" if dtype in dtypes.SIGNED else "false",
    }
    return Library(("integer",), words, f"_{name}")


def _floating(dtype: DType) -> Library:
    real = dtypes.real_of(dtype)
    limits, bits = np.finfo(real), 8 * real.itemsize
    literal = "f" if bits == 32 else ""
    constants = {
        "R_MAX": limits.max,
        "R_TINY": limits.smallest_normal,
        "R_EPS": limits.eps,
        "R_ROOT_EPS": math.sqrt(limits.eps),
        "R_LOG_MAX": math.floor(math.log(limits.max)),
        "R_LN2": math.log(2),
        "R_PI": math.pi,
        "R_HALF_PI": math.pi / 2,
        "R_ROOT_HALF": math.sqrt(0.5),
    }
    words = {name: f"{float(value)!r}{literal}" for name, value in constants.items()}
    for name, value in (("R_INF", math.inf), ("R_NAN", math.nan)):
        words[name] = f"GK_F{bits}_OF({np.array(value, real).view(f'u{real.itemsize}').item():#x})"
    words |= {
        "T": dtypes.c_type(dtype),
        "R": f"f{bits}",
        "C": f"c{2 * bits}",
        "U": f"u{bits}",
        "R_BITS": f"GK_F{bits}_BITS",
        "R_OF": f"GK_F{bits}_OF",
    }
    common = ("single", "real", "complex") if bits == 32 else ("real", "complex")
    special = [f"special/{topic}" for topic in (*_SPECIAL, f"fits_f{bits}")]
    return Library((*common, *special), words, f"_f{bits}", literal)
