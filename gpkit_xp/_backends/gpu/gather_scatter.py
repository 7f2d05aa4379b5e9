"""Gather and scatter.

The indices of a scatter or of a large gather are checked by a kernel of their own, which is quick
to wait for. A small gather checks them as it goes.
"""

from collections.abc import Iterator, Sequence
from math import gcd
from typing import Protocol

from ..._compiler.sources import Variant, variant
from ..._runtime.primitives.gather_scatter import GatherScatter, taken_shape
from ..._runtime.primitives.sorts import Sorts
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from . import indexed_copy
from .backend import KernelBackend
from .indexed_copy import Lookup, copy_indexed, copy_lines
from .scatter_add import sum_by_index
from .value_range import find_range, value_of_code_0


def variants(backend: KernelBackend, index: DType) -> Iterator[Variant]:
    """Yield what gathers and scatters need, with indices of this dtype."""
    yield _checks(backend, index)
    yield from indexed_copy.variants(backend, index)


def _checks(backend: KernelBackend, index: DType) -> Variant:
    items = backend.tuning.gather.indices
    return variant("portable/gather/indices.h", INDEX=dtypes.c_type(index), ITEMS=items)


class Flag(Protocol):
    """A word that starts as 0, and that a kernel sets when an index is out of range."""

    @property
    def argument(self) -> object:
        """What such a kernel is given."""

    def close(self) -> None:
        """Note that no kernel that is launched from now on may set it."""

    def is_set(self) -> bool:
        """Wait for the kernels that may set it, and say. Call it once."""


class _DeviceFlag:
    def __init__(self, backend: KernelBackend) -> None:
        self.argument = backend.empty((), dtypes.uint32)
        self._value: bool | None = None
        backend.fill(self.argument, 0)

    def close(self) -> None:
        self._value = self.is_set()

    def is_set(self) -> bool:
        if self._value is None:
            return bool(self.argument.backend.to_numpy(self.argument))
        return self._value


class GpuGatherScatter(GatherScatter[KernelBackend]):
    def new_flag(self) -> Flag:
        """Return a flag for one check."""
        return _DeviceFlag(self.backend)

    def take(
        self, source: View, axis: int, indices: Sequence[View], *, trusted: bool = False
    ) -> View | None:
        out = self.backend.empty(taken_shape(source, axis, indices), source.dtype)
        flag = None if trusted else self.new_flag()
        if len(indices) == 1:
            lookup = self._check(source, axis, indices[0], flag, out)
        else:
            lookup = self._combine(source, axis, indices, flag)
        copy_lines(out, source, axis, len(indices), lookup)
        return None if flag and flag.is_set() else out

    def take_along(self, source: View, axis: int, index: View) -> View | None:
        out = self.backend.empty(index.shape, source.dtype)
        flag = self.new_flag()
        lookup = self._check(source, axis, index, flag, out)
        strides = source.strides
        copy_indexed(out, source, (*strides[:axis], 0, *strides[axis + 1 :]), lookup, index.strides)
        return None if flag.is_set() else out

    def put(
        self,
        target: View,
        axis: int,
        indices: Sequence[View],
        values: View,
        *,
        trusted: bool,
        distinct: bool,
    ) -> bool:
        # Writes to one place can race only if the values differ from one index to another.
        indexed = slice(axis, axis + indices[0].ndim)
        along = zip(values.shape[indexed], values.strides[indexed], strict=True)
        races = not distinct and values.size > 0 and any(n > 1 and step for n, step in along)
        flag = None if trusted else self.new_flag()
        if len(indices) == 1 and not races:
            lookup = self._check(target, axis, indices[0], flag, None)
        else:
            lookup = self._combine(target, axis, indices, flag)
        if flag and flag.is_set():
            return False
        if races:
            lookup = self._keep_last(lookup)
        copy_lines(values, target, axis, len(indices), lookup, scatters=True)
        return True

    def bounds(self, indices: View) -> tuple[int, int]:
        found, lowest = find_range(self.backend, indices), value_of_code_0(indices.dtype)
        return lowest + found.least, lowest + found.greatest

    def sum_by_index(self, index: View, values: View, extent: int, *, trusted: bool) -> View | None:
        flag = None if trusted else self.new_flag()
        sums = sum_by_index(self.backend, index, values, extent, flag)
        return None if flag and flag.is_set() else sums

    def _check(
        self, indexed: View, axis: int, index: View, flag: Flag | None, gathered: View | None
    ) -> Lookup:
        """See to it that `flag` is set if a single index array is out of range."""
        extent, step = indexed.shape[axis], indexed.strides[axis]
        if flag is None:
            return Lookup(index, extent, step)
        limit = self.backend.tuning.gather.self_checking_bytes
        if gathered is not None and extent and 0 < gathered.nbytes <= limit:
            return Lookup(index, extent, step, flag=flag.argument)
        packed = index
        if not index.is_contiguous:
            shape = [n if s else 1 for n, s in zip(index.shape, index.strides, strict=True)]
            packed = self.backend.contiguous(index.strided(shape, index.strides))
        n = packed.size
        self._launch("check_indices", index.dtype, n, flag.argument, packed, n, extent)
        flag.close()
        return Lookup(index, extent, step)

    def _combine(
        self, indexed: View, axis: int, indices: Sequence[View], flag: Flag | None
    ) -> Lookup:
        """Check index arrays and turn them into one, of offsets from the lowest element."""
        axes = slice(axis, axis + len(indices))
        extents = indexed.shape[axes]
        unit = gcd(*indexed.strides[axes]) or 1
        steps = [stride // unit for stride in indexed.strides[axes]]
        reaches = [max(n - 1, 0) * step for n, step in zip(extents, steps, strict=True)]
        origin = -sum(reach for reach in reaches if reach < 0)
        offsets = self.backend.empty(indices[0].shape, dtypes.int64)
        word = flag and flag.argument
        n = offsets.size
        for k, index in enumerate(map(self.backend.contiguous, indices)):
            arguments = (word, offsets, index, n, extents[k], steps[k], origin, k > 0)
            self._launch("add_offsets", index.dtype, n, *arguments, flag is not None)
        if flag:
            flag.close()
        return Lookup(offsets, sum(map(abs, reaches)) + 1, unit, -origin * unit)

    def _keep_last(self, lookup: Lookup) -> Lookup:
        """Put each offset that recurs later out of range, so that a scatter skips it."""
        offsets = lookup.indices
        n = offsets.size
        order = self.backend.get(Sorts).argsort(offsets.reshape((1, n)), False)
        kept = self.backend.empty(offsets.shape, dtypes.int64)
        self._launch("keep_last", dtypes.int64, n, kept, offsets, order, n, lookup.extent)
        return lookup._replace(indices=kept)

    def _launch(self, name: str, index: DType, n: int, *arguments: object) -> None:
        if n:
            backend = self.backend
            threads = backend.group_size
            items = backend.tuning.gather.indices
            kernel = backend.kernel_of(_checks(backend, index), name)
            kernel(ceil_div(n, items * threads), threads, *arguments)
