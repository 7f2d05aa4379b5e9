"""Scans of stored arrays. `_compiler/scan_layout.py` chooses the kernels."""

from typing import NamedTuple

from ..._compiler import scan_layout
from ..._runtime.launch import Kernel
from ..._runtime.primitives.scans import Scans
from ..._runtime.view import View
from ..._spec.dtypes import DType, uint8
from .backend import KernelBackend


class _Plan(NamedTuple):
    launches: list[tuple[Kernel, int, bytes]]  # each with its groups and its job
    threads: int
    scratch_bytes: int


class GpuScans(Scans[KernelBackend]):
    def scan(self, out: View, source: View, op: str) -> None:
        outer, n, inner = source.shape
        gap = out.strides[0] - n * inner if outer > 1 else 0
        plan = self.backend.plan_for(self._plan, source.shape, gap, source.dtype, out.dtype, op)
        scratch = self.backend.empty((plan.scratch_bytes,), uint8) if plan.scratch_bytes else None
        for kernel, groups, job in plan.launches:
            kernel(groups, plan.threads, out, source, scratch, job)

    def _plan(
        self, shape: tuple[int, ...], gap: int, source: DType, result: DType, op: str
    ) -> _Plan:
        layout = scan_layout.lay_out(self.backend.target, shape, gap, source, result, op)
        launches = [
            (self.backend.kernel_of(layout.source, name), groups, layout.job(digit))
            for name, groups, digit in layout.launches
        ]
        return _Plan(launches, layout.threads, layout.scratch_bytes)
