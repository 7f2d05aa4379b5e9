"""Facts about an OpenCL device."""

from ..._runtime.primitives.control import Control
from ..._runtime.view import View
from .backend import OpenCLBackend


class OpenCLControl(Control[OpenCLBackend]):
    def processors(self) -> int:
        return self.backend.compute_units

    def locate(self, view: View) -> tuple[int, int]:
        self.backend.wait()  # DLPack has no way to name an OpenCL queue
        return view.buffer.handle.int_ptr, view.offset
