"""FP8 on NVIDIA GPUs: the choice between cuBLASLt and our own kernels, and the quantizer."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from ...._runtime.primitives.fp8 import Fp8, Layer, Product, Quantizer, as_stack
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.shapes import ceil_div, round_up
from ..backend import CudaBackend
from ..matmul.products import library
from . import hopper_gemm, warp_gemm
from . import quantize as fp8_quantize
from .operands import Epilogue

_ALIGNMENT = 16  # of the rows that TMA and cuBLASLt read and write, in bytes
_MAX_EXTENT = 2**31 - 1024  # TMA's coordinates are signed, and a tile may start beyond the edge
_MAX_DEPTH = 2**27  # a tile must end within the bound of a wait
_MT = (0, 2, 1)  # the axes of a stack's matrix transpose
_OUTER_VECTORS = 3  # of cublasLtMatmulMatrixScale_t

Run: TypeAlias = Callable[..., None]  # a `Product` or a `Layer`


def _has_aligned_rows(view: View) -> bool:
    batch, rows, columns = view.shape
    depth, pitch, step = view.strides
    # The stride of an axis of one element does not matter.
    if (columns > 1 and step != 1) or (rows > 1 and pitch < columns) or (batch > 1 and depth < 0):
        return False
    unit = _ALIGNMENT // view.itemsize
    return (
        view.address % _ALIGNMENT == 0
        and (rows <= 1 or pitch % unit == 0)
        and (batch <= 1 or depth % unit == 0)
    )


def _is_shared(view: View | None) -> bool:
    """Whether one matrix serves the whole stack."""
    return view is None or view.strides[0] == 0


def _is_single(scale: View | None) -> bool:
    return scale is None or scale.size == 1


def _is_line(scale: View | None, axis: int, length: int) -> bool:
    """Whether `scale` is a contiguous and aligned vector of `length` along `axis`."""
    if scale is None or not scale.size == scale.shape[axis] == length:
        return False
    return scale.strides[axis] == 1 and scale.address % _ALIGNMENT == 0


class CudaFp8(Fp8[CudaBackend]):
    """Our kernels take any product. cuBLASLt takes the plain ones, from Ada on."""

    @property
    def has_tensor_cores(self) -> bool:
        return self.backend.card.has_fp8_tensor_cores

    def plan(
        self, out: View, a: View, b: View, scale_a: View | None, scale_b: View | None, fast: bool
    ) -> Product | None:
        return self._plan_staged(partial(self._plan_product, fast), (out, a, b, scale_a, scale_b))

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
        if out.dtype == dtypes.from_name("float8_e5m2"):
            return None  # the kernels find scales for E4M3 alone
        epilogue = Epilogue(bias.dtype, bias.strides[0], activation)
        given = out, x, weight, scale_x, scale_weight
        return self._plan_staged(partial(self._plan_own, epilogue), given, b_is_stored=True)

    def _plan_staged(
        self,
        plan_stacks: Callable[..., Run | None],
        given: tuple[View, View, View, View | None, View | None],
        b_is_stored: bool = False,
    ) -> Run | None:
        """Plan for out, a, b and their two scales, as the stacks that `plan_stacks` needs.

        With `b_is_stored`, b and its scales come as a checkpoint has them, with K last.
        """
        shape = given[0].shape
        leading = shape[:-2]
        stack = (math.prod(leading), *shape[-2:])

        def b_stack(x: View) -> View:
            return as_stack(x, leading).permute(_MT) if b_is_stored else as_stack(x, leading)

        a_dtype, b_dtype = given[1].dtype, given[2].dtype  # a later operand may be their bytes
        # Each turns an operand into the stack that the GEMM takes, by a copy if it must.
        stagers: list[Callable[[View], View]] = [
            lambda x: self._target(x, stack),
            lambda x: self._operand(as_stack(x, leading), a_dtype),
            lambda x: self._operand(b_stack(x).permute(_MT), b_dtype).permute(_MT),
            lambda x: as_stack(self._scale(x), leading),
            lambda x: b_stack(self._scale(x)),
        ]
        staged: list[Any] = [x and stage(x) for x, stage in zip(given, stagers, strict=True)]
        copied = [at for at, x in enumerate(given) if x and x.address != staged[at].address]
        out, a, b, scale_a, scale_b = staged
        if _is_shared(b) and _is_shared(scale_b) and (tall := self._joined(out, a, scale_a)):
            out, a, scale_a = tall
            b, scale_b = b.slice(0, 0, 1), scale_b and scale_b.slice(0, 0, 1)
        product = plan_stacks(out, a, b, scale_a, scale_b)
        if product is None or not copied:
            return product

        def through_copies(*operands: Any) -> None:
            staged = list(operands)
            for at in copied:
                staged[at] = stagers[at](operands[at])
            product(*staged)
            if 0 in copied:
                self.backend.copy(operands[0], staged[0].reshape(shape))

        return through_copies

    def _plan_product(
        self, fast: bool, out: View, a: View, b: View, scale_a: View | None, scale_b: View | None
    ) -> Run | None:
        batch, m, k = a.shape
        n = b.shape[2]
        if self.has_tensor_cores and batch == 1 and n % 16 == k % 16 == 0 and out.itemsize > 1:
            is_tall = m >= self.backend.tuning.fp8.library_rows
            by_lines = is_tall and _is_line(scale_a, 1, m) and _is_line(scale_b, 2, n)
            if by_lines or (_is_single(scale_a) and _is_single(scale_b)):
                product = self._plan_in_library(out, a, b, scale_a, scale_b, fast, by_lines)
                if product is not None:
                    return product
        return self._plan_own(None, out, a, b, scale_a, scale_b)

    def _plan_own(
        self,
        epilogue: Epilogue | None,
        out: View,
        a: View,
        b: View,
        scale_a: View | None,
        scale_b: View | None,
    ) -> Run | None:
        batch, m, n = out.shape
        most_tiles = batch * ceil_div(m, 64) * ceil_div(n, 16)
        if max(m, n, most_tiles) > _MAX_EXTENT or a.shape[2] > _MAX_DEPTH:
            return None
        kernel = hopper_gemm if self.backend.card.has_warpgroup_products else warp_gemm
        run: Run = kernel.plan(self.backend, out, a, b, scale_a, scale_b, epilogue)
        return run

    @staticmethod
    def _joined(out: View, a: View, scale_a: View | None) -> tuple[View, View, View | None] | None:
        """Join the stack into one tall matrix, which fills whole tiles, if that takes no copy."""
        batch, m, k = a.shape
        out_shape, a_shape = (1, batch * m, out.shape[2]), (1, batch * m, k)
        if not (out.can_reshape(out_shape) and a.can_reshape(a_shape)):
            return None
        if scale_a is not None:
            _, rows, steps = scale_a.shape
            if rows == steps == 1 and _is_shared(scale_a):
                scale_a = scale_a.slice(0, 0, 1)
            elif rows == m and scale_a.can_reshape((1, batch * m, steps)):
                scale_a = scale_a.reshape((1, batch * m, steps))
            else:
                return None
        return out.reshape(out_shape), a.reshape(a_shape), scale_a

    def _padded(self, shape: tuple[int, ...], dtype: DType) -> View:
        unit = _ALIGNMENT // dtype.itemsize
        whole = self.backend.empty((*shape[:2], round_up(shape[2], unit)), dtype)
        return whole.slice(2, 0, shape[2])

    def _operand(self, view: View, dtype: DType) -> View:
        """Return a stack of the FP8 `dtype` with aligned rows, as the tensor cores take it."""
        if self.has_tensor_cores and _has_aligned_rows(view):
            return view
        distinct = view.slice(0, 0, 1) if _is_shared(view) else view
        if self.has_tensor_cores:
            copy = self._padded(distinct.shape, dtype)
            self.backend.copy(copy.reinterpret(dtypes.uint8), distinct.reinterpret(dtypes.uint8))
        else:
            copy = self._padded(distinct.shape, dtypes.from_name("float16"))
            self.backend.copy(copy, distinct.reinterpret(dtype))
        return copy.broadcast(view.shape)

    def _target(self, out: View, stack: tuple[int, ...]) -> View:
        whole_rows = stack[2] * out.itemsize % _ALIGNMENT == 0  # a store must not reach beyond one
        if whole_rows and out.can_reshape(stack) and _has_aligned_rows(out.reshape(stack)):
            return out.reshape(stack)
        return self._padded(stack, out.dtype)

    def _scale(self, scale: View) -> View:
        """cuBLASLt wants a scale per tensor to be aligned."""
        is_awkward = scale.size == 1 and scale.address % _ALIGNMENT
        return self.backend.clone(scale) if is_awkward else scale

    def _plan_in_library(
        self,
        out: View,
        a: View,
        b: View,
        scale_a: View | None,
        scale_b: View | None,
        fast: bool,
        by_lines: bool,
    ) -> Product | None:
        cublaslt = library(self.backend)
        from ..matmul.cublaslt import Attribute

        of_a, of_b = int(Attribute.B_SCALE_POINTER), int(Attribute.A_SCALE_POINTER)

        def pointers(scale_a: View | None, scale_b: View | None) -> list[tuple[int, View]]:
            return [(name, x) for name, x in ((of_a, scale_a), (of_b, scale_b)) if x is not None]

        settings = [(int(Attribute.FAST_ACCUM), int(fast))]
        if by_lines:
            modes = Attribute.A_SCALE_MODE, Attribute.B_SCALE_MODE
            settings += [(int(mode), _OUTER_VECTORS) for mode in modes]
        workspace = self.backend.tuning.fp8.workspace_bytes
        plan = cublaslt.plan(
            "matmul_fp8", out, a, b, False, tuple(settings), pointers(scale_a, scale_b), workspace
        )
        if plan is None:
            return None
        run = plan.run
        if scale_a is None or scale_b is None:
            return lambda out, a, b, left, right, _: run(out, a, b, pointers(left, right))

        def with_both(out: View, a: View, b: View, left: Any, right: Any, _: object) -> None:
            run(out, a, b, ((of_a, left), (of_b, right)))

        return with_both

    def plan_quantizer(self, x: View, block: tuple[int, int], dtype: DType) -> Quantizer | None:
        whole_runs = block[1] % 8 == x.shape[2] % 8 == 0 and _has_aligned_rows(x)
        return fp8_quantize.plan(self.backend, x, block, dtype, 8 if whole_runs else 1)
