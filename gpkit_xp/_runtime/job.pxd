cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .runtime cimport Queue, Runtime
from .view cimport Scalar, View

cdef enum:
    # An encoded operand is one of these plus a position; see expression.py.
    INPUT = 0
    SCALAR = 64
    STEP = 128
    MAX_STEPS = 40
    MAX_OUTPUTS = 4
    CAST = 0  # its row of the op table


cdef class Plan:
    cdef tuple launches
    cdef tuple scratch
    cdef readonly str name

    cdef int start(self, list operands, Queue queue) except -1


@cython.final
@cython.no_gc
cdef class Job:
    cdef Runtime runtime
    cdef View frame  # has the shape that is iterated over
    cdef list outputs, inputs, scalars
    cdef uint8_t steps[6 * MAX_STEPS]
    cdef uint8_t results[MAX_OUTPUTS]
    cdef int step_count
    cdef int fold  # -1 for a map
    cdef uint64_t axes
    cdef double correction
    cdef bytes key

    cdef int add_input(self, View view) except -1
    cdef int add_scalar(self, Scalar scalar) except -1
    cdef int add_step(self, int op, int promoted, int code, int a, int b, int c) except -1
    cdef int add_output(self, View view, int value) except -1
    cdef Plan known_plan(self)
    cdef Plan make_plan(self, bint wait)
    cdef object expression(self)
    cdef int run(self, Plan plan, object name) except -1
    cdef int report(self, Plan plan, object reason) except -1


cdef Job new_job(View frame)
