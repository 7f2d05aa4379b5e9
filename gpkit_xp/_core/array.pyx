"""The array object, and the two gates through which its memory is reached."""

cimport cython
from cpython.object cimport Py_TYPE, PyObject_GenericGetAttr, PyTypeObject
from libc.stdint cimport int64_t

from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport (
    MAX_NDIM,
    PINNED,
    SHOWN,
    View,
    code_of,
    is_complex,
    is_integer,
    make_scalar,
    read_shape,
)
from .axes cimport permuted
from .elementwise cimport (
    apply,
    apply_in_place,
    assign_masked_view,
    assign_view,
    checked_value,
    not_an_array,
    require_writable,
)
from .flushing cimport compute, run_readers, run_work
from .graph cimport CAST, MAP, copied_from, is_pending, new_node
from .indexing cimport READING, WRITING, select
from .memos cimport Page, page_of
from .record cimport converted, defer
from .sharing cimport share

import numpy as np

from .._spec.errors import allow_extra
from .._spec.ops import OP

cdef object delegates = None

cdef int ABS = OP["abs"]
cdef int NEGATIVE = OP["negative"]
cdef int POSITIVE = OP["positive"]
cdef int INVERT = OP["bitwise_invert"]
cdef int ADD = OP["add"]
cdef int SUBTRACT = OP["subtract"]
cdef int MULTIPLY = OP["multiply"]
cdef int DIVIDE = OP["divide"]
cdef int FLOOR_DIVIDE = OP["floor_divide"]
cdef int REMAINDER = OP["remainder"]
cdef int AND = OP["bitwise_and"]
cdef int OR = OP["bitwise_or"]
cdef int XOR = OP["bitwise_xor"]
cdef int LEFT_SHIFT = OP["bitwise_left_shift"]
cdef int RIGHT_SHIFT = OP["bitwise_right_shift"]
cdef int POW = OP["pow"]
cdef int EQUAL = OP["equal"]
cdef int NOT_EQUAL = OP["not_equal"]
cdef int LESS = OP["less"]
cdef int LESS_EQUAL = OP["less_equal"]
cdef int GREATER = OP["greater"]
cdef int GREATER_EQUAL = OP["greater_equal"]

cdef object ndarray = np.ndarray
cdef bint wrapping = False


cpdef Array wrap(View view):
    """Return an array that shows `view`."""
    global wrapping
    if view is None:
        raise TypeError("wrap: expected a view, got None")
    if view.role != SHOWN:
        view = view.copy(SHOWN)
    wrapping = True
    cdef Array x = Array.__new__(Array)
    x.view = view
    return x


cdef View view_of(object name, object x):
    if type(x) is not Array:
        not_an_array(name, x)
    return (<Array>x).view


cdef View view_of_either(object name, object x):
    """Do what `view_of` does, for a function that also takes arrays of `gpkit_xp.numpy`."""
    if not isinstance(x, BaseArray):
        not_an_array(name, x)
    return (<BaseArray>x).view


cdef inline object operand_of(object x):
    return (<Array>x).view if type(x) is Array else x


cdef inline bint is_lenient(object x) noexcept:
    """Whether `x` is an array of `gpkit_xp.numpy`, whose operators come before ours."""
    return type(x) is not Array and Py_TYPE(x).tp_base == <PyTypeObject *>BaseArray


cdef inline object operate(int op, object a, object b):
    if is_lenient(b):
        return NotImplemented
    return wrap(apply(op, operand_of(a), operand_of(b), None))


cdef inline Array update(int op, Array x, object other):
    apply_in_place(op, x.view, (<BaseArray>other).view if is_lenient(other) else operand_of(other))
    return x


cdef View ready(View view, str reason):
    """Return a view like `view` whose memory is stored, stays where it is, and is ordered."""
    cdef Runtime runtime = runtime_of(view)
    runtime.check()
    compute(view.buffer, reason)
    view = view.copy(PINNED)
    runtime.use(view.buffer, runtime.current())
    return view


cdef View stored(View view):
    """Do what `for_read` does, for a view."""
    return ready(view, "a function that does not fuse reads it")


cdef object item(BaseArray x, str name):
    cdef View view = x.view
    if view.ndim:
        raise TypeError(
            f"{name}: only a 0-D array converts to a Python scalar, got shape {view.shape}; "
            "index or reduce it first"
        )
    if name in ("int", "float") and is_complex(view.code):
        raise TypeError(f"{name}: got an array of {view.dtype}; take xp.real(x) first")
    cdef View source = copied_from(view) if is_pending(view) else None
    if source is not None and not is_pending(source):
        # The element can be read where it is, unless a write comes first and stores the copy.
        value = read_element(source)
        if is_pending(view):
            return value
    return read_element(view)


cdef object read_element(View view):
    """Return the value of one element, after a wait unless it came with its neighbours."""
    cdef Runtime runtime = runtime_of(view)
    cdef Page page = page_of(view)
    if page is None:
        return runtime.to_numpy(ready(view, "its value is read")).item()
    runtime.check()
    if page.values is None:
        elements = view.strided((page.size,), (1,), -page.place_of(view))
        page.values = runtime.to_numpy(ready(elements, "its value is read"))
    return page.values.item(page.place_of(view))


cdef object to_host(BaseArray x, object dtype, object copy):
    """Do the work of `__array__`."""
    backend = x.view.backend
    if backend.kind == "cpu":
        return np.array(for_export(wrap(x.view)).numpy(), dtype=dtype, copy=copy)
    if copy is not None and not copy:
        raise ValueError(f"__array__: an array on {x.device} reaches NumPy only as a copy")
    values = backend.to_numpy_for("__array__", ready(x.view, "its value is read"))
    return np.asarray(values, dtype=dtype)


cdef bint has_index_array(tuple key) except -1:
    for part in key:
        if type(part) is Array:
            if (<Array>part).view.ndim or not is_integer((<Array>part).view.code):
                return True
        elif type(part) is not int and type(part) is not slice and isinstance(part, ndarray):
            return True
    return False


cdef View basic(Array x, tuple key, bint writing):
    for part in key:
        if type(part) is Array and (<Array>part).view.buffer.pool is not x.view.buffer.pool:
            raise ValueError(
                f"an index on {part.device} cannot index an array on {x.device}; "
                "move it with to_device(device)"
            )
    return select(x.view, key, WRITING if writing else READING)


cdef BaseArray transposed(BaseArray x):
    cdef int[MAX_NDIM] order
    cdef int axis, last = x.view.ndim - 1
    for axis in range(last - 1):
        order[axis] = axis
    order[last - 1], order[last] = last, last - 1
    return x.showing(permuted(x.view, order))


@cython.no_gc
@cython.freelist(64)
cdef class BaseArray:
    """What the strict array and `gpkit_xp.numpy.ndarray` have in common."""

    __array_priority__ = 100.0

    def __cinit__(self):
        if type(self) is BaseArray:
            raise TypeError("BaseArray cannot be called; make an array with xp.asarray")

    cdef BaseArray showing(self, View view):
        """Return an array of the same kind as this one, which shows `view`."""
        return wrap(view)

    @property
    def dtype(self):
        """The dtype of the elements."""
        return self.view.dtype

    @property
    def device(self):
        """The device that holds the elements."""
        return runtime_of(self.view).device

    @property
    def ndim(self):
        """The number of axes."""
        return self.view.ndim

    @property
    def shape(self):
        """The extent of each axis."""
        return self.view.shape

    @property
    def size(self):
        """The number of elements."""
        return self.view.size

    @property
    def mT(self):
        """The transpose of each matrix in a stack, as a view."""
        if self.view.ndim < 2:
            raise ValueError(f"mT: x must have at least 2 dimensions, got shape {self.shape}")
        return transposed(self)

    def __int__(self):
        return int(item(self, "int"))

    def __float__(self):
        return float(item(self, "float"))

    def __complex__(self, /):
        return complex(item(self, "complex"))

    def __index__(self):
        if not is_integer(self.view.code):
            raise TypeError(f"index: x must have an integer dtype, got {self.dtype}")
        return item(self, "index")

    def to_device(self, device, /, *, stream=None):
        """Return the array on `device`: itself if it is there already, else a copy."""
        cdef Array moved = delegates.to_device(wrap(self.view), device, stream)
        return self if moved.view is self.view else self.showing(moved.view)

    def __dlpack__(self, /, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Export the array as a DLPack capsule."""
        return delegates.export_dlpack(wrap(self.view), stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /):
        """Return the DLPack type and number of the array's device."""
        return delegates.dlpack_device(wrap(self.view))

    @property
    def __cuda_array_interface__(self):
        """The description of a `cuda` array that CuPy and Numba read."""
        return delegates.cuda_interface(wrap(self.view))

    def __copy__(self):
        return self.showing(converted(self.view, self.view.code))

    def __deepcopy__(self, memo):
        return self.__copy__()


@cython.final
@cython.no_gc
cdef class Array(BaseArray):
    """An array of the Array API standard. Make one with `asarray` or another creation function."""

    def __cinit__(self):
        global wrapping
        if not wrapping:
            raise TypeError("Array cannot be called; make an array with xp.asarray")
        wrapping = False

    @property
    def T(self):
        """The transpose of a matrix, as a view."""
        if self.view.ndim != 2:
            cure = "use x.mT" if self.view.ndim > 2 else "for a column use xp.reshape(x, (-1, 1))"
            raise ValueError(f"T: x must have 2 dimensions, got shape {self.shape}; {cure}")
        return transposed(self)

    def __getattr__(self, name):
        if name[:1] != "_" and (advice := delegates.advise(name)):
            raise AttributeError(f"a gpkit_xp array has no attribute {name!r}; {advice}")
        return PyObject_GenericGetAttr(self, name)  # to raise its error again

    def __getitem__(self, key):
        cdef tuple parts = <tuple>key if type(key) is tuple else as_parts(key)
        if has_index_array(parts):
            return delegates.get_indexed(self, parts)
        cdef View view = basic(self, parts, False)
        # One element is a copy, as in NumPy: `x[i], x[j] = x[j], x[i]` must swap.
        if view.ndim == 0 and len(parts) == self.view.ndim:
            view = converted(view, view.code)
        return wrap(view)

    def __setitem__(self, key, value):
        cdef tuple parts = <tuple>key if type(key) is tuple else as_parts(key)
        if has_index_array(parts):
            delegates.set_indexed(self, parts, value)
        else:
            assign_view(basic(self, parts, True), checked_value(self.view, operand_of(value)))

    def __iter__(self):
        if self.view.ndim != 1:
            cure = "use xp.unstack(x)" if self.view.ndim else "add an axis with x[None]"
            raise TypeError(
                f"only a 1-D array can be iterated over, got shape {self.shape}; {cure}"
            )
        return map(self.__getitem__, range(self.view.size))

    def __bool__(self):
        return bool(item(self, "bool"))

    def __abs__(self):
        return wrap(apply(ABS, self.view, None, None))

    def __neg__(self):
        return wrap(apply(NEGATIVE, self.view, None, None))

    def __pos__(self):
        return wrap(apply(POSITIVE, self.view, None, None))

    def __invert__(self):
        return wrap(apply(INVERT, self.view, None, None))

    def __eq__(self, other):
        return operate(EQUAL, self, other)

    def __ne__(self, other):
        return operate(NOT_EQUAL, self, other)

    def __lt__(self, other):
        return operate(LESS, self, other)

    def __le__(self, other):
        return operate(LESS_EQUAL, self, other)

    def __gt__(self, other):
        return operate(GREATER, self, other)

    def __ge__(self, other):
        return operate(GREATER_EQUAL, self, other)

    def __add__(self, other):
        return operate(ADD, self, other)

    def __radd__(self, other):
        return operate(ADD, other, self)

    def __iadd__(self, other):
        return update(ADD, self, other)

    def __sub__(self, other):
        return operate(SUBTRACT, self, other)

    def __rsub__(self, other):
        return operate(SUBTRACT, other, self)

    def __isub__(self, other):
        return update(SUBTRACT, self, other)

    def __mul__(self, other):
        return operate(MULTIPLY, self, other)

    def __rmul__(self, other):
        return operate(MULTIPLY, other, self)

    def __imul__(self, other):
        return update(MULTIPLY, self, other)

    def __truediv__(self, other):
        return operate(DIVIDE, self, other)

    def __rtruediv__(self, other):
        return operate(DIVIDE, other, self)

    def __itruediv__(self, other):
        return update(DIVIDE, self, other)

    def __floordiv__(self, other):
        return operate(FLOOR_DIVIDE, self, other)

    def __rfloordiv__(self, other):
        return operate(FLOOR_DIVIDE, other, self)

    def __ifloordiv__(self, other):
        return update(FLOOR_DIVIDE, self, other)

    def __mod__(self, other):
        return operate(REMAINDER, self, other)

    def __rmod__(self, other):
        return operate(REMAINDER, other, self)

    def __imod__(self, other):
        return update(REMAINDER, self, other)

    def __and__(self, other):
        return operate(AND, self, other)

    def __rand__(self, other):
        return operate(AND, other, self)

    def __iand__(self, other):
        return update(AND, self, other)

    def __or__(self, other):
        return operate(OR, self, other)

    def __ror__(self, other):
        return operate(OR, other, self)

    def __ior__(self, other):
        return update(OR, self, other)

    def __xor__(self, other):
        return operate(XOR, self, other)

    def __rxor__(self, other):
        return operate(XOR, other, self)

    def __ixor__(self, other):
        return update(XOR, self, other)

    def __lshift__(self, other):
        return operate(LEFT_SHIFT, self, other)

    def __rlshift__(self, other):
        return operate(LEFT_SHIFT, other, self)

    def __ilshift__(self, other):
        return update(LEFT_SHIFT, self, other)

    def __rshift__(self, other):
        return operate(RIGHT_SHIFT, self, other)

    def __rrshift__(self, other):
        return operate(RIGHT_SHIFT, other, self)

    def __irshift__(self, other):
        return update(RIGHT_SHIFT, self, other)

    def __pow__(self, other, modulus):
        return operate(POW, self, other) if modulus is None else NotImplemented

    def __rpow__(self, other, modulus):
        return operate(POW, other, self) if modulus is None else NotImplemented

    def __ipow__(self, other):
        return update(POW, self, other)

    def __matmul__(self, other):
        return NotImplemented if is_lenient(other) else delegates.matmul(self, other)

    def __rmatmul__(self, other):
        return delegates.matmul(other, self)

    def __imatmul__(self, other):
        cdef Array product = delegates.matmul(self, as_strict(other))
        if not product.view.same_shape(self.view):
            raise ValueError(
                f"matmul: an in-place operator cannot change the shape, from {self.shape} to "
                f"{product.shape}; write it as x = x @ y"
            )
        assign_view(self.view, checked_value(self.view, product.view))
        return self

    def __array_namespace__(self, /, *, api_version=None):
        """Return the `gpkit_xp` module."""
        return delegates.namespace(api_version)

    def __array__(self, dtype=None, copy=None):
        """Return the values as a NumPy array. Only on `cpu` can it share their memory."""
        allow_extra(
            TypeError,
            "__array__",
            "converting an array to NumPy implicitly",
            'use xp.extensions.to_numpy(x), or for a standard dtype '
            'numpy.from_dlpack(x, device="cpu")',
        )
        return to_host(self, dtype, copy)

    def __repr__(self):
        return delegates.describe(self)

    def __format__(self, str spec):
        if not spec:
            return str(self)
        allow_extra(TypeError, "format", "formatting an array", "format int(x) or float(x)")
        return format(item(self, "format"), spec)

    def __reduce_ex__(self, protocol):
        return delegates.pickle(self, protocol)


cdef inline tuple as_parts(object key):
    return tuple(key) if isinstance(key, tuple) else (key,)


def set_delegates(table):
    """Give arrays the methods that are written above the core."""
    global delegates
    delegates = table


def as_strict(x):
    """Return an array of `gpkit_xp.numpy` as a strict one, and anything else as it is."""
    return wrap((<BaseArray>x).view) if is_lenient(x) else x


def backend_of(BaseArray x not None):
    """Return the backend of the device that holds `x`."""
    return x.view.buffer.pool.backend


def unwrap(BaseArray x not None):
    """Return the view that `x` shows, to make other views of. Its values may still be pending."""
    return x.view


def for_read(BaseArray x not None):
    """Return the memory of `x`, to be read by work that is launched now."""
    return stored(x.view)


def for_write(BaseArray x not None):
    """Return the memory of `x`, to be written by work that is launched now."""
    require_writable("write", x.view)
    cdef View view = ready(x.view, "it is about to be written")
    run_readers(view.buffer, "an array that it reads is about to be written")
    view.buffer.has_range, view.buffer.memo = False, None
    return view


def for_export(Array x not None):
    """Return the memory of `x`, which another library may read and write for good."""
    share(x.view.buffer)
    x.view.buffer.exposed = True
    return ready(x.view, "it is exported")


def evaluate(*arrays: BaseArray) -> None:
    """Launch the work that `arrays` wait for, and return without waiting for the device.

    Results never depend on this. Work whose result is dropped does not run, so a benchmark
    evaluates each result that it times.
    """
    cdef View view
    cdef dict by_device = {}
    if len(arrays) == 1:
        compute(view_of_either("evaluate", arrays[0]).buffer, "evaluate was called")
        return
    for view in [view_of_either("evaluate", x) for x in arrays]:
        if is_pending(view):
            by_device.setdefault(runtime_of(view), []).append(view.buffer)
    for runtime, buffers in by_device.items():
        run_work(<Runtime>runtime, buffers, "evaluate was called")


def empty(shape, dtype, Runtime backend not None):
    """Return a new array with arbitrary contents."""
    cdef int64_t[MAX_NDIM] extents
    cdef int ndim = read_shape(shape, extents)
    return wrap(backend.allocated(SHOWN, code_of(dtype), ndim, extents, "empty"))


def full(shape, value, dtype, Runtime backend not None):
    """Return a new array filled with a Python scalar."""
    cdef int64_t[MAX_NDIM] extents
    cdef int code = code_of(dtype)
    node = new_node(MAP, CAST, code, 1, make_scalar(value, code), None, None)
    return wrap(defer(backend, node, code, read_shape(shape, extents), extents))


def cast(Array x not None, dtype):
    """Return a new array with the values of `x`, converted to `dtype`."""
    return wrap(converted(x.view, code_of(dtype)))


def unary(unsigned char op, x):
    """Apply the op in row `op` of the table."""
    return wrap(apply(op, operand_of(x), None, None))


def unary_of_kind(unsigned char op, x):
    """Do what `unary` does, for an array of either kind, and return that kind."""
    cdef View result = apply(op, (<BaseArray>x).view if isinstance(x, BaseArray) else x, None, None)
    return (<BaseArray>x).showing(result)


def binary(unsigned char op, a, b):
    """Apply the op in row `op` of the table."""
    return wrap(apply(op, operand_of(a), operand_of(b), None))


def ternary(unsigned char op, a, b, c):
    """Apply the op in row `op` of the table."""
    return wrap(apply(op, operand_of(a), operand_of(b), operand_of(c)))


def assign(Array target not None, value):
    """Broadcast an array or a Python scalar into `target`, converting it to its dtype."""
    assign_view(target.view, operand_of(value))


def assign_masked(Array target not None, Array mask not None, value):
    """Do what `assign` does, where the `mask`, which broadcasts to `target`, is true."""
    assign_masked_view(target.view, mask.view, operand_of(value))


def check_value(Array x not None, value):
    """Raise unless the type, device and dtype of `value` allow `x[key] = value`."""
    checked_value(x.view, operand_of(value))
