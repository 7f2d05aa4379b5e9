"""What most tests need: moving values to the default device and back."""

import contextlib

import numpy as np

import gpkit_xp as xp
from gpkit_xp import _core


def dev(values, dtype=None):
    """A new array on the default device that shares no memory with `values`."""
    return xp.asarray(np.array(values, dtype=dtype))


def host(x):
    """A NumPy snapshot of `x`."""
    return xp.extensions.to_numpy(x)


def same(x, expected, dtype=None):
    """Assert equal shape, dtype and values; NaN equals NaN."""
    np.testing.assert_array_equal(host(x), np.asarray(expected, dtype), strict=True)


@contextlib.contextmanager
def fusion(setting):
    """Run a block as if GPKIT_FUSION had this value."""
    previous = _core.set_fusion(setting)
    try:
        yield
    finally:
        _core.set_fusion(previous)


def counter(name):
    """The value of one of `counters` on the default device."""
    return xp.extensions.counters(xp.__array_namespace_info__().default_device())[name]
