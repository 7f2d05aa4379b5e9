"""Fourier transforms on NumPy's pocketfft."""

from functools import partial

import numpy as np

from ..._runtime.backend import Backend
from ..._runtime.primitives.transforms import Transforms
from ..._runtime.view import View
from .hosted import on_host


class HostTransforms(Transforms[Backend]):
    """It serves any backend that can copy to and from the host."""

    def complex_to_complex(self, x: View, axes: tuple[int, ...], inverse: bool) -> View:
        function = partial(np.fft.ifftn, norm="forward") if inverse else partial(np.fft.fftn)
        return on_host(self.backend, "fft", partial(function, axes=axes), x)[0]

    def real_to_complex(self, x: View, axes: tuple[int, ...]) -> View:
        return on_host(self.backend, "rfft", partial(np.fft.rfftn, axes=axes), x)[0]

    def complex_to_real(self, x: View, axes: tuple[int, ...], n: int) -> View:
        sizes = [*(x.shape[axis] for axis in axes[:-1]), n]
        function = partial(np.fft.irfftn, s=sizes, axes=axes, norm="forward")
        return on_host(self.backend, "irfft", function, x)[0]
