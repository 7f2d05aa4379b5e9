"""CUB's radix sort, which a build has where it found nvcc, and the keys that it is given."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._compiler.sources import Variant, variant
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.errors import DeviceError
from ..._spec.shapes import ceil_div
from ..gpu.backend import KernelBackend
from ..gpu.indexed_copy import Lookup, copy_lines
from ..gpu.value_range import ValueRange, codes_of, find_range, range_variant, widest
from .backend import CudaBackend

_DIGIT_BITS = 8  # that CUB sorts by in one pass


class _Keys(NamedTuple):
    """The keys of csrc/cuda/sort/cub_keys.h for one vector."""

    bits: int
    dtype: DType
    origin: np.uint64
    descending: bool


def _keys_for(found: ValueRange, descending: bool) -> _Keys:
    bits = max((found.greatest - found.least).bit_length(), 1)
    origin = np.uint64(found.greatest if descending else found.least)
    dtype = dtypes.uint32 if bits <= 32 else dtypes.uint64
    return _Keys(bits, dtype, origin, descending)


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what CUB's sort needs around it, for elements of `dtype`."""
    yield range_variant(backend, dtype)
    for key_bytes in (4, max(dtype.itemsize, 4)):
        yield _variant(backend, dtype, key_bytes)


def _variant(backend: KernelBackend, dtype: DType, key_bytes: int) -> Variant:
    items = backend.tuning.histogram.items
    return variant("cuda/sort/cub_keys.h", KEY=f"u{8 * key_bytes}", **codes_of(dtype), ITEMS=items)


def load(backend: CudaBackend) -> "CubSort | None":
    """Return CUB's sort, if it was built and runs on this GPU."""
    try:
        from ._cub import radix_sort

        with backend.current():
            radix_sort(0, 0, 0, 0, 0, 0, backend.tuning.sort.radix_from, 4, False, 32, 0)
    except (ImportError, RuntimeError):
        backend.check()
        return None
    return CubSort(backend, radix_sort)


class CubSort:
    """Sorts rows of fewer than 2**32 elements, one after another."""

    def __init__(self, backend: CudaBackend, call: Callable[..., int]) -> None:
        self.backend = backend
        self._call = call

    def sort(self, rows: View, descending: bool) -> View:
        return self._each_row(self._sort_vector, rows, rows.dtype, descending)

    def argsort(self, rows: View, descending: bool) -> View:
        return self._each_row(self._argsort_vector, rows, dtypes.int64, descending)

    def _each_row(
        self, sort: Callable[[View, View, bool], None], rows: View, dtype: DType, descending: bool
    ) -> View:
        out = self.backend.empty(rows.shape, dtype)
        count, n = rows.shape
        for start in range(0, count * n, n):
            sort(out.strided((n,), (1,), start), rows.strided((n,), (1,), start), descending)
        return out

    def _argsort_vector(self, out: View, source: View, descending: bool) -> None:
        # Floats seldom share a leading digit, so there is no use in waiting for their range.
        is_float = source.dtype in dtypes.FLOATING
        found = widest(source.dtype) if is_float else find_range(self.backend, source)
        self.backend.copy(out, self._order(source, _keys_for(found, descending)))

    def _sort_vector(self, out: View, source: View, descending: bool) -> None:
        if not descending and source.dtype in (dtypes.float32, dtypes.float64):
            self._sort_floats(out, source)
            return
        found = find_range(self.backend, source)
        keys = _keys_for(found, descending)
        code_of_zero = 0 if source.dtype.kind == "u" else 2 ** (8 * source.itemsize - 1)
        unshared = (found.least ^ found.greatest).bit_length()  # the low bits in which codes differ
        if found.has_nan or found.has_negative_zero:
            # Positions below 2**31 read the same with a sign, for which the base set has a gather.
            order = self._order(source, keys)
            order = order.reinterpret(dtypes.int32) if source.size <= 2**31 else order
            copy_lines(out, source, 0, 1, Lookup(order, source.size, 1))
        elif (
            not descending
            and found.least >= code_of_zero
            and source.itemsize == keys.dtype.itemsize
            and ceil_div(unshared, _DIGIT_BITS) == ceil_div(keys.bits, _DIGIT_BITS)
        ):
            self._radix(out, source, unshared)  # the elements are as good as their keys
        else:
            self._sort_by_keys(out, source, keys)

    def _sort_by_keys(self, out: View, source: View, keys: _Keys) -> None:
        encoded, ordered = (self.backend.empty(source.shape, keys.dtype) for _ in range(2))
        self._convert("encode", source, keys, encoded, None, source)
        self._radix(ordered, encoded, keys.bits)
        self._convert("decode", source, keys, out, ordered)

    def _sort_floats(self, out: View, source: View) -> None:
        backend = self.backend
        self._radix(out, source, 8 * source.itemsize, floats=True)  # the zeros tie in CUB too
        spare = backend.empty((source.size + 1,), source.dtype)
        groups = backend.tuning.sort.nan_groups_per_unit * backend.compute_units
        for name, arrays in (("rotate_nan", (spare, out)), ("keep_rotated", (out, spare))):
            kernel = backend.kernel_of(_variant(backend, source.dtype, source.itemsize), name)
            kernel(groups, backend.group_size, *arrays, source.size)

    def _order(self, source: View, keys: _Keys) -> View:
        """Return the uint32 positions that sort `source`."""
        encoded, ordered = (self.backend.empty(source.shape, keys.dtype) for _ in range(2))
        tags, order = (self.backend.empty(source.shape, dtypes.uint32) for _ in range(2))
        self._convert("encode", source, keys, encoded, tags, source)
        self._radix(ordered, encoded, keys.bits, tags=(tags, order))
        return order

    def _convert(self, name: str, source: View, keys: _Keys, *arrays: View | None) -> None:
        backend = self.backend
        kernel = backend.kernel_of(_variant(backend, source.dtype, keys.dtype.itemsize), name)
        threads = backend.group_size
        groups = ceil_div(source.size, backend.tuning.histogram.items * threads)
        kernel(groups, threads, *arrays, source.size, keys.origin, keys.descending)

    def _radix(
        self, out: View, keys: View, bits: int, *, floats: bool = False, tags: tuple[View, ...] = ()
    ) -> None:
        """Sort by the low `bits`. `tags` are those to move with the keys, and where to."""
        backend = self.backend
        addresses = (keys.address, out.address, *([view.address for view in tags] or (0, 0)))
        job = (*addresses, keys.size, keys.itemsize, floats, bits, backend.queue.handle)

        def call(scratch: int, nbytes: int) -> int:
            try:
                with backend.current():
                    return self._call(scratch, nbytes, *job)
            except RuntimeError as error:
                backend.wait()  # if a kernel has faulted, this says so and retires the device
                raise DeviceError(f"the radix sort failed on {backend.device}: {error}") from None

        scratch = backend.empty((call(0, 0),), dtypes.uint8)
        backend.calling()
        call(scratch.address, scratch.size)
        backend.called("cub_radix_sort", out, keys, *tags)
