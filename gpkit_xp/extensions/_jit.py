"""Kernels that users write in CUDA C++."""

import math
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._api._checks import common_backend, require_array, require_int
from .._backends import get_backend
from .._backends.cuda import signature
from .._backends.cuda.signature import Parameter, Signature
from .._core import Array, for_read, for_write
from .._runtime.backend import Backend
from .._runtime.view import View
from .._spec import dtypes
from .._spec.errors import CompileError, DeviceError
from .._spec.shapes import ceil_div
from ._kinds import either_kind

if TYPE_CHECKING:
    from .._backends.cuda.custom import Loaded

__all__ = ["jit"]

# A kernel that release 0.1.0 pickled names this module first, and then that one.
sys.modules["gpkit_xp._kernels.signature"] = signature

_Extents: TypeAlias = int | Sequence[int]

_DEFAULT_BLOCK = 256
_MAX_GRID, _MAX_BLOCK = (2**31 - 1, 65535, 65535), (1024, 1024, 64)
_ARCH_WITHOUT_GPU = "90a"
# What a pointer takes beside its own dtype: small floats as their bits, and pairs as complex.
_ALSO = {
    "uint8": ("float8_e4m3fn", "float8_e5m2"),
    "uint16": ("float16", "bfloat16"),
}
_PAIRS = {("float32", 8): "complex64", ("float64", 16): "complex128"}


def _accepted(parameter: Parameter) -> tuple[str, ...]:
    """Return the names of the dtypes that a pointer takes."""
    if parameter.dtype is None:
        sizes = zip(dtypes.NAMES, dtypes.ITEMSIZES, strict=True)
        return tuple(name for name, size in sizes if parameter.size in (0, size) or name == "uint8")
    pair = _PAIRS.get((parameter.dtype, parameter.size))
    names = parameter.dtype, pair, *_ALSO.get(parameter.dtype, ())
    return tuple(dict.fromkeys(filter(None, names if parameter.is_number else (*names, "uint8"))))


def _pack(name: str, label: str, parameter: Parameter, value: Any) -> bytes:
    """Return the bytes of a parameter that is passed by value."""
    if parameter.dtype not in dtypes.NAMES:
        data = value.tobytes() if isinstance(value, np.generic) else value
        if type(data) is not bytes or len(data) != parameter.size:
            raise TypeError(
                f"{name}: {label} is a struct, and must be {parameter.size} bytes or a NumPy "
                f"scalar of that size, got {value!r}"
            )
        return data
    dtype = dtypes.from_name(parameter.dtype)
    value = value.item() if isinstance(value, np.generic) else value
    kinds = (bool,) if dtype.kind == "b" else (int,) if dtype.kind in "iu" else (int, float)
    if type(value) not in kinds:
        expected = " or ".join(kind.__name__ for kind in kinds)
        raise TypeError(
            f"{name}: {label} is {dtype}, and must be a Python {expected}, "
            f"got {type(value).__name__}"
        )
    try:
        with np.errstate(over="ignore"):
            return np.array(value if dtype.kind in "biu" else float(value), dtype).tobytes()
    except OverflowError:
        raise OverflowError(f"{name}: {label} is {dtype}, which cannot hold {value}") from None


def _extents(name: str, argument: str, value: Any, least: int, most: Sequence[int]) -> list[int]:
    given = value if isinstance(value, tuple | list) else (value,)
    extents = [require_int(name, extent, f"each extent of {argument}") for extent in given]
    if not 1 <= len(extents) <= 3 or not all(least <= n <= most[i] for i, n in enumerate(extents)):
        raise ValueError(
            f"{name}: {argument} must be 1 to 3 extents from {least} up to {most}, got {value}"
        )
    return extents


class CustomKernel:
    """What `jit` returns."""

    def __init__(self, source: str, func: str, options: tuple[str, ...], arch: str) -> None:
        self.__name__ = func
        self._source, self._options = source, options
        self._builds: dict[str, tuple[bytes, Signature]] = {}
        self._loaded: dict[Backend, Loaded] = {}
        self._parameters = self._build(arch)[1].parameters
        self._labels = [one.name or f"argument {at + 1}" for at, one in enumerate(self._parameters)]
        self._positions = {one.name: at for at, one in enumerate(self._parameters) if one.name}
        self._accepted = [
            frozenset(map(dtypes.NAMES.index, filter(dtypes.NAMES.__contains__, _accepted(one))))
            for one in self._parameters
        ]

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}({', '.join(self._labels)})>"

    def __reduce__(self) -> tuple[object, ...]:
        return jit, (self._source, self.__name__, self._options)

    def _build(self, arch: str) -> tuple[bytes, Signature]:
        from .._backends.cuda import custom

        if arch not in self._builds:
            source, func = self._source, self.__name__
            try:
                binary = custom.build(signature.with_probe(source, func), arch, self._options)
            except CompileError as error:
                if signature.blames_probe(str(error)):
                    raise _no_such_kernel(source, func) from None
                raise
            found = signature.read(binary, source, func)
            if found is None:
                raise _no_such_kernel(source, func)
            self._builds[arch] = binary, found
        return self._builds[arch]

    def _load(self, backend: Backend) -> "Loaded":
        from .._backends.cuda import custom
        from .._backends.cuda.backend import CudaBackend

        if not isinstance(backend, CudaBackend):
            raise ValueError(
                f"{self.__name__}: a kernel in CUDA C++ runs only on cuda, and the arrays are on "
                f"{backend.device}; move them with x.to_device('cuda')"
            )
        binary, found = self._build(backend.arch)
        if found.parameters != self._parameters:
            raise ValueError(f"{self.__name__}: the signature differs on {backend.device}")
        return self._loaded.setdefault(backend, custom.load(backend, binary, found.symbol))

    def _bind(self, args: tuple[object, ...], named: dict[str, object]) -> list[Any]:
        name, count = self.__name__, len(self._parameters)
        values = dict(enumerate(args))
        for key, value in named.items():
            if key not in self._positions:
                raise TypeError(f"{name}: there is no parameter {key!r} in {self!r}")
            if self._positions[key] in values:
                raise TypeError(f"{name}: {key} was given both by position and by name")
            values[self._positions[key]] = value
        if len(values) != count:
            raise TypeError(
                f"{name}: expected {count} arguments ({', '.join(self._labels)}), got {len(values)}"
            )
        return [values[at] for at in range(count)]

    def _read(self, at: int, x: Array) -> View:
        name, label, parameter = self.__name__, self._labels[at], self._parameters[at]
        require_array(name, x, None, label)
        if dtypes.code_of(x.dtype) not in self._accepted[at]:
            raise TypeError(
                f"{name}: {label} must have dtype {' or '.join(_accepted(parameter))}, "
                f"got {x.dtype}; convert it with xp.astype"
            )
        view = for_read(x)
        if not view.is_contiguous or (view.size and view.address % parameter.alignment):
            raise ValueError(
                f"{name}: {label} must be contiguous and aligned to {parameter.alignment} bytes, "
                f"got shape {view.shape}, strides {view.strides} and byte offset {view.offset}; "
                "copy it with xp.asarray(x, copy=True)"
            )
        if view.readonly and not parameter.is_const:
            raise ValueError(f"{name}: {label} is read-only, so its pointer must be to const")
        return view

    @either_kind
    def __call__(
        self,
        /,
        *args: object,
        grid: _Extents | None = None,
        block: _Extents | None = None,
        shared_memory: int = 0,
        **named: object,
    ) -> None:
        """Queue the kernel on the current stream."""
        name, values = self.__name__, self._bind(args, named)
        arrays: dict[int, Array] = {}
        for at, parameter in enumerate(self._parameters):
            if parameter.is_pointer:
                arrays[at] = values[at]
                values[at] = self._read(at, values[at])
            else:
                values[at] = _pack(name, self._labels[at], parameter, values[at])
        groups = None if grid is None else _extents(name, "grid", grid, 0, _MAX_GRID)
        threads = None if block is None else _extents(name, "block", block, 1, _MAX_BLOCK)
        shared_memory = require_int(name, shared_memory, "shared_memory")
        if groups is None and not arrays:
            raise ValueError(f"{name}: a kernel that takes no array needs a grid")

        backend = common_backend(name, *arrays.values()) if arrays else _some_gpu()
        kernel, max_threads, max_shared = self._loaded.get(backend) or self._load(backend)
        threads = threads or [min(_DEFAULT_BLOCK, max_threads)]
        if math.prod(threads) > max_threads:
            raise ValueError(f"{name}: a block may have at most {max_threads} threads, got {block}")
        if not 0 <= shared_memory <= max_shared:
            raise ValueError(
                f"{name}: shared_memory must be from 0 to {max_shared} bytes, got {shared_memory}"
            )
        if groups is None:
            needed = ceil_div(values[min(arrays)].size, math.prod(threads))
            groups = _extents(name, "grid", needed, 0, _MAX_GRID)
        for at, x in arrays.items():
            if not self._parameters[at].is_const:
                values[at] = for_write(x)
        kernel(groups, threads, *values, shared=shared_memory)


def _some_gpu() -> Backend:
    backend = get_backend()
    return backend if backend.kind == "cuda" else get_backend("cuda")


def _no_such_kernel(source: str, func: str) -> ValueError:
    found = signature.kernel_names(source)
    if func.rpartition("::")[2] in found:
        return ValueError(
            f"jit: {func!r} must name one kernel, with its namespace, that is neither a template "
            "nor overloaded; put a template's body in a __device__ function, and call that"
        )
    names = ", ".join(found) or "none"
    return ValueError(f"jit: the source has no __global__ function {func!r}; its kernels: {names}")


def jit(source: str, func: str, options: Sequence[str] | None = None) -> CustomKernel:
    """Compile the CUDA C++ in `source`, and return its `__global__` function `func` as a callable.

    The callable takes the kernel's arguments, by position or by name: a contiguous array of the
    matching dtype for a pointer, and a Python number for a scalar. It also takes `grid` and
    `block`, each an integer or up to three, and `shared_memory` in bytes. Without a grid, the
    blocks cover the first array with one thread per element; the last may reach beyond it.

    `options` are NVRTC's. An error in the source raises `CompileError`, with the compiler's log.
    """
    if not isinstance(source, str) or not isinstance(func, str):
        raise TypeError(
            f"jit: source and func must be strings, got {type(source).__name__} and "
            f"{type(func).__name__}"
        )
    flags = () if options is None else options
    if not isinstance(flags, tuple | list) or not all(isinstance(flag, str) for flag in flags):
        raise TypeError(f"jit: options must be a list of strings, such as ['-DN=4'], got {flags!r}")
    if any("\0" in text for text in (source, *flags)):
        raise ValueError("jit: the source and the options must not contain a null character")
    if not re.fullmatch(r"([A-Za-z_]\w*::)*[A-Za-z_]\w*", func, re.ASCII):
        raise ValueError(f"jit: func must be the plain name of a kernel, got {func!r}")
    for flag in flags:
        if re.match(r"-arch\b|--gpu-architecture\b", flag):
            raise ValueError(f"jit: the architecture is that of the GPU; leave out {flag!r}")
    try:
        arch = getattr(_some_gpu(), "arch", _ARCH_WITHOUT_GPU)
    except DeviceError:  # the source can still be checked
        arch = _ARCH_WITHOUT_GPU
    return CustomKernel(source, func, tuple(flags), arch)
