cimport cython
from libc.stdint cimport int64_t

from .memory cimport Buffer, Link

cdef enum:
    MAX_NDIM = 64
    INLINE_NDIM = 5

# The dtype codes, in the order of dtypes.NAMES.
cdef enum:
    BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64
    FLOAT32, FLOAT64, COMPLEX64, COMPLEX128, FLOAT16, BFLOAT16, E4M3, E5M2
    CODES


cdef inline bint is_integer(int code) noexcept:
    return INT8 <= code <= UINT64


cdef inline bint is_complex(int code) noexcept:
    return code == COMPLEX64 or code == COMPLEX128


# Who has a view.
cdef enum Role:
    UNBOUND  # it is only a shape, and has no buffer
    SHOWN  # an array. Its values may be pending, and its memory may move
    PINNED  # a primitive, which may use its address
    OPERAND  # pending work


@cython.final
@cython.no_gc
cdef class View:
    cdef readonly Buffer buffer
    cdef Role role
    cdef Link link  # of an operand, among the readers of its buffer
    cdef readonly int64_t offset, size
    cdef readonly int ndim, itemsize
    cdef readonly bint readonly, is_contiguous
    cdef int code
    cdef int64_t *extents
    cdef int64_t *steps
    cdef int64_t room[2 * INLINE_NDIM]

    cdef void bind(self, Buffer buffer, Role role) noexcept
    cdef View copy(self, Role role)
    cdef View derive(self, int ndim)
    cdef void settle(self) noexcept
    cdef View reshaped(self, int ndim, const int64_t *extents)
    cdef bint same_shape(self, View other) noexcept
    cdef bint same_elements(self, View other) noexcept
    cdef void span(self, int64_t *low, int64_t *high) noexcept
    cpdef bint overlaps(self, View other)


@cython.final
@cython.no_gc
cdef class Scalar:
    cdef int code
    cdef double data[2]


cdef View dense_view(int code, int ndim, const int64_t *extents)
cdef int read_shape(object shape, int64_t *extents) except -1
cdef int code_of(object dtype) except -1
cdef int itemsize_of(int code) noexcept
cdef object dtype_of(int code)
cdef Scalar make_scalar(object value, int code)


cdef inline size_t address_of(View view) noexcept:
    if view.buffer.block is None:
        return view.offset
    return view.buffer.block.address + view.offset


cdef inline void broadcast_strides(View view, View frame, int64_t *strides) noexcept:
    """Write the strides of `view` along the axes of `frame`, to which it broadcasts."""
    cdef int axis, lead = frame.ndim - view.ndim
    for axis in range(frame.ndim):
        is_repeated = axis < lead or view.extents[axis - lead] == 1
        strides[axis] = 0 if is_repeated else view.steps[axis - lead]


cdef inline int64_t elements_in(int64_t nbytes, int itemsize) noexcept:
    """Return `nbytes // itemsize`. An item size is a power of two, and dividing is slow."""
    return nbytes >> (itemsize > 1) + (itemsize > 2) + (itemsize > 4) + (itemsize > 8)
