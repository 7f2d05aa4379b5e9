"""The standard's inspection API, and the way from an array to its namespace."""

import sys
from types import ModuleType

from .._backends import Device, available_backends, get_backend
from .._spec import dtypes as _dtypes
from .._spec.dtypes import DType
from .._spec.shapes import MAX_NDIM
from .data_types import kind_mask

__all__ = ["__array_namespace_info__"]

_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Info:
    """What the library and its devices can do."""

    def capabilities(self) -> dict[str, bool | int]:
        """Return which of the standard's optional behaviours are present; all of them are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_NDIM}

    def default_device(self) -> Device:
        """Return the device on which arrays are made when none is named."""
        device: Device = get_backend(None).device
        return device

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        """Return the default dtype of each kind: single precision if `device` has no float64."""
        real = get_backend(device).default_float
        return {
            "real floating": real,
            "complex floating": _dtypes.complex_of(real),
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def devices(self) -> tuple[Device, ...]:
        """Return every usable device. The first call loads the drivers."""
        return tuple(backend.device for backend in available_backends())

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Return by name the standard's dtypes that `device` has, of `kind` if one is given."""
        backend = get_backend(device)
        mask = _dtypes.ALL.mask if kind is None else kind_mask("dtypes", kind)
        return {
            _dtypes.NAMES[code]: dtype
            for code, dtype in enumerate(_dtypes.STANDARD)
            if mask >> code & 1 and backend.supports(dtype)
        }


def __array_namespace_info__() -> Info:
    """Return an object that reports the capabilities, devices and dtypes of the library.

    >>> xp.__array_namespace_info__().default_dtypes(device="cpu")["real floating"]
    dtype('float64')
    """
    return Info()


def namespace_for(api_version: str | None, name: str = "gpkit_xp") -> ModuleType:
    if api_version is not None and api_version not in _API_VERSIONS:
        raise ValueError(
            f"__array_namespace__: api_version must be None or one of {_API_VERSIONS}, "
            f"got {api_version!r}"
        )
    return sys.modules[name]
