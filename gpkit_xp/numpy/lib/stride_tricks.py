"""Views whose elements may overlap."""

import math
from collections.abc import Sequence

from ..._api._checks import require_shape
from ..._api._foreign import may_repeat_elements
from ..._core import unwrap
from ..._spec.shapes import normalize_axis
from .._arguments import ArrayLike, Axes, Shape, as_integers, asarray, ndarray
from .._ndarray import from_view

__all__ = ["as_strided", "sliding_window_view"]


def sliding_window_view(
    x: ArrayLike,
    window_shape: Shape,
    axis: Axes = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """Return a view of every window of this shape in `x`, whose axes come last."""
    name, array, window = "sliding_window_view", asarray(x), as_integers(window_shape)
    axes = range(array.ndim) if axis is None else as_integers(axis)
    if len(axes) != len(window):
        raise ValueError(f"{name}: window_shape must have {len(axes)} entries, got {window}")
    shape, strides = list(array.shape), list(array.strides)
    for one, width in zip(axes, window, strict=True):
        one = normalize_axis(name, one, array.ndim)
        if not 0 <= width <= shape[one]:
            raise ValueError(f"{name}: a window of {window} does not fit in shape {array.shape}")
        shape[one] -= width - 1
        strides.append(strides[one])
    return as_strided(array, (*shape, *window), strides, writeable=writeable)


def as_strided(
    x: ArrayLike,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> ndarray:
    """Return a view of the memory of `x` with this shape and these strides, in bytes.

    It must stay inside that memory. If its elements overlap, it is read-only.
    """
    name, array = "as_strided", asarray(x)
    view, size = unwrap(array), array.itemsize
    shape = require_shape(name, array.shape if shape is None else as_integers(shape), size)
    if strides is None and not view.is_contiguous:
        strides = array.strides
    elif strides is None:
        strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = as_integers(strides)
    if len(strides) != len(shape) or any(stride % size for stride in strides):
        raise ValueError(f"{name}: shape {shape} needs as many multiples of {size}, got {strides}")
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    low = view.offset + sum(reach for reach in reaches if reach < 0)
    high = view.offset + sum(reach for reach in reaches if reach > 0) + size
    if 0 not in shape and not 0 <= low < high <= view.buffer.nbytes:
        raise ValueError(f"{name}: shape {shape} with strides {strides} leaves the array's memory")
    readonly = not writeable or may_repeat_elements(shape, strides, size)
    return from_view(view.strided(shape, [stride // size for stride in strides], 0, readonly))
