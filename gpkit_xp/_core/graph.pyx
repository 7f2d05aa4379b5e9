"""Pending work: a node for each recorded call.

A pending result already has its view and its buffer. The buffer owns the node, and the node owns
views of its operands. Every link back is weak, so work whose result is dropped disappears. A write
first moves the buffer's value, with its readers, to a buffer that no array shows. So values never
change, and recording has no hazards. No link changes while Python runs, so the GIL keeps the graph
whole.
"""

cimport cython
from libc.stdint cimport uint64_t

from .._runtime.memory cimport Buffer, Link, Work, append_link, has_links, remove_link
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport OPERAND, View

from .._spec import folds, ops

cdef tuple OP_NAMES = tuple([row.name for row in ops.TABLE])
cdef tuple FOLD_NAMES = tuple([row.name for row in folds.TABLE])
cdef uint64_t recorded = 0, visits = 0


cdef Node new_node(Kind kind, int op, int promoted, int arity, object a, object b, object c):
    cdef Node node = Node.__new__(Node)
    node.kind = kind
    node.op = op
    node.promoted = node.result = promoted
    node.arity = arity
    node.a = a
    node.b = b
    node.c = c
    return node


@cython.final
@cython.no_gc
cdef class Node(Work):
    """One recorded call. `_compiler.graph.Value` says what the fields mean."""

    def __dealloc__(self):
        self.detach()

    cdef object operand(self, int at):
        return self.a if at == 0 else self.b if at == 1 else self.c

    cdef int take_operands(self) except -1:
        """Become a reader of the values that its arrays show now."""
        if type(self.a) is View:
            self.a = operand_of(self, <View>self.a)
        if type(self.b) is View:
            self.b = operand_of(self, <View>self.b)
        if type(self.c) is View:
            self.c = operand_of(self, <View>self.c)
        return 0

    cdef void attach(self, Buffer buffer) noexcept:
        """Become the pending work of `buffer`."""
        global recorded
        recorded += 1
        self.order = recorded
        self.runtime = <Runtime>buffer.pool.backend
        self.buffer = <void *>buffer
        append_link(&self.runtime.waiting, &self.place, <void *>self)
        self.runtime.waiting_count += 1
        buffer.pending = self
        buffer.recount()

    cdef void detach(self) noexcept:
        """Stop being pending work and a reader, without a call to Python."""
        cdef View view
        cdef int at
        if self.runtime is None:
            return
        remove_link(&self.place)
        self.runtime.waiting_count -= 1
        self.runtime = None
        for at in range(self.arity + 1):
            view = read_by(self, at)
            if view is not None:
                remove_link(&view.link)

    cdef void retire(self) noexcept:
        self.detach()
        self.a = self.b = self.c = self.frame = None


cdef View operand_of(Node node, View view):
    """Return a view through which `node` reads the value that `view` shows now."""
    cdef View operand = view.copy(OPERAND)
    append_link(&view.buffer.readers, &operand.link, <void *>node)
    return operand


cdef void move_value(Buffer source, Buffer target) noexcept:
    """Move the memory, the pending work and the readers of `source` to the empty `target`."""
    cdef Link *link
    cdef View view
    cdef int at
    target.block, target.borrows, target.pending = source.block, source.borrows, source.pending
    target.code, target.has_range = source.code, source.has_range
    target.least, target.greatest = source.least, source.greatest
    target.memo = source.memo
    source.block = source.pending = source.memo = None
    source.borrows = source.has_range = False
    if target.pending is not None:
        node_of(target).buffer = <void *>target
    while has_links(&source.readers):
        link = source.readers.after
        for at in range(reader_at(link).arity + 1):
            view = read_by(reader_at(link), at)
            if view is not None and &view.link == link:
                view.buffer = target
        remove_link(link)
        append_link(&target.readers, link, link.owner)
    source.recount()
    target.recount()


cdef uint64_t next_visit() noexcept:
    """Return a mark that no buffer has yet."""
    global visits
    visits += 1
    return visits


cdef View copied_from(View view):
    """Return the operand that the pending `view` is a plain copy of, if it is one."""
    cdef Node node = node_of(view.buffer)
    if node.kind != MAP or node.op != CAST or type(node.a) is not View:
        return None
    cdef View source = <View>node.a
    is_whole = view.size == source.size == node.frame.size
    return source if is_whole and source.code == view.code == node.result else None


cdef str name_of(Node node):
    """Return the function to blame for an error of `node`."""
    if node.kind == FOLD:
        return FOLD_NAMES[node.fold]
    if node.kind == SCAN:
        return "cumulative_" + FOLD_NAMES[node.fold]
    return "arange" if node.kind == IOTA else "take" if node.kind == GATHER else OP_NAMES[node.op]
