from typing import Any

from numpy.typing import NDArray

from .._runtime.backend import Backend
from .._spec.dtypes import DType

def read_literal(nested: Any, dtype: DType | None, backend: Backend) -> NDArray[Any] | None: ...
