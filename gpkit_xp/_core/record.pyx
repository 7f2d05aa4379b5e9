"""Records a call whose checks have passed, or runs it if it may not wait.

docs/architecture.md states the rules.
"""

from libc.stdint cimport int64_t

from .._runtime.memory cimport Buffer, is_fixed
from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport SHOWN, View, dense_view, dtype_of
from .flushing cimport OFF, MemoryKeeper, compute, mode, run_readers
from .graph cimport (
    CAST,
    EMPTY,
    FOLD,
    IOTA,
    MAP,
    UPDATE,
    Node,
    move_value,
    name_of,
    new_node,
    operand_of,
)
from .ranges cimport infer_range
from .sharing cimport is_shared, take_back
from .window cimport WINDOW, cut_window

from .._runtime import trace

cdef list listeners = trace.listeners
cdef int64_t LARGEST_PENDING = 1LL << 46  # bytes; a result may outgrow the device if never stored


cdef View defer(Runtime runtime, Node node, int code, int ndim, const int64_t *extents):
    """Return the result of `node`. It is pending unless something forbids that."""
    name = name_of(node)
    cdef View result = runtime.reserve(SHOWN, code, ndim, extents, name)
    cdef Buffer buffer = result.buffer
    cdef bint reads_arrays = type(node.a) is View or type(node.b) is View or type(node.c) is View
    if buffer.nbytes > (LARGEST_PENDING if reads_arrays else runtime.pool.limit):
        raise runtime.exhausted(buffer.nbytes, name)
    if result.size == 0 or not runtime.fuses:
        runtime.provide(buffer, runtime.current(), name)
        if result.size:
            run_on_host(runtime, node, result)
        return result
    cdef bint reads_shared = prepare_operands(runtime, node)
    node.take_operands()
    if node.frame is None:
        node.frame = frame_for(node, result)
    buffer.code = code
    infer_range(node, buffer)
    node.attach(buffer)
    node = None
    if mode == OFF:
        compute(buffer, "fusion is off")
    elif reads_shared:
        compute(buffer, "it reads memory that another library can write")
    elif runtime.waiting_count >= WINDOW + runtime.unstorable:
        cut_window(runtime)
    return result


cdef inline View frame_for(Node node, View result):
    """Return some view with the shape of `result`. An operand saves making one."""
    if type(node.a) is View and (<View>node.a).same_shape(result):
        return <View>node.a
    if type(node.b) is View and (<View>node.b).same_shape(result):
        return <View>node.b
    return dense_view(result.code, result.ndim, result.extents)


cdef View converted(View view, int code):
    """Return a copy of `view` with the dtype `code`."""
    cdef Node node = new_node(MAP, CAST, code, 1, view, None, None)
    return defer(runtime_of(view), node, code, view.ndim, view.extents)


cdef bint prepare_operands(Runtime runtime, Node node) except -1:
    """Get the arrays of `node` ready to be recorded, and return whether one of them is shared."""
    cdef bint reads_shared = False
    cdef int at
    if listeners:
        node.location = trace.caller()
    if runtime.scheduler is None:
        runtime.scheduler = MemoryKeeper()
    for at in range(node.arity):
        operand = node.operand(at)
        if type(operand) is View:
            prepare_view(<View>operand)
    for at in range(node.arity):
        operand = node.operand(at)
        reads_shared |= type(operand) is View and is_shared(<View>operand)
    return reads_shared


cdef inline int prepare_view(View view) except -1:
    cdef Buffer buffer = view.buffer
    if buffer.shared:
        take_back(buffer)
    if buffer.code != view.code:  # a graph takes each buffer for one dtype
        if buffer.code >= 0:
            compute(buffer, "it is viewed as another dtype")
            run_readers(buffer, "an array that it reads is viewed as another dtype")
            buffer.has_range = False
        buffer.code = view.code
    return 0


cdef int run_on_host(Runtime runtime, Node node, View target) except -1:
    cdef View source
    cdef int at
    if node.kind == IOTA:
        runtime.count_up(target)
    elif node.kind == FOLD:
        source = <View>node.a
        source = source if source.code == node.promoted else converted(source, node.promoted)
        axes = tuple([at for at in range(source.ndim) if node.axes >> at & 1])
        runtime.fold(target, node.fold, source, axes, node.correction)
    elif node.kind != EMPTY:
        operands = [node.operand(at) for at in range(node.arity)]
        runtime.apply(target, node.op, dtype_of(node.promoted), operands, node.masked)
    return 0


cdef object apart_from(View target, object operand):
    """Return `operand`, or a copy of it if writing `target` could change it before it is read."""
    if type(operand) is View and target.overlaps(<View>operand):
        if not target.same_elements(<View>operand):
            return converted(<View>operand, (<View>operand).code)
    return operand


cdef int write(View target, Node node) except -1:
    """Put the result of the op `node`, which broadcasts to `target` and has its dtype, into it."""
    cdef Runtime runtime = runtime_of(target)
    cdef Buffer buffer = target.buffer, replaced
    cdef bint at_once
    if target.size == 0:
        return 0
    node.a, node.b = apart_from(target, node.a), apart_from(target, node.b)
    if node.masked and runtime.fuses and not is_shared(target):
        node.masked, node.c = False, target  # nobody can see that the rest is written too
    else:
        node.c = apart_from(target, node.c)
    if not runtime.fuses:
        return run_on_host(runtime, node, target)

    runtime.lock()
    try:
        prepare_view(target)
        at_once = prepare_operands(runtime, node) or mode == OFF
        at_once |= is_shared(target) or buffer.pins > 0
        replaced = replace_value(runtime, target, node, at_once)
        if not at_once:
            replaced = None
    finally:
        runtime.unlock()
    if at_once:
        return write_at_once(runtime, buffer, node, replaced)
    if runtime.waiting_count >= WINDOW + runtime.unstorable:
        cut_window(runtime)
    return 0


cdef Buffer replace_value(Runtime runtime, View target, Node node, bint at_once):
    """Make `node` the pending work of the buffer of `target`, and return its earlier value."""
    cdef Buffer buffer = target.buffer, replaced = runtime.pool.reserve(buffer.nbytes)
    cdef bint is_whole = target.is_contiguous and target.size * target.itemsize == buffer.nbytes
    node.in_place = is_fixed(buffer) or (at_once and buffer.pending is None)
    if is_whole and not node.in_place:
        node.kind, node.frame = MAP, dense_view(target.code, target.ndim, target.extents)
    else:
        node.kind, node.frame = UPDATE, operand_of(node, target)
    node.take_operands()
    move_value(buffer, replaced)
    if is_fixed(buffer):  # its address stays valid meanwhile
        buffer.block, buffer.borrows = replaced.block, True
    infer_range(node, buffer)
    node.attach(buffer)
    runtime.epoch += 1
    return replaced


cdef int write_at_once(Runtime runtime, Buffer buffer, Node node, Buffer replaced) except -1:
    """Run the write `node`. If that fails, it has not happened, and never will."""
    try:
        return compute(buffer, "it is written into an array")
    except BaseException:
        if buffer.pending is node:
            node.retire()
            buffer.pending = buffer.block = None
            move_value(replaced, buffer)
            runtime.epoch += 1
        raise
