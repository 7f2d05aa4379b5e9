"""The choice between the merge sort, our radix sort, and CUB's in a build that has it."""

from functools import cached_property

from ..._runtime.view import View
from ..._spec import dtypes
from ..gpu import sorts
from ..gpu.value_range import find_range, widest
from . import cub_sort, radix_sort
from .backend import CudaBackend


class CudaSorts(sorts.GpuSorts):
    backend: CudaBackend

    @cached_property
    def cub(self) -> cub_sort.CubSort | None:
        """CUB's sort, if it was built and runs on this GPU. Set it to None to do without."""
        return cub_sort.load(self.backend)

    def sort(self, rows: View, descending: bool) -> View:
        if self._suits_cub(rows) and self.cub:
            return self.cub.sort(rows, descending)
        return self._by_digits(rows, descending, False) or super().sort(rows, descending)

    def argsort(self, rows: View, descending: bool) -> View:
        # CUB's needs a pass to make keys of floats and one to widen its result, and ours does not.
        if rows.dtype == dtypes.float32 and (order := self._by_digits(rows, descending, True)):
            return order
        if self._suits_cub(rows) and self.cub:
            return self.cub.argsort(rows, descending)
        return self._by_digits(rows, descending, True) or super().argsort(rows, descending)

    def _suits_cub(self, rows: View) -> bool:
        tuning = self.backend.tuning.sort
        count, n = rows.shape
        return (tuning.radix_from if count == 1 else tuning.cub_rows_from) <= n < 2**32

    def _by_digits(self, rows: View, descending: bool, tagged: bool) -> View | None:
        """Run our radix sort, if it is built and takes less time than the merges."""
        backend = self.backend
        tuning = backend.tuning.sort
        dtype, n = rows.dtype, rows.shape[1]
        if rows.size < tuning.radix_from or n > radix_sort.LONGEST_ROW:
            return None
        merges = sorts.merge_passes(backend, dtype, n)
        if merges < tuning.radix_least_merges:
            return None
        moved = max(dtype.itemsize, 4)  # a merge of narrower elements is no faster
        most_passes = (merges + tuning.merges_per_tile_sort) * moved // (moved + tuning.rank_bytes)
        # Floats seldom share a leading digit, so there is no use in waiting for their range.
        reads_range = dtype not in dtypes.FLOATING and dtype.itemsize > 1
        if not reads_range and dtype.itemsize > most_passes:
            return None
        if backend.kernel_if_built(radix_sort.source(tuning, dtype, tagged), "sweep") is None:
            return None
        found = find_range(backend, rows) if reads_range else widest(dtype)
        if radix_sort.passes_for(found) > most_passes:
            return None
        return radix_sort.sort(backend, rows, found, descending, tagged)
