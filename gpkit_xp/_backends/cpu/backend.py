"""The `cpu` backend: host memory, and maps and reductions that run at once on NumPy."""

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime import trace, tuning
from ..._runtime.backend import Backend
from ..._runtime.view import Scalar, View, scalar_of
from ..._spec import dtypes, folds, ops
from ..._spec.host_maths import convert
from .primitives import PRIMITIVES
from .reductions import fold_on_host


def _physical_memory() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return sys.maxsize


def _converted(values: NDArray[Any], dtype: dtypes.DType) -> NDArray[Any]:
    return values if values.dtype == dtype else convert(values, dtype)


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    return convert(values, dtypes.float32) if values.dtype in dtypes.HALF else values


def _apply(op: ops.Op, promoted: dtypes.DType, operands: list[NDArray[Any]]) -> NDArray[Any]:
    first = int(op.has_condition)
    operands[first:] = [_converted(x, promoted) for x in operands[first:]]
    return np.asarray(op.numpy(*(operands if op.half else map(_widened, operands))))


class CpuBackend(Backend):
    """The host. The C library's allocator already recycles memory, so the pool keeps none."""

    kind = "cpu"

    def __init__(self) -> None:
        super().__init__(0, "host", _physical_memory(), lambda: PRIMITIVES, caching=False)
        self.tuning = tuning.HOST

    def allocate(self, nbytes: int) -> tuple[int, object]:
        memory = np.empty(nbytes, np.uint8)
        return memory.__array_interface__["data"][0], memory

    def upload(self, target: View, source: NDArray[Any]) -> None:
        target.numpy()[...] = source.reshape(target.shape)

    def download(self, target: NDArray[Any], source: View) -> None:
        target[...] = source.numpy().reshape(target.shape)

    def copy(self, target: View, source: View) -> None:
        self.apply(target, ops.OP["cast"], target.dtype, [source], False)

    def fill(self, target: View, value: complex) -> None:
        self.apply(target, ops.OP["cast"], target.dtype, [scalar_of(value, target.dtype)], False)

    def apply(
        self,
        target: View,
        op: int,
        promoted: dtypes.DType,
        operands: list[View | Scalar],
        masked: bool,
    ) -> None:
        if not target.size:
            return
        self.calling()
        values = [operand.numpy() for operand in operands]
        with np.errstate(all="ignore"):
            if masked:
                np.copyto(target.numpy(), _converted(values[1], target.dtype), where=values[0])
            else:
                result = _apply(ops.TABLE[op], promoted, values)
                target.numpy()[...] = _converted(result, target.dtype)
        self._count("map", (ops.TABLE[op].name,), target, *operands)

    def fold(
        self, target: View, fold: int, source: View, axes: tuple[int, ...], correction: float
    ) -> None:
        name = folds.TABLE[fold].name
        self.calling()
        with np.errstate(all="ignore"):
            result = np.asarray(fold_on_host(name, _widened(source.numpy()), axes, correction))
            target.numpy()[...] = _converted(result, target.dtype).reshape(target.shape)
        self._count(name, (), target, source)

    def count_up(self, target: View) -> None:
        target.numpy()[...] = np.arange(target.size, dtype=np.int64)

    def _count(self, name: str, fused: tuple[str, ...], *operands: View | Scalar) -> None:
        self.launches += 1
        if trace.listeners:
            nbytes = sum(view.distinct_nbytes for view in operands if isinstance(view, View))
            trace.emit(trace.Record("kernel", name, "cpu", nbytes, fused))
