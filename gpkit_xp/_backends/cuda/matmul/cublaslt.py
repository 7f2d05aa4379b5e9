"""Matrix products on cuBLASLt, as plans that hold the descriptors and the algorithm.

cuBLASLt stores matrices by columns, so it is asked for `out.T = b.T @ a.T`: **its A is our `b`,
and its B is our `a`**. Attributes such as `A_SCALE_POINTER` keep the library's meaning.
"""

import ctypes
import math
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from nvmath.bindings import cublasLt as lt

from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.errors import DeviceError

if TYPE_CHECKING:
    from ..backend import CudaBackend

Attribute = lt.MatmulDescAttribute
Settings: TypeAlias = tuple[tuple[int, int], ...]
Pointers: TypeAlias = Sequence[tuple[int, View]]

_MAX_EXTENT = 2**31 - 1
_FULL_ALIGNMENT = 256

# cudaDataType_t, cublasComputeType_t and cublasStatus_t.
_DATA_TYPES = {
    "float32": 0, "float64": 1, "float16": 2, "complex64": 4, "complex128": 5,
    "bfloat16": 14, "float8_e4m3fn": 28, "float8_e5m2": 29,
}  # fmt: skip
_COMPUTE_32F, _COMPUTE_64F, _COMPUTE_TF32 = 68, 70, 77
_ALLOC_FAILED, _INVALID_VALUE, _NOT_SUPPORTED = 3, 7, 15


class _Storage(NamedTuple):
    """A stack of matrices stored by columns."""

    rows: int
    columns: int
    leading: int
    batch_stride: int


def _by_columns(view: View, row_axis: int, column_axis: int) -> _Storage | None:
    shape, strides = view.shape, view.strides
    rows, columns = shape[row_axis], shape[column_axis]
    leading = strides[column_axis] if columns > 1 else rows
    batch_stride = strides[0] if view.ndim == 3 and shape[0] > 1 else 0
    if (rows > 1 and strides[row_axis] != 1) or leading < rows or batch_stride < 0:
        return None
    if max(leading, *shape) > _MAX_EXTENT:
        return None
    return _Storage(rows, columns, leading, batch_stride)


def _alignment(view: View) -> int:
    return math.gcd(view.address, _FULL_ALIGNMENT)


def _set(setter: Callable[..., None], target: int, attribute: int, value: int, dtype: Any) -> None:
    cell = np.array(value, dtype)
    setter(target, attribute, cell.ctypes.data, cell.nbytes)


def _translate(backend: "CudaBackend", name: str, error: Any) -> Exception:
    kind = MemoryError if error.status == _ALLOC_FAILED else DeviceError
    return kind(f"{name}: cuBLASLt failed on {backend.device}: {error}")


class Plan:
    """The descriptors and the algorithm of one problem. They are destroyed with it."""

    def __init__(
        self, library: "CublasLt", name: str, out: View, use_tf32: bool, settings: Settings
    ) -> None:
        self._backend = library.backend
        self._handle = library.handle
        self._name = name
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close).atexit = False
        scale = out.dtype if out.dtype in dtypes.STANDARD else dtypes.float32
        compute = _COMPUTE_TF32 if use_tf32 and out.dtype == scale else _COMPUTE_32F
        if scale in dtypes.DOUBLE:
            compute = _COMPUTE_64F
        self._scalars = np.array([1, 0], scale)
        self.one = self._scalars.ctypes.data
        self._pointer = ctypes.c_void_p()
        self._pointed: dict[int, int] = {}
        self._cell = ctypes.addressof(self._pointer)
        self.zero = self.one + scale.itemsize
        self.descriptor = lt.matmul_desc_create(compute, _DATA_TYPES[scale.name])
        self._cleanup.callback(lt.matmul_desc_destroy, self.descriptor)
        for attribute, value in settings:
            dtype = lt.get_matmul_desc_attribute_dtype(attribute)
            _set(lt.matmul_desc_set_attribute, self.descriptor, attribute, value, dtype)
        self._result = np.zeros(1, lt.matmul_heuristic_result_dtype)
        self.algorithm = self._result.ctypes.data
        self.layouts: list[int] = []  # of A, B, C and D
        self.workspace = 0
        self.lock = threading.Lock()  # held from setting the pointers to the launch
        self._context = self._backend.current()  # entered under the lock

    def add_layout(self, storage: _Storage, dtype: dtypes.DType, batch: int) -> None:
        layout = lt.matrix_layout_create(_DATA_TYPES[dtype.name], *storage[:3])
        self._cleanup.callback(lt.matrix_layout_destroy, layout)
        self.layouts.append(layout)
        if batch > 1:
            setter, names = lt.matrix_layout_set_attribute, lt.MatrixLayoutAttribute
            _set(setter, layout, names.BATCH_COUNT, batch, np.int32)
            _set(setter, layout, names.STRIDED_BATCH_OFFSET, storage.batch_stride, np.int64)

    def point(self, pointers: Pointers) -> None:
        for attribute, view in pointers:
            address = view.address
            if self._pointed.get(attribute) != address:
                self._pointed.pop(attribute, None)  # an interrupt must not leave a stale entry
                self._pointer.value = address
                lt.matmul_desc_set_attribute(self.descriptor, attribute, self._cell, 8)
                self._pointed[attribute] = address

    def choose(self, out: View, a: View, b: View, max_workspace: int) -> bool:
        """Take the heuristic's first algorithm, if it has one."""
        preference = lt.matmul_preference_create()
        self._cleanup.callback(lt.matmul_preference_destroy, preference)
        names = lt.MatmulPreferenceAttribute
        for attribute, value in (
            (names.MAX_WORKSPACE_BYTES, max_workspace),
            # Partial sums of a split product keep the accumulator's precision and a fixed order.
            (names.REDUCTION_SCHEME_MASK, lt.ReductionScheme.COMPUTE_TYPE),
            (names.MIN_ALIGNMENT_A_BYTES, _alignment(b)),
            (names.MIN_ALIGNMENT_B_BYTES, _alignment(a)),
            (names.MIN_ALIGNMENT_C_BYTES, _alignment(out)),
            (names.MIN_ALIGNMENT_D_BYTES, _alignment(out)),
        ):
            dtype = lt.get_matmul_preference_attribute_dtype(attribute)
            _set(lt.matmul_preference_set_attribute, preference, attribute, value, dtype)
        found = np.zeros(1, np.int32)
        lt.matmul_algo_get_heuristic(
            self._handle, self.descriptor, *self.layouts, preference, 1, self.algorithm,
            found.ctypes.data,
        )  # fmt: skip
        self.workspace = int(self._result["workspace_size"][0])
        return bool(found[0])

    def run(self, out: View, a: View, b: View, pointers: Pointers = ()) -> None:
        """Queue the product, for views that are laid out and aligned as the planned ones were."""
        backend = self._backend
        size = self.workspace
        target = out.address
        backend.check()
        scratch = backend.empty((size,), dtypes.uint8) if size else None
        layout_a, layout_b, layout_c, layout_d = self.layouts
        backend.calling()
        try:
            with self.lock, self._context:
                if pointers:
                    self.point(pointers)
                lt.matmul(
                    self._handle, self.descriptor, self.one, b.address, layout_a, a.address,
                    layout_b, self.zero, target, layout_c, target, layout_d, self.algorithm,
                    0 if scratch is None else scratch.address, size, backend.queue.handle,
                )  # fmt: skip
        except lt.cuBLASLtError as error:
            raise _translate(backend, self._name, error) from error
        backend.called("cublasLtMatmul", out, a, b)


class CublasLt:
    """One device's cuBLASLt. Get it with `products.library`."""

    def __init__(self, backend: "CudaBackend") -> None:
        self.backend = backend
        try:
            with backend.current():
                self.handle = lt.create()
        except lt.cuBLASLtError as error:
            raise _translate(backend, "matmul", error) from error

    def takes(self, view: View, as_result: bool = False) -> bool:
        """Whether the library can read, or write, a matrix or a stack with these strides."""
        return bool(_by_columns(view, -1, -2) or (not as_result and _by_columns(view, -2, -1)))

    def plan(
        self,
        name: str,
        out: View,
        a: View,
        b: View,
        use_tf32: bool = False,
        settings: Settings = (),
        pointers: Pointers = (),
        max_workspace: int | None = None,
    ) -> Plan | None:
        """Plan `out = a @ b` for the public function `name`.

        The views are not empty, and are all matrices or all stacks along one axis. `settings` and
        `pointers` are pairs of an `Attribute` and its value. None means that the library has no
        algorithm for these dtypes, strides, alignments or attributes.
        """
        if max_workspace is None:
            max_workspace = self.backend.tuning.cuda_matmul.workspace_bytes
        # An operand that fits either way is taken with K contiguous, which FP8 requires.
        b_along_k, a_along_k = _by_columns(b, -2, -1), _by_columns(a, -1, -2)
        first = b_along_k or _by_columns(b, -1, -2)
        second = a_along_k or _by_columns(a, -2, -1)
        result = _by_columns(out, -1, -2)
        if first is None or second is None or result is None:
            return None
        transposes = (
            (Attribute.TRANSA, int(b_along_k is not None)),
            (Attribute.TRANSB, int(a_along_k is None)),
        )
        batch = out.shape[0] if out.ndim == 3 else 1
        # C is never read, but it may not be FP8.
        addend = dtypes.from_name("bfloat16") if out.dtype in dtypes.FP8 else out.dtype
        try:
            with self.backend.current():
                plan = Plan(self, name, out, use_tf32, (*transposes, *settings))
                plan.add_layout(first, b.dtype, batch)
                plan.add_layout(second, a.dtype, batch)
                plan.add_layout(result, addend, batch)
                plan.add_layout(result, out.dtype, batch)
                plan.point(pointers)
                return plan if plan.choose(out, a, b, max_workspace) else None
        except lt.cuBLASLtError as error:
            if error.status in (
                _INVALID_VALUE,
                _NOT_SUPPORTED,
            ):  # an older library may say so early
                return None
            raise _translate(self.backend, name, error) from error
