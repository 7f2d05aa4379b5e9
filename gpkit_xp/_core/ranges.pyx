"""What is known of the values of integer arrays, so that an index is checked without a wait."""

from libc.math cimport floor
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from .._runtime.memory cimport Buffer
from .._runtime.view cimport (
    BOOL,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    Scalar,
    View,
    is_integer,
    itemsize_of,
)
from .graph cimport CAST, FOLD, GATHER, IOTA, MAP, Node

from .._spec.folds import FOLD as FOLDS
from .._spec.ops import OP


# Doubles hold these bounds exactly, and cannot overflow.
cdef struct Range:
    double least
    double greatest


cdef double EXACT = 2.0 ** 52
cdef Range ANY = Range(-2.0 ** 64, 2.0 ** 64)
cdef int ADD = OP["add"], SUBTRACT = OP["subtract"], MULTIPLY = OP["multiply"]
cdef int REMAINDER = OP["remainder"], FLOOR_DIVIDE = OP["floor_divide"], AND = OP["bitwise_and"]
cdef int MINIMUM = OP["minimum"], MAXIMUM = OP["maximum"], CLIP = OP["clip"], WHERE = OP["where"]
cdef int ARGMAX = FOLDS["argmax"], ARGMIN = FOLDS["argmin"]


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


cdef Range range_of_op(Node node) noexcept:
    cdef Range a = range_of(node.a), b = range_of(node.b), c = range_of(node.c)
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


cdef void infer_range(Node node, Buffer result) noexcept:
    """Give `result` the range of what `node` computes, if it follows from its operands'."""
    if not is_integer(result.code):
        return
    cdef Range found = ANY, possible = range_of_dtype(result.code)
    if node.kind == IOTA:
        found = Range(0, node.frame.size - 1)
    elif node.kind == MAP or node.kind == GATHER:
        found = range_of_op(node)
    elif node.kind == FOLD and (node.fold == ARGMAX or node.fold == ARGMIN):
        found = Range(0, node.frame.size // (result.nbytes // sizeof(int64_t)) - 1)
    cdef bint may_wrap = found.least < possible.least or found.greatest > possible.greatest
    if not may_wrap and max(-found.least, found.greatest) <= EXACT:
        result.has_range = True
        result.least, result.greatest = <int64_t>found.least, <int64_t>found.greatest


cdef bint lies_within(View view, double least, double greatest) noexcept:
    """Whether the elements of `view` are known to lie in this closed range."""
    cdef Range known = range_of(view)
    return least <= known.least and known.greatest <= greatest


def is_within(View view not None, double least, double greatest):
    """`lies_within`, for Python."""
    return lies_within(view, least, greatest)


def note_range(View view not None, double least, double greatest):
    """Remember bounds on the elements of an integer view, if it shows all of its buffer."""
    cdef Buffer buffer = view.buffer
    cdef Range known = range_of(view)
    is_whole = view.is_contiguous and view.size * view.itemsize == buffer.nbytes
    if is_whole and buffer.code in (-1, view.code) and max(-least, greatest) <= EXACT:
        buffer.code, buffer.has_range = view.code, not buffer.shared
        buffer.least = <int64_t>max(least, known.least)
        buffer.greatest = <int64_t>min(greatest, known.greatest)
