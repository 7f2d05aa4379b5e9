"""Moving data onto a device, from the host or from another device."""

import contextlib
from typing import Any

from numpy.typing import NDArray

from .._backends import get_backend
from .._core import Array, backend_of, for_read, unwrap, wrap
from .._core.ranges import host_range, note_range
from .._core.sharing import import_buffer
from .._runtime import host_copies
from .._runtime.backend import Backend
from .._runtime.view import view_over
from .._spec import dtypes
from ._checks import require_dtype

_INDEX_DTYPES = {dtypes.int64, dtypes.int32}


def can_share(values: NDArray[Any], backend: Backend) -> bool:
    """Whether an array of `backend` can be a view of the host array `values`."""
    return (
        backend.kind == "cpu"
        and values.flags.aligned
        and not any(stride % values.itemsize for stride in values.strides)
    )


def upload(values: NDArray[Any], backend: Backend) -> Array:
    """Return a contiguous copy of `values`, which has one of our dtypes."""
    tuning = backend.tuning.transfer
    if values.dtype in _INDEX_DTYPES and 0 < values.nbytes <= tuning.ranged_upload:
        values = values.copy()  # that no other thread can change between the two reads
        view = backend.from_numpy(values)
        note_range(view, *host_range(values))
        return wrap(view)
    is_large = values.nbytes >= tuning.transpose_on_device_from
    if is_large and values.flags.fnc and backend.kind != "cpu":
        with contextlib.suppress(MemoryError):  # this way needs room for two copies
            transposed = backend.from_numpy(values.T)
            return wrap(backend.clone(transposed.permute(tuple(reversed(range(values.ndim))))))
    return wrap(backend.from_numpy(values))


def share_or_upload(values: NDArray[Any], backend: Backend) -> Array:
    """Return a view of `values`, which has one of our dtypes, if possible, and else a copy."""
    if not values.size or not can_share(values, backend):
        return upload(values, backend)
    reaches = [(n - 1) * stride for n, stride in zip(values.shape, values.strides, strict=True)]
    address = values.__array_interface__["data"][0]
    low = address + sum(reach for reach in reaches if reach < 0)
    nbytes = sum(map(abs, reaches)) + values.itemsize
    buffer = import_buffer(backend, low, nbytes, values.itemsize, values)
    offset = address - buffer.address
    strides = [stride // values.itemsize for stride in values.strides]
    readonly = not values.flags.writeable
    return wrap(view_over(buffer, offset, values.dtype, values.shape, strides, readonly))


def move(x: Array, backend: Backend, cause: str | None) -> Array:
    """Return `x` if it is on `backend`, and else a copy there. `backend` must have its dtype.

    `host_copies` reports a download as the work of `cause`, unless that is None.
    """
    source = backend_of(x)
    if source is backend:
        return x
    if source.kind == "cpu":
        return upload(for_read(x).numpy(), backend)
    if (copy := backend.from_peer(for_read(x))) is not None:
        return wrap(copy)
    if cause is not None:
        host_copies.report(unwrap(x), cause)
    return share_or_upload(source.to_numpy(for_read(x)), backend)


def to_device(x: Array, device: Any, stream: Any) -> Array:
    if device is None:
        raise TypeError("to_device: device must be a device or the name of one, got None")
    source, target = backend_of(x), get_backend(device)
    require_dtype("to_device", x.dtype, target)
    if stream is None:
        return move(x, target, None)
    if "cuda" not in (source.kind, target.kind):
        raise ValueError(
            f"to_device: neither {source.device} nor {target.device} has streams, "
            f"so stream must be None, got {stream!r}"
        )
    if type(stream) is not int and not hasattr(stream, "__cuda_stream__"):
        raise TypeError(f"to_device: stream must be a stream or its handle, got {stream!r}")
    # Waiting on both sides orders the copy with the work of every stream, this one included.
    for_read(x)
    source.wait()
    moved = move(x, target, None)
    target.wait()
    return moved
