"""Normalizations that take one kernel."""

from ..backend import B, Family
from ..view import View


class Norms(Family[B]):
    """Only some devices have these. Each returns False, and does nothing, for a case it lacks.

    The views share one real floating-point dtype and are not empty. `out` is new and contiguous,
    with the shape of `x`; the others have any strides. `gamma` and `beta` may each be None, which
    leaves its step out, or float32 beside a 16-bit `x`.
    """

    def layernorm(
        self, out: View, x: View, gamma: View | None, beta: View | None, eps: float
    ) -> bool:
        """Set `out` to `(x - mean) / sqrt(variance + eps) * gamma + beta`, over the last axis."""
        raise NotImplementedError

    def rmsnorm(self, out: View, x: View, gamma: View | None, eps: float) -> bool:
        """Set `out` to `x / sqrt(mean(x * x) + eps) * gamma`, over the last axis."""
        raise NotImplementedError

    def softmax(self, out: View, x: View, axis: int) -> bool:
        """Set `out` to `exp(x) / sum(exp(x))` along `axis`, which counts from the front."""
        raise NotImplementedError
