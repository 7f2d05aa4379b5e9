"""Checks the arguments of a reduction, and records it."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport llabs

from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport (
    BOOL,
    FLOAT32,
    INT8,
    INT64,
    MAX_NDIM,
    UINT8,
    UINT64,
    View,
    code_of,
    dense_view,
    dtype_of,
    is_complex,
    make_scalar,
)
from .array cimport view_of, wrap
from .checks cimport checked_axes, checked_axis
from .graph cimport CAST, FOLD, MAP, Node, new_node
from .record cimport converted, defer

from .._spec import dtypes, folds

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
    cdef int[MAX_NDIM] axes
    cdef int one, count
    if axis is None:
        return ~bits
    name = (<tuple>TABLE[row])[0]
    if RESULTS[row] == GIVES_INDEX and row != COUNT_NONZERO:
        return 1ULL << checked_axis(name, axis, ndim)
    count = checked_axes(name, axis, ndim, axes)
    for one in axes[:count]:
        bits |= 1ULL << one
    return bits


cdef int operand_code(int row, View view, object dtype) except -1:
    """Return the dtype that the elements are converted to before they are folded."""
    cdef int code = view.code
    if not ACCEPTS[row] >> code & 1:
        dtypes.require_category(TABLE[row].name, view.dtype, TABLE[row].accepts)
    if dtype is dtype_of(code):
        return code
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
    cdef Node node = new_node(FOLD, CAST, operand_code(row, view, dtype), 1, view, None, None)
    cdef int64_t[MAX_NDIM] extents
    cdef int ndim = 0, at
    cdef bint has_elements = True
    node.fold, node.axes, node.correction = row, axis_bits(row, axis, view.ndim), correction
    for at in range(view.ndim):
        if not node.axes >> at & 1:
            extents[ndim] = view.extents[at]
            ndim += 1
            continue
        has_elements &= view.extents[at] > 0
        if keepdims:
            extents[ndim] = 1
            ndim += 1
    if not has_elements and TABLE[row].of_nothing is None:
        raise ValueError(f"{name}: an axis to reduce is empty, got shape {view.shape}")
    cdef int code = INT64 if RESULTS[row] == GIVES_INDEX else node.promoted
    if not has_elements:
        value = TABLE[row].of_nothing
        if is_complex(code) and value != value:
            value = complex(value, value)
        node = new_node(MAP, CAST, code, 1, make_scalar(value, code), None, None)
    else:
        node.frame = dense_view(BOOL, view.ndim, view.extents)
        if not view.is_contiguous and reads_across(view, node):
            node.a = converted(view, view.code)
    return wrap(defer(runtime_of(view), node, code, ndim, extents))


cdef bint reads_across(View view, Node node) except -1:
    """Whether a fold in the order of its shape would cross the memory of `view`, and slowly.

    Its operand is then copied, which the scheduler stores or inlines as it sees fit.
    """
    cdef int axis, innermost = -1, dense = -1
    for axis in range(view.ndim):
        if node.axes >> axis & 1 and view.extents[axis] > 1:
            innermost = axis
            dense = axis if llabs(view.steps[axis]) == 1 else dense
    runtime = runtime_of(view)
    if dense in (-1, innermost) or not runtime.fuses or node.promoted < FLOAT32:
        return False
    is_affordable = view.size * view.itemsize <= runtime.pool.limit // 20
    is_large = view.size >= runtime.tuning.fold.least_transposed
    return TABLE[node.fold].rounds and is_affordable and is_large
