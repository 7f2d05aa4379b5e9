"""Turns a graph into steps for the interpreter, in one go over its calls and without Python.

Calls in a row share a *pass* while they have as many points, and each reads the others only at its
own point. Small passes share a tape. Every value that outlives its pass is stored. The steps depend
only on what the graph's key holds, so they serve whenever that key comes again.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int64_t

from .._compiler.fold_order cimport adjacent_results, order_of
from .._compiler.tape cimport (
    DENSE,
    MOST_ELEMENTS,
    NO_ARRAY,
    SCALAR,
    SLOT,
    SLOTS,
    STATE_BYTES,
    STRIDED,
    TEMPORARIES,
    Fold,
    Interpreter,
    Operand,
    TapeWriter,
    can_apply,
    new_writer,
)
from .._runtime.memory cimport Buffer
from .._runtime.steps cimport Step
from .._runtime.view cimport MAX_NDIM, Scalar, View, broadcast_strides, itemsize_of
from .graph cimport CAST, EMPTY, FOLD, GATHER, IOTA, SCAN, UPDATE, Node, name_of, node_of, read_by
from .keys cimport Selection, is_dense, start_of

from .._compiler.graph import Flag
from .._spec import ops

cdef tuple OP_NAMES = tuple([row.name for row in ops.TABLE])
cdef int WANTED = Flag.WANTED, SOLE_HEIR = Flag.SOLE_HEIR, OUTLIVES = Flag.WANTED | Flag.ESCAPES


# What is known of a value. Passes and steps count from 1.
cdef struct State:
    int uses  # by the calls that are still to come
    int made_in_pass, instruction, slot
    int met_in_step, output  # its place among that step's outputs, or -1 for an input


cdef tuple write_tapes(Interpreter interpreter, Selection selection):
    """Return the steps, or None if a call is beyond the interpreter. It may raise `NotBuilt`."""
    cdef Taping taping = Taping(interpreter, selection)
    cdef Py_ssize_t number
    for number in range(selection.stored, len(selection.buffers)):
        if not taping.count_uses(node_of(<Buffer>selection.buffers[number])):
            return None
    for number in range(selection.stored, len(selection.buffers)):
        taping.add(<Buffer>selection.buffers[number])
    taping.close_step()
    return tuple(taping.steps)


cdef inline bint is_too_long(Buffer buffer) noexcept:
    return buffer.nbytes > <int64_t>MOST_ELEMENTS * itemsize_of(buffer.code)


cdef inline int long_axes(View frame) noexcept:
    cdef int axis, count = 0
    for axis in range(frame.ndim):
        count += frame.extents[axis] > 1
    return count


@cython.final
@cython.no_gc
cdef class Taping:
    cdef Interpreter interpreter
    cdef TapeWriter writer
    cdef list buffers, steps
    cdef State *states
    cdef int scalars  # that the calls so far have taken
    # The open pass.
    cdef int pass_number, free_slots
    cdef int64_t points  # 0 if there is none
    cdef list members
    cdef int live  # the members that would be stored if it ended now
    # The open step.
    cdef bint is_small, is_wanted
    cdef list launches, scratch, outputs, inputs, inlined, done, ops
    cdef int64_t nbytes

    def __cinit__(self, Interpreter interpreter, Selection selection):
        self.interpreter, self.buffers = interpreter, selection.buffers
        self.writer = new_writer(interpreter)
        self.steps, self.members = [], []
        self.states = <State *>PyMem_Calloc(len(self.buffers), sizeof(State))
        if self.states == NULL:
            raise MemoryError()
        self.open_step()

    def __dealloc__(self):
        PyMem_Free(self.states)

    cdef bint count_uses(self, Node node) noexcept:
        """Count the reads of `node`, and return whether the interpreter can run it."""
        cdef View view
        cdef int at
        for at in range(node.arity + 1):
            view = read_by(node, at)
            if view is not None:
                self.states[view.buffer.number].uses += 1
                if is_too_long(view.buffer):
                    return False
        if node.kind == SCAN or node.masked or node.frame.size > MOST_ELEMENTS:
            return False
        return can_apply(node.op, node.promoted) and self.has_room(node)

    cdef bint has_room(self, Node node) noexcept:
        cdef int places = node.arity + 1
        return self.writer.has_room(places, long_axes(node.frame), self.live + places + 1)

    cdef int add(self, Buffer buffer) except -1:
        cdef Node node = node_of(buffer)
        cdef Fold fold
        cdef bint is_small = node.frame.size <= self.interpreter.most_shared_points
        if node.kind == EMPTY:
            return self.add_output(buffer, None)
        if node.kind == FOLD:
            fold = self.fold_of(buffer)
            is_small &= fold.order.segments == 1
        if node.kind == UPDATE and not node.flags & SOLE_HEIR:
            self.close_step()
            self.copy_replaced(buffer)
            self.open_pass(node.frame.size, False)
        elif node.kind == UPDATE and self.must_store_first(node.frame.buffer):
            self.close_step()
            self.open_pass(node.frame.size, is_small)
        elif is_small != self.is_small or not self.fits_pass(node):
            self.close_pass()
            if not (is_small and self.is_small and self.has_room(node)):
                self.close_step()
            self.open_pass(node.frame.size, is_small)

        self.write_call(node)
        if node.kind == FOLD:
            return self.end_with_fold(buffer, &fold)
        if node.kind == UPDATE:
            return self.end_with_update(buffer)
        cdef State *state = self.states + buffer.number
        state.made_in_pass, state.instruction, state.slot = self.pass_number, self.writer.latest, 0
        while not self.free_slots >> state.slot & 1:
            state.slot += 1
        self.free_slots &= ~((state.uses > 0) << state.slot)
        self.members.append(buffer)
        self.live += 1
        return 0

    cdef bint must_store_first(self, Buffer replaced) noexcept:
        """Whether a value that is about to be overwritten was asked for, and is not stored yet."""
        cdef State *state = self.states + replaced.number
        is_new = state.made_in_pass == self.pass_number or self.is_output(state)
        return replaced.pending is not None and is_new and node_of(replaced).flags & WANTED

    cdef inline bint is_output(self, State *state) noexcept:
        return state.met_in_step == len(self.steps) + 1 and state.output >= 0

    cdef bint fits_pass(self, Node node) noexcept:
        cdef View view
        cdef int at
        if node.frame.size != self.points or not self.free_slots or not self.has_room(node):
            return False
        for at in range(node.arity + 1):
            view = read_by(node, at)
            if view is not None and self.is_member(view.buffer):
                is_place = at == node.arity or (at == 0 and node.kind == GATHER)
                if is_place or not is_dense(view, node.frame):
                    return False
        return node.kind != UPDATE or not self.writer.has_read(node.frame.buffer.number)

    cdef inline bint is_member(self, Buffer buffer) noexcept:
        return self.points and self.states[buffer.number].made_in_pass == self.pass_number

    # Calls.

    cdef int write_call(self, Node node) except -1:
        cdef Operand operands[3]
        cdef int64_t strides[3][MAX_NDIM]
        cdef int at
        for at in range(node.arity):
            operand = node.operand(at)
            if type(operand) is Scalar:
                code = (<Scalar>operand).code
                operands[at] = Operand(SCALAR, code, self.scalars, 0, 0, NULL, NULL)
                self.scalars += 1
            else:
                operands[at] = self.read(<View>operand, node.frame, strides[at])
        if node.op != CAST or node.kind in (IOTA, GATHER) or is_conversion(node, operands):
            self.ops.append(OP_NAMES[node.op] if node.kind == FOLD else name_of(node))
        if node.kind == IOTA:
            return self.writer.iota()
        if node.kind == GATHER:
            return self.writer.lookup(operands[0], node.arity - 1, operands + 1, node.indexed)
        return self.writer.apply(node.op, node.promoted, node.result, operands)

    cdef Operand read(self, View view, View frame, int64_t *strides) except *:
        """Return where an operand is, and count this use of it."""
        cdef Buffer buffer = view.buffer
        cdef State *state = self.states + buffer.number
        state.uses -= 1
        if state.uses == 0:
            self.done.append(buffer.number)
        if self.is_member(buffer):
            if state.uses == 0:
                self.free_slots |= 1 << state.slot
                self.live -= not node_of(buffer).flags & OUTLIVES
            return Operand(SLOT, view.code, state.slot, state.instruction, 0, NULL, NULL)
        if state.met_in_step != len(self.steps) + 1:
            self.add_input(buffer)
            self.nbytes += min(view.size * view.itemsize, buffer.nbytes)
        if is_dense(view, frame):
            return Operand(DENSE, view.code, buffer.number, 0, 0, NULL, NULL)
        broadcast_strides(view, frame, strides)
        return Operand(
            STRIDED, view.code, buffer.number, start_of(view), frame.ndim, frame.extents, strides
        )

    cdef Fold fold_of(self, Buffer buffer) noexcept:
        cdef Node node = node_of(buffer)
        cdef int ndim = node.frame.ndim
        return Fold(
            node.fold, node.result, buffer.code, buffer.number, node.correction,
            order_of(&self.interpreter.limits, ndim, node.frame.extents, node.axes),
            adjacent_results(ndim, node.frame.extents, node.axes) > 1,
        )

    cdef int end_with_fold(self, Buffer buffer, Fold *fold) except -1:
        cdef Node node = node_of(buffer)
        cdef View frame = node.frame
        cdef int64_t[MAX_NDIM] extents, strides
        cdef int axis, count = 0, is_folded
        for is_folded in range(2):
            for axis in range(frame.ndim):
                if <int>(node.axes >> axis & 1) == is_folded:
                    extents[count], strides[count] = frame.extents[axis], frame.steps[axis]
                    count += 1
        self.writer.fold(fold, Operand(STRIDED, 0, NO_ARRAY, 0, count, &extents[0], &strides[0]))
        self.ops.append(name_of(node))
        self.close_pass()
        self.add_output(buffer, None)
        self.nbytes += buffer.nbytes
        if fold.order.segments > 1:
            self.launches.append(self.writer.launch())
            self.writer.merge(fold)
            self.scratch.append(fold.order.outputs * fold.order.segments * STATE_BYTES)
            self.close_step()
        return 0

    cdef int copy_replaced(self, Buffer buffer) except -1:
        """Launch a copy of what an update replaces, because other work has yet to read that."""
        cdef Buffer replaced = node_of(buffer).frame.buffer
        cdef Operand whole = Operand(DENSE, buffer.code, replaced.number, 0, 0, NULL, NULL)
        self.writer.open_pass(buffer.nbytes // itemsize_of(buffer.code))
        self.writer.apply(CAST, buffer.code, buffer.code, &whole)
        self.writer.store(self.writer.latest, buffer.number, buffer.code)
        self.writer.close_pass()
        self.launches.append(self.writer.launch())
        self.nbytes += 2 * buffer.nbytes
        return 0

    cdef int end_with_update(self, Buffer buffer) except -1:
        cdef Node node = node_of(buffer)
        cdef int replaced = node.frame.buffer.number
        cdef int64_t strides[MAX_NDIM]
        cdef Operand region = self.read(node.frame, node.frame, strides)
        cdef State *earlier = self.states + replaced
        if not node.flags & SOLE_HEIR:
            region.index = buffer.number
        self.writer.put(region)
        self.close_pass()
        if not node.flags & SOLE_HEIR:
            return self.add_output(buffer, None)
        self.writer.rename(replaced, buffer.number)
        if not self.is_output(earlier):
            return self.add_output(buffer, replaced)
        # The earlier value is never seen: this one takes its place among the outputs.
        self.outputs[earlier.output] = (buffer.number, self.outputs[earlier.output][1])
        self.states[buffer.number].met_in_step = earlier.met_in_step
        self.states[buffer.number].output = earlier.output
        self.is_wanted |= node.flags & WANTED != 0
        self.inlined.append(replaced)
        return 0

    # Passes and steps.

    cdef void open_pass(self, int64_t points, bint is_small) noexcept:
        self.writer.open_pass(points)
        self.pass_number += 1
        self.points, self.is_small = points, is_small
        self.free_slots = (1 << SLOTS) - (1 << TEMPORARIES)

    cdef int close_pass(self) except -1:
        cdef Buffer buffer
        cdef State *state
        if self.points == 0:
            return 0
        for buffer in self.members:
            state = self.states + buffer.number
            if state.uses or node_of(buffer).flags & OUTLIVES:
                self.writer.store(state.instruction, buffer.number, buffer.code)
                self.add_output(buffer, None)
                self.nbytes += buffer.nbytes
            else:
                self.inlined.append(buffer.number)
        self.writer.close_pass()
        self.members, self.points, self.live = [], 0, 0
        return 0

    cdef int add_input(self, Buffer buffer) except -1:
        self.states[buffer.number].met_in_step = len(self.steps) + 1
        self.states[buffer.number].output = -1
        self.inputs.append(buffer.number)
        return 0

    cdef int add_output(self, Buffer buffer, object donor) except -1:
        self.states[buffer.number].met_in_step = len(self.steps) + 1
        self.states[buffer.number].output = len(self.outputs)
        self.outputs.append((buffer.number, donor))
        self.is_wanted |= node_of(buffer).flags & WANTED != 0
        return 0

    cdef int open_step(self) except -1:
        self.launches, self.scratch, self.outputs, self.inputs = [], [], [], []
        self.inlined, self.done, self.ops = [], [], []
        self.nbytes, self.is_wanted, self.is_small = 0, False, True
        return 0

    cdef int close_step(self) except -1:
        self.close_pass()
        if self.writer.passes:
            self.launches.append(self.writer.launch())
        if self.outputs:
            summary = ("tape", self.nbytes, tuple(self.ops) or ("cast",), self.is_wanted)
            values = self.outputs, self.inputs, self.inlined, self.done
            self.steps.append(Step(self.launches, self.scratch, *values, summary))
        return self.open_step()


cdef inline bint is_conversion(Node node, Operand *operands) noexcept:
    """Whether a cast does more than copy an array."""
    return operands[0].source == SCALAR or operands[0].code != node.result
