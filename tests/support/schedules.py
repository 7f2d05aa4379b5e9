"""What the compiler would make of pending work on a Hopper GPU. Nothing runs."""

import numpy as np

import gpkit_xp as xp
from gpkit_xp._compiler.graph import decode
from gpkit_xp._compiler.plan import plan_steps
from gpkit_xp._compiler.target import Target
from gpkit_xp._core import unwrap
from gpkit_xp._core.flushing import key_of
from gpkit_xp._runtime.tuning import HOPPER

TARGET = Target(256, 132, 48 << 10, 4096, 8, True, HOPPER)


def stored(*shape, dtype=np.float32):
    """An array whose values nothing will read."""
    return xp.empty(shape, dtype=np.dtype(dtype))


def steps_for(*arrays, target=TARGET):
    return plan_steps(decode(key_of([unwrap(x) for x in arrays])), target)


def calls_for(*arrays):
    return [call for step in steps_for(*arrays) for call in step.calls]
