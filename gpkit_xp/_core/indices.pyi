from collections.abc import Sequence

from .._runtime.backend import Backend
from .._runtime.view import View
from .._spec.dtypes import DType
from .array import Array

def iota(count: int, backend: Backend) -> Array: ...
def undefined(shape: Sequence[int], dtype: DType, backend: Backend) -> Array: ...
def gather_later(
    source: View, indices: Sequence[View], indexed: Sequence[tuple[int, int]]
) -> Array | None: ...
