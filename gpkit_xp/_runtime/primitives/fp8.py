"""Scaled FP8 arithmetic, for devices with something faster than the core operations."""

import math
from collections.abc import Callable
from typing import TypeAlias

from ..._spec.dtypes import DType, from_name
from ..backend import B, Family
from ..view import View

BLOCK = 128  # the extent that one blockwise scale covers

# It takes out, a, b and the scales of a, b and out.
Product: TypeAlias = Callable[[View, View, View, View | None, View | None, View | None], None]
# It takes out, x, weight, the scales of those two, the scales that it fills, and the bias.
Layer: TypeAlias = Callable[[View, View, View, View | None, View | None, View | None, View], None]
# It takes the values and the scales that it fills, then x.
Quantizer: TypeAlias = Callable[[View, View, View], None]


def largest(dtype: DType) -> float:
    """Return the largest finite value of an FP8 dtype."""
    return 448.0 if dtype == from_name("float8_e4m3fn") else 57344.0


def as_stack(view: View, batch: tuple[int, ...]) -> View:
    """Broadcast the matrices of `view` to `batch`, and make that one axis. It may take a copy."""
    matrix = view.shape[-2:] or (1, 1)
    shape = (math.prod(batch), *matrix)
    if view.ndim <= 2:
        return view.broadcast(shape)
    view = view.broadcast(batch + matrix)
    return (view if view.can_reshape(shape) else view.backend.clone(view)).reshape(shape)


class Fp8(Family[B]):
    """A method that returns None leaves the work to the caller.

    The arrays have any strides, and none is empty. Scales are float32.
    """

    @property
    def has_tensor_cores(self) -> bool:
        """Whether the device multiplies FP8 in hardware."""
        raise NotImplementedError

    def plan(
        self, out: View, a: View, b: View, scale_a: View | None, scale_b: View | None, fast: bool
    ) -> Product | None:
        """Prepare `matmul_fp8`, whose checks have passed, for all views that are like these.

        Views are alike in shape, strides, item size and alignment. The product's `out` must overlap
        none of its other arguments.
        """
        raise NotImplementedError

    def plan_layer(
        self,
        out: View,
        x: View,
        weight: View,
        scale_x: View | None,
        scale_weight: View | None,
        bias: View,
        activation: str,
    ) -> Layer | None:
        """Prepare `linear_bias_gelu_fp8`, as `plan` does a product. `activation` names an op.

        `out` is new and contiguous. If it is FP8, the layer fills contiguous scales too.
        """
        raise NotImplementedError

    def plan_quantizer(self, x: View, block: tuple[int, int], dtype: DType) -> Quantizer | None:
        """Prepare `quantize_fp8` for all stacks that are like `x`.

        The quantizer uses only the addresses of its arguments. What it fills is contiguous.
        """
        raise NotImplementedError
