"""Checks the arguments of a reduction, and launches it."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport (
    BOOL,
    INT8,
    INT64,
    MAX_NDIM,
    UINT8,
    UINT64,
    View,
    code_of,
    dtype_of,
    is_complex,
)
from .array cimport view_of, wrap
from .schedule cimport Folding, fold

from .._spec import dtypes, folds
from .._spec.shapes import normalize_axes, normalize_axis

cdef tuple TABLE = folds.TABLE
cdef int WIDENED = folds.WIDENED, GIVES_INDEX = folds.INDEX, GIVES_BOOL = folds.BOOL
cdef int COUNT_NONZERO = folds.FOLD["count_nonzero"]
cdef uint32_t ACCEPTS[256]
cdef int RESULTS[256]

for index, row in enumerate(TABLE):
    ACCEPTS[index] = row.accepts.mask
    RESULTS[index] = row.result


cdef uint64_t axis_bits(int row, object axis, int ndim) except? 0:
    cdef uint64_t bits = 0
    if axis is None:
        return ~bits
    name = TABLE[row].name
    if type(axis) is int or (RESULTS[row] == GIVES_INDEX and row != COUNT_NONZERO):
        return 1ULL << <int>normalize_axis(name, axis, ndim)
    for one in normalize_axes(name, axis, ndim):
        bits |= 1ULL << <int>one
    return bits


cdef int operand_code(int row, View view, object dtype) except -1:
    """Return the dtype that the elements are converted to before they are folded."""
    cdef int code = view.code
    if not ACCEPTS[row] >> code & 1:
        dtypes.require_category(TABLE[row].name, view.dtype, TABLE[row].accepts)
    if dtype is not None:
        if dtype not in TABLE[row].accepts:
            raise TypeError(
                f"{TABLE[row].name}: dtype must be a {TABLE[row].accepts.label} dtype object, "
                f"got {dtype!r}"
            )
        code = code_of(dtype)
        if is_complex(view.code) and not is_complex(code):
            raise TypeError(
                f"{TABLE[row].name}: {view.dtype} does not convert to {dtype_of(code)}; "
                "take xp.real(x) first"
            )
    elif RESULTS[row] == GIVES_BOOL or row == COUNT_NONZERO:
        code = BOOL
    elif RESULTS[row] == WIDENED and INT8 <= code <= UINT64:
        code = UINT64 if code >= UINT8 else INT64
    return code


def reduce(unsigned char row, x, axis, bint keepdims, dtype=None, double correction=0.0):
    """Reduce `x` over `axis` with the fold in this `row` of the table."""
    name = (<tuple>TABLE[row])[0]
    cdef View view = view_of(name, x)
    cdef Folding folding = Folding(row, operand_code(row, view, dtype), 0, correction)
    cdef int64_t[MAX_NDIM] extents
    cdef int ndim = 0, at
    cdef bint has_elements = True
    folding.axes = axis_bits(row, axis, view.ndim)
    for at in range(view.ndim):
        if not folding.axes >> at & 1:
            extents[ndim] = view.extents[at]
            ndim += 1
            continue
        has_elements &= view.extents[at] > 0
        if keepdims:
            extents[ndim] = 1
            ndim += 1
    if not has_elements and TABLE[row].of_nothing is None:
        raise ValueError(f"{name}: an axis to reduce is empty, got shape {view.shape}")
    cdef int code = INT64 if RESULTS[row] == GIVES_INDEX else folding.promoted
    cdef View result = runtime_of(view).allocated(code, ndim, extents, name)
    if not has_elements:
        value = TABLE[row].of_nothing
        if is_complex(code) and value != value:
            value = complex(value, value)
        result.backend.fill(result, value)
    elif result.size:
        fold(result, view, &folding)
    return wrap(result)
