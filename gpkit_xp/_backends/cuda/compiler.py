"""NVRTC: source in, machine code out. It needs no GPU and no driver."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from ..._compiler import cache as disk
from ..._spec.errors import CompileError
from .driver import libcuda

# IEEE arithmetic, rounded at every operation: fused and unfused code give the same bits.
FLAGS = ("--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")

_SEARCH_PATHS = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "LD_LIBRARY_PATH", "PYTHONPATH")
_identity: str | None = None
_has_run = False
_first_run = threading.Lock()


def compile_cubin(
    source: str, arch: str = "90a", options: Sequence[str] = (), *, minimal: bool = True
) -> bytes:
    """Compile CUDA C++ for `sm_<arch>`. An option replaces the flag of `FLAGS` that it names.

    `minimal` leaves out textures and the device runtime, a quarter of a small kernel's build time.
    """
    nvrtc = load()
    given = {_flag_name(option) for option in options}
    flags = [flag for flag in FLAGS if _flag_name(flag) not in given]
    flags.append(f"--gpu-architecture=sm_{arch}")
    if nvrtc.nvrtcVersion()[1:] >= (12, 9):  # another library may have loaded an older one
        flags.append("--no-cache")  # its own cache would repeat ours, and start the driver
        flags += ["--minimal"] * minimal
    arguments = [flag.encode() for flag in (*flags, *options)]
    program = _unwrap(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
    try:
        with _guarding_first_run():
            (status,) = nvrtc.nvrtcCompileProgram(program, len(arguments), arguments)
            if status:  # a run that fails may not have got as far as the handlers
                log = _fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, program)
                text = log.decode(errors="replace").rstrip("\0\n")
                raise CompileError(
                    f"NVRTC did not build a kernel for sm_{arch}, {status.name}:\n{text}"
                )
        return _fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, program)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def identity() -> str:
    """Name the NVRTC that this process would use, without loading it if the cache remembers."""
    global _identity
    if _identity is None:
        path, _, rest = (disk.load(_record_key()) or b"").decode().partition("\n")
        stamp, _, remembered = rest.partition("\n")
        if stamp and stamp == _stamp(path):
            _identity = remembered
        else:
            load()
    return str(_identity)


@cache
def load() -> Any:
    """Return cuda-bindings' module for NVRTC, or raise a `DeviceError` with the cure."""
    global _identity
    path = libcuda.load_library("nvrtc") or ""
    from cuda.bindings import nvrtc

    _, major, minor = nvrtc.nvrtcVersion()
    stamp = _stamp(path)
    # NVRTC does not tell its patch level; the library's size does.
    _identity = f"NVRTC {major}.{minor} ({stamp.partition(' ')[0]} bytes)"
    disk.store(_record_key(), f"{path}\n{stamp}\n{_identity}".encode())
    return nvrtc


@contextlib.contextmanager
def _guarding_first_run() -> Iterator[None]:
    """In its first run NVRTC sets signal handlers that end the process, so that one runs alone."""
    global _has_run
    with _first_run:
        if not _has_run:
            with _keeping_signal_handlers():
                yield
            _has_run = True
            return
    yield


@contextlib.contextmanager
def _keeping_signal_handlers() -> Iterator[None]:
    sigaction, done = ctypes.CDLL(None).sigaction, threading.Event()
    saved = {number: ctypes.create_string_buffer(256) for number in (signal.SIGINT, signal.SIGTERM)}
    for number, action in saved.items():
        sigaction(number, None, action)

    def restore() -> None:
        for number, action in saved.items():
            sigaction(number, action, None)

    def guard() -> None:
        while not done.wait(0.0005):
            restore()

    try:
        with contextlib.suppress(RuntimeError):  # out of threads
            threading.Thread(target=guard, daemon=True).start()
        yield
    finally:
        done.set()
        restore()


def _record_key() -> str:
    return disk.key("nvrtc", sys.prefix, *(os.environ.get(name, "") for name in _SEARCH_PATHS))


def _stamp(path: str) -> str:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def _flag_name(option: str) -> str:
    return option.lstrip("-").partition("=")[0]


def _unwrap(result: tuple[Any, ...]) -> Any:
    if result[0]:
        raise CompileError(f"NVRTC failed: {result[0].name}")
    return result[-1]


def _fetch(get_size: Any, get: Any, program: object) -> bytes:
    data = bytearray(_unwrap(get_size(program)))
    _unwrap(get(program, data))
    return bytes(data)
