"""Views that differ from another in their axes. The caller has checked the arguments."""

from libc.stdint cimport int64_t

from .._runtime.view cimport View


cdef inline View narrowed(View view, int axis, int64_t start, int64_t length):
    """Return `length` positions of one axis, from `start` on."""
    cdef View part = view.copy(view.role)
    part.extents[axis] = length
    part.settle()
    if part.size:
        part.offset += start * view.steps[axis] * view.itemsize
    return part


cdef inline View at_position(View view, int axis, int64_t position):
    """Return one position of an axis, without that axis."""
    cdef View part = view.derive(view.ndim - 1)
    cdef int new
    for new in range(part.ndim):
        copy_axis(part, new, view, new + (new >= axis))
    part.settle()
    if part.size:
        part.offset += position * view.steps[axis] * view.itemsize
    return part


cdef inline View permuted(View view, const int *order):
    """Return the view whose axis `i` is axis `order[i]` of `view`."""
    cdef View result = view.derive(view.ndim)
    cdef int new
    for new in range(view.ndim):
        copy_axis(result, new, view, order[new])
    result.settle()
    return result


cdef inline View broadcast(View view, int ndim, const int64_t *extents):
    """Return `view` repeated to fill a shape, or None if it does not broadcast to it."""
    if view.ndim > ndim:
        return None
    cdef View result = view.derive(ndim)
    cdef int new, old
    for new in range(ndim):
        old = new - (ndim - view.ndim)
        if old >= 0 and view.extents[old] == extents[new]:
            copy_axis(result, new, view, old)
        elif old < 0 or view.extents[old] == 1:
            repeat_axis(result, new, extents[new])
        else:
            return None
    result.settle()
    return result


cdef inline bint widen_shape(int64_t *extents, int ndim, View view) noexcept:
    """Broadcast a shape with that of `view`, which has no more axes. Return whether they agree."""
    cdef int axis
    extents += ndim - view.ndim
    for axis in range(view.ndim):
        if extents[axis] == 1:
            extents[axis] = view.extents[axis]
        elif view.extents[axis] != 1 and view.extents[axis] != extents[axis]:
            return False
    return True


cdef inline int common_shape(list views, int64_t *extents) noexcept:
    """Set `extents` to the shape that `views` broadcast to. Return its length, or -1 if none."""
    cdef int axis, ndim = 0
    for view in views:
        ndim = max(ndim, (<View>view).ndim)
    for axis in range(ndim):
        extents[axis] = 1
    for view in views:
        if not widen_shape(extents, ndim, <View>view):
            return -1
    return ndim


# These two fill in an axis of a view that is being derived.

cdef inline void copy_axis(View target, int new, View source, int old) noexcept:
    target.extents[new], target.steps[new] = source.extents[old], source.steps[old]


cdef inline void repeat_axis(View target, int new, int64_t extent) noexcept:
    target.extents[new], target.steps[new] = extent, 0
