"""Launches csrc/portable/random/sampling.h."""

import numpy as np

from ..._runtime.primitives.sampling import ATTEMPTS, Draw, Sampling
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.shapes import ceil_div
from .backend import KernelBackend


class GpuSampling(Sampling[KernelBackend]):
    def uniform(self, out: View, draw: Draw) -> None:
        self._launch("sample_uniform", out, draw)

    def normal(self, out: View, draw: Draw) -> None:
        self._launch("sample_normal", out, draw)

    def integers(self, out: View, draw: Draw, low: int, span: int) -> None:
        self._launch("sample_integers", out, draw, low % 2**64, span % 2**64, 2**64 % span)

    def _launch(self, name: str, out: View, draw: Draw, *parameters: int) -> None:
        backend = self.backend
        floating = out.dtype in dtypes.FLOATING
        lanes = 4 if out.dtype == dtypes.float32 else 2
        kernel = backend.kernel(
            "portable/random/sampling.h",
            name,
            GK_T=dtypes.c_type(out.dtype) if floating else f"u{8 * out.itemsize}",
            GK_FLOATING=floating,
            GK_LANES=lanes,
            GK_ATTEMPTS=ATTEMPTS,
        )
        groups = ceil_div(out.size, lanes * backend.group_size)
        groups = min(groups, backend.tuning.sampling.groups_per_unit * backend.compute_units)
        kernel(groups, backend.group_size, out, out.size, *map(np.uint64, (*draw, *parameters)))
