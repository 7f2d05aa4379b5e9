"""`repr` of an array. It follows NumPy's print options, and downloads only what it shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import BaseArray, backend_of, for_read
from .._runtime.view import View


def _corners(view: View, edge: int) -> NDArray[Any]:
    """Download the first and last `edge` items of each axis, with one filler for the rest."""
    shape, strides = [], []
    for n, stride in zip(view.shape, view.strides, strict=True):
        if n > 2 * edge:
            shape += [2, edge]
            strides += [(n - edge) * stride, stride]
        elif n > 1:
            shape.append(n)
            strides.append(stride)
    values = view.backend.to_numpy(view.strided(shape, strides))
    values = values.reshape([min(n, 2 * edge) for n in view.shape])
    for axis, n in enumerate(view.shape):
        if n > 2 * edge:
            values = np.take(values, [*range(edge), 0, *range(edge, 2 * edge)], axis)
    return values


def _is_summarized(x: BaseArray) -> bool:
    return x.size > np.get_printoptions()["threshold"] and x.ndim > 0


def elements(x: BaseArray, **options: Any) -> str:
    """Return what `numpy.array2string` does with these `options`."""
    summarize = _is_summarized(x)
    edge = max(np.get_printoptions()["edgeitems"], 1)
    values = _corners(for_read(x), edge) if summarize else backend_of(x).to_numpy(for_read(x))
    if values.dtype.kind not in "biuc" and values.itemsize < 4 and values.dtype != np.float16:
        values = values.astype(np.float32)  # NumPy cannot align the types of ml_dtypes
    return np.array2string(values, threshold=0 if summarize else None, edgeitems=edge, **options)


def describe(x: BaseArray, prefix: str = "Array(") -> str:
    body = prefix + elements(x, separator=", ", prefix=prefix, suffix=",")
    shape = f"shape={x.shape}, " if _is_summarized(x) or (x.size == 0 and x.ndim > 1) else ""
    tail = f"{shape}dtype={x.dtype}, device='{x.device}')"
    fits = len(body.rpartition("\n")[2]) + 2 + len(tail) <= np.get_printoptions()["linewidth"]
    return body + (", " if fits else ",\n" + " " * len(prefix)) + tail
