from collections.abc import Sequence
from typing import Any

from .runtime import Runtime

class Kernel:
    backend: Any
    name: str
    def __init__(self, backend: Runtime, name: str) -> None: ...
    def __call__(
        self,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *args: object,
        shared: int = 0,
        nbytes: int | None = None,
    ) -> None: ...
