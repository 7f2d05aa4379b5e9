"""Linear layers, and the matrix product with a choice of precision."""

from typing import Literal

from .._api._checks import require_dtype
from .._api.products import multiply_matrices, widened, with_dtype
from .._core import Array, backend_of, for_read, reshape, unary, wrap
from .._core.products import product_dtype
from .._runtime.primitives.products import Linear
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.ops import OP
from ._kinds import either_kind
from ._operands import gelu_op, require_parameter, require_rows

__all__ = ["bias_add_inplace", "linear_bias_gelu", "matmul"]

_KINDS = (dtypes.INTEGER, dtypes.REAL_FLOATING, dtypes.COMPLEX)


def _float32_sums(a: Array, b: Array) -> Array:
    """Return the product of arrays of one 16-bit dtype, without its last rounding."""
    backend = backend_of(a)
    linear = backend.find(Linear)
    if linear and b.ndim == 2 and a.shape[-1:] == b.shape[:1] and a.size and b.size:
        inner, width = b.shape
        rows = for_read(reshape(a, (-1, inner)))
        out = backend.empty((a.size // inner, width), dtypes.float32)
        if linear.float32_sums(out, rows, for_read(b)):
            return wrap(out.reshape((*a.shape[:-1], width)))
        del rows, out
    return multiply_matrices(widened(a), widened(b), True)  # TF32 holds them exactly


@either_kind
def matmul(a: Array, b: Array, *, use_tf32: bool = False, out_dtype: DType | None = None) -> Array:
    """Return `a @ b`, optionally on the TF32 tensor cores or in another dtype.

    With `use_tf32`, a `cuda` device may round float32 and complex64 operands to 11 significant
    bits; the sums stay in float32. Other dtypes and devices ignore it.

    `out_dtype` is of the operands' kind: integer, real or complex. The sums are at least as wide as
    it and the operands, and are rounded once. So float32 gives the full sums of 16-bit operands.

    >>> float(xp.extensions.matmul(xp.ones((2, 3)), xp.ones((3, 2)), use_tf32=True)[0, 0])
    3.0
    """
    if not isinstance(use_tf32, bool):
        raise TypeError(f"matmul: use_tf32 must be True or False, got {use_tf32!r}")
    if out_dtype is None:
        return multiply_matrices(a, b, use_tf32)
    dtype = product_dtype("matmul", a, b)
    out_dtype = require_dtype("matmul", out_dtype, backend_of(a))
    kind = next(kind for kind in _KINDS if dtype in kind)
    if out_dtype not in kind:
        raise TypeError(
            f"matmul: for {dtype} operands out_dtype must be {kind.label}, got {out_dtype}; "
            "convert the operands or the result with xp.astype(x, dtype)"
        )
    summed = dtypes.promote("matmul", dtype, out_dtype)
    if dtype in dtypes.HALF and summed == dtypes.float32:
        sums = _float32_sums(a, b)
    else:
        sums = multiply_matrices(with_dtype(a, summed), with_dtype(b, summed), use_tf32)
    return with_dtype(sums, out_dtype)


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
