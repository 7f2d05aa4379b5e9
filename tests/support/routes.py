"""For the tests that cross a threshold of the tuning record, and see which route ran.

Such a test takes its sizes from the record that `lower` returns, so it holds for any values.
"""

from unittest import mock

import numpy as np
import pytest

import gpkit_xp as xp
from gpkit_xp._backends import get_backend

HALVES = ("float16", "bfloat16")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
REAL = INTEGERS + FLOATS + HALVES
NUMERIC = REAL + COMPLEX
EVERY = ("bool", *NUMERIC)


def _case(name, kinds, *mode):
    dtype = np.dtype(getattr(xp.extensions, name, name))
    return pytest.param(dtype, *mode, id="-".join((name, *mode)), marks=pytest.mark.devices(*kinds))


def _kinds(name, cuda, opencl):
    return [kind for kind, names in (("cuda", cuda), ("opencl", opencl)) if name in names]


def dtypes(cuda=(), opencl=()):
    """Give a test each of these as its `dtype`, on that kind of device."""
    names = dict.fromkeys((*cuda, *opencl))
    return pytest.mark.parametrize("dtype", [_case(x, _kinds(x, cuda, opencl)) for x in names])


def cases(cuda=(), opencl=(), real=None):
    """Like `dtypes`, with the thresholds that the test passes to `lower`.

    On `cuda` it runs at the real thresholds too: in every dtype, or where that takes large arrays,
    in those of `real`.
    """
    names = dict.fromkeys((*cuda, *opencl))
    lowered = [_case(name, _kinds(name, cuda, opencl), "lowered") for name in names]
    as_they_are = [_case(name, ["cuda"], "real") for name in (cuda if real is None else real)]
    return pytest.mark.parametrize(("dtype", "lower"), lowered + as_they_are, indirect=["lower"])


def hardware():
    """The compute units of the default device, and the threads of its groups."""
    backend = get_backend(None)
    return backend.compute_units, backend.group_size


def tuning():
    """The tuning record of the default device."""
    return get_backend(None).tuning


class Route:
    """What one call ran on the default device, as `explain` saw it, and what it returned."""

    def __init__(self, function, *arguments, **options):
        backend = get_backend(None)
        backend.plans.clear()  # a plan that is kept does not ask for its kernels again
        with (
            mock.patch.object(
                backend, "generated_kernel", wraps=backend.generated_kernel
            ) as kernel,
            xp.extensions.explain() as self.report,
        ):
            self.result = function(*arguments, **options)
        self._requests = kernel.call_args_list
        self.names = [step.name for step in self.report.kernels]

    def among(self, *names):
        """Those of `names` that ran, in order and with repeats."""
        return [name for name in self.names if name in names]

    def first(self, *names):
        """The first of `names` that ran, or None."""
        return next(iter(self.among(*names)), None)

    def macros(self, name):
        """What the first kernel of this name was built with."""
        assert name in self.names
        source = next(request.args[0] for request in self._requests if name in request.args)
        return dict(source.defines)

    def nbytes(self, name):
        """The size of the arrays that the first kernel of this name was given."""
        return self.report.kernels[self.names.index(name)].nbytes
