from typing import Any

from numpy.typing import NDArray

from .._runtime.view import View
from .._spec.dtypes import DType

VERSION: tuple[int, int]

class Tensor:
    address: int
    device: tuple[int, int]
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    exporter: Any
    readonly: bool
    copied: bool
    def __init__(self, capsule: object) -> None: ...

def collect() -> None: ...
def export_download(values: NDArray[Any], versioned: bool) -> object: ...
def export(
    owner: object,
    view: View,
    data: int,
    byte_offset: int,
    device: tuple[int, int],
    versioned: bool,
    copied: bool,
) -> object: ...
