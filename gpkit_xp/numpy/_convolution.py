"""Convolution and correlation of vectors, as direct sums."""

from .._core import unwrap
from .._spec import dtypes
from ._arguments import ArrayLike, as_arrays, asarray, ndarray, promoted
from ._elementwise import where
from ._indexing import positions
from ._joining import concatenate
from ._making import zeros
from ._ndarray import from_view

__all__ = ["convolve", "correlate"]

# Products that are summed at a time. A device that does not fuse stores them.
_MOST_TERMS = 1 << 25


def _vectors(name: str, a: ArrayLike, v: ArrayLike) -> list[ndarray]:
    vectors = [x if x.ndim else x[None] for x in promoted(*as_arrays(a, v))]
    if any(x.ndim != 1 or x.size == 0 for x in vectors):
        shapes = " and ".join(str(x.shape) for x in vectors)
        raise ValueError(f"{name}: both arrays must be vectors, and not empty, got shapes {shapes}")
    return vectors


def _slide(name: str, signal: ndarray, taps: ndarray, mode: str) -> ndarray:
    """Return the dot product of `taps` with each window of `signal`, which is no shorter."""
    n, m, dtype = len(signal), len(taps), signal.dtype
    margins = {"valid": (0, 0), "same": (m // 2, (m - 1) // 2), "full": (m - 1, m - 1)}
    if mode not in margins:
        raise ValueError(f"{name}: mode must be 'full', 'same' or 'valid', got {mode!r}")
    before, after = margins[mode]
    wide = dtypes.float32 if dtype in dtypes.HALF else dtype
    pads = [zeros(count, wide, like=signal) for count in margins[mode]]
    padded = unwrap(concatenate([pads[0], asarray(signal, wide), pads[1]]))
    count, step = n + before + after - m + 1, max(_MOST_TERMS // m, 1)
    pieces = []
    for start in range(0, count, step):
        length = min(step, count - start)
        terms = from_view(padded.strided((m, length), (1, 1), start)) * taps[:, None]
        if start < before or start + length > count - after:  # an infinite tap spoils no padding
            places = positions(signal, m)[:, None] + (positions(signal, length) + (start - before))
            terms = where((places >= 0) & (places < n), terms, wide.type(0))
        pieces.append(terms.sum(0, wide))
    return asarray(concatenate(pieces), dtype)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """Return the discrete convolution of two vectors. The work is the product of their lengths.

    >>> gnp.convolve([1, 2, 3], [1, 1]).tolist()
    [1, 3, 5, 3]
    """
    longer, shorter = sorted(_vectors("convolve", a, v), key=len, reverse=True)
    return _slide("convolve", longer, shorter[::-1], mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    """Return the sums of `a[n + k] * conj(v[n])`, for the shifts `k` that `mode` names."""
    first, second = _vectors("correlate", a, v)
    if len(first) >= len(second):
        return _slide("correlate", first, second.conj(), mode)
    return _slide("correlate", second.conj(), first, mode)[::-1]
