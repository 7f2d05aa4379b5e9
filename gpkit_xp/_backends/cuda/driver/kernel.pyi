from collections import deque

from ...._runtime.launch import Kernel
from ...._runtime.runtime import Runtime

class Module:
    handle: int
    def __init__(self, handle: int, unused: deque[int], starts_early: bool) -> None: ...

class CudaKernel(Kernel):
    function: int
    def __init__(
        self, backend: Runtime, name: str, function: int, context: int, module: Module
    ) -> None: ...
