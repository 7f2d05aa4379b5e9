from collections.abc import Callable, Sequence
from typing import Any, TypeVar, TypeVarTuple

from .._spec.dtypes import DType
from .lru import LruCache
from .memory import Pool
from .view import View

_Plan = TypeVar("_Plan")
_Arguments = TypeVarTuple("_Arguments")

class Queue:
    handle: int
    owner: Any
    def __init__(self, handle: int, owner: object = None) -> None: ...

class Runtime:
    pool: Pool
    device: Any
    fuses: bool
    has_float64: bool
    largest_buffer: int
    launches: int
    compiles: int
    builds_done: int
    next_pace: int
    failure: str | None
    default_queue: Queue
    plans: LruCache[Any]
    @property
    def queue(self) -> Queue: ...
    def set_queue(self, queue: Queue) -> Queue: ...
    def check(self) -> None: ...
    def plan_for(
        self, make: Callable[[*_Arguments], _Plan], /, *arguments: *_Arguments
    ) -> _Plan: ...
    def empty(self, shape: Sequence[int], dtype: DType) -> View: ...
