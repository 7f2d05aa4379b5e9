"""Arrays that NumPy makes on the host, for us to upload: from files and buffers, and windows."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from .._core import BaseArray
from .._spec import dtypes
from ._arguments import ArrayLike, DeviceLike, asarray, ndarray
from ._conversion import first_array_in
from ._making import backend_for
from ._promotion import available, native

__all__ = [
    "bartlett", "blackman", "frombuffer", "fromfile", "fromiter", "genfromtxt", "hamming",
    "hanning", "kaiser", "load", "loadtxt", "save", "savetxt", "savez", "savez_compressed",
]  # fmt: skip


def _uploading(function: Any) -> Callable[..., ndarray]:
    def upload(*args: Any, device: DeviceLike = None, **options: Any) -> ndarray:
        values, backend = function(*args, **options), backend_for(device)
        return asarray(values, available(native(values.dtype), backend), device=backend.device)

    upload.__name__ = upload.__qualname__ = function.__name__
    upload.__doc__ = f"Return what `numpy.{function.__name__}` does, on `device`."
    return upload


bartlett, blackman, hamming = map(_uploading, (np.bartlett, np.blackman, np.hamming))
hanning, kaiser = map(_uploading, (np.hanning, np.kaiser))
frombuffer, fromfile, fromiter = map(_uploading, (np.frombuffer, np.fromfile, np.fromiter))
genfromtxt, loadtxt = map(_uploading, (np.genfromtxt, np.loadtxt))


def _loaded(value: Any, device: DeviceLike) -> Any:
    """Upload an array of numbers. Strings, records and objects stay on the host."""
    if isinstance(value, np.ndarray) and dtypes.code_of(value.dtype.newbyteorder("=")) >= 0:
        return asarray(value, device=device)
    return value


class NpzFile(Mapping[str, Any]):
    """The arrays of an `.npz` file by their names. Each is read when it is asked for."""

    def __init__(self, archive: Any, device: DeviceLike) -> None:
        self._archive, self._device, self.files = archive, device, archive.files

    def __getitem__(self, name: str) -> Any:
        return _loaded(self._archive[name], self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        yield from self._archive

    def __len__(self) -> int:
        return len(self._archive)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file."""
        self._archive.close()


def load(
    file: Any, mmap_mode: Any = None, *args: Any, device: DeviceLike = None, **options: Any
) -> Any:
    """Read an `.npy` or `.npz` file onto `device`, with the arguments of `numpy.load`."""
    if mmap_mode in ("r+", "w+"):
        raise ValueError(f"load: writes to an array do not reach its file, as {mmap_mode=} needs")
    found = np.load(file, mmap_mode, *args, **options)
    return (
        NpzFile(found, device)
        if isinstance(found, np.lib.npyio.NpzFile)
        else _loaded(found, device)
    )


def _to_store(value: ArrayLike) -> Any:
    if isinstance(value, list | tuple) and first_array_in(value) is not None:
        value = asarray(value)
    if not isinstance(value, BaseArray):
        return value
    if value.dtype.isbuiltin != 1:
        raise TypeError(f"NumPy's files cannot name {value.dtype}; use pickle instead")
    return asarray(value).get()


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write an array to an `.npy` file."""
    np.save(file, _to_store(arr), allow_pickle)


def savez(file: Any, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """Write arrays to an `.npz` file."""
    np.savez(file, *map(_to_store, args), **{name: _to_store(x) for name, x in kwds.items()})


def savez_compressed(file: Any, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """Write arrays to a compressed `.npz` file."""
    named = {name: _to_store(x) for name, x in kwds.items()}
    np.savez_compressed(file, *map(_to_store, args), **named)


def savetxt(fname: Any, X: ArrayLike, *args: Any, **options: Any) -> None:
    """Write a vector or a matrix to a text file, with the arguments of `numpy.savetxt`."""
    np.savetxt(fname, _to_store(X), *args, **options)
