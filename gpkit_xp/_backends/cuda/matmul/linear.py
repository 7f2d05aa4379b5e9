"""A linear layer and its activation as one kernel: cuBLASLt's, or ours for a small layer."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from ...._runtime.primitives.products import Linear
from ...._runtime.view import View
from ...gpu.products import plan_direct, through_copies
from ..backend import CudaBackend
from . import padding, products

# Values of cublasLtMatmulDescAttributes_t and cublasLtEpilogue_t.
_EPILOGUE, _BIAS_POINTER = 7, 8
_EPILOGUE_OF = {"positive": 4, "gelu": 36}  # each adds the bias first

# Takes `out`, `x`, `weight` and `bias`, and returns False if it did not compute the layer.
Run: TypeAlias = Callable[[View, View, View, View], bool | None]


def _decline(*views: View) -> bool:
    return False


class CudaLinear(Linear[CudaBackend]):
    def linear(self, out: View, x: View, weight: View, bias: View, activation: str) -> bool:
        run = self.backend.plan_for(self._plan, out, x, weight, bias, activation)
        return run(out, x, weight, bias) is not False

    def float32_sums(self, out: View, a: View, b: View) -> bool:
        return self.backend.plan_for(self._plan_float32_sums, out, a, b)(out, a, b) is not False

    def _plan_float32_sums(self, out: View, a: View, b: View) -> Callable[..., bool | None]:
        backend = self.backend
        out, a, b = (view.reshape((1, *view.shape)) for view in (out, a, b))
        if products.is_small(backend, out, a) or padding.pays(backend, out, a, b):
            return _decline
        plan = products.library(backend).plan("matmul", out, a, b)
        return plan.run if plan else _decline

    def _plan(self, out: View, x: View, weight: View, bias: View, activation: str) -> Run:
        backend = self.backend
        out, a, b = (view.reshape((1, *view.shape)) for view in (out, x, weight.permute((1, 0))))
        if products.is_small(backend, out, a):
            summed = products.precise(backend, out.dtype)
            return plan_direct(backend, out, a, b, summed, bias, activation)
        # The tanh of the library's epilogue is good to 5e-6, which only 16-bit results can afford.
        has_epilogue = out.itemsize == 2 and activation in _EPILOGUE_OF
        fits = products.fits_library(backend, out, a, b) if has_epilogue else None
        if fits is None:
            return _decline
        plan_epilogue = partial(self._plan_epilogue, _EPILOGUE_OF[activation])
        if padding.pays(backend, out, a, b):
            stacks = (out, a, b, bias.reshape((1, 1, bias.size)))
            return padding.plan(backend, stacks, plan_epilogue) or _decline
        fits.append(bias.is_contiguous and bias.address % 16 == 0)
        if not all(fits):
            return through_copies(partial(self.linear, activation=activation), fits)
        return plan_epilogue(out, a, b, bias) or _decline

    def _plan_epilogue(
        self, epilogue: int, out: View, a: View, b: View, bias: View
    ) -> padding.Run | None:
        settings = ((_EPILOGUE, epilogue),)
        pointers = ((_BIAS_POINTER, bias),)
        library = products.library(self.backend)
        plan = library.plan("linear_bias_gelu", out, a, b, settings=settings, pointers=pointers)
        if plan is None:
            return None
        return lambda out, x, weight, bias: plan.run(out, x, weight, ((_BIAS_POINTER, bias),))
