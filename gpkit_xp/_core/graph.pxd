cimport cython
from libc.stdint cimport int64_t, uint64_t

from .._runtime.memory cimport Buffer, Link, Work
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport View

cdef enum:
    CAST = 0  # its row of the op table
    MAX_INDICES = 2  # of a gather

# As in `_compiler.graph`.
cdef enum Kind:
    STORED, EMPTY, IOTA, MAP, FOLD, UPDATE, GATHER, SCAN


@cython.final
@cython.no_gc
cdef class Node(Work):
    cdef Kind kind
    cdef int op, promoted, result, arity  # `result` is the dtype that the op gives
    cdef object a, b, c  # each a View or a Scalar
    cdef View frame  # has the shape that the op runs over. An update's is the region that it writes
    cdef int fold
    cdef uint64_t axes
    cdef double correction
    cdef int64_t indexed[2 * MAX_INDICES]  # for each index of a gather, an extent and a stride
    cdef bint masked  # an update by `where` that must not touch what it does not select
    cdef bint in_place  # an update of memory that cannot move
    cdef object location  # of its call, if `explain` was listening
    cdef bint was_refused  # it found no memory, and the program was told
    cdef bint was_computed  # by a kernel that did not store it

    cdef Runtime runtime  # None unless it is pending
    cdef void *buffer  # the Buffer that owns it
    cdef Link place  # among the device's pending work
    cdef uint64_t order  # of recording
    cdef int flags  # these two belong to the latest walk of the graph
    cdef int position

    cdef object operand(self, int at)
    cdef int take_operands(self) except -1
    cdef void attach(self, Buffer buffer) noexcept
    cdef void detach(self) noexcept


cdef Node new_node(Kind kind, int op, int promoted, int arity, object a, object b, object c)
cdef View operand_of(Node node, View view)
cdef void move_value(Buffer source, Buffer target) noexcept
cdef uint64_t next_visit() noexcept
cdef View copied_from(View view)
cdef str name_of(Node node)


cdef inline bint is_pending(object operand) noexcept:
    return type(operand) is View and (<View>operand).buffer.pending is not None


cdef inline Node node_of(Buffer buffer):
    return <Node>buffer.pending


cdef inline Node reader_at(Link *link):
    return <Node>link.owner


cdef inline View read_by(Node node, int at):
    """Return operand `at` if it is an array, or for `at == arity` the region of an update."""
    if at == node.arity:
        return node.frame if node.kind == UPDATE else None
    operand = node.a if at == 0 else node.b if at == 1 else node.c
    return <View>operand if type(operand) is View else None
