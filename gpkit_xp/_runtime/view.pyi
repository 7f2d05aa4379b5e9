from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from .._spec.dtypes import DType
from .backend import Backend
from .memory import Buffer

class View:
    buffer: Buffer
    offset: int  # in bytes, from the start of the buffer to the first element
    ndim: int
    size: int
    itemsize: int
    readonly: bool
    is_contiguous: bool  # in C order
    @property
    def dtype(self) -> DType: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...  # in elements; may be zero or negative
    @property
    def nbytes(self) -> int: ...
    @property
    def distinct_nbytes(self) -> int: ...
    @property
    def address(self) -> int: ...
    @property
    def backend(self) -> Backend: ...
    def strided(
        self, shape: Sequence[int], strides: Sequence[int], skip: int = 0, readonly: bool = False
    ) -> View: ...
    def permute(self, axes: Sequence[int]) -> View: ...
    def slice(self, axis: int, start: int, length: int) -> View: ...
    def broadcast(self, shape: Sequence[int]) -> View: ...
    def reshape(self, shape: Sequence[int]) -> View: ...  # ValueError if it would need a copy
    def can_reshape(self, shape: Sequence[int]) -> bool: ...
    def reinterpret(self, dtype: DType) -> View: ...  # another item size rescales the last axis
    def overlaps(self, other: View) -> bool: ...
    def numpy(self) -> NDArray[Any]: ...  # host memory only; no copy

def view_over(
    buffer: Buffer,
    offset: int,
    dtype: DType,
    shape: Sequence[int],
    strides: Sequence[int],
    readonly: bool,
) -> View: ...
def scalar_of(value: complex, dtype: DType) -> Scalar: ...

class Scalar:
    @property
    def dtype(self) -> DType: ...
    def __bytes__(self) -> bytes: ...
    def numpy(self) -> NDArray[Any]: ...
