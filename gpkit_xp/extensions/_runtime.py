"""When work runs, where it runs, and moving values to and from the host."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._api._checks import require_array, require_dtype
from .._backends import Device, backends_in_use, get_backend
from .._core import Array, dlpack, evaluate
from .._core.sharing import Exclusive
from .._runtime.backend import Backend
from .._runtime.host_copies import MODES
from ._kinds import either_kind
from ._scopes import DeviceScope, HostCopiesScope

__all__ = [
    "Device",
    "counters",
    "default_device",
    "evaluate",
    "exclusive",
    "from_numpy",
    "host_copies",
    "synchronize",
    "to_numpy",
]


def synchronize(device: Device | str | None = None) -> None:
    """Evaluate every array that is still referenced, then wait until the device is idle.

    Without `device`, it does so on every device that has been used.
    """
    backends = chosen_backends(device)
    for backend in backends:
        _core.flush(backend)
    for backend in backends:
        backend.wait()


def counters(device: Device | str | None = None) -> dict[str, int]:
    """Return running totals for `device`, or summed over every device that has been used.

    `launches` counts kernels and maths-library calls, `compiles` the builds that calls asked for,
    `bytes_in_use` the memory of live arrays, and `bytes_cached` what the pool keeps for reuse.

    >>> sorted(xp.extensions.counters())
    ['bytes_cached', 'bytes_in_use', 'compiles', 'launches']
    """
    backends = backends_in_use() if device is None else [get_backend(device)]
    return {
        "launches": sum(backend.launches for backend in backends),
        "compiles": sum(backend.compiles for backend in backends),
        "bytes_in_use": sum(backend.pool.in_use for backend in backends),
        "bytes_cached": sum(backend.pool.cached for backend in backends),
    }


def default_device(device: Device | str) -> DeviceScope:
    """Make `device` the default inside a `with` block, for this thread or asyncio task alone.

    >>> with xp.extensions.default_device("cpu"):
    ...     xp.ones(3).device
    Device('cpu')
    """
    return DeviceScope(device)


@either_kind
def exclusive(*arrays: Array) -> Exclusive:
    """Promise that inside a `with` block no other library reads or writes these arrays.

    Work on memory that is shared with another library launches call by call. In the block it fuses
    as on any other array. Leaving the block, even by an exception, launches the pending work that
    reads or writes them.

    >>> x = xp.ones(3)
    >>> capsule = x.__dlpack__()
    >>> with xp.extensions.exclusive(x):
    ...     x *= 2
    ...     x += 1
    >>> float(x[0])
    3.0
    """
    for x in arrays:
        require_array("exclusive", x, argument="each argument")
    return Exclusive([_core.unwrap(x) for x in arrays])


def host_copies(mode: Literal["allow", "warn", "error"], /) -> HostCopiesScope:
    """Warn of, or refuse, each download of more than 16 elements inside a `with` block.

    It catches `__array__`, DLPack, pickling and any route of ours by the host, whichever library
    asks, and names the line. `to_numpy`, `to_device` and printing are exempt. The block applies to
    this thread or asyncio task; `GPKIT_HOST_COPIES` sets the mode of the whole process.

    >>> with xp.extensions.host_copies("error"):
    ...     float(xp.sum(xp.ones(1000)))
    1000.0
    """
    if not isinstance(mode, str) or mode not in MODES:
        raise ValueError(f"host_copies: mode must be 'allow', 'warn' or 'error', got {mode!r}")
    return HostCopiesScope(mode)


def from_numpy(array: NDArray[Any], /, *, device: Device | str | None = None) -> Array:
    """Return a copy of a NumPy array on `device`, with the same dtype.

    >>> import numpy as np
    >>> xp.extensions.from_numpy(np.arange(3.0)).shape
    (3,)
    """
    if not isinstance(array, np.ndarray) or hasattr(array, "mask"):
        raise TypeError(
            f"from_numpy: array must be a plain NumPy array, got {type(array).__name__}; "
            "xp.asarray takes lists, scalars and buffers"
        )
    backend = get_backend(device)
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    dtype = require_dtype("from_numpy", native, backend)
    return _core.wrap(backend.from_numpy(np.asarray(array, dtype)))


@either_kind
def to_numpy(x: Array, /) -> NDArray[Any]:
    """Return a contiguous NumPy copy of `x`, from any device.

    >>> xp.extensions.to_numpy(xp.ones(3))
    array([1., 1., 1.])
    """
    require_array("to_numpy", x)
    return _core.backend_of(x).to_numpy(_core.for_read(x))


def chosen_backends(device: Device | str | None) -> list[Backend]:
    """Return the backend of `device`, or for None each one that has been used and still works."""
    dlpack.collect()
    if device is None:
        return [backend for backend in backends_in_use() if backend.failure is None]
    return [get_backend(device)]
