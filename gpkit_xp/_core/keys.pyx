# cython: boundscheck=False, wraparound=False
"""Finds the pending work behind some buffers, and writes it as a key.

The key is all that the scheduler gets to see; `_compiler.graph.decode` reads it. It leaves out what
changes from one round of a loop to the next: addresses, scalars, and where in a stored array the
work begins. The caller holds the device's lock.
"""

cimport cython
from cpython.mem cimport PyMem_Realloc
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport llabs, qsort
from libc.string cimport memcpy

from .._runtime.memory cimport Buffer, Link, is_fixed
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport MAX_NDIM, Scalar, View, broadcast_strides, elements_in, itemsize_of
from .graph cimport (
    FOLD,
    GATHER,
    SCAN,
    STORED,
    UPDATE,
    Node,
    next_visit,
    node_of,
    read_by,
    reader_at,
)

from .._compiler import graph


cdef extern from "Python.h":
    PyObject **PySequence_Fast_ITEMS(object)


cdef enum:
    SHARE_WORTH_LISTING = 8
    WORDS_PER_VALUE = 16 + 5 * (MAX_NDIM + 2)  # at most

cdef int WANTED = graph.Flag.WANTED, ESCAPES = graph.Flag.ESCAPES, REUSABLE = graph.Flag.REUSABLE
cdef int COMPUTED_BEFORE = graph.Flag.COMPUTED_BEFORE, SOLE_HEIR = graph.Flag.SOLE_HEIR
cdef int PATCH = graph.Flag.PATCH, MASKED = graph.Flag.MASKED
cdef int SCALAR = graph.SCALAR, DENSE = graph.DENSE, STRIDED = graph.STRIDED

cdef int64_t WHOLE = -1  # stands for the origin of a value that an update needs all of

cdef int64_t *room = NULL
cdef Py_ssize_t room_words = 0


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Selection:
    """The graph of one flush. Each of its buffers knows its `number` and its `origin`."""


cdef Selection select_work(Runtime runtime, list targets):
    """Return the graph that stores those of the `targets` that are pending."""
    cdef Selection selection = Selection.__new__(Selection)
    cdef uint64_t visit = next_visit()
    cdef list pending = [], stored = []
    cdef Buffer buffer
    for buffer in targets:
        if buffer.pending is not None:
            add(buffer, visit, pending, stored)
            want(node_of(buffer))
    walk(visit, pending, stored)
    sort_by_order(runtime, visit, pending)
    runtime.epoch += 1
    selection.epoch, selection.stored = runtime.epoch, len(stored)
    stored.extend(pending)
    selection.buffers = stored
    selection.scalars = []
    settle_updates(selection, visit)
    write_key(selection, visit)
    return selection


cdef inline void want(Node node) noexcept:
    node.flags |= WANTED


cdef inline int add(Buffer buffer, uint64_t visit, list pending, list stored) except -1:
    if buffer.visit != visit:
        buffer.visit, buffer.origin = visit, 0
        if buffer.pending is None:
            stored.append(buffer)
        else:
            node_of(buffer).flags = 0
            pending.append(buffer)
    return 0


cdef int walk(uint64_t visit, list pending, list stored) except -1:
    """Add all that `pending` reads, and the readers that stand in the way of its updates."""
    cdef Py_ssize_t walked = 0, checked = 0
    cdef Node node
    cdef View view
    cdef int at
    while checked < len(pending):
        while walked < len(pending):
            node = node_of(<Buffer>pending[walked])
            walked += 1
            for at in range(node.arity + 1):
                view = read_by(node, at)
                if view is not None:
                    add(view.buffer, visit, pending, stored)
                    view.buffer.origin = view.offset
        node = node_of(<Buffer>pending[checked])
        checked += 1
        if node.kind == UPDATE:
            add_earlier_readers(node, visit, pending, stored)
    return 0


cdef int add_earlier_readers(Node update, uint64_t visit, list pending, list stored) except -1:
    """Have the work that reads what `update` replaces stored now, unless a copy costs less."""
    cdef Buffer replaced = update.frame.buffer, result
    cdef Link *link = replaced.readers.after
    cdef bint would_copy_much = is_small(update) or not is_dense_inside(update.frame)
    update.flags |= SOLE_HEIR
    while link != &replaced.readers:
        result = <Buffer>reader_at(link).buffer
        link = link.after
        if result.visit == visit:
            continue
        if update.in_place or (would_copy_much and result.nbytes <= 2 * replaced.nbytes):
            add(result, visit, pending, stored)
            want(node_of(result))
        else:
            update.flags &= ~SOLE_HEIR
    return 0


cdef inline bint is_small(Node update) noexcept:
    return 2 * update.frame.size * update.frame.itemsize <= update.frame.buffer.nbytes


cdef bint is_dense_inside(View region) noexcept:
    cdef int axis
    for axis in range(region.ndim):
        if region.extents[axis] > 1 and llabs(region.steps[axis]) == 1:
            return True
    return False


cdef int compare_order(const void *first, const void *second) noexcept nogil:
    cdef uint64_t a = (<Node>(<Buffer>(<PyObject **>first)[0]).pending).order
    cdef uint64_t b = (<Node>(<Buffer>(<PyObject **>second)[0]).pending).order
    return -1 if a < b else a > b


cdef int sort_by_order(Runtime runtime, uint64_t visit, list buffers) except -1:
    """Sort the pending buffers of a `visit` into the order in which their work was recorded."""
    cdef PyObject **items = PySequence_Fast_ITEMS(buffers)
    cdef Link *link = runtime.waiting.after
    if len(buffers) * SHARE_WORTH_LISTING < runtime.waiting_count:
        qsort(items, len(buffers), sizeof(PyObject *), compare_order)
        return 0
    while link != &runtime.waiting:  # it has them in order already
        buffer = <Buffer>reader_at(link).buffer
        if buffer.visit == visit:
            items[0] = <PyObject *>buffer
            items += 1
        link = link.after
    return 0


cdef int settle_updates(Selection selection, uint64_t visit) except -1:
    """Number the values, choose the updates that are patches, and give each value its origin.

    Offsets in the key count from the origin. That is where some read of a stored value begins,
    unless an update needs the whole of the value.
    """
    cdef list buffers = selection.buffers
    cdef Py_ssize_t count = len(buffers) - selection.stored, at
    cdef Buffer buffer, replaced
    cdef Node node
    selection.is_one_call = count == 1
    for at in range(len(buffers)):
        buffer = <Buffer>buffers[at]
        buffer.number = at
        node = node_of(buffer)
        if node is None or node.kind != UPDATE:
            continue
        replaced = node.frame.buffer
        follows_patch = replaced.pending is None or node_of(replaced).flags & PATCH
        if not node.flags & SOLE_HEIR:
            selection.is_one_call = False
        elif node.in_place or count == 1 or (follows_patch and is_small(node)):
            node.flags |= PATCH
        elif node.frame.size > 1 and not is_small(node) and not is_dense_inside(node.frame):
            node.flags |= PATCH
    for at in reversed(range(selection.stored, len(buffers))):
        buffer = <Buffer>buffers[at]
        node = node_of(buffer)
        if node.kind == UPDATE and (buffer.origin == WHOLE or not node.flags & PATCH):
            replaced = node.frame.buffer
            replaced.origin = WHOLE
    for at in range(len(buffers)):
        buffer = <Buffer>buffers[at]
        node = node_of(buffer)
        if node is not None and node.kind == UPDATE:
            buffer.origin = node.frame.buffer.origin
        elif node is not None or buffer.origin == WHOLE:
            buffer.origin = 0
    return 0


cdef bint escapes(Buffer buffer, uint64_t visit) noexcept:
    cdef Link *link = buffer.readers.before
    if buffer.holders or buffer.pins:
        return True
    while link != &buffer.readers:
        if (<Buffer>reader_at(link).buffer).visit != visit:
            return True
        link = link.before
    return False


cdef int write_key(Selection selection, uint64_t visit) except -1:
    global room, room_words
    cdef Py_ssize_t used = 0
    cdef Buffer buffer
    cdef void *larger
    for buffer in selection.buffers:
        if used + WORDS_PER_VALUE > room_words:
            larger = PyMem_Realloc(room, 2 * (used + WORDS_PER_VALUE) * sizeof(int64_t))
            if larger == NULL:
                raise MemoryError()
            room, room_words = <int64_t *>larger, 2 * (used + WORDS_PER_VALUE)
        used = write_value(room + used, selection, buffer, visit) - room
    selection.key = (<char *>room)[:used * sizeof(int64_t)]
    return 0


cdef int64_t *write_value(
    int64_t *word, Selection selection, Buffer buffer, uint64_t visit
) except NULL:
    cdef Node node = node_of(buffer)
    cdef uint8_t *header = <uint8_t *>word
    cdef int at, flags = 0
    cdef bint is_foreign = buffer.block is not None and buffer.block.foreign
    if escapes(buffer, visit):
        flags = ESCAPES if node is not None else 0
    elif buffer.origin == 0 and not (is_foreign or is_fixed(buffer)):
        flags = REUSABLE if buffer.block is None or not buffer.block.exported else 0
    word[0] = STORED
    word[1] = elements_in(buffer.nbytes, itemsize_of(buffer.code))
    header[1], header[2] = buffer.code, flags
    header[3] = ((0 if buffer.block is None else buffer.block.address) + buffer.origin) % 16
    if node is None:
        if buffer.block is None:
            raise RuntimeError("pending work was entered while it ran")
        return word + 2

    cdef View frame = node.frame
    node.flags |= flags & ESCAPES
    flags |= node.flags | COMPUTED_BEFORE * node.was_computed | MASKED * node.masked
    if flags & WANTED:  # the rest makes no difference then
        flags &= ~COMPUTED_BEFORE
    header[0], header[2], header[4] = node.kind, flags, node.op
    header[5], header[6], header[7] = node.promoted, node.result, frame.ndim
    memcpy(word + 2, frame.extents, frame.ndim * sizeof(int64_t))
    word += 2 + frame.ndim
    selection.points += frame.size
    if node.kind == FOLD or node.kind == SCAN:
        word[0], word[1] = node.fold, node.axes
        memcpy(word + 2, &node.correction, sizeof(double))
        word += 3
    elif node.kind == GATHER:
        word[0] = node.arity - 1
        memcpy(word + 1, node.indexed, 2 * word[0] * sizeof(int64_t))
        word += 1 + 2 * word[0]
    for at in range(node.arity):
        operand = node.operand(at)
        if type(operand) is Scalar:
            word[0] = 4 * (<Scalar>operand).code + SCALAR
            word += 1
            selection.scalars.append(operand)
        else:
            word = write_read(word, <View>operand, frame)
    return write_read(word, frame, frame) if node.kind == UPDATE else word


cdef int64_t *write_read(int64_t *word, View view, View frame) noexcept:
    if is_dense(view, frame):
        word[0] = 4 * view.buffer.number + DENSE
        return word + 1
    word[0], word[1] = 4 * view.buffer.number + STRIDED, start_of(view)
    broadcast_strides(view, frame, word + 2)
    return word + 2 + frame.ndim
