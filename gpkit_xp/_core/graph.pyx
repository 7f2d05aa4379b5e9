"""Pending work: its nodes, and how a chain of them becomes one job.

A pending result already has its view and its buffer; the buffer owns the node, and the node owns
its operands. Every link back is weak, so work whose result is dropped disappears. Nothing here
calls Python, so the GIL keeps the graph whole.
"""

cimport cython
from libc.stdint cimport uint64_t

from .._runtime.job cimport CAST, MAX_OUTPUTS, new_job
from .._runtime.memory cimport Buffer, Link, append_link, clear_link, has_links, remove_link
from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport Scalar, View

cdef enum:
    MAX_USES = 2  # computed once and recomputed once; after that it is stored
    COUNTED_INPUTS = 16

cdef uint64_t visits = 0


cdef Node new_node(int op, int promoted, int arity, object a, object b, object c):
    cdef Node node = Node.__new__(Node)
    node.op = op
    node.promoted = promoted
    node.arity = arity
    node.a = a
    node.b = b
    node.c = c
    return node


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Node:
    """One elementwise op and its operands."""

    def __dealloc__(self):
        self.detach()

    cdef object operand(self, int at):
        return self.a if at == 0 else self.b if at == 1 else self.c

    cdef void attach(self, View result) noexcept:
        """Become the pending work of `result`."""
        cdef int at
        self.runtime = runtime_of(result)
        self.result = <void *>result
        result.buffer.pending = self
        append_link(&self.runtime.waiting, &self.place, <void *>self)
        self.runtime.waiting_count += 1
        for at in range(self.arity):
            operand = self.operand(at)
            if type(operand) is View:
                append_link(&(<View>operand).buffer.readers, &self.links[at], <void *>self)
            else:
                clear_link(&self.links[at])

    cdef void detach(self) noexcept:
        cdef int at
        if self.runtime is None:
            return
        remove_link(&self.place)
        self.runtime.waiting_count -= 1
        self.runtime = None
        for at in range(self.arity):
            remove_link(&self.links[at])


cdef View copied_from(View view):
    """Return the array that the pending `view` is a plain copy of, if it is one."""
    cdef Node node = node_of(view)
    if node.op == CAST and type(node.a) is View and (<View>node.a).code == view.code:
        return <View>node.a
    return None


cdef void become_copy(View view, View source) noexcept:
    """Replace the work of the pending `view` with a copy of `source`, which holds its values."""
    node_of(view).detach()
    new_node(CAST, view.code, 1, source, None, None).attach(view)


cdef void count(Node node, Size *size, void **inputs) noexcept:
    cdef int at, seen
    cdef View view
    node.visit = visits
    size.nodes += 1
    for at in range(node.arity):
        operand = node.operand(at)
        if type(operand) is not View:
            continue
        view = <View>operand
        if view.buffer.pending is not None:
            if node_of(view).visit != visits:
                count(node_of(view), size, inputs)
            continue
        seen = 0
        while seen < size.inputs and inputs[seen] != <void *>view:
            seen += 1
        if seen == size.inputs < COUNTED_INPUTS:
            inputs[seen] = <void *>view
            size.inputs += 1
            size.held_by_pending += view.buffer.nbytes if view.buffer.is_held_by_pending else 0


cdef Size measure(Node node) noexcept:
    """Count the chain that ends in `node`: its nodes, its inputs, and the bytes only it keeps."""
    global visits
    cdef void *inputs[COUNTED_INPUTS]
    cdef Size size = Size(0, 0, 0)
    visits += 1
    count(node, &size, inputs)
    return size


cdef inline bint needed_elsewhere(Buffer buffer) noexcept:
    return buffer.holders or buffer.readers.after.owner != buffer.readers.before.owner


cdef bint read_only_in(Buffer buffer, uint64_t visit) noexcept:
    cdef Link *link = buffer.readers.after
    while link != &buffer.readers:
        if (<Node>link.owner).visit != visit:
            return False
        link = link.after
    return True


cdef Chain new_chain(View frame, bint may_store):
    global visits
    cdef Chain chain = Chain.__new__(Chain)
    chain.job = new_job(frame)
    chain.inlined = []
    chain.may_store = may_store
    visits += 1
    chain.visit = visits
    return chain


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Chain:
    """Writes pending work into a job. It is valid while the device's lock is held."""

    cdef int add(self, object operand) except -1:
        """Add an operand and the work that it waits for, and return its encoded value."""
        if type(operand) is Scalar:
            return self.job.add_scalar(<Scalar>operand)
        cdef View view = <View>operand
        cdef Node node = node_of(view)
        if node is None:
            return self.job.add_input(view)
        if node.visit == self.visit:
            return node.value
        cdef View source = copied_from(view)
        cdef int value = self.add_node(node, view.code) if source is None else self.add(source)
        node.visit = self.visit
        node.value = value
        self.inlined.append(view)
        self.fused += source is None
        cdef bint overused = node.uses >= MAX_USES and needed_elsewhere(view.buffer)
        if source is None and (overused or node.wanted):
            if (
                self.may_store
                and len(self.job.outputs) < MAX_OUTPUTS - 1
                and view.same_shape(self.job.frame)
            ):
                self.job.add_output(view, value)
            elif overused:
                self.blocker = view
        return value

    cdef int add_node(self, Node node, int code) except -1:
        cdef int a = self.add(node.a)
        cdef int b = self.add(node.b) if node.arity > 1 else 0
        cdef int c = self.add(node.c) if node.arity > 2 else 0
        return self.job.add_step(node.op, node.promoted, code, a, b, c)

    cdef bint updates(self, View target, View source) noexcept:
        """Whether this chain, which writes `source` to `target`, may overwrite what it reads.

        It may if each thread reads the element that it writes, and nothing but `source` can show
        the old values afterwards.
        """
        cdef View view
        cdef Node node
        cdef int at
        if not is_pending(source) or node_of(source).wanted:
            return False
        for view in self.inlined:
            node = node_of(view)
            node.reads_target = False
            for at in range(node.arity):
                operand = node.operand(at)
                if is_pending(operand):
                    node.reads_target |= node_of(<View>operand).reads_target
                elif type(operand) is View and (<View>operand).buffer is target.buffer:
                    if (<View>operand).code != target.code or not target.same_elements(operand):
                        return False
                    node.reads_target = True
            if node.reads_target and view is not source:
                if view.buffer.holders or node.wanted or not read_only_in(view.buffer, self.visit):
                    return False
        return read_only_in(target.buffer, self.visit)

    cdef void finish(self) noexcept:
        """Record that the job was launched: its outputs are stored, and the rest was used."""
        cdef Buffer buffer
        cdef Node node
        for view in self.inlined:
            if is_pending(view):
                node = node_of(<View>view)
                node.uses += 1
        for view in self.job.outputs:
            if is_pending(view):
                buffer = (<View>view).buffer
                node_of(<View>view).detach()
                buffer.set_held_by_pending(buffer.holders == 0 and has_links(&buffer.readers))
                buffer.pending = None
