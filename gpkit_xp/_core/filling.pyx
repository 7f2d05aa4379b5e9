"""Checks the arguments of the creation functions that give every element one value, or none."""

from libc.stdint cimport int64_t

from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport (
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT64,
    MAX_NDIM,
    SHOWN,
    View,
    dtype_of,
    itemsize_of,
    make_scalar,
)
from .array cimport wrap
from .checks cimport checked_code, checked_shape, checked_view, require_int
from .graph cimport CAST, MAP, new_node
from .record cimport defer

from .._backends import get_backend
from .checks import refuse_complex_to_real


cdef int scalar_code(type kind, Runtime backend) except -1:
    if issubclass(kind, int):
        return BOOL if kind is bool else INT64
    if issubclass(kind, complex):
        return COMPLEX128 if backend.has_float64 else COMPLEX64
    return FLOAT64 if backend.has_float64 else FLOAT32


def scalar_dtype(type kind not None, Runtime backend not None):
    """Return the default dtype on `backend` for the Python scalar type `kind`."""
    return dtype_of(scalar_code(kind, backend))


def filled(name, value, shape, dtype, Runtime backend not None):
    """Return a new array full of the Python scalar `value`, or uninitialized if that is None.

    `shape` may be one integer. A `dtype` of None is the default floating-point one.
    """
    cdef int64_t[MAX_NDIM] extents
    cdef int code = scalar_code(float, backend)
    if dtype is not None:
        code = checked_code(name, dtype, backend)
    if not isinstance(shape, (tuple, list)):
        shape = (require_int(name, shape, "a shape that is not a tuple"),)
    cdef int ndim = checked_shape(name, shape, itemsize_of(code), extents)
    if value is None:
        return wrap(backend.allocated(SHOWN, code, ndim, extents, "empty"))
    if isinstance(value, complex):
        refuse_complex_to_real(name, scalar_dtype(complex, backend), dtype_of(code))
    try:
        node = new_node(MAP, CAST, code, 1, make_scalar(value, code), None, None)
    except (OverflowError, ValueError) as error:
        raise type(error)(f"{name}: {value!r} does not fit in {dtype_of(code)}") from None
    return wrap(defer(backend, node, code, ndim, extents))


def layout_like(name, x, dtype, device):
    """Return the shape of `x`, and by default its dtype and its backend, as `filled` takes them."""
    cdef View view = checked_view(name, x)
    backend = runtime_of(view) if device is None else get_backend(device)
    return view.shape, dtype_of(view.code) if dtype is None else dtype, backend
