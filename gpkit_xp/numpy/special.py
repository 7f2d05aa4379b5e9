"""The functions of `gpkit_xp.special`, for anything that `asarray` takes, and with `out`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from ..extensions import _special
from ._arguments import ArrayLike, as_operands, finish, ndarray, to_strict

__all__ = [
    "betainc", "betaincc", "betaln", "boxcox", "chdtr", "chdtrc", "entr", "erf", "erfc", "erfcx",
    "erfinv", "expit", "exprel", "fdtr", "fdtrc", "gamma", "gammainc", "gammaincc", "gammaln", "i0",
    "i0e", "i1", "i1e", "j0", "j1", "kl_div", "log_ndtr", "logit", "ndtr", "ndtri", "psi",
    "rel_entr", "stdtr", "stdtrit", "xlog1py", "xlogy",
]  # fmt: skip


def _adapted(function: Callable[..., Any]) -> Callable[..., ndarray]:
    name = function.__name__

    @wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def call(*operands: ArrayLike, out: ndarray | None = None) -> ndarray:
        if set(map(type, operands)) != {ndarray}:
            operands = tuple(as_operands(*operands))
        result = function(*[to_strict(x) if type(x) is ndarray else x for x in operands])
        return finish(name, result, out)

    return call


betainc = _adapted(_special.betainc)
betaincc = _adapted(_special.betaincc)
betaln = _adapted(_special.betaln)
boxcox = _adapted(_special.boxcox)
chdtr = _adapted(_special.chdtr)
chdtrc = _adapted(_special.chdtrc)
entr = _adapted(_special.entr)
erf = _adapted(_special.erf)
erfc = _adapted(_special.erfc)
erfcx = _adapted(_special.erfcx)
erfinv = _adapted(_special.erfinv)
expit = _adapted(_special.expit)
exprel = _adapted(_special.exprel)
fdtr = _adapted(_special.fdtr)
fdtrc = _adapted(_special.fdtrc)
gamma = _adapted(_special.gamma)
gammainc = _adapted(_special.gammainc)
gammaincc = _adapted(_special.gammaincc)
gammaln = _adapted(_special.gammaln)
i0 = _adapted(_special.i0)
i0e = _adapted(_special.i0e)
i1 = _adapted(_special.i1)
i1e = _adapted(_special.i1e)
j0 = _adapted(_special.j0)
j1 = _adapted(_special.j1)
kl_div = _adapted(_special.kl_div)
log_ndtr = _adapted(_special.log_ndtr)
logit = _adapted(_special.logit)
ndtr = _adapted(_special.ndtr)
ndtri = _adapted(_special.ndtri)
psi = _adapted(_special.psi)
rel_entr = _adapted(_special.rel_entr)
stdtr = _adapted(_special.stdtr)
stdtrit = _adapted(_special.stdtrit)
xlog1py = _adapted(_special.xlog1py)
xlogy = _adapted(_special.xlogy)
