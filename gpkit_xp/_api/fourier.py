"""The functions of `fft`."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from .._backends import get_backend
from .._core import Array, backend_of, cast, empty, for_read, for_write, full, unwrap, wrap
from .._core.joining import roll
from .._runtime.primitives.transforms import Transforms
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import Category, DType
from ._checks import require_array, require_axes, require_dtype, require_int
from ._matrices import FULL_PRECISION
from .creation import arange
from .elementwise import conj
from .searching import where

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
Kind: TypeAlias = Literal["complex", "from real", "to real"]
Axes: TypeAlias = tuple[int, ...]

_REAL = Category(
    "single- or double-precision real floating-point", FULL_PRECISION.mask & ~dtypes.COMPLEX.mask
)


def _sequence(name: str, value: Any, argument: str) -> tuple[Any, ...]:
    if not isinstance(value, Sequence):
        raise TypeError(f"{name}: {argument} must be a sequence of integers, got {value!r}")
    return tuple(value)


def _resized(x: Array, shape: tuple[int, ...]) -> Array:
    """Return `x` trimmed, or padded with zeros, to `shape`."""
    if shape == x.shape:
        return x
    common = tuple(slice(min(new, old)) for new, old in zip(shape, x.shape, strict=True))
    part = x[common]
    if part.shape == shape:
        return part
    padded = full(shape, 0, x.dtype, backend_of(x))
    padded[common] = part
    return padded


def _expendable(x: Array, axes: Axes) -> View:
    """Return a copy of `x` with `axes` last in memory. It fuses with the work that `x` awaits."""
    order = [axis for axis in range(x.ndim) if axis not in axes] + sorted(axes[:-1]) + [axes[-1]]
    copy = for_write(cast(wrap(unwrap(x).permute(order)), x.dtype))
    return copy.permute([order.index(axis) for axis in range(x.ndim)])


@lru_cache(maxsize=256)
def _geometry(
    name: str, shape: tuple[int, ...], sizes: tuple[int | None, ...], axes: Axes, kind: Kind
) -> tuple[tuple[int, ...], ...]:
    """Return the lengths of a transform, the shape that it reads, and that of its result."""
    lengths = [shape[axis] if n is None else n for axis, n in zip(axes, sizes, strict=True)]
    if kind == "to real" and sizes[-1] is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if min(lengths) < 1:
        raise ValueError(
            f"{name}: a transform needs at least 1 point along each axis, got {tuple(lengths)} "
            f"for axes {axes} of shape {shape}"
        )
    whole = list(shape)
    for axis, length in zip(axes, lengths, strict=True):
        whole[axis] = length
    half = whole.copy()
    half[axes[-1]] = lengths[-1] // 2 + 1
    read = half if kind == "to real" else whole
    return tuple(lengths), tuple(read), tuple(half if kind == "from real" else whole)


def _transform(
    name: str,
    x: Array,
    sizes: tuple[int | None, ...],
    axes: Axes,
    norm: Norm,
    kind: Kind,
    inverse: bool,
) -> Array:
    """Transform a valid `x` along valid `axes`. A size of None is the default one."""
    if norm not in ("backward", "ortho", "forward"):
        raise ValueError(f"{name}: norm must be 'backward', 'ortho' or 'forward', got {norm!r}")
    if not axes:
        if kind != "complex":
            raise ValueError(f"{name}: a real transform needs at least one axis, got none")
        return cast(x, x.dtype)
    backend = backend_of(x)
    lengths, read, shape = _geometry(name, x.shape, sizes, axes, kind)
    if 0 in shape:
        dtype = dtypes.real_of(x.dtype) if kind == "to real" else dtypes.complex_of(x.dtype)
        return empty(shape, dtype, backend)

    transforms = backend.get(Transforms)
    x = _resized(x, read)
    if kind == "to real":
        # The forward transform of a Hermitian signal is the inverse transform of its conjugate.
        x = x if inverse else conj(x)
        source = _expendable(x, axes) if transforms.overwrites_spectra else for_read(x)
        result = wrap(transforms.complex_to_real(source, axes, lengths[-1]))
    elif kind == "from real":
        result = wrap(transforms.real_to_complex(for_read(x), axes))
        result = conj(result) if inverse else result
    else:
        result = wrap(transforms.complex_to_complex(for_read(x), axes, inverse))

    points = math.prod(lengths)
    if points == 1 or norm == ("forward" if inverse else "backward"):
        return result
    return result * (1 / (math.sqrt(points) if norm == "ortho" else points))


def _along_one(
    name: str, x: Array, n: int | None, axis: int, norm: Norm, kind: Kind, *, inverse: bool
) -> Array:
    require_array(name, x, _REAL if kind == "from real" else dtypes.COMPLEX)
    size = None if n is None else require_int(name, n, "n")
    return _transform(name, x, (size,), require_axes(name, (axis,), x.ndim), norm, kind, inverse)


def _along_many(
    name: str,
    x: Array,
    s: Sequence[int] | None,
    axes: Sequence[int] | None,
    norm: Norm,
    kind: Kind,
    *,
    inverse: bool,
) -> Array:
    require_array(name, x, _REAL if kind == "from real" else dtypes.COMPLEX)
    chosen = require_axes(name, None if axes is None else _sequence(name, axes, "axes"), x.ndim)
    if s is None:
        return _transform(name, x, (None,) * len(chosen), chosen, norm, kind, inverse)
    given = [require_int(name, size, "each size in s") for size in _sequence(name, s, "s")]
    if axes is None or len(given) != len(chosen):
        raise ValueError(f"{name}: s needs axes of the same length, got s={s} and axes={axes}")
    sizes = [x.shape[axis] if n == -1 else n for axis, n in zip(chosen, given, strict=True)]
    return _transform(name, x, tuple(sizes), chosen, norm, kind, inverse)


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the discrete Fourier transform of complex `x` along `axis`.

    The axis is first trimmed, or padded with zeros, to `n` elements. `norm` names the direction
    that is divided by `n`; "ortho" divides both by its square root.

    >>> complex(xp.fft.fft(xp.ones(4, dtype=xp.complex64))[0])
    (4+0j)
    """
    return _along_one("fft", x, n, axis, norm, "complex", inverse=False)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `fft`, whose arguments it takes."""
    return _along_one("ifft", x, n, axis, norm, "complex", inverse=True)


def fftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the discrete Fourier transform of complex `x` along `axes`, by default all of them.

    Each axis is first trimmed, or padded with zeros, to its size in `s`; -1 keeps it as it is.
    """
    return _along_many("fftn", x, s, axes, norm, "complex", inverse=False)


def ifftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the inverse of `fftn`, whose arguments it takes."""
    return _along_many("ifftn", x, s, axes, norm, "complex", inverse=True)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the `n // 2 + 1` non-negative frequencies of the transform of real `x`."""
    return _along_one("rfft", x, n, axis, norm, "from real", inverse=False)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the real signal of `n` elements whose `rfft` is `x`.

    By default `n` is `2 * (x.shape[axis] - 1)`; an odd length must be given. The imaginary parts of
    the zero and Nyquist frequencies are ignored.
    """
    return _along_one("irfft", x, n, axis, norm, "to real", inverse=True)


def rfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the transform of real `x` along `axes`, halved along the last of them like `rfft`."""
    return _along_many("rfftn", x, s, axes, norm, "from real", inverse=False)


def irfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the real signal, of sizes `s` along `axes`, whose `rfftn` is `x`."""
    return _along_many("irfftn", x, s, axes, norm, "to real", inverse=True)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the `n` real frequencies of the Hermitian signal whose first half is `x`."""
    return _along_one("hfft", x, n, axis, norm, "to real", inverse=False)


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `hfft`: half of the Hermitian signal whose spectrum is real `x`."""
    return _along_one("ihfft", x, n, axis, norm, "from real", inverse=True)


def _frequencies(
    name: str, n: int, d: float, dtype: DType | None, device: Any, *, signed: bool
) -> Array:
    backend = get_backend(device)
    dtype = backend.default_float if dtype is None else require_dtype(name, dtype, backend)
    if dtype not in dtypes.REAL_FLOATING:
        raise TypeError(f"{name}: dtype must be a real floating-point dtype, got {dtype}")
    n = require_int(name, n, "n")
    if not isinstance(d, int | float):
        raise TypeError(f"{name}: d must be a Python float, got {type(d).__name__}")
    if n < 1 or d == 0:
        raise ValueError(f"{name}: n must be positive and d must not be 0, got n={n} and d={d}")
    cycles = arange(n if signed else n // 2 + 1, device=backend.device)
    if signed:
        cycles = where(cycles < (n + 1) // 2, cycles, cycles - n)
    return cast(cast(cycles, backend.default_float) * (1 / (n * d)), dtype)


def fftfreq(n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Any = None) -> Array:
    """Return the frequencies of the elements of `fft`, for `n` samples that are `d` apart.

    >>> float(xp.fft.fftfreq(4)[-1])
    -0.25
    """
    return _frequencies("fftfreq", n, d, dtype, device, signed=True)


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Any = None) -> Array:
    """Return the frequencies of the elements of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies("rfftfreq", n, d, dtype, device, signed=False)


def _shifted(name: str, x: Array, axes: int | Sequence[int] | None, direction: int) -> Array:
    require_array(name, x, dtypes.FLOATING)
    chosen = require_axes(name, tuple(axes) if isinstance(axes, Sequence) else axes, x.ndim)
    if not chosen:
        return cast(x, x.dtype)
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in chosen), axis=chosen)


def fftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Return `x` with the zero frequency moved to the centre of `axes`, by default all of them."""
    return _shifted("fftshift", x, axes, 1)


def ifftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Return the inverse of `fftshift`, which differs from it on an axis of odd length."""
    return _shifted("ifftshift", x, axes, -1)
