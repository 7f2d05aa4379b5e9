"""NumPy's `fft`: the standard's transforms, with positional arguments and input of any dtype."""

from collections.abc import Callable, Sequence
from typing import Any

from .._api import fourier
from .._spec import dtypes
from ._arguments import (
    ArrayLike,
    Axes,
    DeviceLike,
    DTypeLike,
    as_axes,
    as_dtype,
    as_inexact,
    as_integers,
    asarray,
    finish,
    from_strict,
    ndarray,
    to_strict,
)
from ._data_types import can_cast
from ._joining import roll

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_Sizes = Sequence[int] | None
_FROM_REAL = (fourier.rfft, fourier.rfftn, fourier.ihfft)


def __dir__() -> list[str]:
    return __all__


def _signal(transform: Callable[..., Any], a: ArrayLike) -> Any:
    x = as_inexact(a)
    if transform not in _FROM_REAL:
        return to_strict(asarray(x, dtypes.complex_of(x.dtype)))
    return to_strict(asarray(x, dtypes.float32) if x.dtype in dtypes.HALF else x)


def _finish(name: str, result: Any, out: Any) -> ndarray:
    if isinstance(out, ndarray) and not can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"{name}: out of {out.dtype} cannot hold a result of {result.dtype}")
    return finish(name, result, out)


def _along_one(
    transform: Callable[..., Any], a: ArrayLike, n: Any, axis: int, norm: str | None, out: Any
) -> ndarray:
    result = transform(_signal(transform, a), n=n, axis=axis, norm=norm or "backward")
    return _finish(transform.__name__, result, out)


def _along_many(
    transform: Callable[..., Any], a: ArrayLike, s: Any, axes: Any, norm: str | None, out: Any
) -> ndarray:
    s = None if s is None else as_integers(s)
    if axes is not None:
        axes = as_integers(axes)
    elif s is not None:
        axes = tuple(range(-len(s), 0))
    result = transform(_signal(transform, a), s=s, axes=axes, norm=norm or "backward")
    return _finish(transform.__name__, result, out)


def fft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the discrete Fourier transform along `axis`, trimmed or padded to `n` elements.

    >>> gnp.fft.fft([1, 1]).tolist()
    [(2+0j), 0j]
    """
    return _along_one(fourier.fft, a, n, axis, norm, out)


def ifft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the inverse of `fft`."""
    return _along_one(fourier.ifft, a, n, axis, norm, out)


def rfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the non-negative frequencies of the transform of real `a`."""
    return _along_one(fourier.rfft, a, n, axis, norm, out)


def irfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the real signal of `n` elements whose `rfft` is `a`."""
    return _along_one(fourier.irfft, a, n, axis, norm, out)


def hfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the real spectrum of the Hermitian signal whose first half is `a`."""
    return _along_one(fourier.hfft, a, n, axis, norm, out)


def ihfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the inverse of `hfft`."""
    return _along_one(fourier.ihfft, a, n, axis, norm, out)


def fftn(
    a: ArrayLike, s: _Sizes = None, axes: _Sizes = None, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the transform along `axes`, by default all of them, with the sizes `s`."""
    return _along_many(fourier.fftn, a, s, axes, norm, out)


def ifftn(
    a: ArrayLike, s: _Sizes = None, axes: _Sizes = None, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the inverse of `fftn`."""
    return _along_many(fourier.ifftn, a, s, axes, norm, out)


def rfftn(
    a: ArrayLike, s: _Sizes = None, axes: _Sizes = None, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the transform of real `a` along `axes`, halved along the last of them."""
    return _along_many(fourier.rfftn, a, s, axes, norm, out)


def irfftn(
    a: ArrayLike, s: _Sizes = None, axes: _Sizes = None, norm: str | None = None, out: Any = None
) -> ndarray:
    """Return the real signal of sizes `s` whose `rfftn` is `a`."""
    return _along_many(fourier.irfftn, a, s, axes, norm, out)


def fft2(
    a: ArrayLike, s: _Sizes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None
) -> ndarray:
    """Do what `fftn` does, by default along the last two axes."""
    return _along_many(fourier.fftn, a, s, axes, norm, out)


def ifft2(
    a: ArrayLike, s: _Sizes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None
) -> ndarray:
    """Do what `ifftn` does, by default along the last two axes."""
    return _along_many(fourier.ifftn, a, s, axes, norm, out)


def rfft2(
    a: ArrayLike, s: _Sizes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None
) -> ndarray:
    """Do what `rfftn` does, by default along the last two axes."""
    return _along_many(fourier.rfftn, a, s, axes, norm, out)


def irfft2(
    a: ArrayLike, s: _Sizes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None
) -> ndarray:
    """Do what `irfftn` does, by default along the last two axes."""
    return _along_many(fourier.irfftn, a, s, axes, norm, out)


def _frequencies(
    function: Callable[..., Any], n: int, d: ArrayLike, device: DeviceLike, dtype: DTypeLike
) -> ndarray:
    dtype = None if dtype is None else as_dtype(dtype)
    return from_strict(function(n, d=float(d), dtype=dtype, device=device))


def fftfreq(
    n: int, d: ArrayLike = 1.0, device: DeviceLike = None, *, dtype: DTypeLike = None
) -> ndarray:
    """Return the frequencies of the elements of `fft`, for `n` samples that are `d` apart."""
    return _frequencies(fourier.fftfreq, n, d, device, dtype)


def rfftfreq(
    n: int, d: ArrayLike = 1.0, device: DeviceLike = None, *, dtype: DTypeLike = None
) -> ndarray:
    """Return the frequencies of the elements of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(fourier.rfftfreq, n, d, device, dtype)


def _shifted(name: str, x: ndarray, axes: Axes, direction: int) -> ndarray:
    chosen = as_axes(name, axes, x.ndim)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: ArrayLike, axes: Axes = None) -> ndarray:
    """Return `x` with the zero frequency moved to the centre of `axes`, by default all of them."""
    return _shifted("fftshift", asarray(x), axes, 1)


def ifftshift(x: ArrayLike, axes: Axes = None) -> ndarray:
    """Return the inverse of `fftshift`."""
    return _shifted("ifftshift", asarray(x), axes, -1)
