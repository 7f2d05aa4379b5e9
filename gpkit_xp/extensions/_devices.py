"""What a device is, and its memory."""

from typing import NamedTuple

from .._api._checks import require_int
from .._backends import Device, get_backend
from .._core import flush
from .._runtime.primitives.control import Control
from .._spec.errors import DeviceError
from ._runtime import chosen_backends

__all__ = [
    "empty_cache",
    "get_device_capabilities",
    "get_device_info",
    "is_cuda_available",
    "is_nvrtc_available",
    "memory_info",
    "set_memory_limit",
]


class DeviceInfo(NamedTuple):
    """What `get_device_info` returns."""

    name: str
    compute_capability: tuple[int, int] | None  # None except on cuda
    total_memory: int  # bytes
    multiprocessor_count: int  # compute units on opencl, cores on cpu


class DeviceCapabilities(NamedTuple):
    """What `get_device_capabilities` returns. The tensor cores are those that gpkit_xp can use."""

    has_float64: bool
    has_tensor_core: bool
    has_tensor_core_fp16: bool
    has_tensor_core_bf16: bool
    has_tensor_core_tf32: bool
    has_tensor_core_fp8: bool
    has_fusion: bool  # whether chains of elementwise ops become one kernel


class MemoryInfo(NamedTuple):
    """What `memory_info` returns, in bytes."""

    in_use: int  # held by arrays
    cached: int  # kept by the pool for reuse
    peak: int  # the most that was ever in use
    limit: int
    total: int
    free: int | None  # held by no process; None where the device cannot tell


def is_cuda_available() -> bool:
    """Whether the `cuda` device works. `python -m gpkit_xp` says why if it does not."""
    try:
        get_backend("cuda").check()
    except DeviceError:
        return False
    return True


def is_nvrtc_available() -> bool:
    """Whether NVIDIA's run-time compiler loads. It needs the `cuda` extra, but no GPU."""
    from .._backends.cuda import compiler

    try:
        compiler.library()
    except DeviceError:
        return False
    return True


def get_device_info(device: Device | str | None = None) -> DeviceInfo:
    """Return the `name`, `compute_capability`, `total_memory` and `multiprocessor_count`.

    >>> xp.extensions.get_device_info("cpu").name
    'host'
    """
    backend = get_backend(device)
    control = backend.get(Control)
    return DeviceInfo(
        backend.name, control.capability(), backend.pool.capacity, control.processors()
    )


def get_device_capabilities(device: Device | str | None = None) -> DeviceCapabilities:
    """Return flags: `has_float64`, `has_fusion`, `has_tensor_core`, and that for each format.

    The formats are `has_tensor_core_fp16`, `_bf16`, `_tf32` and `_fp8`.

    >>> xp.extensions.get_device_capabilities("cpu").has_tensor_core
    False
    """
    backend = get_backend(device)
    capability = backend.get(Control).capability() or (0, 0)
    # The GTX 16 series and its kin are Turing chips without them.
    has_any = capability > (7, 5) or (
        capability == (7, 5) and not _lacks_tensor_cores(backend.name)
    )
    return DeviceCapabilities(
        has_float64=backend.has_float64,
        has_tensor_core=has_any,
        has_tensor_core_fp16=has_any,
        has_tensor_core_bf16=capability >= (8, 0),
        has_tensor_core_tf32=capability >= (8, 0),
        has_tensor_core_fp8=capability >= (8, 9),
        has_fusion=backend.fuses,
    )


def _lacks_tensor_cores(name: str) -> bool:
    return "RTX" not in name and not name.endswith(" T4")


def memory_info(device: Device | str | None = None) -> MemoryInfo:
    """Return `in_use`, `cached`, `peak`, `limit`, `total` and `free`, in bytes.

    An array that is still pending holds no memory yet. Memory imported from another library is not
    counted.
    """
    backend = get_backend(device)
    pool, free = backend.pool, backend.get(Control).free_memory()
    return MemoryInfo(pool.in_use, pool.cached, pool.peak, pool.limit, pool.capacity, free)


def empty_cache(device: Device | str | None = None) -> None:
    """Give the memory that no array needs back to the driver, on `device` or on every device.

    It runs the pending work, so that the operands which only that work held are freed too, and it
    drops the plans of the maths libraries.
    """
    for backend in chosen_backends(device):
        flush(backend)
        backend.drop_caches()
        backend.pool.trim()


def set_memory_limit(nbytes: int | None, /, *, device: Device | str | None = None) -> None:
    """Raise `MemoryError` rather than let arrays hold more than `nbytes`. None lifts the limit.

    Arrays that exist already stay. The limit covers the pool's cache and the workspaces of the
    maths libraries, but not the driver's own memory.

    >>> xp.extensions.set_memory_limit(1 << 20)
    >>> xp.extensions.memory_info().limit
    1048576
    >>> xp.extensions.set_memory_limit(None)
    """
    pool = get_backend(device).pool
    limit = pool.capacity if nbytes is None else require_int("set_memory_limit", nbytes, "nbytes")
    if limit < 0:
        raise ValueError(f"set_memory_limit: nbytes must not be negative, got {limit}")
    pool.limit = min(limit, pool.capacity)
    if pool.in_use + pool.cached > pool.limit:
        pool.trim()
