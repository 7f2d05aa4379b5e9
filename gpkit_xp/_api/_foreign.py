"""Checks another library's description of its memory, and makes an array over that memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._core import Array, empty, wrap
from .._core.sharing import import_buffer
from .._runtime.backend import Backend
from .._runtime.primitives.control import Control
from .._runtime.view import view_over
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.shapes import MAX_NDIM

_ADDRESSES = 1 << 63


class Foreign(NamedTuple):
    """Memory that `owner` keeps alive."""

    owner: object
    address: int  # of the first element
    dtype: DType
    shape: Sequence[int]
    strides: Sequence[int] | None  # in bytes; None means C order
    readonly: bool


def adopt(name: str, memory: Foreign, backend: Backend, *, may_copy: bool) -> Array:
    """Return an array over `memory`, or a copy of it if its elements are not aligned."""
    owner, address, dtype, shape, strides, readonly = memory
    itemsize = dtype.itemsize

    def malformed(what: str) -> BufferError:
        return BufferError(f"{name}: the producer's tensor is malformed: {what}")

    if len(shape) > MAX_NDIM or min(shape, default=0) < 0:
        raise malformed(f"its shape is {tuple(shape)}")
    if math.prod(filter(None, shape)) * itemsize >= _ADDRESSES:
        raise malformed(f"its shape, {tuple(shape)}, overflows")
    if strides is None:
        strides = [itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if len(strides) != len(shape):
        raise malformed(f"strides {tuple(strides)} do not fit shape {tuple(shape)}")
    if 0 in shape:
        return empty(shape, dtype, backend)

    strides = [stride if extent > 1 else 0 for extent, stride in zip(shape, strides, strict=True)]
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    low = address + sum(min(reach, 0) for reach in reaches)
    high = address + sum(max(reach, 0) for reach in reaches) + itemsize
    control = backend.get(Control)
    if not (low > 0 and high < _ADDRESSES and control.can_reach(low, high)):
        raise malformed(f"its bytes, {low:#x} to {high:#x}, are not memory of {backend.device}")

    buffer = import_buffer(backend, low, high - low, itemsize, owner)
    offset = address - buffer.address
    if address % control.alignment(dtype) == 0 and not any(s % itemsize for s in strides):
        readonly = readonly or may_repeat_elements(shape, strides, itemsize)
        steps = [stride // itemsize for stride in strides]
        return wrap(view_over(buffer, offset, dtype, shape, steps, readonly))
    if not may_copy:
        raise BufferError(
            f"{name}: copy=False forbids a copy, but the {dtype} elements are not aligned; "
            "pass copy=None"
        )
    # Axes of one element are left out, to make room for an axis of bytes.
    extents, steps = (
        [v for v, n in zip(vs, shape, strict=True) if n > 1] for vs in (shape, strides)
    )
    raw = view_over(buffer, offset, dtypes.uint8, [*extents, itemsize], [*steps, 1], True)
    return wrap(backend.clone(raw).reinterpret(dtype).reshape(shape))


def may_repeat_elements(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> bool:
    """Whether a write to this layout, a broadcast or a sliding window, could race with itself."""
    span = itemsize
    for stride, extent in sorted(zip(map(abs, strides), shape, strict=True)):
        if extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False
