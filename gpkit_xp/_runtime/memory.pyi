from typing import Any

from .backend import Backend
from .runtime import Queue

class Buffer:
    nbytes: int
    shared: bool
    named_queue: Queue | None
    @property
    def address(self) -> int: ...
    @property
    def handle(self) -> Any: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Pool:
    caching: bool
    capacity: int
    limit: int
    in_use: int
    cached: int
    peak: int
    def __init__(self, backend: Backend, capacity: int, caching: bool) -> None: ...
    def adopt(self, address: int, nbytes: int, owner: object) -> Buffer: ...
    def reclaim(self) -> None: ...
    def trim(self) -> None: ...
