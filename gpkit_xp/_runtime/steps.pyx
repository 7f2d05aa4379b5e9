"""What the compiler makes of a graph, in the form that is replayed without Python."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcpy

from .launch cimport MAX_ARGUMENTS, Argument, Kernel, array_argument
from .runtime cimport Queue, Runtime, keep_pace, runtime_of
from .view cimport Scalar, View

from . import trace

cdef enum:
    MAX_JOB_WORDS = 512  # of 8 bytes

cdef int NO_ARRAY = -(1 << 30)
cdef list listeners = trace.listeners


@cython.final
cdef class Numbers:
    """A list of C integers."""

    def __cinit__(self, list numbers):
        self.at = <int *>PyMem_Malloc(len(numbers) * sizeof(int))
        if self.at == NULL:
            raise MemoryError()
        self.count = len(numbers)
        for position, number in enumerate(numbers):
            self.at[position] = number

    def __dealloc__(self):
        PyMem_Free(self.at)


@cython.final
cdef class Launch:
    """One kernel of a step. The arguments are those of `_compiler.drafts.Call`."""

    def __init__(self, Kernel kernel not None, groups, threads, arrays, bytes job, scalars):
        if len(arrays) >= MAX_ARGUMENTS or len(job) > 8 * MAX_JOB_WORDS:
            raise ValueError(f"{kernel.name} has more parameters than a kernel can take")
        self.kernel = kernel
        self.shape.grid = [groups, 1, 1]
        self.shape.block = [threads, 1, 1]
        self.arrays = Numbers([NO_ARRAY if value is None else value for value in arrays])
        self.scalars = Numbers([number for scalar in scalars for number in scalar])
        self.job, self.job_bytes = job, len(job)

    cdef int start(self, Argument *values, Argument *scratch, list scalars, Queue queue) except -1:
        """Launch on the memory of a graph's values. It calls no Python unless it fails."""
        cdef Argument arguments[MAX_ARGUMENTS]
        cdef double job[MAX_JOB_WORDS]
        cdef int *scalar = self.scalars.at
        cdef int at, value
        for at in range(self.arrays.count):
            value = self.arrays.at[at]
            if value == NO_ARRAY:
                arguments[at] = Argument(NULL, 0, NULL, 0)
            else:
                arguments[at] = values[value] if value >= 0 else scratch[~value]
        memcpy(job, PyBytes_AS_STRING(self.job), len(self.job))
        while scalar < self.scalars.at + self.scalars.count:
            memcpy(<char *>job + scalar[1], (<Scalar>scalars[scalar[0]]).data, scalar[2])
            scalar += 3
        arguments[self.arrays.count] = Argument(NULL, 0, <void *>&job[0], self.job_bytes)
        self.kernel.launch(&self.shape, arguments, self.arrays.count + 1, queue)
        self.kernel.backend.launches += 1
        return 0


@cython.final
cdef class Step:
    """Launches that together store some values. `done` are those that no later step needs."""

    def __init__(self, launches, scratch, outputs, inputs, inlined, done, summary):
        assert len(scratch) <= MAX_SCRATCH
        self.launches, self.scratch, self.summary = tuple(launches), tuple(scratch), summary
        self.outputs = Numbers([value for value, _ in outputs])
        self.donors = Numbers([NO_DONOR if donor is None else donor for _, donor in outputs])
        self.inputs, self.inlined, self.done = Numbers(inputs), Numbers(inlined), Numbers(done)

    def run(self, View target not None, source, str what):
        """Run the step of a copy or a fill, outside any graph."""
        cdef Runtime runtime = runtime_of(target)
        cdef Queue queue = runtime.current()
        cdef Argument values[3]
        runtime.check()
        keep_pace(runtime)
        if listeners:
            trace.begin(runtime)
        runtime.use(target.buffer, queue)
        values[0] = values[1] = values[2] = array_argument(target)
        if type(source) is View:
            runtime.use((<View>source).buffer, queue)
            values[1] = array_argument(<View>source)
        for launch in self.launches:
            (<Launch>launch).start(values, NULL, [source], queue)
        if listeners:
            self.report(runtime.device, f"it is {what} inside another function", "")

    cdef int report(self, object device, object reason, object location) except -1:
        """Tell the listeners that the step ran. `reason` is why its graph did."""
        name, nbytes, ops, is_wanted = self.summary
        device = str(device)
        reason = reason if is_wanted else "later kernels need it stored"
        # A fold's merges follow the launch that does the work, and a scan's carries precede it.
        main = len(self.launches) - 1 if name.startswith("cumulative") else 0
        for at in range(len(self.launches)):
            if at == main or not self.scratch:
                moved = nbytes if at == main else 0
                trace.emit(trace.Record("kernel", name, device, moved, ops, reason, location))
            else:
                part = f"{name} ({'carries' if main else 'merge'})"
                trace.emit(trace.Record("kernel", part, device, self.scratch[0], (), "", location))
        return 0


@cython.final
cdef class Plan:
    """What is known of one graph: its steps, or a `draft` of them whose kernels are not built."""
