"""Checkpoints in the safetensors format."""

import contextlib
import math
import os
import stat
from collections.abc import Mapping
from types import ModuleType
from typing import BinaryIO

import numpy as np

from .._api._checks import require_array, require_dtype, require_shape
from .._backends import Device, get_backend
from .._core import Array, BaseArray, unwrap, wrap
from .._runtime.backend import Backend
from .._spec import dtypes
from .._spec.dtypes import DType
from ._runtime import to_numpy

__all__ = ["load_safetensors", "save_safetensors"]

_DTYPE_NAMES = {
    "BOOL": "bool", "C64": "complex64",
    "I8": "int8", "I16": "int16", "I32": "int32", "I64": "int64",
    "U8": "uint8", "U16": "uint16", "U32": "uint32", "U64": "uint64",
    "F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float64",
    "F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2",
}  # fmt: skip
_RESERVED_KEY = "__metadata__"


def _library(name: str) -> ModuleType:
    try:
        import safetensors.numpy
    except ImportError as error:
        raise ImportError(
            f"{name}: it needs the safetensors package: pip install 'gpkit-xp[safetensors]'"
        ) from error
    return safetensors


def _contents(path: str, backend: Backend) -> list[tuple[str, DType, tuple[int, ...]]]:
    """Check the file. Return the key, dtype and shape of each tensor, in the order of the data."""
    name = "load_safetensors"
    safetensors = _library(name)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            tensors = {key: file.get_slice(key) for key in file.offset_keys()}
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"{name}: {path!r} is damaged, or is not a safetensors file: {error}"
        ) from error
    contents = []
    for key, tensor in tensors.items():
        code = tensor.get_dtype()
        if code not in _DTYPE_NAMES:
            raise TypeError(f"{name}: {key!r} in {path!r} is {code}, a dtype that gpkit_xp lacks")
        dtype = require_dtype(f"{name}: {key!r}", dtypes.from_name(_DTYPE_NAMES[code]), backend)
        extents = tuple(tensor.get_shape())
        shape = require_shape(f"{name}: {key!r} in {path!r}", extents, dtype.itemsize)
        contents.append((key, dtype, shape))
    return contents


def _read(file: BinaryIO, dtype: DType, shape: tuple[int, ...], backend: Backend) -> Array:
    data = np.fromfile(file, np.uint8, math.prod(shape) * dtype.itemsize)
    values = data != 0 if dtype == dtypes.bool_ else data.view(dtype)
    return wrap(backend.from_numpy(values.reshape(shape)))


def load_safetensors(
    path: str | os.PathLike[str], /, *, device: Device | str | None = None
) -> dict[str, Array]:
    """Return the tensors of a safetensors file by name, as arrays on `device`.

    They keep their dtypes, bfloat16 and FP8 included, and pass through the host one at a time. A
    damaged file raises `ValueError`.
    """
    backend = get_backend(device)
    path = os.fsdecode(path)
    with open(path, "rb") as file:
        contents = _contents(path, backend)
        # The library cannot give FP8 to NumPy. It has checked that the data lie end to end.
        header_bytes = int.from_bytes(file.read(8), "little")
        file.seek(header_bytes, os.SEEK_CUR)
        return {key: _read(file, dtype, shape, backend) for key, dtype, shape in contents}


def _permissions(path: str) -> int:
    """Return those of the file at `path`, or else those that a new file would get there."""
    if os.path.isfile(path):
        return stat.S_IMODE(os.stat(path).st_mode)
    # The umask cannot be read without changing it for every thread.
    probe = os.path.join(os.path.dirname(path), f".tmp{os.urandom(8).hex()}")
    with open(probe, "xb") as file:
        os.unlink(probe)
        return stat.S_IMODE(os.fstat(file.fileno()).st_mode)


def save_safetensors(
    arrays: Mapping[str, BaseArray],
    path: str | os.PathLike[str],
    /,
    *,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Write `arrays` to a safetensors file under their names, with `metadata` in its header.

    They may have any strides and devices, and any dtype but complex128, which the format lacks. A
    file at `path` is replaced only once the new one is whole, and keeps its permissions.
    """
    name = "save_safetensors"
    safetensors = _library(name)
    if not isinstance(arrays, Mapping):
        raise TypeError(f"{name}: arrays must map names to arrays, got {type(arrays).__name__}")
    if not isinstance(metadata, Mapping | None):
        raise TypeError(f"{name}: metadata must map strings to strings, got {metadata!r}")
    path = os.fsdecode(path)
    notes = dict(metadata or {})
    for text in (*arrays, *notes, *notes.values()):
        if not isinstance(text, str):
            raise TypeError(f"{name}: names and metadata must be strings, got {text!r}")
    if _RESERVED_KEY in arrays:
        raise ValueError(f"{name}: the format reserves the name {_RESERVED_KEY!r}")
    strict = {key: wrap(unwrap(x)) if isinstance(x, BaseArray) else x for key, x in arrays.items()}
    for key, x in strict.items():
        require_array(name, x, None, f"arrays[{key!r}]")
        if x.dtype.name not in _DTYPE_NAMES.values():
            raise TypeError(
                f"{name}: the format has no {x.dtype}, the dtype of {key!r}; "
                "save xp.real(x) and xp.imag(x) instead"
            )
    on_host = {key: to_numpy(x) for key, x in strict.items()}
    try:
        permissions = _permissions(path)
        safetensors.numpy.save_file(on_host, path, notes or None)
    except (OSError, safetensors.SafetensorError) as error:
        raise OSError(f"{name}: cannot write {path!r}: {error}") from error
    # The library lets only the owner read its file. Some file systems have no permissions.
    with contextlib.suppress(OSError):
        os.chmod(path, permissions)
