"""SciPy's special functions, under its names. They fuse, and SciPy finds them here by itself."""

from ._spec.errors import allow_extra as _allow_extra
from .extensions._special import (
    betainc,
    betaincc,
    betaln,
    boxcox,
    chdtr,
    chdtrc,
    entr,
    erf,
    erfc,
    erfcx,
    erfinv,
    expit,
    exprel,
    fdtr,
    fdtrc,
    gamma,
    gammainc,
    gammaincc,
    gammaln,
    i0,
    i0e,
    i1,
    i1e,
    j0,
    j1,
    kl_div,
    log_ndtr,
    logit,
    ndtr,
    ndtri,
    psi,
    rel_entr,
    stdtr,
    stdtrit,
    xlog1py,
    xlogy,
)

__all__ = [
    "betainc", "betaincc", "betaln", "boxcox", "chdtr", "chdtrc", "entr", "erf", "erfc", "erfcx",
    "erfinv", "expit", "exprel", "fdtr", "fdtrc", "gamma", "gammainc", "gammaincc", "gammaln", "i0",
    "i0e", "i1", "i1e", "j0", "j1", "kl_div", "log_ndtr", "logit", "ndtr", "ndtri", "psi",
    "rel_entr", "stdtr", "stdtrit", "xlog1py", "xlogy",
]  # fmt: skip

_allow_extra(ImportError, "gpkit_xp.special", "this module", "call scipy.special instead")
