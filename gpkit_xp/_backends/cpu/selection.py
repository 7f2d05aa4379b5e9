"""Stream compaction on NumPy."""

import numpy as np

from ..._runtime.backend import Backend
from ..._runtime.primitives.selection import Selection, Tally
from ..._runtime.view import View


class HostSelection(Selection[Backend]):
    def count(self, mask: View) -> Tally:
        return Tally(int(np.count_nonzero(mask.numpy())))

    def positions(self, mask: View, tally: Tally | None = None) -> View:
        return self.backend.from_numpy(np.flatnonzero(mask.numpy()).astype(np.int64, copy=False))

    def select(self, source: View, mask: View, tally: Tally | None = None) -> View:
        return self.backend.from_numpy(source.numpy()[mask.numpy()])

    def place(self, target: View, mask: View, values: View, tally: Tally) -> None:
        target.numpy()[mask.numpy()] = values.numpy()
