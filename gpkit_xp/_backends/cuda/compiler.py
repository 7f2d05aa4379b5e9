"""NVRTC: source in, a module for the driver out. It needs no GPU and no driver."""

import contextlib
import ctypes
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..._compiler import cache as disk
from ..._compiler import nvrtc
from ..._spec.errors import CompileError, DeviceError
from .driver import libcuda, toolkit

# IEEE arithmetic, rounded at every operation: fused and unfused code give the same bits.
FLAGS = ("--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")

_SEARCH_PATHS = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "LD_LIBRARY_PATH", "PYTHONPATH")
OLDEST = (12, 4)  # the first NVRTC with `__maxnreg__`, which the norms need
_has_run = False
_first_run = threading.RLock()


class Library(NamedTuple):
    """The one NVRTC that builds all the kernels of this process, here or in its workers."""

    path: str
    version: tuple[int, int]
    architectures: tuple[int, ...]  # that it can build for, such as 86
    stamp: str  # the file's size and time

    @property
    def identity(self) -> str:
        # NVRTC does not tell its patch level; the library's size does.
        return "NVRTC {}.{} ({} bytes)".format(*self.version, self.stamp.partition(" ")[0])


@cache
def library() -> Library:
    """Find NVRTC, or raise a `DeviceError` with the cure. If the cache remembers, load nothing.

    That of a wheel comes first, so it does not matter which one another library has loaded.
    """
    installed = toolkit.installed_nvrtc()
    places = [installed or "", sys.prefix, *(os.environ.get(name, "") for name in _SEARCH_PATHS)]
    key = disk.key("describe nvrtc", *places)
    if record := disk.load(key):
        path, version, architectures, stamp = json.loads(record)
        if stamp and stamp == _stamp(path):
            return Library(path, tuple(version), tuple(architectures), stamp)
    found = _examine(installed or toolkit.load("nvrtc") or "libnvrtc.so.13")
    disk.store(key, json.dumps(found).encode())
    return found


def _examine(path: str) -> Library:
    try:
        version = nvrtc.version(path)
    except OSError as error:
        raise DeviceError(f"NVRTC did not load ({error}); {toolkit.cure()}") from None
    if version < OLDEST:
        raise DeviceError(
            f"{path} is NVRTC {libcuda.dotted(version)} and gpkit_xp needs "
            f"{libcuda.dotted(OLDEST)}; {toolkit.cure()}"
        )
    return Library(path, version, nvrtc.architectures(path), _stamp(path))


def require_for_driver() -> None:
    """Raise a `DeviceError` with the cure unless there is an NVRTC whose code the driver runs."""
    ours, theirs = library().version, libcuda.version()
    if ours[0] > theirs[0]:
        raise DeviceError(
            f"cuda is not available: NVIDIA's driver supports CUDA {libcuda.dotted(theirs)} and "
            f"the libraries are of CUDA {libcuda.dotted(ours)}; {toolkit.cure()}"
        )


def flags_for(arch: str, options: Sequence[str] = (), *, minimal: bool = True) -> tuple[str, ...]:
    """Return the flags for `sm_<arch>`. An option replaces the flag of `FLAGS` that it names.

    `minimal` leaves out textures and the device runtime, a quarter of a small kernel's build time.
    """
    given = {_flag_name(option) for option in options}
    flags = [flag for flag in FLAGS if _flag_name(flag) not in given]
    flags.append(f"--gpu-architecture={_target_for(arch)}")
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


def _target_for(arch: str) -> str:
    """A GPU that is newer than NVRTC gets PTX for an earlier one, which its driver translates."""
    number, known = int(arch.removesuffix("a")), library().architectures
    earlier = [each for each in known if each < number]
    return f"compute_{max(earlier)}" if earlier and number not in known else f"sm_{arch}"


def _flag_name(option: str) -> str:
    return option.lstrip("-").partition("=")[0]
