"""Checks the factors of a product, and records it as sums or hands it to the device."""

from libc.stdint cimport int64_t
from libc.stdlib cimport llabs

from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    MAX_NDIM,
    PINNED,
    View,
    dense_view,
    dtype_of,
    is_complex,
)
from .array cimport Array, stored, wrap
from .axes cimport broadcast, common_shape, copy_axis, repeat_axis
from .checks cimport checked_view, require_int
from .elementwise cimport apply, promote, require_same_device
from .graph cimport FOLD, Node, new_node
from .record cimport converted, defer

from .._runtime.primitives.products import Products
from .._spec import dtypes, folds, ops
from .._spec.shapes import broadcast_shapes
from .reduction import reduce

cdef object NUMERIC = dtypes.NUMERIC
cdef int SUM = folds.FOLD["sum"], MULTIPLY = ops.OP["multiply"], CONJ = ops.OP["conj"]


cdef int product_code(object name, object x1, object x2) except -1:
    cdef View a = checked_view(name, x1, NUMERIC, "x1"), b = checked_view(name, x2, NUMERIC, "x2")
    require_same_device(name, a, b)
    return promote(name, a.code, b.code)


def product_dtype(name, x1, x2):
    """Return the dtype of a product, if the factors are numeric arrays on one device."""
    return dtype_of(product_code(name, x1, x2))


cdef inline bint is_half(int code) noexcept:
    return code == FLOAT16 or code == BFLOAT16


cdef inline View with_code(View view, int code):
    return view if view.code == code else converted(view, code)


cdef object dot_products(View a, View b, int axis, int code):
    """Return the sums along `axis` of `a * b`. The 16-bit floats accumulate in float32."""
    a = with_code(a, FLOAT32) if is_half(a.code) else a
    b = with_code(b, FLOAT32) if is_half(b.code) else b
    cdef View terms = apply(MULTIPLY, a, b, None)
    sums = reduce(SUM, wrap(terms), axis, False, dtype_of(terms.code))
    return wrap(with_code((<Array>sums).view, code))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the dot products of the vectors along `axis`, with `x1` conjugated.

    `axis` is negative. The other axes broadcast.

    >>> float(xp.vecdot(xp.asarray([1.0, 2.0]), xp.asarray([3.0, 4.0])))
    11.0
    """
    cdef int code = product_code("vecdot", x1, x2)
    cdef View a = (<Array>x1).view, b = (<Array>x2).view
    cdef int64_t[MAX_NDIM] extents
    axis = require_int("vecdot", axis, "axis")
    if not -min(a.ndim, b.ndim) <= axis < 0:
        raise ValueError(
            "vecdot: axis must be negative and name an axis of both arrays, counting from the end, "
            f"got {axis} for shapes {a.shape} and {b.shape}"
        )
    if a.extents[a.ndim + <int>axis] != b.extents[b.ndim + <int>axis]:
        raise ValueError(
            f"vecdot: axis {axis} must have the same size in both arrays, "
            f"got shapes {a.shape} and {b.shape}"
        )
    if common_shape([a, b], extents) < 0:
        broadcast_shapes("vecdot", a.shape, b.shape)
    return dot_products(apply(CONJ, a, None, None) if is_complex(a.code) else a, b, axis, code)


cdef inline int batch_ndim(View factor) noexcept:
    return max(factor.ndim - 2, 0)


cdef inline View batch_of(View factor):
    return dense_view(BOOL, batch_ndim(factor), factor.extents)


cdef View product_shape(View a, View b, int code):
    """Return the shape of `a @ b`, as a view without a buffer."""
    cdef int64_t[MAX_NDIM] extents
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(
            "matmul: the arrays must have at least 1 dimension, "
            f"got shapes {a.shape} and {b.shape}; scale an array with x1 * x2"
        )
    if a.extents[a.ndim - 1] != b.extents[batch_ndim(b)]:
        raise ValueError(
            f"matmul: axis -1 of x1 and axis {batch_ndim(b) - b.ndim} of x2 must have the same "
            f"size, got shapes {a.shape} and {b.shape}"
        )
    cdef int ndim = common_shape([batch_of(a), batch_of(b)], extents)
    if ndim < 0:
        broadcast_shapes("matmul: the leading axes", a.shape[:-2], b.shape[:-2])
    if a.ndim > 1:
        extents[ndim] = a.extents[a.ndim - 2]
        ndim += 1
    if b.ndim > 1:
        extents[ndim] = b.extents[b.ndim - 1]
        ndim += 1
    return dense_view(code, ndim, extents)


cdef bint is_better_summed(Runtime runtime, View a, View b, View result) except -1:
    """Whether a product should be a fold, which fuses with its neighbours and needs no library.

    That holds for many sums of a few terms, and for a matrix of modest size times a vector.
    """
    cdef int64_t depth = a.extents[a.ndim - 1]
    if not runtime.fuses or is_half(result.code) or result.ndim == MAX_NDIM or depth == 0:
        return False
    tuning = runtime.tuning.fusion
    cdef int64_t longest = tuning.longest_unrolled_inner
    cdef int64_t rows = a.extents[a.ndim - 2] if a.ndim > 1 else 1
    cdef int64_t columns = b.extents[b.ndim - 1] if b.ndim > 1 else 1
    if min(rows, columns) == 1 and result.size <= <int64_t>tuning.most_vector_terms // depth:
        return True
    return max(depth, min(rows, columns)) <= longest and result.size >= tuning.least_unrolling


cdef bint lies_across(View terms) noexcept:
    """Whether the terms of neighbouring sums are closer in memory than those of one sum."""
    cdef int axis, last = terms.ndim - 1
    for axis in range(last):
        if terms.extents[axis] > 1 and 0 < llabs(terms.steps[axis]) < llabs(terms.steps[last]):
            return True
    return False


cdef View with_last_axis_first(View view, View frame):
    cdef View whole = broadcast(view, frame.ndim, frame.extents), result = whole.derive(frame.ndim)
    cdef int at
    for at in range(frame.ndim):
        copy_axis(result, (at + 1) % frame.ndim, whole, at)
    result.settle()
    return result


cdef View summed_products(Runtime runtime, View a, View b, View result):
    """Record `a @ b` as sums along one more axis than `result` has."""
    cdef int at, has_rows = a.ndim > 1, has_columns = b.ndim > 1
    cdef View rows = a.derive(a.ndim + has_columns), columns = b.derive(b.ndim + has_rows)
    for at in range(a.ndim - 1):
        copy_axis(rows, at, a, at)
    if has_columns:
        repeat_axis(rows, a.ndim - 1, 1)
    copy_axis(rows, rows.ndim - 1, a, a.ndim - 1)
    rows.settle()

    for at in range(batch_ndim(b)):
        copy_axis(columns, at, b, at)
    if has_rows:
        repeat_axis(columns, batch_ndim(b), 1)
    if has_columns:
        copy_axis(columns, columns.ndim - 2, b, b.ndim - 1)
    copy_axis(columns, columns.ndim - 1, b, batch_ndim(b))
    columns.settle()

    cdef int64_t[MAX_NDIM] extents
    cdef View frame = dense_view(BOOL, common_shape([rows, columns], extents), extents)
    cdef int axis = result.ndim
    is_long = frame.extents[axis] > runtime.tuning.fusion.longest_unrolled_inner
    if is_long and lies_across(rows if rows.size > columns.size else columns):
        rows, columns = with_last_axis_first(rows, frame), with_last_axis_first(columns, frame)
        frame, axis = dense_view(BOOL, rows.ndim, rows.extents), 0
    cdef Node node = new_node(FOLD, MULTIPLY, a.code, 2, rows, columns, None)
    node.frame, node.fold, node.axes = frame, SUM, 1ULL << axis
    return defer(runtime, node, a.code, result.ndim, result.extents)


def multiply_matrices(x1, x2, use_tf32=False):
    """Check and compute `x1 @ x2`."""
    cdef int code = product_code("matmul", x1, x2)
    cdef View a = (<Array>x1).view, b = (<Array>x2).view, result = product_shape(a, b, code)
    cdef Runtime runtime = runtime_of(a)
    if result.ndim == 0:
        return dot_products(a, b, 0, code)
    a, b = with_code(a, code), with_code(b, code)
    if is_better_summed(runtime, a, b, result):
        return wrap(summed_products(runtime, a, b, result))
    a, b = stored(a), stored(b)
    result = runtime.allocated(PINNED, code, result.ndim, result.extents, "allocation")
    runtime.get(Products).matmul(result, a, b, use_tf32=use_tf32)
    return wrap(result)
