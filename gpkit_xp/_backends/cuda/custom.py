"""Builds and loads the kernels that users write."""

from ctypes import c_int
from functools import cache
from typing import NamedTuple

from ..._compiler import cache as disk
from ..._runtime.launch import Kernel
from . import compiler
from .backend import CudaBackend

_MAX_THREADS, _STATIC_SHARED = 0, 1  # of CUfunction_attribute
# What --use_fast_math implies. They are spelled out, or the compiler's strict flags would win.
_FAST_MATH = ("--fmad=true", "--ftz=true", "--prec-div=false", "--prec-sqrt=false")


class Loaded(NamedTuple):
    """A kernel on one GPU, with the limits of its launches."""

    kernel: Kernel
    max_threads: int
    max_shared: int  # bytes of dynamic shared memory


@cache
def _include_options() -> tuple[str, ...]:
    from cuda import pathfinder

    found = map(pathfinder.find_nvidia_header_directory, ("cudart", "cccl", "nvcc"))
    return tuple(f"--include-path={path}" for path in dict.fromkeys(found) if path)


def build(source: str, arch: str, options: tuple[str, ...]) -> bytes:
    """Compile `source`. The disk cache serves only what reads no header, as those may change."""
    identity = compiler.library().identity
    if any(option.lstrip("-") == "use_fast_math" for option in options):
        options = (*options, *_FAST_MATH)
    if "include" in source or any("include" in option for option in options):
        return compiler.compile_cubin(source, arch, (*options, *_include_options()), minimal=False)
    key = disk.key("custom", identity, arch, *compiler.FLAGS, source, *options)
    binary = disk.load(key)
    if binary is None:
        binary = compiler.compile_cubin(source, arch, options, minimal=False)
        disk.store(key, binary)
    return binary


def _attribute(backend: CudaBackend, function: int, attribute: int) -> int:
    value = c_int()
    backend.call("cuFuncGetAttribute", value, attribute, function)
    return value.value


@cache
def load(backend: CudaBackend, binary: bytes, symbol: str) -> Loaded:
    """Load a kernel of `binary`, once for the life of the process."""
    kernel = backend.entry(backend.load(binary), symbol)
    shared = backend.card.shared_bytes - _attribute(backend, kernel.function, _STATIC_SHARED)
    backend.allow_shared(kernel, shared)
    return Loaded(kernel, _attribute(backend, kernel.function, _MAX_THREADS), shared)
