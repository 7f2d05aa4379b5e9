"""Sharing memory with other libraries: DLPack and the CUDA array interface."""

import contextlib
import operator
from enum import IntEnum
from typing import Any

import numpy as np

from .._backends import Device, get_backend
from .._core import Array, BaseArray, backend_of, cast, dlpack, empty, for_read, unwrap, wrap
from .._core.array import for_export
from .._core.sharing import Lease
from .._runtime.backend import Backend
from .._runtime.primitives.control import Control
from .._runtime.view import View
from .._spec import dtypes
from .._spec.errors import DeviceError
from ._checks import refuse_masked
from ._foreign import Foreign, adopt
from .transfer import move

__all__ = ["from_dlpack"]


class DLDeviceType(IntEnum):
    """The kinds of device in DLPack that gpkit_xp knows."""

    CPU = 1
    CUDA = 2
    CPU_PINNED = 3
    OPENCL = 4
    CUDA_MANAGED = 13


_TYPE_OF = {"cpu": DLDeviceType.CPU, "cuda": DLDeviceType.CUDA, "opencl": DLDeviceType.OPENCL}
_KIND_OF: dict[int, str] = {code: kind for kind, code in _TYPE_OF.items()}
_KIND_OF |= {DLDeviceType.CPU_PINNED: "cpu", DLDeviceType.CUDA_MANAGED: "cuda"}
_HOST = (int(DLDeviceType.CPU), 0)
_LEGACY_STREAM = 1


def from_dlpack(
    x: object, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Array:
    """Return an array over the memory of `x`, which is any object with a `__dlpack__` method.

    Without `device` the array is on the device of `x`, whatever the default is. `copy=True` always
    copies, and `copy=False` raises `BufferError` rather than copy. The result is read-only if `x`
    is, or if some of its elements share memory.

    >>> import numpy as np
    >>> host = np.zeros(3)
    >>> xp.from_dlpack(host)[1] = 5.0
    >>> host
    array([0., 5., 0.])
    """
    _require_copy("from_dlpack", copy)
    target = None if device is None else get_backend(device)
    shared = wrap(unwrap(x)) if isinstance(x, BaseArray) else _import(x, target, copy)
    if target is None or target is backend_of(shared):
        return cast(shared, shared.dtype) if copy else shared
    if copy is False:
        raise _CopyNeeded(
            f"from_dlpack: copy=False forbids a copy, but x is on {shared.device} and is wanted "
            f"on {target.device}; pass copy=None"
        )
    return move(shared, target, "from_dlpack")


class _CopyNeeded(BufferError, ValueError):
    """The standard's `from_dlpack` names one of these in one sentence, the other in the next."""


def _import(x: Any, target: Backend | None, copy: bool | None) -> Array:
    if not (hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")):
        kind = type(x).__name__
        cure = "pass the array that made the capsule" if kind == "PyCapsule" else "use xp.asarray"
        raise AttributeError(
            f"from_dlpack: x must have __dlpack__ and __dlpack_device__, got {kind}; {cure}"
        )
    refuse_masked("from_dlpack", x)
    _refuse_lazy_signs("from_dlpack", x)
    options: dict[str, object] = {"copy": False} if copy is False else {}
    try:
        backend = _backend_at("from_dlpack", x.__dlpack_device__())
    except (BufferError, DeviceError):
        if target is None:
            raise
        backend = get_backend("cpu")  # a device that we cannot reach: let the producer download
        options["dl_device"] = _HOST
    stream = backend.get(Control).stream_number()
    order = {} if stream is None else {"stream": stream}
    try:
        capsule = x.__dlpack__(max_version=dlpack.VERSION, **order, **options)
    except TypeError:
        if "dl_device" in options:
            raise
        capsule = x.__dlpack__(**order)  # a producer from before DLPack 1.0
    tensor = dlpack.Tensor(capsule)
    if tensor.copied and copy is False:
        raise _CopyNeeded("from_dlpack: copy=False forbids a copy, but the producer made one")
    if type(tensor.exporter) is Lease:
        return wrap(tensor.exporter.view)
    if _backend_at("from_dlpack", tensor.device) is not backend:
        raise BufferError(
            f"from_dlpack: the producer announced {backend.device}, but its tensor is on DLPack "
            f"device {tensor.device}"
        )
    if tensor.device[0] == DLDeviceType.OPENCL:
        if target is not None and copy is not False:
            return from_dlpack(np.from_dlpack(x, device="cpu"))
        raise BufferError(
            "from_dlpack: an OpenCL buffer belongs to its library's context and cannot be shared; "
            "pass device=, and not copy=False, to copy it"
        )
    strides = tensor.strides and [step * tensor.dtype.itemsize for step in tensor.strides]
    if strides and backend.kind == "cuda":
        # CuPy divides a negative stride by the item size as an unsigned number.
        strides = [s - (1 << 64) if s >> 63 == 1 else s for s in strides]
    memory = Foreign(tensor, tensor.address, tensor.dtype, tensor.shape, strides, tensor.readonly)
    return adopt("from_dlpack", memory, backend, may_copy=copy is not False)


def _refuse_lazy_signs(name: str, x: Any) -> None:
    """PyTorch may hold a conjugation or a negation as a flag, which neither protocol carries."""
    if any(hasattr(x, flag) and getattr(x, flag)() for flag in ("is_conj", "is_neg")):
        raise BufferError(
            f"{name}: the tensor is conjugated or negated by a flag that its memory does not show; "
            "pass x.resolve_conj().resolve_neg()"
        )


def from_gpu_array(obj: Any) -> Array | None:
    """Return an array over the memory of `obj`, if it has a `__cuda_array_interface__`.

    Our later work waits for the work that its producer has queued.
    """
    try:
        interface = getattr(obj, "__cuda_array_interface__", None)
    except KeyError as error:  # PyTorch's answer for a dtype that has no type string
        raise _unnamed_dtype(error.args[0]) from None
    if interface is None:
        return None
    _refuse_lazy_signs("asarray", obj)
    memory = _described(obj, interface)
    # PyTorch and JAX name no stream here, but order their work for a DLPack consumer.
    if interface.get("stream") is None and hasattr(obj, "__dlpack_device__"):
        with contextlib.suppress(BufferError):  # PyTorch exports only from its current GPU
            view = for_read(_import(obj, None, None))
            return wrap(view.strided(view.shape, view.strides, readonly=memory.readonly))
    if dtypes.code_of(memory.dtype) < 0:
        raise _unnamed_dtype(interface["typestr"])
    first = get_backend("cuda")
    if 0 in memory.shape:
        return empty(memory.shape, memory.dtype, first)
    backend = get_backend(f"cuda:{first.get(Control).device_index_of(memory.address) or 0}")
    if (stream := interface.get("stream")) is not None:
        backend.get(Control).follow_stream(_require_stream("asarray", stream))
    elif interface.get("version", 0) >= 3:  # Numba names no stream when it is on this one
        backend.get(Control).follow_stream(_LEGACY_STREAM)
    else:  # the producer may be on any stream
        backend.wait()
    return adopt("asarray", memory, backend, may_copy=True)


def _unnamed_dtype(dtype: object) -> TypeError:
    return TypeError(
        f"asarray: __cuda_array_interface__ gives {dtype!r}, which is no dtype of gpkit_xp; "
        "bfloat16 and FP8 need xp.from_dlpack"
    )


def _described(obj: object, interface: Any) -> Foreign:
    """Return the memory that the CUDA array `interface` of `obj` describes."""
    try:
        address, readonly = interface["data"]
        address = operator.index(address or 0)
        shape = tuple(map(operator.index, interface["shape"]))
        strides = interface.get("strides")
        strides = None if strides is None else tuple(map(operator.index, strides))
        dtype = np.dtype(interface["typestr"])
    except (KeyError, TypeError, ValueError) as error:
        raise BufferError(f"asarray: __cuda_array_interface__ is malformed: {error!r}") from None
    if interface.get("mask") is not None:
        raise TypeError("asarray: masked arrays are not supported; fill the masked elements first")
    return Foreign(obj, address, dtype, shape, strides, bool(readonly))


def export_dlpack(
    x: Array, stream: object, max_version: Any, dl_device: Any, copy: bool | None
) -> object:
    _require_copy("__dlpack__", copy)
    versioned = max_version is not None and _pair("__dlpack__", max_version, "max_version")[0] >= 1
    source = backend_of(x)
    if dl_device == _HOST and source.kind != "cpu" and copy is not False:
        return dlpack.export_download(source.to_numpy_for("__dlpack__", for_read(x)), versioned)
    backend = source if dl_device is None else _requested_backend(dl_device, x)
    control = backend.get(Control)
    has_streams = control.stream_number() is not None
    if has_streams:
        stream = _LEGACY_STREAM if stream is None else _require_stream("__dlpack__", stream)
    elif stream is not None and backend is source:
        raise ValueError(f"__dlpack__: stream must be None on {backend.device}, got {stream!r}")

    if backend is not source:
        reason = f"the array is on {source.device} and is wanted on {backend.device}"
    elif not versioned and unwrap(x).readonly:
        reason = "the array is read-only, which only a capsule for max_version=(1, 0) can say"
    else:
        reason = ""
    if reason and copy is False:
        raise BufferError(f"__dlpack__: copy=False forbids a copy, but {reason}")
    copied = bool(reason or copy)
    if copied:
        x = cast(x, x.dtype) if backend is source else move(x, backend, "__dlpack__")
    lease = Lease(for_read(x))
    view = lease.view
    if has_streams and isinstance(stream, int):
        control.lead_stream(stream)
    return dlpack.export(lease, view, *control.locate(view), dlpack_device(x), versioned, copied)


def _requested_backend(dl_device: object, x: Array) -> Backend:
    """Return the backend whose memory is exactly what `dl_device` names, and can hold `x`."""
    try:
        backend = _backend_at("__dlpack__", dl_device)
    except DeviceError as error:
        raise BufferError(f"__dlpack__: {error}") from None
    wanted = _pair("__dlpack__", dl_device, "dl_device")
    if wanted != (_TYPE_OF[backend.kind], backend.index):  # such as pinned or managed memory
        raise BufferError(f"__dlpack__: gpkit_xp cannot give memory of DLPack's device {wanted}")
    if not backend.supports(x.dtype):
        raise BufferError(f"__dlpack__: {backend.device} has no {x.dtype}")
    return backend


def dlpack_device(x: Array) -> tuple[DLDeviceType, int]:
    backend = backend_of(x)
    return _TYPE_OF[backend.kind], backend.index


def cuda_interface(x: Array) -> dict[str, object]:
    # Consumers probe for the attribute, so its absence is the way to decline.
    if dlpack_device(x)[0] != DLDeviceType.CUDA:
        raise AttributeError(f"an array on {x.device} has no __cuda_array_interface__")
    if x.dtype not in (*dtypes.STANDARD, dtypes.float16):
        raise AttributeError(f"__cuda_array_interface__ cannot name {x.dtype}; use DLPack")
    view = for_export(x)
    return {
        "version": 3,
        "shape": view.shape,
        "typestr": view.dtype.str,
        "data": (view.address if view.size else 0, view.readonly),
        "strides": None if view.is_contiguous else tuple(s * view.itemsize for s in view.strides),
        "stream": _stream_to_name(view),
    }


def _stream_to_name(view: View) -> int:
    """Return a stream that follows our work on `view`, and lives as long as its memory does.

    A consumer may use the stream for that long. Memory keeps the first one that is not the default.
    """
    backend, buffer = view.backend, view.buffer
    if buffer.named_queue is None and backend.queue is not backend.default_queue:
        buffer.named_queue = backend.queue
    if buffer.named_queue is not None and buffer.named_queue.handle == backend.queue.handle:
        return backend.queue.handle
    backend.get(Control).lead_stream(_LEGACY_STREAM)
    return _LEGACY_STREAM


def _backend_at(name: str, dl_device: object) -> Backend:
    code, index = _pair(name, dl_device, "a DLPack device")
    if code not in _KIND_OF or not 0 <= index < 1 << 16:
        raise BufferError(f"{name}: gpkit_xp has no device for DLPack's {(code, index)}")
    return get_backend("cpu" if _KIND_OF[code] == "cpu" else f"{_KIND_OF[code]}:{index}")


def _pair(name: str, value: Any, what: str) -> tuple[int, int]:
    try:
        first, second = value
        return operator.index(getattr(first, "value", first)), operator.index(second)
    except (TypeError, ValueError):
        raise TypeError(f"{name}: {what} must be a pair of integers, got {value!r}") from None


def _require_copy(name: str, copy: object) -> None:
    if copy is not None and not isinstance(copy, bool):
        raise TypeError(f"{name}: copy must be True, False or None, got {copy!r}")


def _require_stream(name: str, stream: Any) -> int:
    if isinstance(stream, bool) or not hasattr(stream, "__index__"):
        raise TypeError(f"{name}: stream must be an integer or None, got {stream!r}")
    if stream == 0 or stream < -1:
        raise ValueError(
            f"{name}: stream must be -1 (no ordering), 1 (the legacy default stream), 2 (the "
            f"per-thread one) or a stream's address, got {stream}"
        )
    return operator.index(stream)
