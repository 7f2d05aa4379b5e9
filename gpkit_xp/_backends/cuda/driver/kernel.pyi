from ...._runtime.launch import Kernel
from ...._runtime.runtime import Runtime

class CudaKernel(Kernel):
    function: int
    def __init__(self, backend: Runtime, name: str, function: int, context: int) -> None: ...
