"""The `cpu` backend: host memory, and maps and reductions that run at once on NumPy."""

import math
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime import tuning
from ..._runtime.backend import Backend
from ..._runtime.expression import Expression, Request, Step
from ..._runtime.job import Plan
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.host_maths import convert
from .primitives import PRIMITIVES

# NumPy sums pairwise only along contiguous memory, so single precision accumulates in double.
_ACCUMULATOR = {dtypes.float32: dtypes.float64, dtypes.complex64: dtypes.complex128}


def _physical_memory() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return sys.maxsize


def _converted(values: NDArray[Any], dtype: dtypes.DType) -> NDArray[Any]:
    return values if values.dtype == dtype else convert(values, dtype)


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    return convert(values, dtypes.float32) if values.dtype in dtypes.HALF else values


def _run_step(step: Step, values: list[NDArray[Any]]) -> NDArray[Any]:
    operands = [values[position] for position in step.operands]
    if step.op.name == "cast":
        return _converted(operands[0], step.dtype)
    first = int(step.op.has_condition)
    operands[first:] = [_converted(x, step.promoted) for x in operands[first:]]
    if not step.op.half:
        operands = [_widened(x) for x in operands]
    return _converted(np.asarray(step.op.numpy(*operands)), step.dtype)


def _evaluate(expression: Expression, operands: list[Any]) -> NDArray[Any]:
    values = [operand.numpy() for operand in operands]
    for step in expression.steps:
        values.append(_run_step(step, values))
    (output,) = expression.outputs
    return values[output]  # type: ignore[no-any-return]


def _fold(name: str, x: NDArray[Any], axes: tuple[int, ...], correction: float) -> Any:
    count = math.prod(x.shape[axis] for axis in axes)
    accumulator = _ACCUMULATOR.get(x.dtype, x.dtype)
    if name in ("argmax", "argmin"):
        return getattr(np, name)(x, axis=axes[0] if len(axes) == 1 else None)
    if name == "prod":
        return np.prod(x, axis=axes, dtype=x.dtype)
    if name == "sum":
        return np.sum(x, axis=axes, dtype=accumulator)
    if name == "mean":
        total = np.array(np.sum(x, axis=axes, dtype=accumulator))
        # Dividing each component keeps a NaN in one of them out of the other.
        for part in (total.real, total.imag) if x.dtype in dtypes.COMPLEX else (total,):
            part /= count
        return total
    if name in ("var", "std"):
        scale = count / (count - correction) if count > correction else math.nan
        variance = np.var(x, axis=axes, dtype=accumulator) * scale
        return np.sqrt(variance) if name == "std" else variance
    return getattr(np, name)(x, axis=axes)


class _HostPlan(Plan):
    def __init__(self, request: Request) -> None:
        super().__init__(request.fold.name if request.fold else "map")
        self.request = request._replace(outputs=[], inputs=[])

    def run(self, operands: list[Any]) -> None:
        request = self.request
        target = operands[0].numpy()
        with np.errstate(all="ignore"):
            result = _evaluate(request.expression, operands[1:])
            if request.fold:
                result = _widened(result).reshape(request.shape)
                result = _fold(request.fold.name, result, request.axes, request.correction)
                result = _converted(np.asarray(result), target.dtype).reshape(target.shape)
            target[...] = result


class CpuBackend(Backend):
    """The host. The C library's allocator already recycles memory, so the pool keeps none."""

    kind = "cpu"

    def __init__(self) -> None:
        super().__init__(0, "host", _physical_memory(), PRIMITIVES, caching=False)
        self.tuning = tuning.HOST

    def allocate(self, nbytes: int) -> tuple[int, object]:
        memory = np.empty(nbytes, np.uint8)
        return memory.__array_interface__["data"][0], memory

    def upload(self, target: View, source: NDArray[Any]) -> None:
        target.numpy()[...] = source.reshape(target.shape)

    def download(self, target: NDArray[Any], source: View) -> None:
        target[...] = source.numpy().reshape(target.shape)

    def plan(self, request: Request, wait: bool) -> Plan:
        return _HostPlan(request)
