"""The operands of a primitive: strided views of a buffer, and scalars."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .memory cimport clear_link, remove_link

import numpy as np

from .._spec import dtypes

cdef int[CODES] ITEMSIZES = dtypes.ITEMSIZES
# The dtypes by code. Some need an optional package, so those beyond the standard's enter on use.
cdef object UNUSED = object()
cdef list DTYPES = list(dtypes.STANDARD)
DTYPES += [UNUSED] * (len(dtypes.NAMES) - len(DTYPES))
cdef tuple RANGES = tuple(
    (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) if dtype.kind in "iu" else None
    for dtype in dtypes.STANDARD
)


cdef int code_of(object dtype) except -1:
    cdef int code
    for code in range(len(DTYPES)):
        if DTYPES[code] is dtype:
            return code
    code = dtypes.code_of(dtype)
    if code < 0:
        raise TypeError(f"expected a dtype object such as xp.float32, got {dtype!r}")
    return code


cdef int itemsize_of(int code) noexcept:
    return ITEMSIZES[code]


cdef object dtype_of(int code):
    if DTYPES[code] is UNUSED:
        DTYPES[code] = dtypes.from_code(code)
    return DTYPES[code]


cdef int read_shape(object shape, int64_t *extents) except -1:
    """Copy a sequence of integers to `extents`, and return how many there are."""
    cdef Py_ssize_t ndim = len(shape), axis
    if ndim > MAX_NDIM:
        raise ValueError(f"an array has at most {MAX_NDIM} dimensions, got {ndim}")
    try:
        for axis in range(ndim):
            extents[axis] = shape[axis]
    except OverflowError:
        raise ValueError(f"shape {tuple(shape)} is too large for an array") from None
    return ndim


cdef inline View new_view(int code, int ndim):
    cdef View view = View.__new__(View)
    view.code = code
    view.itemsize = ITEMSIZES[code]
    view.ndim = ndim
    if ndim <= INLINE_NDIM:
        view.extents = view.room
    elif ndim > MAX_NDIM:
        raise ValueError(f"an array has at most {MAX_NDIM} dimensions, got {ndim}")
    else:
        view.extents = <int64_t *>PyMem_Malloc(2 * ndim * sizeof(int64_t))
        if view.extents == NULL:
            raise MemoryError()
    view.steps = view.extents + ndim
    return view


cdef int set_extents(View view, const int64_t *extents) except -1:
    """Give `view` this shape, in C order."""
    cdef int64_t step = 1, most = elements_in(INT64_MAX, view.itemsize)
    cdef int axis
    view.size = 1
    for axis in range(view.ndim):
        view.extents[axis] = extents[axis]
    for axis in range(view.ndim - 1, -1, -1):
        if extents[axis] < 0:
            raise ValueError(f"a shape has no negative extents, got {view.shape}")
        if (step | extents[axis]) >> 28 and extents[axis] > most // step:
            raise ValueError(f"shape {view.shape} is too large for an array of {view.dtype}")
        view.steps[axis] = step
        view.size *= extents[axis]
        step *= max(extents[axis], 1)
    view.is_contiguous = True
    return 0


cdef inline bint is_foreign(View view) noexcept:
    return view.buffer.block is not None and view.buffer.block.foreign


cdef View dense_view(int code, int ndim, const int64_t *extents):
    """Return a contiguous view that has no buffer yet."""
    cdef View view = new_view(code, ndim)
    set_extents(view, extents)
    return view


def view_over(Buffer buffer not None, int64_t offset, dtype, shape, strides, bint readonly):
    """Return a view of `buffer`. The caller vouches that it stays inside."""
    return view_for(PINNED, buffer, offset, dtype, shape, strides, readonly)


cdef View view_for(Role role, Buffer buffer, int64_t offset, dtype, shape, strides, bint readonly):
    cdef int64_t[MAX_NDIM] extents
    cdef View view = dense_view(code_of(dtype), read_shape(shape, extents), extents)
    if len(strides) != view.ndim:
        raise ValueError(f"strides {tuple(strides)} do not fit shape {view.shape}")
    read_shape(strides, view.steps)
    view.bind(buffer, role)
    view.offset = offset
    view.readonly = readonly
    view.settle()
    return view


@cython.final
@cython.no_gc
@cython.freelist(1024)
cdef class View:
    """Where the elements of an array lie in a buffer. It never changes once it is made."""

    def __dealloc__(self):
        if self.extents != self.room:
            PyMem_Free(self.extents)
        if self.role == UNBOUND:
            return
        if self.role == OPERAND:
            remove_link(&self.link)
            return
        self.buffer.holders -= self.role == SHOWN
        self.buffer.pins -= self.role == PINNED
        if self.buffer.holders == 0:
            self.buffer.recount()

    cdef void bind(self, Buffer buffer, Role role) noexcept:
        """Give an unbound view its buffer."""
        self.buffer, self.role = buffer, role
        clear_link(&self.link)
        buffer.holders += role == SHOWN
        buffer.pins += role == PINNED
        if buffer.is_held_by_pending or buffer.pending is not None:
            buffer.recount()

    cdef View copy(self, Role role):
        """Return the same view for someone else."""
        cdef View view = new_view(self.code, self.ndim)
        memcpy(view.extents, self.extents, 2 * self.ndim * sizeof(int64_t))
        view.offset, view.size = self.offset, self.size
        view.readonly, view.is_contiguous = self.readonly, self.is_contiguous
        view.bind(self.buffer, role)
        return view

    @property
    def dtype(self):
        return dtype_of(self.code)

    @property
    def shape(self):
        return tuple([self.extents[axis] for axis in range(self.ndim)])

    @property
    def strides(self):
        return tuple([self.steps[axis] for axis in range(self.ndim)])

    @property
    def nbytes(self):
        return self.size * self.itemsize

    @property
    def distinct_nbytes(self):
        """The bytes of its elements, counting once those that it repeats by broadcasting."""
        cdef int axis
        nbytes = self.itemsize
        for axis in range(self.ndim):
            nbytes *= self.extents[axis] if self.steps[axis] else 1
        return nbytes

    @property
    def address(self):
        return address_of(self)

    @property
    def backend(self):
        return self.buffer.pool.backend

    cdef View derive(self, int ndim):
        """Start another view of this memory. Fill in its axes, then call `settle`."""
        cdef View view = new_view(self.code, ndim)
        view.bind(self.buffer, self.role)
        view.offset = self.offset
        view.readonly = self.readonly
        return view

    cdef void settle(self) noexcept:
        cdef int axis
        self.size = 1
        self.is_contiguous = True
        for axis in range(self.ndim - 1, -1, -1):
            if self.extents[axis] != 1 and self.steps[axis] != self.size:
                self.is_contiguous = False
            self.size *= self.extents[axis]
        self.is_contiguous |= self.size == 0

    cdef View reshaped(self, int ndim, const int64_t *extents):
        """Return a view with this shape of the same size, or None if that needs a copy."""
        cdef View view = self.derive(ndim)
        cdef int old = self.ndim, new
        cdef int64_t left = 1, step = 1  # what remains of the run of old axes in hand
        set_extents(view, extents)
        if self.is_contiguous:
            return view
        for new in range(ndim - 1, -1, -1):
            while left % extents[new]:
                old -= 1
                if left == 1:
                    step = self.steps[old]
                elif self.extents[old] != 1 and self.steps[old] != step * left:
                    return None
                left *= self.extents[old]
            view.steps[new] = step
            step *= extents[new]
            left //= extents[new]
        view.settle()
        return view

    cdef bint same_shape(self, View other) noexcept:
        cdef int axis
        if self.ndim != other.ndim:
            return False
        for axis in range(self.ndim):
            if self.extents[axis] != other.extents[axis]:
                return False
        return True

    cdef bint same_elements(self, View other) noexcept:
        """Whether each index means the same bytes in both views, given that they overlap."""
        cdef int axis
        if self.itemsize != other.itemsize or address_of(self) != address_of(other):
            return False
        if not self.same_shape(other):
            return False
        for axis in range(self.ndim):
            if self.extents[axis] != 1 and self.steps[axis] != other.steps[axis]:
                return False
        return True

    cdef void span(self, int64_t *low, int64_t *high) noexcept:
        cdef int axis
        cdef int64_t reach
        low[0] = <int64_t>address_of(self)
        high[0] = low[0] + self.itemsize
        for axis in range(self.ndim):
            reach = (self.extents[axis] - 1) * self.steps[axis] * self.itemsize
            low[0] += min(reach, 0)
            high[0] += max(reach, 0)

    cpdef bint overlaps(self, View other):
        """Whether the views may share bytes. Two imports can be one piece of memory."""
        cdef int64_t low, high, other_low, other_high
        if self.size == 0 or other.size == 0:
            return False
        if self.buffer is not other.buffer and not (is_foreign(self) or is_foreign(other)):
            return False
        self.span(&low, &high)
        other.span(&other_low, &other_high)
        return low < other_high and other_low < high

    def strided(self, shape, strides, int64_t skip=0, bint readonly=False):
        """Return a view of this memory that starts `skip` elements further on."""
        offset = self.offset if 0 in shape else self.offset + skip * self.itemsize
        readonly |= self.readonly
        return view_for(self.role, self.buffer, offset, self.dtype, shape, strides, readonly)

    def permute(self, axes):
        """Return the view with its axes in this order."""
        if sorted(axes) != list(range(self.ndim)):
            raise ValueError(f"{tuple(axes)} is not a permutation of {self.ndim} axes")
        cdef View view = self.derive(self.ndim)
        cdef int new, old
        for new, old in enumerate(axes):
            view.extents[new] = self.extents[old]
            view.steps[new] = self.steps[old]
        view.settle()
        return view

    def slice(self, int axis, int64_t start, int64_t length):
        """Return `length` positions of one axis, from `start` on."""
        shape, strides = list(self.shape), self.strides
        if not 0 <= start <= start + length <= shape[axis]:
            raise IndexError(f"{start}:{start + length} is not within an axis of {shape[axis]}")
        shape[axis] = length
        return self.strided(shape, strides, start * strides[axis])

    def broadcast(self, shape):
        """Return the view with its axes repeated to fill `shape`."""
        cdef int lead = len(shape) - self.ndim, axis
        strides = [0] * len(shape)
        for axis in range(self.ndim):
            if lead >= 0 and self.extents[axis] == shape[lead + axis]:
                strides[lead + axis] = self.steps[axis]
            elif lead < 0 or self.extents[axis] != 1:
                raise ValueError(f"shape {self.shape} does not broadcast to {tuple(shape)}")
        return self.strided(shape, strides)

    def _reshape(self, shape):
        cdef int64_t[MAX_NDIM] extents
        cdef int ndim = read_shape(shape, extents)
        if dense_view(self.code, ndim, extents).size != self.size:
            raise ValueError(f"shape {self.shape} and shape {tuple(shape)} differ in size")
        return self.reshaped(ndim, extents)

    def can_reshape(self, shape):
        """Whether `reshape` can give this shape."""
        return self._reshape(shape) is not None

    def reshape(self, shape):
        """Return the same elements in another shape."""
        view = self._reshape(shape)
        if view is None:
            raise ValueError(f"strides {self.strides} cannot give shape {tuple(shape)}")
        return view

    def reinterpret(self, dtype):
        """Return the same bytes as another dtype. Another item size rescales the last axis."""
        shape, strides = self.shape, self.strides
        old, new = self.itemsize, dtype.itemsize
        if old != new:
            if (
                not shape
                or (shape[-1] > 1 and strides[-1] != 1)
                or self.address % new
                or shape[-1] * old % new
                or any(n > 1 and s * old % new for n, s in zip(shape[:-1], strides))
            ):
                raise ValueError(f"this layout of {self.dtype} cannot be viewed as {dtype}")
            shape = (*shape[:-1], shape[-1] * old // new)
            strides = (*[stride * old // new for stride in strides[:-1]], 1)
        return view_for(self.role, self.buffer, self.offset, dtype, shape, strides, self.readonly)

    def numpy(self):
        """Return host memory as a NumPy array, without a copy."""
        cdef int axis
        if self.size == 0:
            return np.empty(self.shape, self.dtype)
        strides = [self.steps[axis] * self.itemsize for axis in range(self.ndim)]
        array = np.ndarray(self.shape, self.dtype, self.buffer, self.offset, strides)
        if self.readonly:
            array.flags.writeable = False
        return array


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Scalar:
    """One value, in the bytes that a kernel takes it in."""

    @property
    def dtype(self):
        return dtype_of(self.code)

    def __bytes__(self):
        return (<char *>self.data)[:ITEMSIZES[self.code]]

    def numpy(self):
        """Return the value as a 0-D NumPy array."""
        return np.ndarray((), dtype_of(self.code), bytes(self))


cdef uint32_t rounded_to_odd(double value) noexcept:
    """Return the bits of a float32 that rounds to a narrower float just as `value` would."""
    cdef float nearest = <float>value
    cdef uint32_t bits
    memcpy(&bits, &nearest, sizeof(bits))
    if nearest < value or nearest > value:
        return (bits - (fabs(nearest) > fabs(value))) | 1
    return bits


cdef Scalar make_scalar(object value, int code):
    """Convert a Python scalar. For a narrower float it gives float32, which the op rounds."""
    cdef Scalar scalar = Scalar.__new__(Scalar)
    cdef void *data = scalar.data
    cdef uint64_t bits
    if code == FLOAT32:
        (<float *>data)[0] = <float><double>value
    elif code >= FLOAT16:
        code = FLOAT32
        (<uint32_t *>data)[0] = rounded_to_odd(value)
    elif code == FLOAT64:
        scalar.data[0] = value
    elif code == BOOL:
        (<uint8_t *>data)[0] = 1 if value else 0
    elif code == COMPLEX64:
        value = complex(value)
        (<float *>data)[0] = <float><double>value.real
        (<float *>data)[1] = <float><double>value.imag
    elif code == COMPLEX128:
        value = complex(value)
        scalar.data[0] = value.real
        scalar.data[1] = value.imag
    else:
        value = int(value)
        low, high = RANGES[code]
        if not low <= value <= high:
            raise OverflowError(f"{value} is out of range for {dtype_of(code)}")
        bits = <uint64_t>value if code == UINT64 else <uint64_t><int64_t>value
        if ITEMSIZES[code] == 1:
            (<uint8_t *>data)[0] = <uint8_t>bits
        elif ITEMSIZES[code] == 2:
            (<uint16_t *>data)[0] = <uint16_t>bits
        elif ITEMSIZES[code] == 4:
            (<uint32_t *>data)[0] = <uint32_t>bits
        else:
            (<uint64_t *>data)[0] = bits
    scalar.code = code
    return scalar


def scalar_of(value, dtype):
    """Return a Python scalar as an operand for an op in `dtype`."""
    return make_scalar(value, code_of(dtype))
