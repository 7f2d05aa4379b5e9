"""What the compiler knows of a device."""

from typing import NamedTuple

from .._runtime.tuning import Tuning
from .._runtime.tuning.algorithms import ScanTuning
from .._runtime.tuning.compiler import FoldTuning, FusionTuning, MapTuning, TapeTuning


class Target(NamedTuple):
    """The limits of a device's kernels, and the tuning for its architecture."""

    threads: int  # in a group
    units: int  # compute units
    local_memory: int  # bytes of group memory that a kernel may declare
    parameter_bytes: int  # that a kernel may take
    array_bytes: int  # of those, for each array
    is_cuda: bool
    tuning: Tuning

    @property
    def fusion(self) -> FusionTuning:
        return self.tuning.fusion

    @property
    def maps(self) -> MapTuning:
        return self.tuning.map

    @property
    def folds(self) -> FoldTuning:
        return self.tuning.fold

    @property
    def scans(self) -> ScanTuning:
        return self.tuning.scan

    @property
    def tapes(self) -> TapeTuning:
        return self.tuning.tape
