"""Finds NVIDIA's compiler and maths libraries, of a CUDA that the driver supports.

The wheels of CUDA 12 and of CUDA 13 can be installed side by side. cuda-pathfinder then takes those
of 13, whatever the driver, or any copy that another library has loaded already.
"""

import ctypes
import sys
from pathlib import Path

from ...._spec.errors import DeviceError
from . import libcuda

_NVRTC_OF_CUDA_13 = "nvidia/cu13/lib/libnvrtc.so.13"
_FILES_OF_CUDA_12 = {
    "nvrtc": "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "cublasLt": "nvidia/cublas/lib/libcublasLt.so.12",
    "cufft": "nvidia/cufft/lib/libcufft.so.11",
    "cusolver": "nvidia/cusolver/lib/libcusolver.so.11",
}


def needs_cuda_12() -> bool:
    """Whether there is a driver, and it is too old for CUDA 13."""
    try:
        return libcuda.version() < (13, 0)
    except DeviceError:
        return False


def cure() -> str:
    """Say how to get the packages that suit the driver."""
    extra = "cuda12" if needs_cuda_12() else "cuda"
    return f"install the {extra} extra: pip install 'gpkit-xp[{extra}]'"


def require_packages() -> None:
    """Raise unless cuda-bindings and cuda-pathfinder are installed. It imports neither."""
    from importlib.util import find_spec

    for name in ("cuda", "cuda.bindings", "cuda.pathfinder"):
        if sys.modules.get(name) is None and find_spec(name) is None:
            raise DeviceError(f"cuda is not available: the package {name} is missing; {cure()}")


def installed_nvrtc() -> str | None:
    """Return the path of the newest NVRTC from a wheel whose code the driver can run."""
    newest = None if needs_cuda_12() else _installed(_NVRTC_OF_CUDA_13)
    return newest or _installed(_FILES_OF_CUDA_12["nvrtc"])


def load(name: str) -> str | None:
    """Load one of NVIDIA's libraries from its wheel or a toolkit. Return its path, if known."""
    require_packages()
    from cuda import pathfinder

    try:
        if needs_cuda_12() and (file := _installed(_FILES_OF_CUDA_12[name])):
            ctypes.CDLL(file)  # pathfinder keeps to what is loaded
        path: str | None = pathfinder.load_nvidia_dynamic_lib(name).abs_path
    except (RuntimeError, OSError) as error:
        raise DeviceError(f"NVIDIA's library {name} did not load; {cure()}") from error
    return path


def _installed(file: str) -> str | None:
    paths = (Path(folder, file) for folder in sys.path)
    return next((str(path.absolute()) for path in paths if path.is_file()), None)
