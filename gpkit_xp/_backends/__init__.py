"""Finds devices and makes their backends, each on first use.

Each package here has a module `backend` with `count()`, which raises a `DeviceError` that names the
cure if it finds no device, and `create(index)`.
"""

import contextlib
import os
import threading
import warnings
from contextvars import ContextVar
from types import ModuleType

from .._runtime.backend import Backend
from .._spec.errors import DeviceError
from .devices import Device

__all__ = ["Device", "available_backends", "backends_in_use", "get_backend", "override"]

KINDS = ("cpu", "cuda", "opencl")

# What `extensions.default_device` chose, in this thread or task.
override: ContextVar[Backend | None] = ContextVar("gpkit_xp.default_device", default=None)

_backends: dict[object, Backend] = {}  # by Device, by each name it was given, and None for default
_started: set[str] = set()  # the kinds whose driver runs in this process
_forked: set[str] = set()  # the kinds whose driver ran in the process that this one was forked from
_lock = threading.RLock()


def get_backend(device: object = None) -> Backend:
    """Return the backend of `device`: a `Device`, its name, or None for the default device."""
    if device is None and (chosen := override.get()) is not None:
        return chosen
    try:
        return _backends[device]
    except (KeyError, TypeError):
        pass
    if device is None:
        return _choose_default()
    return _backends.setdefault(device, _create(Device(device)))  # type: ignore[arg-type]


def count_devices(kind: str) -> int:
    """Return how many devices of `kind` there are, or raise a `DeviceError` that says why none."""
    with _lock:
        count: int = _module(kind).count()
        _started.add(kind)
        return count


def available_backends() -> list[Backend]:
    """Return the backend of every usable device."""
    found = [get_backend("cpu")]
    for kind in KINDS[1:]:
        with contextlib.suppress(DeviceError):
            for index in range(count_devices(kind)):
                found.append(get_backend(f"{kind}:{index}"))
    return found


def backends_in_use() -> list[Backend]:
    """Return the backends that have been made so far."""
    return [backend for key, backend in tuple(_backends.items()) if isinstance(key, Device)]


def _module(kind: str) -> ModuleType:
    if kind in _forked:
        raise DeviceError(_fork_message(kind))
    if kind == "cuda":
        from .cuda import backend as cuda

        return cuda
    if kind == "opencl":
        from .opencl import backend as opencl

        return opencl
    from .cpu import backend as cpu

    return cpu


def _create(device: Device) -> Backend:
    with _lock:
        if device in _backends:
            return _backends[device]
        kind, index = device._kind, device._index
        if kind == "cpu":
            backend: Backend = _module(kind).CpuBackend()
        else:
            count = count_devices(kind)
            if index >= count:
                names = ", ".join(f"{kind}:{i}" for i in range(count))
                raise DeviceError(f"there is no device {device}; this process sees {names}")
            backend = _module(kind).create(index)
        backend.device = device
        _backends[device] = backend
        return backend


def _choose_default() -> Backend:
    if name := os.environ.get("GPKIT_DEVICE"):
        try:
            return _backends.setdefault(None, get_backend(name))
        except (ValueError, DeviceError) as error:
            raise type(error)(f"GPKIT_DEVICE={name}: {error}") from None
    from .cuda.driver.discovery import gpu_is_present

    with _lock:
        if None in _backends:
            return _backends[None]
        try:
            _backends[None] = get_backend("cuda")
        except DeviceError as error:
            if "cuda" in _forked:
                raise
            _backends[None] = get_backend("cpu")
            if gpu_is_present():
                warnings.warn(
                    f"gpkit_xp is using the cpu although there is an NVIDIA GPU: {error}. "
                    "Set GPKIT_DEVICE=cpu to choose the cpu without this warning.",
                    RuntimeWarning,
                    stacklevel=4,
                )
        return _backends[None]


def _fork_message(kind: str) -> str:
    return (
        f"{kind} cannot be used in a process that was forked after its parent had used it; start "
        "workers with multiprocessing.get_context('spawn'), or fork before the first array is made"
    )


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    _forked.update(_started)
    for backend in backends_in_use():
        if backend.kind in _forked:
            backend.failure = _fork_message(backend.kind)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
