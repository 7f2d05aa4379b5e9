"""Checks the operands of elementwise ops and assignments: types, devices, dtypes and shapes.

An operand is the view of an array, or whatever else the caller was given.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t

from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport (
    BOOL,
    CODES,
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT8,
    INT64,
    MAX_NDIM,
    PINNED,
    View,
    dense_view,
    dtype_of,
    is_complex,
    is_integer,
    make_scalar,
)
from .flushing cimport compute
from .graph cimport CAST, FOLD, MAP, Node, new_node
from .ranges cimport lies_within
from .record cimport defer, write

from .._spec import dtypes, folds, ops
from .._spec.errors import allow_extra
from .._spec.shapes import broadcast_shapes


cdef struct Rule:
    int arity
    uint32_t accepts
    int result
    bint has_condition
    bint refuses_negative


cdef Rule RULES[256]
cdef int PROMOTION[CODES][CODES]
cdef tuple TABLE = ops.TABLE
cdef int GIVES_BOOL = ops.BOOL, GIVES_COMPONENT = ops.COMPONENT
cdef int DIVIDE = ops.OP["divide"], POW = ops.OP["pow"], SQUARE = ops.OP["square"]
cdef int WHERE = ops.OP["where"], MIN = folds.FOLD["min"]

PROMOTION = dtypes.PROMOTION
assert ops.OP["cast"] == CAST and len(TABLE) <= 256
for index, row in enumerate(TABLE):
    RULES[index] = Rule(
        row.arity, row.accepts.mask, row.result, row.has_condition, bool(row.refuses_negative)
    )


cdef int not_an_array(object name, object value) except -1:
    raise TypeError(
        f"{name}: expected a gpkit_xp array, got {type(value).__name__}; convert it with xp.asarray"
    )


cdef int require_writable(object name, View target) except -1:
    if target.readonly:
        raise ValueError(
            f"{name}: the array is read-only; write to xp.asarray(x, copy=True) instead"
        )
    return 0


cdef int require_same_device(object name, View a, View b) except -1:
    if a.buffer.pool is not b.buffer.pool:
        raise ValueError(
            f"{name}: the arrays are on different devices, {a.backend.device} and "
            f"{b.backend.device}; move one with x.to_device(device)"
        )
    return 0


cdef int promote(object name, int a, int b) except -1:
    if PROMOTION[a][b] < 0:
        dtypes.promote(name, dtype_of(a), dtype_of(b))
    return PROMOTION[a][b]


cdef int promote_scalar(object name, int code, object value) except -1:
    """Return the dtype of an op between an array of dtype `code` and a Python scalar."""
    if isinstance(value, float):
        if code >= FLOAT32:
            return code
    elif isinstance(value, bool):
        if code == BOOL:
            return code
    elif isinstance(value, int):
        if code != BOOL:
            return code
    elif isinstance(value, complex):
        if code >= FLOAT32:
            return promote(name, code, COMPLEX64)
    else:
        raise TypeError(
            f"{name}: expected a gpkit_xp array or a Python scalar, got {type(value).__name__}; "
            "convert it with xp.asarray"
        )
    cure = "convert the array with xp.astype(x, dtype)"
    if isinstance(value, bool):
        cure = "convert the scalar with int"
    raise TypeError(
        f"{name}: the standard defines no promotion between {dtype_of(code)} and a Python "
        f"{type(value).__name__}; {cure}"
    )


cdef object operand_for(object name, object value, int code):
    if value is None or type(value) is View:
        return value
    try:
        return make_scalar(value, code)
    except OverflowError as error:
        raise OverflowError(f"{name}: {error}; convert the array to a wider dtype") from None


cdef inline bint is_integer_array(object value) noexcept:
    return type(value) is View and is_integer((<View>value).code)


cdef int promote_operands(object name, int op, tuple operands) except -1:
    """Return the dtype that the op computes in."""
    cdef Rule *rule = &RULES[op]
    cdef int at, code = -1
    cdef View view
    for at in range(rule.has_condition, rule.arity):
        if type(operands[at]) is View:
            view = <View>operands[at]
            if not rule.accepts >> view.code & 1:
                argument = "x" if rule.arity == 1 else "each operand"
                dtypes.require_category(name, view.dtype, TABLE[op].accepts, argument)
            code = view.code if code < 0 else promote(name, code, view.code)
    if code < 0:
        if rule.arity == 1:
            not_an_array(name, operands[0])
        kinds = " and ".join([type(x).__name__ for x in operands[rule.has_condition:rule.arity]])
        raise TypeError(f"{name}: one operand must be a gpkit_xp array, got {kinds}")
    for at in range(rule.has_condition, rule.arity):
        if type(operands[at]) is not View:
            code = promote_scalar(name, code, operands[at])
    if not rule.accepts >> code & 1:
        dtypes.require_category(name, dtype_of(code), TABLE[op].accepts, "each operand")
    return code


cdef int promote_quotient(object name, View first, object a, object b) except -1:
    """Return NumPy's dtype for a division with an integer array on either side."""
    allow_extra(TypeError, name, "dividing integers", "convert them with xp.astype(x, dtype)")
    cdef int code = FLOAT64
    for operand in (a, b):
        if type(operand) is View:
            dtypes.require_category(name, operand.dtype, dtypes.NUMERIC, "each operand")
        else:
            code = promote_scalar(name, code, operand)
    if type(a) is View and type(b) is View and not (is_integer_array(a) and is_integer_array(b)):
        integers, floats = (a, b) if is_integer_array(a) else (b, a)
        # float32 holds every integer of 16 bits.
        code = promote(name, FLOAT32 if integers.itemsize <= 2 else FLOAT64, (<View>floats).code)
    if runtime_of(first).has_float64:
        return code
    return COMPLEX64 if is_complex(code) else FLOAT32


cdef int require_computable(object name, int op, int code, View first) except -1:
    if first is None:
        raise TypeError(f"{name}: one operand must be an array")
    if not RULES[op].accepts >> code & 1:
        dtypes.require_category(name, dtype_of(code), TABLE[op].accepts, "each operand")
    if (code == FLOAT64 or code == COMPLEX128) and not runtime_of(first).has_float64:
        raise TypeError(
            f"{name}: {first.backend.device} has no {dtype_of(code)}; use single precision there"
        )
    return 0


cdef int refuse_negative(object name, int op, object operand) except -1:
    cdef View view, least
    cdef Node node
    if type(operand) is View:
        view = <View>operand
        if view.size == 0 or not INT8 <= view.code <= INT64 or lies_within(view, 0, INFINITY):
            return 0
        node = new_node(FOLD, CAST, view.code, 1, view, None, None)
        node.fold, node.axes, node.frame = MIN, ~0ULL, dense_view(BOOL, view.ndim, view.extents)
        least = defer(runtime_of(view), node, view.code, 0, NULL)
        compute(least.buffer, "it is checked for negative values")
        operand = least.backend.to_numpy(least.copy(PINNED)).item()
    if operand < 0:
        raise ValueError(
            f"{name}: for integers, {TABLE[op].refuses_negative} must not be negative, "
            f"got {operand}"
        )
    return 0


cdef struct Result:
    int code
    int ndim
    int64_t extents[MAX_NDIM]


cdef int broadcast_into(Result *result, View view) noexcept:
    """Broadcast the shape of `result`, which is kept at the end of its room, with `view`."""
    cdef int axis
    cdef int64_t *extent
    for axis in range(1, view.ndim + 1):
        extent = &result.extents[MAX_NDIM - axis]
        if axis > result.ndim or extent[0] == 1:
            extent[0] = view.extents[view.ndim - axis]
        elif view.extents[view.ndim - axis] != 1 and view.extents[view.ndim - axis] != extent[0]:
            return False
    result.ndim = max(result.ndim, view.ndim)
    return True


cdef inline int64_t *shape_of(Result *result) noexcept:
    return &result.extents[0] + MAX_NDIM - result.ndim


cdef bint is_empty(Result *result) noexcept:
    cdef int axis
    for axis in range(result.ndim):
        if shape_of(result)[axis] == 0:
            return True
    return False


cdef View check(int op, int code, tuple operands, Result *result, Node node):
    """Fill in `result` and `node`, and return one of the arrays.

    The op computes in the dtype `code`, or if that is negative in the one that the standard gives.
    """
    cdef Rule *rule = &RULES[op]
    cdef View first = None
    cdef bint is_strict = code < 0
    name = (<tuple>TABLE[op])[0]
    a, b, c = operands
    if rule.has_condition:
        if type(a) is not View:
            not_an_array(name, a)
        if (<View>a).code != BOOL:
            dtypes.require_category(name, a.dtype, dtypes.BOOLEAN, "condition")
    result.ndim = 0
    for operand in operands:
        if type(operand) is not View:
            continue
        if first is None:
            first = <View>operand
        require_same_device(name, first, <View>operand)
        if not broadcast_into(result, <View>operand):
            broadcast_shapes(name, *[x.shape for x in operands if type(x) is View])
    if not is_strict:
        require_computable(name, op, code, first)
    elif op == DIVIDE and (is_integer_array(a) or is_integer_array(b)):
        code = promote_quotient(name, first, a, b)
    else:
        code = promote_operands(name, op, operands)
    node.promoted = code
    node.a = operand_for(name, a, code)
    node.b = operand_for(name, b, code)
    node.c = operand_for(name, c, code)
    # NumPy takes a negative shift count for a huge one, as the op itself does.
    if rule.refuses_negative and is_integer(code):
        if (op == POW and not is_empty(result)) or (op != POW and is_strict):
            refuse_negative(name, op, b)
    if rule.result == GIVES_BOOL:
        code = BOOL
    elif rule.result == GIVES_COMPONENT and is_complex(code):
        code = FLOAT64 if code == COMPLEX128 else FLOAT32
    result.code = node.result = code
    cdef bint is_real = code >= FLOAT32 and not is_complex(code)
    if op == POW and is_real and type(b) in (int, float) and b == 2:
        node.op, node.arity, node.b = SQUARE, 1, None  # the same bits from much less code
    return first


cdef View apply(int op, object a, object b, object c):
    """Return the result of an op. Operands that it does not take are None."""
    return apply_as(op, -1, a, b, c)


cdef View apply_as(int op, int code, object a, object b, object c):
    """Return the result of an op on operands that are first converted to the dtype `code`."""
    cdef Result result
    cdef Node node = new_node(MAP, op, 0, RULES[op].arity, None, None, None)
    cdef Runtime runtime = runtime_of(check(op, code, (a, b, c), &result, node))
    return defer(runtime, node, result.code, result.ndim, shape_of(&result))


cdef bint has_shape(Result *result, View view) noexcept:
    cdef int axis
    if result.ndim != view.ndim:
        return False
    for axis in range(view.ndim):
        if shape_of(result)[axis] != view.extents[axis]:
            return False
    return True


cdef int apply_in_place(int op, View target, object other, int code=-1) except -1:
    """Update `target` by an in-place operator, which computes in the dtype `code` if given."""
    cdef Result result
    cdef Node node = new_node(MAP, op, 0, 2, None, None, None)
    check(op, code, (target, other, None), &result, node)
    name = (<tuple>TABLE[op])[0]
    if result.code != target.code:
        raise TypeError(
            f"{name}: an in-place operator cannot change the dtype, from {target.dtype} to "
            f"{dtype_of(result.code)}; write it as x = x op y"
        )
    if not has_shape(&result, target):
        raise ValueError(
            f"{name}: an in-place operator cannot change the shape {target.shape}, got an operand "
            f"of shape {other.shape}; write it as x = x op y"
        )
    require_writable(name, target)
    return write(target, node)


cdef object checked_value(View target, object value):
    """Return `value` if `__setitem__` may put it into `target`."""
    cdef int code
    name = "__setitem__"
    if type(value) is View:
        require_same_device(name, target, <View>value)
        code = promote(name, target.code, (<View>value).code)
    else:
        code = promote_scalar(name, target.code, value)
        operand_for(name, value, code)
    if code != target.code:
        cure = "convert it with xp.astype(value, x.dtype)"
        if is_complex(code) and not is_complex(target.code):
            cure = "assign its real or its imaginary part"
        raise TypeError(
            f"{name}: a value of {dtype_of(code)} does not fit an array of {target.dtype}; {cure}"
        )
    return value


cdef int assign_view(View target, object value) except -1:
    """Broadcast and convert `value` into `target`."""
    cdef Result result
    cdef View source
    name = "__setitem__"
    require_writable(name, target)
    if type(value) is View:
        source = <View>value
        require_same_device(name, target, source)
        result.ndim = 0
        broadcast_into(&result, target)
        if not (broadcast_into(&result, source) and has_shape(&result, target)):
            raise ValueError(
                f"{name}: a value of shape {source.shape} does not broadcast to the shape "
                f"{target.shape} that it is written to"
            )
        # `x[key] += y` ends by assigning a view to itself.
        if source.buffer is target.buffer and source.code == target.code:
            if source.same_elements(target):
                return 0
    else:
        value = make_scalar(value, target.code)
    return write(target, new_node(MAP, CAST, target.code, 1, value, None, None))


cdef int assign_masked_view(View target, View mask, object value) except -1:
    """Write `value` where `mask` is true. Both broadcast to `target`, and have been checked."""
    require_writable("__setitem__", target)
    value = operand_for("__setitem__", value, target.code)
    cdef Node node = new_node(MAP, WHERE, target.code, 3, mask, value, value)
    node.masked = True
    return write(target, node)
