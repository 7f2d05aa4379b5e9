"""Loads NVIDIA's driver, and turns its statuses into exceptions.

The driver is called through ctypes: importing cuda-bindings' module for it would add a tenth of a
second to the first result of every process.
"""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_float, c_int, c_size_t, c_uint, c_void_p
from functools import cache
from typing import Any

from ...._spec.errors import DeviceError

OLDEST = (12, 0)  # the CUDA of release 525 of the driver, which runs the code of any CUDA 12

OUT_OF_MEMORY = 2
NO_DEVICE = 100
NOT_READY = 600
# After one of these, such as an illegal address in a kernel, the context is lost for good.
FATAL = frozenset((214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911))

_P = c_void_p  # a handle or an address
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "cuGetErrorName": (c_int, POINTER(c_char_p)),
    "cuGetErrorString": (c_int, POINTER(c_char_p)),
    "cuInit": (c_uint,),
    "cuDeviceGetCount": (POINTER(c_int),),
    "cuDeviceGet": (POINTER(c_int), c_int),
    "cuDeviceGetName": (c_char_p, c_int, c_int),
    "cuDeviceGetAttribute": (POINTER(c_int), c_int, c_int),
    "cuDeviceTotalMem_v2": (POINTER(c_size_t), c_int),
    "cuDevicePrimaryCtxRetain": (POINTER(_P), c_int),
    "cuDeviceCanAccessPeer": (POINTER(c_int), c_int, c_int),
    "cuCtxEnablePeerAccess": (_P, c_uint),
    "cuCtxGetCurrent": (POINTER(_P),),
    "cuCtxSetCurrent": (_P,),
    "cuCtxSynchronize": (),
    "cuMemGetInfo_v2": (POINTER(c_size_t), POINTER(c_size_t)),
    "cuMemAlloc_v2": (POINTER(_P), c_size_t),
    "cuMemFree_v2": (_P,),
    "cuMemHostAlloc": (POINTER(_P), c_size_t, c_uint),
    "cuMemcpyHtoDAsync_v2": (_P, _P, c_size_t, _P),
    "cuMemcpyDtoHAsync_v2": (_P, _P, c_size_t, _P),
    "cuMemcpyPeerAsync": (_P, _P, _P, _P, c_size_t, _P),
    "cuPointerGetAttribute": (POINTER(c_int), c_int, _P),
    "cuModuleLoadData": (POINTER(_P), c_char_p),
    "cuModuleGetFunction": (POINTER(_P), _P, c_char_p),
    "cuFuncGetAttribute": (POINTER(c_int), c_int, _P),
    "cuFuncSetAttribute": (_P, c_int, c_int),
    "cuStreamCreate": (POINTER(_P), c_uint),
    "cuStreamGetCtx": (_P, POINTER(_P)),
    "cuStreamQuery": (_P,),
    "cuStreamSynchronize": (_P,),
    "cuStreamWaitEvent": (_P, _P, c_uint),
    "cuEventCreate": (POINTER(_P), c_uint),
    "cuEventDestroy_v2": (_P,),
    "cuEventRecord": (_P, _P),
    "cuEventQuery": (_P,),
    "cuEventSynchronize": (_P,),
    "cuEventElapsedTime": (POINTER(c_float), _P, _P),
}

has_seen_gpu = False  # whether the driver, when it was started, gave a sign of a GPU


@cache
def library() -> ctypes.CDLL:
    """Return the driver's library, with the signatures above. Each function returns a status."""
    global has_seen_gpu
    try:
        loaded = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise DeviceError(
            "cuda is not available: NVIDIA's driver (libcuda.so.1) was not found; install release "
            "525 or later of the driver, and give a container the GPU (docker run --gpus all)"
        ) from None
    supported = _version_of(loaded)
    if supported < OLDEST:
        has_seen_gpu = supported > (0, 0)
        raise DeviceError(
            f"cuda is not available: NVIDIA's driver supports CUDA {dotted(supported)} and "
            f"gpkit_xp needs {dotted(OLDEST)}; update the driver to release 525 or later"
        )
    for name, signature in _SIGNATURES.items():
        getattr(loaded, name).argtypes = signature
    return loaded


def start() -> int:
    """Start the driver and return the number of GPUs, which is at least 1."""
    global has_seen_gpu
    status = library().cuInit(0)
    count = query("cuDeviceGetCount", c_int) if status == 0 else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    has_seen_gpu = count > 0 or status not in (0, NO_DEVICE) or visible is not None
    if count:
        return count
    if visible is not None and status in (0, NO_DEVICE):
        cure = f"CUDA_VISIBLE_DEVICES={visible!r} hides every GPU; unset it, or name a GPU in it"
    elif status in (0, NO_DEVICE):
        cure = "NVIDIA's driver finds no GPU; check that nvidia-smi lists one"
    else:
        cure = (
            f"NVIDIA's driver did not start ({describe(status)}); check that nvidia-smi works, "
            "reboot after a driver update, and do not fork a process that has used the GPU"
        )
    raise DeviceError(f"cuda is not available: {cure}")


def query(name: str, result: Any, *args: object) -> int:
    """Call a function that needs no context and whose first argument receives a `result`."""
    value = result()
    if status := getattr(library(), name)(value, *args):
        raise DeviceError(f"{name} failed: {describe(status)}")
    return int(value.value)


@cache
def address_of(name: str) -> int:
    """Return the address of one of the driver's functions, for calls from Cython."""
    return ctypes.cast(getattr(library(), name), c_void_p).value or 0


def describe(status: int) -> str:
    """Return the driver's name and words for `status`."""
    name, words = c_char_p(), c_char_p()
    library().cuGetErrorName(status, name)
    library().cuGetErrorString(status, words)
    if not (name.value and words.value):
        return f"CUDA error {status}"
    return f"{name.value.decode()}: {words.value.decode()}"


@cache
def version() -> tuple[int, int]:
    """Return the newest CUDA that the driver supports. This does not start the driver."""
    return _version_of(library())


def dotted(version: tuple[int, int]) -> str:
    """Return a version or a compute capability as it is written, such as "13.0"."""
    return "{}.{}".format(*version)


def _version_of(driver: ctypes.CDLL) -> tuple[int, int]:
    number = c_int()
    driver.cuDriverGetVersion(ctypes.byref(number))
    return number.value // 1000, number.value % 1000 // 10
