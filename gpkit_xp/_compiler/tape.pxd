cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from .._runtime.launch cimport Kernel
from .._runtime.runtime cimport Runtime
from .._runtime.steps cimport Launch, Plan
from .fold_order cimport Limits, Order

cdef enum:
    MOST_WORDS = 1024
    MOST_ARRAYS = 32
    SLOTS = 12
    FEWEST_RUNS_PER_REMINDER = 8  # of a graph whose kernels are queued
    TEMPORARIES = 3  # the first slots, which hold the converted operands of one op
    STATE_BYTES = 48  # of any fold
    SCRATCH = -1
    NO_ARRAY = -2
    MOST_ELEMENTS = 0x7f000000  # of an array or a pass

cdef enum Source:
    LATEST, SLOT, SCALAR, DENSE, STRIDED


# Where an instruction finds an operand, or the elements that it writes.
cdef struct Operand:
    Source source
    int code
    int index  # the slot, the scalar's position, or the value of the graph
    int64_t offset  # of a slot, the instruction whose result it is
    int ndim
    const int64_t *extents
    const int64_t *strides


cdef struct Fold:
    int row, code, result  # `code` is the dtype of its elements
    int target  # a value of the graph
    double correction
    Order order
    bint by_columns


@cython.final
cdef class Interpreter:
    cdef readonly object tuning
    cdef readonly list kernels
    cdef Limits limits
    cdef bint enabled
    cdef int most_arrays, most_words, most_groups
    cdef int64_t most_shared_points, points_per_call
    cdef int64_t calls_worth_compiling, calls_worth_planning_first

    cdef Kernel kernel_for(self, int level)
    cdef bint is_urgent(self, int64_t points) noexcept
    cdef int64_t runs_worth_compiling(self, int64_t calls, int64_t points) noexcept


@cython.final
@cython.no_gc
cdef class TapeWriter:
    cdef Interpreter interpreter
    cdef uint32_t words[MOST_WORDS]
    cdef int used, pass_start, latest  # places among the words
    cdef int passes, level
    cdef int64_t groups
    cdef int arrays[MOST_ARRAYS]
    cdef int array_count
    cdef uint64_t arrays_read  # by the open pass
    cdef list scalars

    cdef bint has_room(self, int places, int ndim, int arrays) noexcept
    cdef bint has_read(self, int value) noexcept
    cdef void rename(self, int value, int new_value) noexcept
    cdef void open_pass(self, int64_t points) noexcept
    cdef void close_pass(self) noexcept
    cdef int apply(self, int row, int promoted, int result, Operand *operands) except -1
    cdef int iota(self) except -1
    cdef int put(self, Operand place) except -1
    cdef int lookup(self, Operand place, int count, Operand *indices, int64_t *indexed) except -1
    cdef void store(self, int instruction, int value, int code) noexcept
    cdef int fold(self, Fold *fold, Operand points) except -1
    cdef int merge(self, Fold *fold) except -1
    cdef Launch launch(self)

    cdef int array_of(self, int value) noexcept
    cdef Operand result(self, int code, int slot) noexcept
    cdef void keep(self, int instruction, int slot) noexcept
    cdef int emit(self, int opcode, int arity, Operand *operands) except -1
    cdef int write_operand(self, Operand operand) except -1
    cdef int convert(self, Operand *operand, int code, int slot) except -1
    cdef void write_record(self, Fold *fold, Order order, bint merges) noexcept


cdef Interpreter interpreter_of(Runtime runtime)
cdef TapeWriter new_writer(Interpreter interpreter)
cdef bint can_apply(int row, int promoted) noexcept
cpdef bint count_run(Runtime runtime, Plan plan, int64_t calls, int64_t points) except -1
