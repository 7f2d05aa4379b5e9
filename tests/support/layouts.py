"""The same values in each kind of memory layout, for the tests of products and layers."""

import numpy as np
from helpers import dev

import gpkit_xp as xp

LAYOUTS = ("C", "F", "offset", "padded", "stepped", "reversed")


def laid_out(values, layout):
    """`values` on the default device. What lies between the elements would spoil any result."""
    if layout == "C":
        return dev(values)
    if layout == "F":
        return xp.permute_dims(dev(values.T.copy()), tuple(reversed(range(values.ndim))))
    if layout == "reversed":
        return dev(np.flip(values))[(slice(None, None, -1),) * values.ndim]
    filler = 99 if values.dtype.kind in "iu" else np.nan
    if layout == "offset":
        base = np.full(values.size + 1, filler, values.dtype)
        base[1:] = values.ravel()
        return xp.reshape(dev(base)[1:], values.shape)
    if layout == "padded":
        shape, key = [n + 8 for n in values.shape], tuple(slice(0, n) for n in values.shape)
    else:
        shape, key = [2 * n for n in values.shape], (slice(None, None, 2),) * values.ndim
    base = np.full(shape, filler, values.dtype)
    base[key] = values
    return dev(base)[key]
