"""Linear layers, and the matrix product with a choice of precision."""

from typing import Literal

from .._api.products import multiply_matrices, widened, with_dtype
from .._core import Array, for_read, reshape, unary, wrap
from .._runtime.primitives.products import Linear
from .._spec.ops import OP
from ._kinds import either_kind
from ._operands import gelu_op, require_parameter, require_rows

__all__ = ["bias_add_inplace", "linear_bias_gelu", "matmul"]


@either_kind
def matmul(a: Array, b: Array, *, use_tf32: bool = False) -> Array:
    """Return `a @ b`, optionally on the TF32 tensor cores.

    With `use_tf32`, a `cuda` device may round float32 and complex64 operands to 11 significant
    bits; the sums stay in float32. Other dtypes and devices ignore it.

    >>> float(xp.extensions.matmul(xp.ones((2, 3)), xp.ones((3, 2)), use_tf32=True)[0, 0])
    3.0
    """
    if not isinstance(use_tf32, bool):
        raise TypeError(f"matmul: use_tf32 must be True or False, got {use_tf32!r}")
    return multiply_matrices(a, b, use_tf32)


@either_kind
def linear_bias_gelu(
    x: Array, weight: Array, bias: Array, *, approximate: Literal["tanh", "none"] = "tanh"
) -> Array:
    """Return `gelu(x @ weight.T + bias, approximate=approximate)`.

    `x` is (..., in), `weight` is (out, in) and `bias` is (out,), all of one dtype. 16-bit floats
    are summed in float32.

    >>> xp.extensions.linear_bias_gelu(xp.ones((5, 4, 3)), xp.ones((2, 3)), xp.zeros(2)).shape
    (5, 4, 2)
    """
    name = "linear_bias_gelu"
    gelu = gelu_op(name, approximate)
    backend = require_rows(name, x)
    require_parameter(name, weight, "weight", x)
    shape, sizes = x.shape, weight.shape
    if len(sizes) != 2 or sizes[1] != shape[-1]:
        raise ValueError(
            f"{name}: weight must have shape (out, {shape[-1]}) for x of shape {shape}, got {sizes}"
        )
    width, inner = sizes
    require_parameter(name, bias, "bias", x, (width,))
    linear = backend.find(Linear)
    if linear and x.size and width:
        is_matrix = len(shape) == 2
        rows = for_read(x if is_matrix else reshape(x, (-1, inner)))
        out = backend.empty((x.size // inner, width), x.dtype)
        operands = (out, rows, for_read(weight), for_read(bias))
        result = wrap(out if is_matrix else out.reshape((*shape[:-1], width)))
        if linear.linear(*operands, gelu):
            return result
        # The tensor cores are worth a second rounding: they have no epilogue for the exact form.
        if approximate == "none" and linear.linear(*operands, "positive"):
            return unary(OP[gelu], result)
        del rows, out, operands, result
    product = multiply_matrices(widened(x), widened(weight).mT)
    return with_dtype(unary(OP[gelu], product + widened(bias)), x.dtype)


@either_kind
def bias_add_inplace(output: Array, bias: Array) -> None:
    """Add the vector `bias` to every row of `output`, which has the same dtype.

    >>> output = xp.zeros((2, 3))
    >>> xp.extensions.bias_add_inplace(output, xp.asarray([1.0, 2.0, 3.0]))
    >>> float(output[1, 2])
    3.0
    """
    require_rows("bias_add_inplace", output, "output")
    require_parameter("bias_add_inplace", bias, "bias", output, output.shape[-1:])
    output += bias
