from collections.abc import Sequence

from .._spec.dtypes import DType
from .array import Array

def reduce(
    row: int,
    x: Array,
    axis: int | Sequence[int] | None,
    keepdims: bool,
    dtype: DType | None = None,
    correction: float = 0.0,
) -> Array: ...
