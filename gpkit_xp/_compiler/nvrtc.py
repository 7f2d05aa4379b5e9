"""Calls one NVRTC library, which is named by its path. Workers import this: see `worker.py`."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache


class Rejected(Exception):
    """NVRTC did not build a source. The message is its status, and then its log."""


@cache
def _load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    library.nvrtcGetErrorString.restype = c_char_p
    return library


def version(path: str) -> tuple[int, int]:
    """Return the major and the minor version of the library at `path`."""
    major, minor = c_int(), c_int()
    _load(path).nvrtcVersion(byref(major), byref(minor))
    return major.value, minor.value


def architectures(path: str) -> tuple[int, ...]:
    """Return the compute capabilities that the library at `path` can build for, such as 86."""
    count = c_int()
    _load(path).nvrtcGetNumSupportedArchs(byref(count))
    numbers = (c_int * count.value)()
    _load(path).nvrtcGetSupportedArchs(numbers)
    return tuple(numbers)


def compile_cubin(path: str, source: str, flags: Sequence[str]) -> bytes:
    """Return the machine code of `source` (PTX if `flags` ask for that), or raise `Rejected`."""
    library, program = _load(path), c_void_p()
    arguments = (c_char_p * len(flags))(*[flag.encode() for flag in flags])
    status = library.nvrtcCreateProgram(
        byref(program), source.encode(), b"kernel.cu", 0, None, None
    )
    try:
        status = status or library.nvrtcCompileProgram(program, len(flags), arguments)
        if status:
            log = _fetch(library, program, "ProgramLog").decode(errors="replace").rstrip("\0\n")
            raise Rejected(f"{library.nvrtcGetErrorString(status).decode()}:\n{log}")
        return _fetch(library, program, "CUBIN") or _fetch(library, program, "PTX")
    finally:
        library.nvrtcDestroyProgram(byref(program))


def _fetch(library: ctypes.CDLL, program: c_void_p, part: str) -> bytes:
    size = c_size_t()
    library[f"nvrtcGet{part}Size"](program, byref(size))
    data = ctypes.create_string_buffer(size.value)
    library[f"nvrtcGet{part}"](program, data)
    return data.raw
