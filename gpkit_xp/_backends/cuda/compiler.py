"""NVRTC: source in, machine code out. It needs no GPU and no driver."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..._compiler import cache as disk
from ..._compiler import nvrtc
from ..._spec.errors import CompileError
from .driver import libcuda

# IEEE arithmetic, rounded at every operation: fused and unfused code give the same bits.
FLAGS = ("--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")

_SEARCH_PATHS = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "LD_LIBRARY_PATH", "PYTHONPATH")
_MAJOR = 13  # of the NVRTC that the `cuda` extra installs
_has_run = False
_first_run = threading.RLock()


class Library(NamedTuple):
    """The one NVRTC that builds all the kernels of this process, here or in its workers."""

    path: str
    version: tuple[int, int]
    stamp: str  # the file's size and time

    @property
    def identity(self) -> str:
        # NVRTC does not tell its patch level; the library's size does.
        return "NVRTC {}.{} ({} bytes)".format(*self.version, self.stamp.partition(" ")[0])


@cache
def library() -> Library:
    """Find NVRTC, or raise a `DeviceError` with the cure. If the cache remembers, load nothing."""
    key = disk.key("find nvrtc", sys.prefix, *(os.environ.get(name, "") for name in _SEARCH_PATHS))
    if record := disk.load(key):
        stamp, minor, path = os.fsdecode(record).split("\n", 2)
        if stamp and stamp == _stamp(path):
            return Library(path, (_MAJOR, int(minor)), stamp)
    path = libcuda.load_library("nvrtc") or f"libnvrtc.so.{_MAJOR}"
    (major, found_minor), stamp = nvrtc.version(path), _stamp(path)
    if major == _MAJOR:  # another library may have loaded an older one, for this process alone
        disk.store(key, os.fsencode(f"{stamp}\n{found_minor}\n{path}"))
    return Library(path, (major, found_minor), stamp)


def flags_for(arch: str, options: Sequence[str] = (), *, minimal: bool = True) -> tuple[str, ...]:
    """Return the flags for `sm_<arch>`. An option replaces the flag of `FLAGS` that it names.

    `minimal` leaves out textures and the device runtime, a quarter of a small kernel's build time.
    """
    given = {_flag_name(option) for option in options}
    flags = [flag for flag in FLAGS if _flag_name(flag) not in given]
    flags.append(f"--gpu-architecture=sm_{arch}")
    if library().version >= (12, 9):
        flags.append("--no-cache")  # its own cache would repeat ours, and start the driver
        flags += ["--minimal"] * minimal
    return (*flags, *options)


def compile_cubin(
    source: str, arch: str = "90a", options: Sequence[str] = (), *, minimal: bool = True
) -> bytes:
    """Compile CUDA C++ in this process, with the flags of `flags_for`."""
    flags = flags_for(arch, options, minimal=minimal)
    try:
        with _guarding_first_run():  # a run that fails may not have got as far as the handlers
            return nvrtc.compile_cubin(library().path, source, flags)
    except nvrtc.Rejected as rejection:
        raise CompileError(f"NVRTC did not build a kernel for sm_{arch}, {rejection}") from None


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


def _stamp(path: str) -> str:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def _flag_name(option: str) -> str:
    return option.lstrip("-").partition("=")[0]
