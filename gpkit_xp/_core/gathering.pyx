"""Gathers. One whose indices are known to be in range is recorded; any other checks them now."""

from libc.stdint cimport int64_t

from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport MAX_NDIM, SHOWN, UINT64, View, dense_view, is_integer
from .array cimport Array, stored, wrap
from .axes cimport broadcast, common_shape, copy_axis, repeat_axis
from .checks cimport checked_axis, checked_view
from .elementwise cimport require_same_device
from .graph cimport CAST, GATHER, MAX_INDICES, Node, is_pending, new_node
from .ranges cimport inherit_range, is_whole, lies_within, note_range
from .record cimport defer

from .._runtime.primitives.gather_scatter import GatherScatter
from .._spec import dtypes
from .._spec.folds import FOLD
from .._spec.shapes import broadcast_shapes
from .reduction import reduce

cdef object INTEGER = dtypes.INTEGER


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the elements of `x` at the vector `indices` along `axis`.

    Only a vector `x` may leave out `axis`. A negative index counts from the end, and one that is
    out of range is an `IndexError`.

    >>> [int(v) for v in xp.take(xp.asarray([10, 20, 30]), xp.asarray([-1, 0, 0]))]
    [30, 10, 10]
    """
    cdef View source = checked_view("take", x)
    cdef View index = checked_view("take", indices, INTEGER, "indices")
    require_same_device("take", source, index)
    if axis is None and source.ndim != 1:
        raise ValueError(f"take: axis is required unless x is a vector, got shape {x.shape}")
    if index.ndim != 1:
        raise ValueError(
            f"take: indices must have 1 dimension, got shape {indices.shape}; "
            "flatten them with xp.reshape(indices, (-1,))"
        )
    cdef int along = 0 if axis is None else checked_axis("take", axis, source.ndim)
    return gather("take", source, along, [index])


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Return, for each line of `x` along `axis`, its elements at the same line of `indices`.

    The other axes broadcast. A negative index counts from the end, and one that is out of range is
    an `IndexError`.

    >>> x = xp.asarray([[3, 1], [2, 4]])
    >>> bool(xp.all(xp.take_along_axis(x, xp.argsort(x)) == xp.sort(x)))
    True
    """
    name = "take_along_axis"
    cdef View source = checked_view(name, x)
    cdef View index = checked_view(name, indices, INTEGER, "indices")
    require_same_device(name, source, index)
    cdef int along = checked_axis(name, axis, source.ndim)
    cdef int64_t extent = source.extents[along]
    cdef int64_t[MAX_NDIM] extents
    cdef View origin = source.copy(SHOWN)  # what indices of 0 would give
    repeat_axis(origin, along, 1)
    if index.ndim != source.ndim or common_shape([origin, index], extents) < 0:
        raise ValueError(
            f"{name}: x and indices must have as many dimensions, and broadcast apart from axis "
            f"{along}, got shapes {x.shape} and {indices.shape}"
        )
    cdef View frame = dense_view(source.code, source.ndim, extents)
    if frame.size and is_sure(index, extent):
        origin = broadcast(origin, frame.ndim, extents)
        return record_gather(origin, [index], &extent, &source.steps[along])
    cdef View spread = broadcast(index, frame.ndim, extents)
    extents[along] = extent
    lines = stored(broadcast(source, frame.ndim, extents))
    out = runtime_of(source).get(GatherScatter).take_along(lines, along, stored(spread))
    if out is None:
        raise out_of_range(name, [index], [extent])
    return checked_result(out, source, [index], &extent)


def gather_by_key(name, Array x not None, tuple key not None):
    """Return `x[key]` if `key` has an integer array beside `x` for every axis, and else None."""
    cdef list indices = []
    cdef View index
    if len(key) != x.view.ndim:
        return None
    for part in key:
        if type(part) is not Array:
            return None
        index = (<Array>part).view
        if not (index.ndim and is_integer(index.code) and index.buffer.pool is x.view.buffer.pool):
            return None
        indices.append(index)
    return gather(name, x.view, 0, indices)


cpdef Array gather(object name, View source, int axis, list indices):
    """Return `source[:, ..., :, *indices]`, with the first index on `axis`, for function `name`."""
    cdef int64_t[MAX_NDIM] extents
    cdef int at, count = len(indices), ndim = common_shape(indices, extents)
    cdef int trailing = source.ndim - axis - count
    cdef const int64_t *lengths = &source.extents[axis]
    if ndim < 0:
        index_shape(name, indices)
    cdef View origin = source.derive(axis + ndim + trailing)  # what indices of 0 would give
    for at in range(origin.ndim):
        if axis <= at < axis + ndim:
            repeat_axis(origin, at, extents[at - axis])
        else:
            copy_axis(origin, at, source, at if at < axis else at - ndim + count)
    dense_view(origin.code, origin.ndim, origin.extents)  # raises if it is too large
    origin.settle()

    cdef bint are_sure = origin.size > 0
    for at in range(count):
        are_sure = are_sure and is_sure(<View>indices[at], lengths[at])
    # Only the primitive moves several narrow elements of a row in one word.
    if are_sure and count <= MAX_INDICES and (source.itemsize >= 4 or trailing == 0):
        spread = [with_trailing_axes(<View>index, trailing) for index in indices]
        return record_gather(origin, spread, lengths, &source.steps[axis])
    spread = [stored(broadcast(<View>index, ndim, extents)) for index in indices]
    out = runtime_of(source).get(GatherScatter).take(stored(source), axis, spread, trusted=are_sure)
    if out is None:
        raise out_of_range(name, indices, source.shape[axis:])
    return checked_result(out, source, indices, lengths)


def index_shape(name, indices):
    """Return the shape that the `indices` broadcast to."""
    try:
        return broadcast_shapes(name, *[index.shape for index in indices])
    except ValueError as error:
        raise IndexError(*error.args) from None


cdef View with_trailing_axes(View view, int count):
    cdef View result = view.derive(view.ndim + count)
    cdef int at
    for at in range(result.ndim):
        if at < view.ndim:
            copy_axis(result, at, view, at)
        else:
            repeat_axis(result, at, 1)
    result.settle()
    return result


cdef Array record_gather(View origin, list indices, const int64_t *extents, const int64_t *steps):
    """Record a read of `origin` that each index, which broadcasts to it, moves by its step."""
    cdef int at, count = len(indices)
    second = indices[1] if count > 1 else None
    cdef Node node = new_node(GATHER, CAST, origin.code, 1 + count, origin, indices[0], second)
    for at in range(count):
        node.indexed[2 * at], node.indexed[2 * at + 1] = extents[at], steps[at]
    return wrap(defer(runtime_of(origin), node, origin.code, origin.ndim, origin.extents))


cpdef bint is_sure(View index, int64_t extent) except -1:
    """Whether `index` is in range for an axis of `extent`, as far as is known without a check."""
    if index.size == 0 or not runtime_of(index).fuses:
        return False
    if not lies_within(index, -extent, extent - 1) and is_worth_surveying(index):
        survey(index)
    return lies_within(index, -extent, extent - 1)


cdef bint is_worth_surveying(View index) except -1:
    """Whether to find the range of the array behind `index`, where a check would say too little.

    An index that was just computed has neighbours, as `i` has `i + 1`. A row of a table has other
    rows, and a loop over them would wait for each.
    """
    cdef Buffer buffer = index.buffer
    if buffer.shared or index.code == UINT64 or buffer.code not in (-1, index.code):
        return False
    if is_whole(index):
        return is_pending(index)
    if buffer.has_range or buffer.nbytes % index.itemsize:
        return False
    return buffer.nbytes <= runtime_of(index).tuning.gather.surveyed_bytes


cdef int survey(View index) except -1:
    """Wait for the range of the array that `index` shows all or a part of."""
    cdef int64_t size = index.buffer.nbytes // index.itemsize
    cdef View whole = dense_view(index.code, 1, &size)
    whole.bind(index.buffer, SHOWN)
    least, greatest = runtime_of(index).get(GatherScatter).bounds(stored(whole))
    return note_range(whole, least, greatest)


cdef Array checked_result(View out, View source, list indices, const int64_t *extents):
    """Return `out` as an array, and spare the next gather by these indices its check."""
    cdef int at
    for at in range(len(indices) if out.size else 0):
        note_range(<View>indices[at], -extents[at], extents[at] - 1)
    inherit_range(out, source)
    return wrap(out)


def out_of_range(name, indices, extents):
    """Return the error for `indices` that a primitive has refused."""
    for index, extent in zip(indices, extents):
        for fold in ("max", "min"):
            value = int(reduce(FOLD[fold], wrap(index), None, False))
            if not -extent <= value < extent:
                return IndexError(
                    f"{name}: index {value} is out of range for an axis of length {extent}"
                )
    return IndexError(f"{name}: an index was out of range, and changed during the call")
