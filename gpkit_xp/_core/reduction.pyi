from collections.abc import Sequence

from .._runtime.view import View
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
def sum_of_products(a: View, b: View) -> Array: ...
