"""Stream compaction with csrc/portable/scan/select.h."""

from collections.abc import Iterator

from ..._compiler.sources import Variant, variant
from ..._runtime.launch import Kernel
from ..._runtime.primitives.selection import Selection, Tally
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend
from .indexed_copy import Lookup, copy_lines

_MASK_BYTES = 16  # what a thread reads of the mask at a time


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what selects positions, and elements of `dtype`."""
    yield _variant(backend, dtypes.int64.itemsize, True)
    yield _variant(backend, dtype.itemsize, False)


def _variant(backend: KernelBackend, word: int, positions: bool) -> Variant:
    batch = max(backend.tuning.selection.batch_bytes // max(word, 4), 2)
    return variant("portable/scan/select.h", WORD_BYTES=word, POSITIONS=positions, BATCH=batch)


def _is_aligned_vector(view: View) -> bool:
    return view.ndim == 1 and view.address % view.itemsize == 0


class GpuSelection(Selection[KernelBackend]):
    def count(self, mask: View) -> Tally:
        backend, n = self.backend, mask.size
        if n == 0:
            return Tally(0)
        threads = backend.group_size
        tile = _MASK_BYTES * threads
        most_groups = backend.tuning.selection.groups_per_unit * backend.compute_units
        span = ceil_div(n, tile * most_groups) * tile
        counts = backend.empty((ceil_div(n, span),), dtypes.int64)
        kernel = backend.plan_for(self._kernel, "count_selected", dtypes.int64.itemsize, True)
        kernel(counts.size, threads, counts, self._aligned(mask), n, span)
        found = backend.to_numpy(counts)
        return Tally(found.item() if found.size == 1 else int(found.sum()), counts, span)

    def positions(self, mask: View, tally: Tally | None = None) -> View:
        tally = tally or self.count(mask)
        out = self.backend.empty((tally.total,), dtypes.int64)
        self._move("select_elements", out, None, mask, tally)
        return out

    def select(self, source: View, mask: View, tally: Tally | None = None) -> View:
        tally = tally or self.count(mask)
        out = self.backend.empty((tally.total, *source.shape[1:]), source.dtype)
        if _is_aligned_vector(source):
            self._move("select_elements", out, source, mask, tally)
        else:
            copy_lines(out, source, 0, 1, self._rows(source, mask, tally))
        return out

    def place(self, target: View, mask: View, values: View, tally: Tally) -> None:
        if _is_aligned_vector(target) and _is_aligned_vector(values) and values.is_contiguous:
            self._move("place_elements", values, target, mask, tally)
        else:
            copy_lines(values, target, 0, 1, self._rows(target, mask, tally), scatters=True)

    def _rows(self, spread: View, mask: View, tally: Tally) -> Lookup:
        return Lookup(self.positions(mask, tally), mask.size, spread.strides[0])

    def _move(self, name: str, packed: View, spread: View | None, mask: View, tally: Tally) -> None:
        """Launch a kernel that moves words between two vectors, or without `spread`, positions."""
        total, counts, span = tally
        if counts is None or total == 0:
            return
        backend = self.backend
        kernel = backend.plan_for(self._kernel, name, packed.itemsize, spread is None)
        stride = 0 if spread is None else spread.strides[0]
        arguments = (packed, spread, self._aligned(mask), counts, mask.size, span, stride, total)
        kernel(counts.size, backend.group_size, *arguments)

    def _aligned(self, mask: View) -> View:
        return self.backend.clone(mask) if mask.address % _MASK_BYTES else mask

    def _kernel(self, name: str, word: int, positions: bool) -> Kernel:
        return self.backend.kernel_of(_variant(self.backend, word, positions), name)
