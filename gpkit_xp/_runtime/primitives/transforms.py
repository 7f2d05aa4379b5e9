"""Discrete Fourier transforms."""

from ..backend import B, Family
from ..view import View


class Transforms(Family[B]):
    """Unnormalized transforms over one or more distinct `axes`. Every device has them.

    `x` has no empty axis and any strides, and is not written. Results are new, have the precision
    of `x`, and have any strides.
    """

    # Whether `complex_to_real` overwrites `x` after all. It then does best if `x` lies in memory
    # with `axes` last.
    overwrites_spectra = False

    def complex_to_complex(self, x: View, axes: tuple[int, ...], inverse: bool) -> View:
        """Return the forward or the inverse transform."""
        raise NotImplementedError

    def real_to_complex(self, x: View, axes: tuple[int, ...]) -> View:
        """Return the forward transform, with `n // 2 + 1` elements along the last of `axes`."""
        raise NotImplementedError

    def complex_to_real(self, x: View, axes: tuple[int, ...], n: int) -> View:
        """Return the inverse transform, with `n` elements along the last of `axes`.

        `x` has `n // 2 + 1` there. Of its first element along that axis, and its last if `n` is
        even, only the part that a real signal can have counts.
        """
        raise NotImplementedError
