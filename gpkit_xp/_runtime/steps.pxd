cimport cython

from .launch cimport Argument, Geometry, Kernel
from .runtime cimport Queue

cdef enum:
    MAX_SCRATCH = 2
    NO_DONOR = -1


@cython.final
cdef class Numbers:
    cdef int *at
    cdef int count


@cython.final
cdef class Launch:
    cdef Kernel kernel
    cdef Geometry shape
    cdef Numbers arrays, scalars
    cdef bytes job
    cdef size_t job_bytes  # that the kernel takes. It reads only those of `job`

    cdef int start(self, Argument *values, Argument *scratch, list scalars, Queue queue) except -1


@cython.final
cdef class Step:
    cdef tuple launches, scratch, summary
    cdef Numbers outputs, donors, inputs, inlined, done

    cdef int report(self, object device, object reason, object location) except -1


@cython.final
cdef class Plan:
    cdef public tuple steps
    cdef public object draft
    cdef public bint is_refused
    cdef public tuple tapes  # steps that interpret the graph meanwhile
    cdef readonly Py_ssize_t runs  # so far, without its `steps`
    cdef Py_ssize_t builds_seen  # when its kernels were last asked for
