"""Stream compaction on NumPy."""

import numpy as np

from ..._runtime.backend import Backend
from ..._runtime.primitives.selection import Selection
from ..._runtime.view import View


class HostSelection(Selection[Backend]):
    def positions(self, mask: View) -> View:
        return self.backend.from_numpy(np.flatnonzero(mask.numpy()).astype(np.int64, copy=False))

    def select(self, source: View, mask: View) -> View:
        return self.backend.from_numpy(source.numpy()[mask.numpy()])
