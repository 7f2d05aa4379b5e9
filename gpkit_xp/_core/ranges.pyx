"""What is known of the values of integer arrays, so that an index is checked without a wait."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport floor
from libc.stdint cimport (
    INT64_MAX,
    INT64_MIN,
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)

from .._runtime.memory cimport Buffer, is_fixed
from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport (
    BOOL,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    Scalar,
    View,
    is_integer,
    itemsize_of,
)
from .graph cimport CAST, EMPTY, FOLD, GATHER, IOTA, MAP, SCAN, UPDATE, Node

from .._spec.folds import FOLD as FOLDS
from .._spec.ops import OP


# Doubles hold these bounds exactly, and cannot overflow.
cdef struct Range:
    double least
    double greatest


cdef double EXACT = 2.0 ** 52
cdef Range ANY = Range(-2.0 ** 64, 2.0 ** 64)
cdef Range NOTHING = Range(EXACT, -EXACT)
cdef int ADD = OP["add"], SUBTRACT = OP["subtract"], MULTIPLY = OP["multiply"]
cdef int REMAINDER = OP["remainder"], FLOOR_DIVIDE = OP["floor_divide"], AND = OP["bitwise_and"]
cdef int MINIMUM = OP["minimum"], MAXIMUM = OP["maximum"], CLIP = OP["clip"], WHERE = OP["where"]
cdef int ARGMAX = FOLDS["argmax"], ARGMIN = FOLDS["argmin"], MAX = FOLDS["max"]
cdef int MIN = FOLDS["min"], SUM = FOLDS["sum"], COUNT_NONZERO = FOLDS["count_nonzero"]


cdef Range range_of_dtype(int code) noexcept:
    if not is_integer(code):
        return Range(0, 1) if code == BOOL else ANY
    cdef double count = 2.0 ** (8 * itemsize_of(code))
    return Range(0, count - 1) if code >= UINT8 else Range(-count / 2, count / 2 - 1)


cdef double value_of(Scalar scalar) noexcept:
    cdef void *data = scalar.data
    if scalar.code == INT8:
        return (<int8_t *>data)[0]
    if scalar.code == INT16:
        return (<int16_t *>data)[0]
    if scalar.code == INT32:
        return (<int32_t *>data)[0]
    if scalar.code == INT64:
        return (<int64_t *>data)[0]
    if scalar.code == UINT8:
        return (<uint8_t *>data)[0]
    if scalar.code == UINT16:
        return (<uint16_t *>data)[0]
    return (<uint32_t *>data)[0] if scalar.code == UINT32 else (<uint64_t *>data)[0]


cdef Range range_of(object operand) noexcept:
    cdef Buffer buffer
    if type(operand) is Scalar and is_integer((<Scalar>operand).code):
        return Range(value_of(<Scalar>operand), value_of(<Scalar>operand))
    if type(operand) is not View:
        return ANY
    buffer = (<View>operand).buffer
    if buffer.has_range and not buffer.shared and buffer.code == (<View>operand).code:
        return Range(buffer.least, buffer.greatest)
    return range_of_dtype((<View>operand).code)


cdef inline Range hull(Range a, Range b) noexcept:
    return Range(min(a.least, b.least), max(a.greatest, b.greatest))


cdef inline Range scaled(Range a, double factor) noexcept:
    cdef double first = a.least * factor, second = a.greatest * factor
    return Range(min(first, second), max(first, second))


cdef Range as_dtype(Range values, int code) noexcept:
    """Return the range of `values` once they are converted, which may wrap them."""
    cdef Range possible = range_of_dtype(code)
    fits = possible.least <= values.least and values.greatest <= possible.greatest
    return values if fits else possible


cdef Range range_of_op(Node node) noexcept:
    cdef Range a = as_dtype(range_of(node.a), node.promoted)
    cdef Range b = as_dtype(range_of(node.b), node.promoted)
    cdef Range c = as_dtype(range_of(node.c), node.promoted)
    if node.op == CAST:
        return a
    if node.op == WHERE:
        return hull(b, c)
    if node.op == MINIMUM:
        return Range(min(a.least, b.least), min(a.greatest, b.greatest))
    if node.op == MAXIMUM:
        return Range(max(a.least, b.least), max(a.greatest, b.greatest))
    if node.op == CLIP:
        return Range(
            max(b.least, min(c.least, a.least)), max(b.greatest, min(c.greatest, a.greatest))
        )
    if node.op == REMAINDER and b.least > 0:
        return Range(0, b.greatest - 1)
    if node.op == AND and b.least >= 0:
        return Range(0, b.greatest)
    if max(-a.least, a.greatest, -b.least, b.greatest) > EXACT:
        return ANY
    if node.op == ADD:
        return Range(a.least + b.least, a.greatest + b.greatest)
    if node.op == SUBTRACT:
        return Range(a.least - b.greatest, a.greatest - b.least)
    if node.op == MULTIPLY:
        return hull(scaled(a, b.least), scaled(a, b.greatest))
    if node.op == FLOOR_DIVIDE and 0 < b.least == b.greatest:
        return Range(floor(a.least / b.least), floor(a.greatest / b.least))
    return ANY


cdef Range range_of_fold(Node node, Buffer result) noexcept:
    cdef double length = node.frame.size // (result.nbytes // itemsize_of(result.code))
    if node.fold == ARGMAX or node.fold == ARGMIN:
        return Range(0, length - 1)
    if node.fold == COUNT_NONZERO:
        return Range(0, length)
    cdef Range elements = as_dtype(range_of_op(node), node.result)
    if node.fold == SUM:
        return scaled(elements, length)
    return elements if node.fold == MAX or node.fold == MIN else ANY


cdef bint bounds_one_side(Node node) noexcept:
    """Whether `node` is half of a clamp of int64, which cannot wrap however large its values."""
    is_half = node.kind == MAP and (node.op == MINIMUM or node.op == MAXIMUM)
    return is_half and node.promoted == INT64 and node.result == INT64


cdef void set_bounds(Buffer buffer, double least, double greatest) noexcept:
    """Store bounds, and widen those that a double may have rounded."""
    buffer.least = INT64_MIN if least < -EXACT else <int64_t>min(least, EXACT)
    buffer.greatest = INT64_MAX if greatest > EXACT else <int64_t>max(greatest, -EXACT)


cdef void infer_range(Node node, Buffer result) noexcept:
    """Give `result` the range of what `node` computes, if it follows from its operands'."""
    if not is_integer(result.code) or is_fixed(result):
        return
    cdef Range found = ANY, possible = range_of_dtype(result.code)
    if node.kind == EMPTY:  # updates will replace all of it
        found = NOTHING
    elif node.kind == IOTA:
        found = Range(0, node.frame.size - 1)
    elif node.kind == FOLD:
        found = range_of_fold(node, result)
    elif node.kind == UPDATE:
        found = hull(range_of_op(node), range_of(node.frame))
    elif node.kind == MAP or node.kind == GATHER:
        found = range_of_op(node)
    elif node.kind == SCAN and node.fold == SUM:
        found = hull(Range(0, 0), scaled(as_dtype(range_of(node.a), result.code), node.frame.size))
    cdef bint says_more = possible.least < found.least or found.greatest < possible.greatest
    cdef bint may_wrap = found.least < possible.least or found.greatest > possible.greatest
    cdef bint is_exact = max(-found.least, found.greatest) <= EXACT
    if says_more and not may_wrap and (is_exact or bounds_one_side(node)):
        result.has_range = True
        set_bounds(result, found.least, found.greatest)


cdef bint lies_within(View view, double least, double greatest) noexcept:
    """Whether the elements of `view` are known to lie in this closed range."""
    cdef Range known = range_of(view)
    return least <= known.least and known.greatest <= greatest


def is_within(View view not None, double least, double greatest):
    """`lies_within`, for Python."""
    return lies_within(view, least, greatest)


cdef bint is_whole(View view) noexcept:
    """Whether `view` shows each element of its buffer once, in order."""
    return view.is_contiguous and view.size * view.itemsize == view.buffer.nbytes


cpdef int note_range(View view, double least, double greatest) except -1:
    """Remember bounds on the elements of an integer view, if it shows all of its buffer."""
    cdef Buffer buffer = view.buffer
    cdef Range known = range_of(view)
    least, greatest = max(least, known.least), min(greatest, known.greatest)
    # A device that records no writes would not forget them either.
    if not (runtime_of(view).fuses and is_whole(view) and buffer.code in (-1, view.code)):
        return 0
    if view.code != UINT64 or greatest <= EXACT:
        buffer.code, buffer.has_range = view.code, not buffer.shared
        set_bounds(buffer, least, greatest)
    return 0


cpdef int inherit_range(View result, View source) except -1:
    """Note that each element of the new `result` is one of `source`."""
    cdef Range known = range_of(source)
    return note_range(result, known.least, known.greatest) if source.buffer.has_range else 0


def host_range(values):
    """Return the least and the greatest of a contiguous host array of int32 or int64."""
    cdef Py_buffer memory
    cdef Py_ssize_t at, count = values.size
    cdef bint is_wide = values.itemsize == sizeof(int64_t)
    cdef int64_t value, least = INT64_MAX, greatest = INT64_MIN
    PyObject_GetBuffer(values, &memory, PyBUF_SIMPLE)
    for at in range(count):
        value = (<int64_t *>memory.buf)[at] if is_wide else (<int32_t *>memory.buf)[at]
        least, greatest = min(least, value), max(greatest, value)
    PyBuffer_Release(&memory)
    return least, greatest
