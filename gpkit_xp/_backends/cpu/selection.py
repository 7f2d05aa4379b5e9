"""Stream compaction on NumPy."""

import numpy as np

from ..._runtime.backend import Backend
from ..._runtime.primitives.selection import Selection, Tally
from ..._runtime.view import View
from .hosted import on_host, report


class HostSelection(Selection[Backend]):
    def count(self, mask: View) -> Tally:
        return Tally(int(np.count_nonzero(mask.numpy())))

    def positions(self, mask: View, tally: Tally | None = None) -> View:
        return on_host(self.backend, "nonzero", np.flatnonzero, mask)[0]

    def select(self, source: View, mask: View, tally: Tally | None = None) -> View:
        self.backend.calling()
        chosen = source.numpy()[mask.numpy()]
        report("select", mask, chosen, chosen)
        return self.backend.from_numpy(chosen)

    def place(self, target: View, mask: View, values: View, tally: Tally) -> None:
        self.backend.calling()
        target.numpy()[mask.numpy()] = values.numpy()
        report("place", mask, values, values)
