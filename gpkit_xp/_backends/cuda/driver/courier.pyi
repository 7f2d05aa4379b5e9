from typing import Any

from numpy.typing import NDArray

from ...._runtime.launch import Kernel
from ...._runtime.view import View

class Courier:
    def __init__(self, kernel: Kernel, context: int, words: int) -> None: ...
    def download(self, target: NDArray[Any], source: View) -> int | None: ...
