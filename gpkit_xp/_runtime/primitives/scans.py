"""Scans: running sums and products."""

from ..._spec.dtypes import HALF, DType, float32
from ..backend import B, Family
from ..view import View


class Scans(Family[B]):
    """The order in which a scan combines depends on shape, dtype and device alone.

    Whatever that order, a term of 0 or a factor of 1 leaves the running value as it is, and no real
    step goes against the direction of its term or factor.
    """

    def scan(self, out: View, source: View, op: str) -> None:
        """Set `out[i, j, k]` to the fold of `source[i, :j + 1, k]` under "add" or "multiply".

        Both have one shape and are not empty. `source` is contiguous, and so is each `out[i]`.
        Elements are converted to the dtype of `out`, then combined in its `accumulator`.
        """
        raise NotImplementedError


def accumulator(dtype: DType) -> DType:
    """Return the dtype in which a scan with results of `dtype` combines."""
    return float32 if dtype in HALF else dtype
