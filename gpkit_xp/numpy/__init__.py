"""NumPy's interface on the same arrays, devices and fusion: `import gpkit_xp.numpy as np`."""

import importlib as _importlib
import typing as _typing

from .. import __array_api_version__ as __array_api_version__
from .. import __version__ as __version__
from . import _methods, _opt_einsum
from . import fft as fft
from . import lib as lib
from . import linalg as linalg
from ._bits import *
from ._calculus import *
from ._conversion import *
from ._convolution import *
from ._data_types import *
from ._diagonals import *
from ._editing import *
from ._einsum import *
from ._elementwise import *
from ._grids import *
from ._histograms import *
from ._host_data import *
from ._host_functions import *
from ._indexing import *
from ._joining import *
from ._making import *
from ._matmul import *
from ._nan_reductions import *
from ._ndarray import ndarray as ndarray
from ._padding import *
from ._partitions import *
from ._polynomials import *
from ._products import *
from ._quantiles import *
from ._reductions import *
from ._sets import *
from ._shaping import *
from ._sorting import *
from ._statistics import *
from ._ufunc import *
from ._ufuncs import *

_methods.install(globals())
_opt_einsum.register()

# Submodules, and where each is imported from on its first use.
_LOADED_ON_USE = {
    "emath": "numpy.lib.scimath",
    "extensions": "gpkit_xp.extensions",
    "special": "gpkit_xp.numpy.special",
    "random": "gpkit_xp.numpy.random",
    "testing": "gpkit_xp.numpy.testing",
    "typing": "numpy.typing",
}

if _typing.TYPE_CHECKING:
    from . import random as random
else:
    __all__ = [name for name in globals() if not name.startswith("_")]

    def __getattr__(name: str) -> object:
        if name in _LOADED_ON_USE:
            return _importlib.import_module(_LOADED_ON_USE[name])
        message = f"module {__name__!r} has no attribute {name!r}"
        if name in _importlib.import_module("numpy").__all__:
            message += f"; numpy.{name} works on the host, where x.get() puts an array"
        raise AttributeError(message)


def __dir__() -> list[str]:
    return [*{*globals(), *_LOADED_ON_USE}]
