"""Between booleans and the bits of bytes."""

import operator

from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._arguments import ArrayLike, asarray, ndarray
from ._making import arange
from ._padding import pad
from ._shaping import moveaxis

__all__ = ["packbits", "unpackbits"]


def _lines(name: str, x: ndarray, axis: int | None) -> tuple[ndarray, int]:
    """Return `x` with `axis` last, or flattened, and the place to which that axis goes back."""
    x = x.reshape(-1) if axis is None or x.ndim == 0 else x
    axis = normalize_axis(name, axis or 0, x.ndim)
    return moveaxis(x, axis, -1), axis


def _shifts(name: str, bitorder: str, x: ndarray) -> ndarray:
    if bitorder not in ("big", "little"):
        raise ValueError(f"{name}: bitorder must be 'big' or 'little', got {bitorder!r}")
    shifts = arange(8, dtype=dtypes.uint8, device=x.device)
    return shifts[::-1] if bitorder == "big" else shifts


def _padded(lines: ndarray, extra: int) -> ndarray:
    return pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, extra)]) if extra else lines


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> ndarray:
    """Return a byte for every eight elements along `axis`, with a bit set for each that is not 0.

    >>> gnp.packbits([1, 0, 1]).tolist()
    [160]
    """
    x = asarray(a)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits: a must hold integers or booleans, got {x.dtype}")
    lines, axis = _lines("packbits", x, axis)
    bits = _padded(asarray(lines != 0, dtypes.uint8), -lines.shape[-1] % 8)
    octets = bits.reshape(*bits.shape[:-1], bits.shape[-1] // 8, 8)
    packed = (octets << _shifts("packbits", bitorder, x)).sum(-1, dtypes.uint8)
    return asarray(moveaxis(packed, -1, axis), order="C")


def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> ndarray:
    """Return the bits of each byte along `axis`: `count` of them, or all but the last `-count`."""
    x = asarray(a)
    if x.dtype != dtypes.uint8:
        raise TypeError(f"unpackbits: a must hold uint8, got {x.dtype}")
    lines, axis = _lines("unpackbits", x, axis)
    total = 8 * lines.shape[-1]
    count = total if count is None else operator.index(count)
    if count < -total:
        raise ValueError(f"unpackbits: cannot leave out {-count} of {total} bits")
    octets = (lines[..., None] >> _shifts("unpackbits", bitorder, x)) & 1
    bits = _padded(octets.reshape(*lines.shape[:-1], total), max(count - total, 0))
    return asarray(moveaxis(bits[..., :count], -1, axis), order="C")
