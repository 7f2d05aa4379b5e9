"""What the compiler knows of a device."""

from typing import NamedTuple

from .._runtime.tuning.compiler import FoldTuning, FusionTuning, TapeTuning


class Target(NamedTuple):
    """The limits of a device's kernels, and the tuning for its architecture."""

    threads: int  # in a group
    local_memory: int  # bytes of group memory that a kernel may declare
    parameter_bytes: int  # that a kernel may take
    array_bytes: int  # of those, for each array
    fusion: FusionTuning
    folds: FoldTuning
    tapes: TapeTuning
