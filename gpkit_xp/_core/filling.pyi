from typing import Any

from .._runtime.backend import Backend
from .._spec.dtypes import DType
from .array import Array

def scalar_dtype(kind: type, backend: Backend) -> DType: ...
def filled(
    name: str, value: complex | None, shape: Any, dtype: DType | None, backend: Backend
) -> Array: ...
def layout_like(
    name: str, x: Array, dtype: DType | None, device: object
) -> tuple[tuple[int, ...], DType, Backend]: ...
