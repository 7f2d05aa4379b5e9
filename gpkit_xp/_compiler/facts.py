"""What the scheduler works out once about each value of a graph."""

import math
from functools import cache

from .._runtime.tuning.compiler import FusionTuning
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.ops import Op
from .axes import Axis, collapse
from .graph import Flag, Graph, Kind, Value, dense_strides
from .target import Target


class Facts:
    """A graph, and the decisions that have been made about it so far."""

    def __init__(self, graph: Graph, target: Target) -> None:
        self.graph, self.target, self.tuning = graph, target, target.fusion
        self.reads = [value.reads for value in graph]
        self.readers: list[list[int]] = [[] for _ in graph]
        for number, reads in enumerate(self.reads):
            for read in reads:
                self.readers[read.value].append(number)
        self.shapes = [self._result_shape(number) for number in range(len(graph))]
        self.stored = {n for n, value in enumerate(graph) if value.kind == Kind.STORED}
        self.wanted = {n for n, value in enumerate(graph) if value.flags & Flag.WANTED}
        self.patches = {n for n, value in enumerate(graph) if value.flags & Flag.PATCH}
        self.serial: set[int] = set()  # the folds that one thread can do alone
        self.inner_stencils: set[int] = set()  # those that another stencil is to compute itself
        # For an update, the first value of its chain of updates; for any other value, itself.
        self.storage = list(range(len(graph)))
        for number, value in enumerate(graph):
            if value.kind == Kind.UPDATE:
                self.storage[number] = self.storage[value.replaced]
        self._axes: dict[int, list[Axis]] = {}

    def axes(self, number: int) -> list[Axis]:
        """Return the collapsed axes of a map, a gather or an update, with its reads' strides."""
        if number not in self._axes:
            shape, reads = self.graph[number].shape, self.reads[number]
            strides = list(zip(*[read.strides for read in reads], strict=True)) or [()] * len(shape)
            self._axes[number] = collapse(map(Axis, shape, strides), len(reads))
        return self._axes[number]

    def short_axes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the axes of `shape` that a thread could unroll."""
        return _short_axes(shape, self.tuning)

    def long_size(self, shape: tuple[int, ...]) -> int:
        """Return the points of `shape` that remain when its short axes are unrolled."""
        return math.prod(shape) // math.prod(shape[axis] for axis in self.short_axes(shape))

    def is_teamwork(self, number: int) -> bool:
        """Whether threads must work together on this value: a scan, or a parallel fold."""
        return self.graph[number].kind in (Kind.FOLD, Kind.SCAN) and number not in self.serial

    def slots(self, op: Op, dtype: DType | None) -> int:
        """Return what one application of `op` costs."""
        assert dtype is not None
        return op.slots * _width(dtype, self.tuning.double_slots)

    def misses_cache(self, number: int) -> bool:
        """Whether a value is a gather of single elements, from more memory than the cache holds."""
        if self.graph[number].kind != Kind.GATHER or self.axes(number)[-1].strides[0]:
            return False
        return self.graph[self.reads[number][0].value].nbytes > self.tuning.cache_bytes

    def _result_shape(self, number: int) -> tuple[int, ...]:
        value = self.graph[number]
        if value.kind == Kind.FOLD:
            return tuple([n for axis, n in enumerate(value.shape) if axis not in value.axes])
        if value.kind == Kind.UPDATE:
            return self._updated_shape(value)
        if value.kind == Kind.SCAN:
            (axis,), shape = value.axes, list(value.shape)
            shape[axis] += value.size > value.points
            return tuple(shape)
        return value.shape if value.kind != Kind.STORED else (value.size,)

    def _updated_shape(self, value: Value) -> tuple[int, ...]:
        """A stored value has no shape of its own, so the strides of the regions suggest one."""
        strides = set()
        while value.region is not None:
            strides |= {abs(stride) for stride in value.region.strides}
            value = self.graph[value.region.value]
        if value.kind not in (Kind.STORED, Kind.FOLD, Kind.SCAN):
            strides = set(dense_strides(value.shape))
        shape, outer = [], value.size
        for stride in sorted(strides - {0, 1}, reverse=True):
            if outer % stride == 0:
                shape.append(outer // stride)
                outer = stride
        return (*shape, outer)


@cache
def _width(dtype: DType, double_slots: int) -> int:
    return (double_slots if dtype in dtypes.DOUBLE else 1) * (4 if dtype.kind == "c" else 1)


def _short_axes(shape: tuple[int, ...], tuning: FusionTuning) -> tuple[int, ...]:
    short, inner, unrolled = [], 1, 1
    for axis in reversed(range(len(shape))):
        extent = shape[axis]
        is_innermost = inner == unrolled
        longest = tuning.longest_unrolled_inner if is_innermost else tuning.longest_unrolled
        if 1 < extent <= longest and unrolled * extent <= tuning.most_unrolled:
            short.append(axis)
            unrolled *= extent
        inner *= extent
    return tuple(reversed(short)) if inner // unrolled >= tuning.least_unrolling else ()
