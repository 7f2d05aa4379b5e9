"""What both FP8 kernels are told of a product's dtypes, its scales and its epilogue."""

from typing import NamedTuple

from ...._compiler.render import render_cast, render_op
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType


class Epilogue(NamedTuple):
    """What makes a layer of a product."""

    bias_dtype: DType
    bias_stride: int
    activation: str


def definitions(
    out: DType, a: DType, b: DType, by_column: bool, epilogue: Epilogue | None
) -> tuple[str, dict[str, object]]:
    """Return a kernel's preamble and its macros. With `by_column`, b has a scale per column."""
    defines: dict[str, object] = {
        "SCALE_COLUMNS": by_column,
        "OUT": dtypes.c_type(out),
        "A_TYPE": dtypes.c_type(a),
        "B_TYPE": dtypes.c_type(b),
        "EPILOGUE": epilogue is not None,
    }
    if epilogue is None:
        return "", defines
    widen = render_cast("widen", epilogue.bias_dtype, dtypes.float32)
    activate = render_op("activate", epilogue.activation, dtypes.float32)
    return widen + activate, {**defines, "BIAS": dtypes.c_type(epilogue.bias_dtype)}


def is_by_column(scale_b: View | None, n: int) -> bool:
    """Whether the stack `scale_b` has a scale for each of `n` columns."""
    return scale_b is not None and scale_b.shape[2] == n > 1


def strides(
    scale_a: View | None, scale_b: View | None, epilogue: Epilogue | None
) -> tuple[int, ...]:
    """Return the seven strides of the scales and the bias that begin a kernel's `Problem`."""
    b_batch, b_step, b_column = _scale_strides(scale_b)
    bias_stride = 0 if epilogue is None else epilogue.bias_stride
    return *_scale_strides(scale_a), b_batch, b_column, b_step, bias_stride


def _scale_strides(scale: View | None) -> tuple[int, int, int]:
    if scale is None:
        return 0, 0, 0
    _, rows, columns = scale.shape
    batch, down, across = scale.strides
    return batch, down if rows > 1 else 0, across if columns > 1 else 0
