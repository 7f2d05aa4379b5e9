from typing import Any

from numpy.typing import NDArray

from ...._runtime.tuning.algorithms import TransferTuning

class Copier:
    def __init__(self, context: int, cores: int, tuning: TransferTuning) -> None: ...
    def upload(self, target: int, source: NDArray[Any], stream: int) -> int: ...
    def download(self, target: NDArray[Any], source: int, stream: int) -> int: ...
