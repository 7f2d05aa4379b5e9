"""Matrix products."""

from ..backend import B, Family
from ..view import View


class Products(Family[B]):
    """Products of stacks of matrices. Every device has them."""

    def matmul(self, out: View, a: View, b: View, *, use_tf32: bool = False) -> None:
        """Set `out` (..., M, N) to the product of `a` (..., M, K) and `b` (..., K, N).

        As in NumPy, leading axes broadcast and an operand may be a vector. The three have one
        numeric dtype and any strides; a contiguous `out` is the fast case. Any extent may be 0.
        `out` overlaps neither operand. Integers wrap, and 16-bit floats accumulate in float32.
        `use_tf32` lets a device round single-precision operands to 11 significant bits.
        """
        raise NotImplementedError


class Linear(Family[B]):
    """Products with an epilogue, which only some devices have."""

    def linear(self, out: View, x: View, weight: View, bias: View, activation: str) -> bool:
        """Set `out` to `activation(x @ weight.T + bias)`, or return False and do nothing.

        `activation` names a row of the op table, which is "positive" for none.
        `out` (M, N) is new and contiguous; `x` (M, K), `weight` (N, K) and `bias` (N,) have any
        strides. They share one real floating-point dtype, and none is empty.
        """
        raise NotImplementedError

    def float32_sums(self, out: View, a: View, b: View) -> bool:
        """Set the float32 `out` to `a @ b`, or return False and do nothing.

        `out` (M, N) is new and contiguous; `a` (M, K) and `b` (K, N) have any strides. They share
        one 16-bit dtype, and none is empty.
        """
        raise NotImplementedError
