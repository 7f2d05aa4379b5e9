"""Facts about the host."""

import os

from ..._runtime.backend import Backend
from ..._runtime.primitives.control import Control
from ..._spec.dtypes import DType


class HostControl(Control[Backend]):
    def processors(self) -> int:
        return os.cpu_count() or 1

    def alignment(self, dtype: DType) -> int:
        return dtype.alignment
