from collections.abc import Sequence
from typing import Any

from .launch import Kernel
from .view import Scalar, View

class Launch:
    def __init__(
        self,
        kernel: Kernel,
        groups: int,
        threads: int,
        arrays: Sequence[int | None],
        job: bytes,
        scalars: Sequence[tuple[int, int, int]],
    ) -> None: ...

class Step:
    def __init__(
        self,
        launches: Sequence[Launch],
        scratch: Sequence[int],
        outputs: Sequence[tuple[int, int | None]],
        inputs: list[int],
        inlined: list[int],
        done: list[int],
        summary: tuple[str, int, tuple[str, ...], bool],
    ) -> None: ...
    def run(self, target: View, source: View | Scalar, what: str) -> None: ...

class Plan:
    steps: tuple[Step, ...] | None
    tapes: tuple[Step, ...] | None
    draft: Any
    is_refused: bool
    runs: int
