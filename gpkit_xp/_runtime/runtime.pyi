from collections.abc import Sequence
from typing import Any

from .._spec.dtypes import DType
from .memory import Pool
from .view import View

class Queue:
    handle: int
    owner: Any
    def __init__(self, handle: int, owner: object = None) -> None: ...

class Runtime:
    pool: Pool
    device: Any
    fuses: bool
    has_float64: bool
    launches: int
    compiles: int
    failure: str | None
    default_queue: Queue
    @property
    def queue(self) -> Queue: ...
    def set_queue(self, queue: Queue) -> Queue: ...
    def check(self) -> None: ...
    def empty(self, shape: Sequence[int], dtype: DType) -> View: ...
