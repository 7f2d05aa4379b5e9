"""Basic indexing: the view that integers, slices, `...` and None select."""

from cpython.number cimport PyIndex_Check, PyNumber_Index
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from .._runtime.view cimport View


cdef extern from "Python.h":
    # Without an exception class it clamps.
    Py_ssize_t PyNumber_AsSsize_t(object value, PyObject *error) except? -1


cdef inline int64_t integer(object value, str what) except? -1:
    if type(value) is not int and (type(value) is bool or not PyIndex_Check(value)):
        raise IndexError(
            f"{what} must be an integer, got {value!r}; an index is made of integers, slices, "
            "..., None and arrays"
        )
    return PyNumber_AsSsize_t(value, NULL)


cdef inline int64_t bound(
    object value, int64_t least, int64_t n, slice whole, Rules rules
) except? -2:
    if rules == LENIENT and type(value) is not int:
        value = PyNumber_Index(value)
    cdef int64_t at = integer(value, "a slice's bound")
    if rules == LENIENT:
        at = max(least, min(at, n))
    elif not least <= at <= n:
        raise IndexError(
            f"{whole} is out of range for an axis of {n}, which the standard leaves unspecified; "
            "clamp its bounds with min and max"
        )
    return at + n if at < 0 else at


cdef inline int64_t apply_slice(
    slice part, int64_t *extent, int64_t *stride, Rules rules
) except -1:
    """Narrow one axis, and return the position on it of the first element."""
    cdef int64_t n = extent[0], step = 1, start, stop, least
    if part.step is not None:
        step = integer(part.step, "a slice's step")
        if step == 0:
            raise ValueError("a slice's step must not be zero")
        step = max(min(step, n + 1), -n - 1)
    if step > 0:
        start = 0 if part.start is None else bound(part.start, -n, n, part, rules)
        stop = n if part.stop is None else bound(part.stop, -n, n, part, rules)
        extent[0] = 0 if stop <= start else stop - start
        if step > 1 and extent[0]:
            extent[0] = (extent[0] - 1) // step + 1
    else:
        least = -n - 1 if rules == LENIENT else -n
        start = n if part.start is None else bound(part.start, least, n, part, rules)
        start = min(start, n - 1)
        stop = -1 if part.stop is None else bound(part.stop, -n - 1, n, part, rules)
        extent[0] = 0 if stop >= start else (start - stop - 1) // -step + 1
    if extent[0] > 1:
        stride[0] *= step
    return start if extent[0] else 0


cdef View select(View view, tuple key, Rules rules):
    cdef int indexed = 0, dropped = 0, added = 0, ellipses = 0, old = 0, new = 0
    cdef int64_t skip = 0, at, n
    for part in key:
        if part is None:
            added += 1
        elif part is Ellipsis:
            ellipses += 1
        else:
            indexed += 1
            dropped += type(part) is not slice
    if ellipses > 1:
        raise IndexError(f"an index has at most one ellipsis, got {ellipses}")
    if indexed > view.ndim:
        raise IndexError(f"{indexed} indices are too many for an array of shape {view.shape}")
    if indexed < view.ndim and not ellipses and rules != LENIENT:
        raise IndexError(
            f"an index must cover every axis, got {indexed} for an array of shape {view.shape}; "
            "end it with an ellipsis, as in x[0, ...]"
        )
    if rules == WRITING and added:
        raise IndexError(
            "the standard does not allow None in an assignment's index; "
            "leave it out, and squeeze that axis out of the value"
        )

    cdef View result = view.derive(view.ndim - dropped + added)
    for part in key:
        if part is None:
            result.extents[new] = 1
            result.steps[new] = 0
            new += 1
        elif part is Ellipsis or type(part) is slice:
            for _ in range(view.ndim - indexed if part is Ellipsis else 1):
                result.extents[new] = view.extents[old]
                result.steps[new] = view.steps[old]
                if part is not Ellipsis:
                    at = apply_slice(<slice>part, &result.extents[new], &result.steps[new], rules)
                    skip += at * view.steps[old]
                old += 1
                new += 1
        else:
            at = integer(part, "an index")
            n = view.extents[old]
            if not -n <= at < n:
                raise IndexError(f"index {part} is out of range for axis {old}, of size {n}")
            skip += (at + n if at < 0 else at) * view.steps[old]
            old += 1
    for old in range(old, view.ndim):
        result.extents[new], result.steps[new] = view.extents[old], view.steps[old]
        new += 1
    result.settle()
    if result.size:
        result.offset += skip * view.itemsize
    return result
