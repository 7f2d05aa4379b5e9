"""The special functions, at a million elements and at 64 million."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import gpkit_xp
from gpkit_xp._core import Array

from .. import data
from ..case import Case, Function, Group, Sizes

# Each operand is uniform in one of these ranges, so that neighbouring threads take different paths.
LINE, WIDE, UNIT, POSITIVE, DEGREES = (-5, 5), (-20, 20), (1e-3, 0.999), (0.1, 20), (1, 100)
OPERANDS = {
    **dict.fromkeys(("erf", "erfc", "ndtr", "log_ndtr", "expit", "exprel"), (LINE,)),
    **dict.fromkeys(("erfinv", "ndtri", "logit", "entr"), (UNIT,)),
    **dict.fromkeys(("erfcx", "gamma", "gammaln", "psi"), (POSITIVE,)),
    **dict.fromkeys(("i0", "i0e", "i1", "i1e", "j0", "j1"), (WIDE,)),
    **dict.fromkeys(("rel_entr", "kl_div", "xlogy", "xlog1py", "betaln"), (POSITIVE, POSITIVE)),
    **dict.fromkeys(("gammainc", "gammaincc", "chdtr", "chdtrc"), (POSITIVE, POSITIVE)),
    **dict.fromkeys(("betainc", "betaincc"), (POSITIVE, POSITIVE, UNIT)),
    **dict.fromkeys(("fdtr", "fdtrc"), (POSITIVE, DEGREES, (0.1, 5))),
    "boxcox": (POSITIVE, (-2, 2)),
    "stdtr": (DEGREES, LINE),
}
IN_TORCH = (
    "entr", "erf", "erfc", "erfcx", "erfinv", "expit", "gammainc", "gammaincc", "gammaln", "i0",
    "i0e", "i1", "i1e", "j0", "j1", "log_ndtr", "logit", "ndtr", "ndtri", "psi", "xlog1py", "xlogy",
)  # fmt: skip
TORCH_NAMES = {"j0": "bessel_j0", "j1": "bessel_j1"}


def _operands(name: str, length: int, dtype: data.DType) -> list[Array]:
    return [
        low + (high - low) * data.uniform((length,), dtype, seed)
        for seed, (low, high) in enumerate(OPERANDS[name])
    ]


def _own(name: str) -> Function:
    return lambda library, *operands: getattr(library.special, name)(*operands)


def _in_module(module: str, name: str) -> Function:
    found: list[Function] = []

    def call(_: Any, *operands: Any) -> Any:
        if not found:  # a peer is imported only if it runs
            found.append(getattr(importlib.import_module(module), name))
        return found[0](*operands)

    return call


def _in_cupy(name: str) -> Function:
    """CuPy lacks two of the functions, which SciPy then composes as here."""
    betainc = _in_module("cupyx.scipy.special", "betainc")

    def stdtr(cupy: Any, df: Any, t: Any) -> Any:
        tail = betainc(cupy, df / 2, 0.5, df / (t**2 + df)) / 2
        return cupy.where(t < 0, tail, 1 - tail)

    composed = {"betaincc": lambda cupy, a, b, x: betainc(cupy, b, a, 1 - x), "stdtr": stdtr}
    return composed.get(name) or _in_module("cupyx.scipy.special", name)


def cases(size: Sizes) -> Iterator[Case]:
    for dtype in (gpkit_xp.float32, gpkit_xp.float64):
        for label, length in (("1M", size.length(2**20)), ("64M", size.vec[0])):
            for name in OPERANDS:
                yield Case(
                    name,
                    inputs=partial(_operands, name, length, dtype),
                    run=_own(name),
                    native={
                        "numpy": _in_module("scipy.special", name),
                        "cupy": _in_cupy(name),
                        "torch": _own(TORCH_NAMES.get(name, name)) if name in IN_TORCH else None,
                    },
                    # CuPy's composed stdtr keeps half of its digits near t = 0.
                    tolerance=2e-3 if dtype == gpkit_xp.float32 else 1e-6,
                    section=f"{dtype} {label}",
                )


GROUP = Group(cases, peers=("cupy", "torch"), rate="bandwidth")
