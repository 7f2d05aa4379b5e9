"""Writes tapes: the programs that csrc/portable/tape/tape.h interprets.

Arrays are named by their values in a graph, or as SCRATCH, as in a `Launch`.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from .._runtime.launch cimport Kernel
from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.steps cimport Launch, Plan, Step
from .._runtime.view cimport (
    BFLOAT16,
    CODES,
    COMPLEX128,
    FLOAT16,
    FLOAT64,
    INT64,
    MAX_NDIM,
    Scalar,
    View,
    broadcast_strides,
    itemsize_of,
)
from .fold_order cimport VECTOR, Order, limits_of, merging_order

from .._spec import ops
from . import opcodes

cdef enum:
    CAST = 0  # its row of the op table
    END = 0  # of a pass's instructions

# The fields of a word, by their first bit.
cdef enum:
    ARRAY_AT = 0
    SIZE_AT = 5  # of an element; in an instruction, 0 unless it stores its result
    SLOT_AT = 10
    KEEPS_AT = 14  # an instruction's result goes to its slot
    ARITY_AT = 15
    OPCODE_AT = 17
    SOURCE_AT = 14  # these two are an operand's
    AXES_AT = 17

# The words that begin a pass, and those of the record of its fold.
cdef enum:
    BLOCKS, NEXT, LENGTH, FOLD, PASS_WORDS
cdef enum:
    NUMBER, RESULTS, SEGMENTS, SPAN, LANES, CHUNK, APART, MERGES, PARTS, TARGET, ROUNDING, DIVISOR
    RECORD_WORDS = DIVISOR + 2


def format_macros():
    """Return all of the above as macros for the kernel."""
    fields = {
        "ARRAY": (ARRAY_AT, 5), "SIZE": (SIZE_AT, 5), "SLOT": (SLOT_AT, 4), "KEEPS": (KEEPS_AT, 1),
        "ARITY": (ARITY_AT, 2), "OPCODE": (OPCODE_AT, 12), "SOURCE": (SOURCE_AT, 3),
        "AXES": (AXES_AT, 7),
    }
    header = dict(BLOCKS=BLOCKS, NEXT=NEXT, LENGTH=LENGTH, FOLD=FOLD, WORDS=PASS_WORDS)
    record = dict(
        NUMBER=NUMBER, RESULTS=RESULTS, SEGMENTS=SEGMENTS, SPAN=SPAN, LANES=LANES, CHUNK=CHUNK,
        APART=APART, MERGES=MERGES, PARTS=PARTS, TARGET=TARGET, ROUNDING=ROUNDING, DIVISOR=DIVISOR,
        WORDS=RECORD_WORDS,
    )
    return dict(
        {f"GK_SHIFT_{name}": at for name, (at, _) in fields.items()},
        **{f"GK_MASK_{name}": (1 << bits) - 1 for name, (_, bits) in fields.items()},
        **{f"GK_PASS_{name}": at for name, at in header.items()},
        **{f"GK_RECORD_{name}": at for name, at in record.items()},
        GK_LATEST=LATEST, GK_SLOT=SLOT, GK_SCALAR=SCALAR, GK_DENSE=DENSE,
        GK_COPY=COPY, GK_IOTA=IOTA, GK_PUT=PUT, GK_LOOKUP=LOOKUP, GK_SLOTS=SLOTS, GK_E=VECTOR,
        GK_STATE_BYTES=STATE_BYTES,
    )


cdef int COPY = opcodes.COPY, IOTA = opcodes.IOTA, PUT = opcodes.PUT, LOOKUP = opcodes.LOOKUP
cdef int COMPLEX_LEVEL = opcodes.COMPLEX


cdef struct Opcode:
    int number  # 0 if there is none
    int level, operand, result


cdef Opcode OPS[256][CODES]
cdef Opcode CASTS[CODES][CODES]
cdef Opcode FOLDS[32][CODES]
cdef int WORKING[CODES]
cdef int ARITIES[256]
cdef bint HAS_CONDITION[256]


cdef int read_tables() except -1:
    cdef Opcode opcode
    cdef int code
    for code in range(CODES):
        WORKING[code] = opcodes.working(code)
    for number, (level, row, operand, result) in opcodes.instructions().items():
        opcode = Opcode(number, level, operand, result)
        if row == CAST:
            CASTS[operand][result] = opcode
            continue
        op = ops.TABLE[row]
        ARITIES[row], HAS_CONDITION[row] = op.arity, op.has_condition
        for code in range(CODES):
            # An op's own row for a narrow dtype may come before or after its working dtype's.
            if code == opcode.operand or (WORKING[code] == operand and not OPS[row][code].number):
                OPS[row][code] = opcode
    for number, (level, row, operand, result) in opcodes.reductions().items():
        FOLDS[row][operand] = Opcode(number, level, operand, result)
    return 0


def room_on(target):
    """Return how many arrays and how many words a tape has at most."""
    fitting = target.parameter_bytes // 4 // target.array_bytes
    arrays = min(target.tapes.arrays, MOST_ARRAYS, fitting)
    spare = (target.parameter_bytes - arrays * target.array_bytes) // 4
    return arrays, min(target.tapes.words, MOST_WORDS, spare)


cdef bint can_apply(int row, int promoted) noexcept:
    return row == CAST or OPS[row][promoted].number != 0


@cython.final
cdef class Interpreter:
    """A device's interpreting kernels, by level, each None until it is built."""

    def __init__(self, target):
        read_tables()
        self.tuning = target.tuning
        self.kernels = [None] * len(opcodes.LEVELS)
        self.limits = limits_of(target)
        self.most_arrays, self.most_words = room_on(target)
        self.most_groups = target.units * target.tapes.groups_per_unit
        self.enabled = target.tapes.enabled
        self.most_shared_points = target.tapes.most_shared_points
        self.points_per_call = target.tapes.points_per_call
        self.calls_worth_compiling = target.tapes.calls_worth_compiling
        self.calls_worth_planning_first = target.tapes.calls_worth_planning_first

    cdef Kernel kernel_for(self, int level):
        for level in range(level, len(self.kernels)):
            if self.kernels[level] is not None:
                return <Kernel>self.kernels[level]
        return None

    cdef bint is_urgent(self, int64_t points) noexcept:
        """Whether one run over so many points takes longer than asking for its kernels."""
        return points // self.points_per_call >= self.calls_worth_planning_first

    cdef int64_t runs_worth_compiling(self, int64_t calls, int64_t points) noexcept:
        """Return after how many runs interpreting has cost as much as asking for kernels does."""
        cdef int64_t work = calls + points // self.points_per_call
        return (self.calls_worth_compiling + work - 1) // work


cdef Interpreter interpreter_of(Runtime runtime):
    cdef Interpreter known = <Interpreter>runtime.interpreter
    if known is None or known.tuning is not runtime.tuning:
        runtime.interpreter = runtime.new_interpreter()
    return <Interpreter>runtime.interpreter


def install(Runtime runtime not None, int level, Kernel kernel not None):
    """Have the device's tapes of `level` run on `kernel`."""
    interpreter_of(runtime).kernels[level] = kernel


cpdef bint count_run(Runtime runtime, Plan plan, int64_t calls, int64_t points) except -1:
    """Count a run of a graph that lacks its kernels, and return whether to ask for them now."""
    cdef Interpreter interpreter = interpreter_of(runtime)
    cdef int64_t patience = interpreter.runs_worth_compiling(calls, points)
    plan.runs += 1
    if plan.is_refused:
        return False
    if plan.draft is not None:  # they may be there by now, and asking makes them more urgent
        is_news = plan.builds_seen != runtime.builds_done
        plan.builds_seen = runtime.builds_done
        return is_news or plan.runs == 2 or plan.runs % max(patience, FEWEST_RUNS_PER_REMINDER) == 0
    is_recurring = plan.runs > 1 and (plan.tapes is None or plan.runs >= patience)
    return is_recurring or interpreter.is_urgent(points)


def copying_step(View target not None, source):
    """Return a step for `Step.run`, or None if no tape can do it. It may raise `NotBuilt`."""
    cdef Interpreter interpreter = interpreter_of(runtime_of(target))
    cdef TapeWriter writer = new_writer(interpreter)
    cdef int64_t[MAX_NDIM] strides
    cdef Operand operand
    cdef int64_t nbytes = target.size * target.itemsize
    if not interpreter.enabled or is_too_long(target) or not writer.has_room(2, target.ndim, 2):
        return None
    if type(source) is Scalar:
        operand = Operand(SCALAR, (<Scalar>source).code, 0, 0, 0, NULL, NULL)
    elif is_too_long(<View?>source):
        return None
    else:
        broadcast_strides(<View>source, target, strides)
        code = (<View>source).code
        operand = Operand(STRIDED, code, 1, 0, target.ndim, target.extents, &strides[0])
        nbytes += source.distinct_nbytes
    writer.open_pass(target.size)
    writer.apply(CAST, target.code, target.code, &operand)
    writer.put(Operand(STRIDED, target.code, 0, 0, target.ndim, target.extents, target.steps))
    writer.close_pass()
    return Step([writer.launch()], [], [], [], [], [], ("tape", nbytes, ("cast",), True))


cdef bint is_too_long(View view) noexcept:
    cdef int64_t low, high
    view.span(&low, &high)
    return max(view.size, (high - low) // view.itemsize) > MOST_ELEMENTS


class NotBuilt(Exception):
    """A tape needs the interpreter of the level `args[0]`."""


cdef TapeWriter new_writer(Interpreter interpreter):
    cdef TapeWriter writer = TapeWriter.__new__(TapeWriter)
    writer.interpreter, writer.scalars = interpreter, []
    return writer


@cython.final
@cython.no_gc
cdef class TapeWriter:
    """Writes one tape after another. `latest` is where its last instruction is."""

    cdef bint has_room(self, int places, int ndim, int arrays) noexcept:
        """Whether any pass fits of one op with this many operands and other strided places."""
        cdef int each = 4 * max(ndim, 1) + 10, fixed = PASS_WORDS + RECORD_WORDS + 12
        fits = self.used + places * each + fixed <= self.interpreter.most_words
        return fits and self.array_count + arrays <= self.interpreter.most_arrays

    cdef bint has_read(self, int value) noexcept:
        """Whether the open pass loads from `value`."""
        cdef int at
        for at in range(self.array_count):
            if self.arrays[at] == value:
                return self.arrays_read >> at & 1
        return False

    cdef void rename(self, int value, int new_value) noexcept:
        self.arrays[self.array_of(value)] = new_value

    cdef void open_pass(self, int64_t points) noexcept:
        cdef uint32_t *header = self.words + self.used
        self.pass_start, self.used, self.arrays_read = self.used, self.used + PASS_WORDS, 0
        header[BLOCKS] = (points - 1) // (self.interpreter.limits.threads * VECTOR) + 1
        header[LENGTH], header[FOLD] = points, 0
        self.passes += 1

    cdef void close_pass(self) noexcept:
        cdef uint32_t *header = self.words + self.pass_start
        if header[FOLD] == 0:
            self.words[self.used] = END
            self.used += 1
        header[NEXT] = self.used
        blocks = <int>header[BLOCKS] if self.passes == 1 else 1
        self.groups = min(blocks, self.interpreter.most_groups)

    # Instructions.

    cdef int apply(self, int row, int promoted, int result, Operand *operands) except -1:
        """Apply an op in the dtype `promoted`. It takes one instruction at least."""
        cdef Opcode opcode = OPS[row][promoted]
        cdef int at, before = self.used
        if row == CAST:
            self.convert(operands, result, 0)
            return self.emit(COPY, 1, operands) if self.used == before else 0
        for at in range(HAS_CONDITION[row], ARITIES[row]):
            self.convert(operands + at, promoted, at)
            self.convert(operands + at, opcode.operand, at)
        self.level = max(self.level, opcode.level)
        self.emit(opcode.number, ARITIES[row], operands)
        operands[0] = self.result(opcode.result, 0)
        return self.convert(operands, result, 0)

    cdef int iota(self) except -1:
        return self.emit(IOTA, 0, NULL)

    cdef int put(self, Operand place) except -1:
        """Write the latest result to `place`."""
        cdef Operand value = self.result(place.code, 0)
        self.emit(PUT, 1, &value)
        return self.write_operand(place)

    cdef int lookup(self, Operand place, int count, Operand *indices, int64_t *indexed) except -1:
        """Read `place`, moved by each index. `indexed` has an extent and a stride for each."""
        cdef int at
        for at in range(count):
            self.convert(indices + at, INT64, at)
        self.emit(LOOKUP, count, indices)
        self.write_operand(place)
        for at in range(2 * count):
            self.words[self.used + at] = indexed[at]
        self.used += 2 * count
        return 0

    cdef void store(self, int instruction, int value, int code) noexcept:
        """Have an instruction of the open pass store its result as `value`."""
        self.words[instruction] |= self.array_of(value) << ARRAY_AT | itemsize_of(code) << SIZE_AT

    cdef int fold(self, Fold *fold, Operand points) except -1:
        """End the pass by folding the latest result. `points` has them in the order of the fold."""
        cdef Operand element = self.result(fold.code, 0)
        self.convert(&element, WORKING[fold.code], 0)
        self.keep(self.latest, 0)
        self.words[self.used] = END
        self.used += 1
        self.write_record(fold, fold.order, False)
        return self.write_operand(points)

    cdef int merge(self, Fold *fold) except -1:
        """Write the pass that merges the segments of a fold."""
        self.open_pass(1)
        self.write_record(fold, merging_order(&self.interpreter.limits, fold.order), True)
        self.close_pass()
        return 0

    cdef Launch launch(self):
        """Return the launch of the tape, and begin another. It may raise `NotBuilt`."""
        cdef Interpreter interpreter = self.interpreter
        cdef Kernel kernel = interpreter.kernel_for(self.level)
        if kernel is None:
            raise NotBuilt(self.level)
        cdef list arrays = [self.arrays[at] for at in range(self.array_count)]
        arrays += [None] * (interpreter.most_arrays - self.array_count)
        self.words[self.used + BLOCKS] = 0
        job = (<char *>self.words)[:4 * (self.used + BLOCKS + 1)]
        cdef Launch launch = Launch(
            kernel, self.groups, interpreter.limits.threads, arrays, job, self.scalars
        )
        launch.job_bytes = 4 * interpreter.most_words
        self.used = self.passes = self.level = self.array_count = 0
        self.scalars = []
        return launch

    # Words.

    cdef int array_of(self, int value) noexcept:
        cdef int at
        for at in range(self.array_count):
            if self.arrays[at] == value:
                return at
        self.arrays[self.array_count] = value
        self.array_count += 1
        return self.array_count - 1

    cdef Operand result(self, int code, int slot) noexcept:
        """Return the latest result, which goes to `slot` if a later instruction needs it there."""
        return Operand(SLOT, code, slot, self.latest, 0, NULL, NULL)

    cdef void keep(self, int instruction, int slot) noexcept:
        self.words[instruction] |= 1 << KEEPS_AT | slot << SLOT_AT

    cdef int emit(self, int opcode, int arity, Operand *operands) except -1:
        cdef int at, start = self.used
        self.words[start] = opcode << OPCODE_AT | arity << ARITY_AT
        self.used += 1
        for at in range(arity):
            self.write_operand(operands[at])
        self.latest = start
        return 0

    cdef int write_operand(self, Operand operand) except -1:
        cdef uint32_t *word = self.words + self.used
        cdef int size = itemsize_of(operand.code), axes, array
        if operand.source == SLOT and operand.offset == self.latest:
            operand.source = LATEST
        word[0] = operand.source << SOURCE_AT | size << SIZE_AT
        self.used += 1
        if operand.code == COMPLEX128:  # only that level's cells can hold one
            self.level = COMPLEX_LEVEL
        if operand.source == SLOT:
            self.keep(operand.offset, operand.index)
            word[0] |= operand.index << SLOT_AT
        elif operand.source == SCALAR:
            self.scalars.append((operand.index, 4 * self.used, size))
            self.used += max(size, 8) // 4
        elif operand.source != LATEST and operand.index != NO_ARRAY:
            array = self.array_of(operand.index)
            word[0] |= array << ARRAY_AT
            self.arrays_read |= 1ULL << array
        if operand.source == STRIDED:
            word[1] = operand.offset
            axes = write_axes(word + 2, operand)
            word[0] |= axes << AXES_AT
            self.used += 2 + 4 * (axes - 1)
        return 0

    cdef int convert(self, Operand *operand, int code, int slot) except -1:
        cdef int by_way_of = WORKING[operand.code], target
        cdef Opcode cast
        while operand.code != code:
            target = code if operand.code == by_way_of else by_way_of
            cast = CASTS[operand.code][target]
            # Dropping an integer's bits takes no work, but it must be loaded with its own size.
            if cast.number or (operand.source != SLOT and itemsize_of(target) < 8):
                self.level = max(self.level, cast.level)
                self.emit(cast.number or COPY, 1, operand)
                operand[0] = self.result(target, slot)
            operand.code = target
        return 0

    cdef void write_record(self, Fold *fold, Order order, bint merges) noexcept:
        cdef uint32_t *header = self.words + self.pass_start
        cdef uint32_t *record = self.words + self.used
        cdef Opcode opcode = FOLDS[fold.row][WORKING[fold.code]]
        cdef int64_t across = self.interpreter.limits.threads // order.lanes
        header[FOLD], header[LENGTH] = self.used, order.length
        header[BLOCKS] = ((order.outputs - 1) // across + 1) * order.segments
        self.used += RECORD_WORDS
        self.level = max(self.level, opcode.level)
        record[NUMBER], record[MERGES] = opcode.number, merges
        record[RESULTS], record[SEGMENTS], record[SPAN] = order.outputs, order.segments, order.span
        record[LANES], record[CHUNK] = order.lanes, order.chunk
        record[APART] = across if fold.by_columns and not merges else 1
        record[PARTS] = self.array_of(SCRATCH) if fold.order.segments > 1 else 0
        record[TARGET] = self.array_of(fold.target) << ARRAY_AT
        record[TARGET] |= itemsize_of(fold.result) << SIZE_AT
        record[ROUNDING] = 1 if fold.result == FLOAT16 else 2 if fold.result == BFLOAT16 else 0
        if record[ROUNDING]:  # a merge has no instruction that would ask for that level
            self.level = max(self.level, CASTS[WORKING[fold.result]][fold.result].level)
        cdef double divisor = fold.order.length - fold.correction
        divisor = min(divisor, 3e38) if fold.order.length > fold.correction else NAN
        cdef float short_divisor = <float>divisor
        if fold.code in (FLOAT64, COMPLEX128):
            memcpy(record + DIVISOR, &divisor, sizeof(double))
        else:
            memcpy(record + DIVISOR, &short_divisor, sizeof(float))


cdef int write_axes(uint32_t *word, Operand place) noexcept:
    """Write the axes of a strided place as GK_LOCATE reads them, and return how many there are."""
    cdef int64_t extent = 1, stride = 0
    cdef int axis, count = 1, shift
    for axis in reversed(range(place.ndim)):
        if place.extents[axis] == 1:
            continue
        if extent == 1:
            extent, stride = place.extents[axis], place.strides[axis]
        elif place.strides[axis] == extent * stride:
            extent *= place.extents[axis]
        else:
            shift = 0
            while 1LL << shift < extent:
                shift += 1
            word[0], word[2], word[3] = extent, shift, stride
            word[1] = (((1LL << shift) - extent) << 32) // extent + 1
            word, count = word + 4, count + 1
            extent, stride = place.extents[axis], place.strides[axis]
    word[0] = stride
    return count
