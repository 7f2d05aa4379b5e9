from collections.abc import Sequence
from typing import Any

from .launch import Kernel
from .view import View

class Launch:
    def __init__(
        self, kernel: Kernel, grid: int, block: int, slots: Sequence[int], layout: bytes
    ) -> None: ...

class Plan:
    name: str
    def __init__(
        self, name: str, launches: Sequence[Launch] | None = None, scratch: Sequence[int] = ()
    ) -> None: ...
    def run(self, operands: list[Any]) -> None: ...

STORE_FIRST: Plan

def copy(target: View, source: View) -> None: ...
def fill(target: View, value: complex) -> None: ...
