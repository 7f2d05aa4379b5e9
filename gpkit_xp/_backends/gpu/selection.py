"""Stream compaction with csrc/portable/scan/select.h."""

from collections.abc import Iterator

from ..._compiler.sources import Variant, variant
from ..._runtime.primitives.selection import Selection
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


class GpuSelection(Selection[KernelBackend]):
    def positions(self, mask: View) -> View:
        return self._compact(None, mask)

    def select(self, source: View, mask: View) -> View:
        if source.ndim == 1 and source.address % source.itemsize == 0:
            return self._compact(source, mask)
        positions = self._compact(None, mask)
        out = self.backend.empty((positions.size, *source.shape[1:]), source.dtype)
        copy_lines(out, source, 0, 1, Lookup(positions, mask.size, source.strides[0]))
        return out

    def _compact(self, source: View | None, mask: View) -> View:
        backend = self.backend
        n = mask.size
        dtype = dtypes.int64 if source is None else source.dtype
        if n == 0:
            return backend.empty((0,), dtype)
        if mask.address % _MASK_BYTES:
            mask = backend.clone(mask)
        tuning = backend.tuning.selection
        threads = backend.group_size
        tile = _MASK_BYTES * threads
        span = ceil_div(n, tile * tuning.groups_per_unit * backend.compute_units) * tile
        groups = ceil_div(n, span)
        kernels = _variant(backend, dtype.itemsize, source is None)
        count = backend.kernel_of(kernels, "count_selected")
        select = backend.kernel_of(kernels, "select_elements")
        counts = backend.empty((groups,), dtypes.int64)
        count(groups, threads, counts, mask, n, span)
        out = backend.empty((int(backend.to_numpy(counts).sum()),), dtype)
        if out.size:
            stride = 0 if source is None else source.strides[0]
            select(groups, threads, out, source, mask, counts, n, span, stride, out.size)
        return out
