cimport cython
from libc.stdint cimport int64_t, uint64_t

from .._runtime.job cimport Job
from .._runtime.memory cimport Link
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport View


@cython.final
@cython.no_gc
cdef class Node:
    cdef int op, promoted, arity
    cdef object a, b, c  # each a View or a Scalar
    cdef Runtime runtime  # None unless it is pending
    cdef void *result  # the View that owns it
    cdef Link links[3]
    cdef Link place  # among the device's pending work
    cdef int uses  # how often it was computed without being stored
    cdef bint wanted  # someone has asked for it to be stored, so it is never replaced
    cdef bint reads_target
    cdef uint64_t visit
    cdef int value

    cdef object operand(self, int at)
    cdef void attach(self, View result) noexcept
    cdef void detach(self) noexcept


@cython.final
@cython.no_gc
cdef class Chain:
    cdef Job job
    cdef uint64_t visit
    cdef list inlined  # the pending views inside the job
    cdef int fused  # how many of them are more than a copy
    cdef bint may_store
    cdef View blocker  # must be stored before this chain can run

    cdef int add(self, object operand) except -1
    cdef int add_node(self, Node node, int code) except -1
    cdef bint updates(self, View target, View source) noexcept
    cdef void finish(self) noexcept


cdef struct Size:
    int nodes
    int inputs
    int64_t held_by_pending


cdef Node new_node(int op, int promoted, int arity, object a, object b, object c)
cdef Chain new_chain(View frame, bint may_store)
cdef Size measure(Node node) noexcept
cdef View copied_from(View view)
cdef void become_copy(View view, View source) noexcept


cdef inline bint is_pending(object operand) noexcept:
    return type(operand) is View and (<View>operand).buffer.pending is not None


cdef inline Node node_of(View view):
    return <Node>view.buffer.pending
