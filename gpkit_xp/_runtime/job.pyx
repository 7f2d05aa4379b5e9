"""One map or reduction, from its operands to its launch.

Planning is Python and takes tens of microseconds, so a plan is kept under a key that holds all it
may depend on: the expression, the shapes, the strides and the alignment.
"""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from .launch cimport MAX_ARGUMENTS, Geometry, Kernel
from .runtime cimport Queue, Runtime, runtime_of
from .view cimport MAX_NDIM, UINT8, Scalar, View, address_of, make_scalar

from .._spec import folds
from . import trace
from .expression import Request, decode

cdef enum:
    MAX_OPERANDS = 64  # of each kind
    KEY_ROOM = 1024 + (1 + MAX_OUTPUTS + MAX_OPERANDS) * (4 + 16 * MAX_NDIM)

cdef list listeners = trace.listeners
cdef char key_room[KEY_ROOM]


@cython.final
cdef class Launch:
    """One kernel of a plan. It takes the plan's operands at `slots`, then the struct `layout`."""

    cdef Kernel kernel
    cdef Geometry shape
    cdef int slots[MAX_ARGUMENTS]
    cdef int count
    cdef bytes layout

    def __init__(self, Kernel kernel not None, grid, block, slots, bytes layout not None):
        self.kernel = kernel
        self.shape.grid = [grid, 1, 1]
        self.shape.block = [block, 1, 1]
        if len(slots) >= MAX_ARGUMENTS:
            raise ValueError(f"a kernel takes at most {MAX_ARGUMENTS} arguments")
        self.count = len(slots)
        for at, slot in enumerate(slots):
            self.slots[at] = slot
        self.layout = layout


cdef class Plan:
    """How to run a request: launches and the sizes of their scratch, or an overridden `run`."""

    def __init__(self, str name, launches=None, scratch=()):
        self.name = name
        self.launches = None if launches is None else tuple(launches)
        self.scratch = tuple(scratch)

    def run(self, operands):
        """Do the work of a plan that has no launches."""
        raise NotImplementedError

    cdef int start(self, list operands, Queue queue) except -1:
        cdef PyObject *args[MAX_ARGUMENTS]
        cdef Launch launch
        cdef int at
        if self.launches is None:
            self.run(operands)
            return 1
        for launch in self.launches:
            for at in range(launch.count):
                args[at] = <PyObject *>operands[launch.slots[at]]
            args[launch.count] = <PyObject *>launch.layout
            launch.kernel.launch(&launch.shape, args, launch.count + 1, queue)
        return len(self.launches)


# The plan for a reduction whose operand should be stored contiguously, and that be reduced instead.
STORE_FIRST = Plan("store first")


cdef inline char *put(char *at, const void *data, size_t nbytes) noexcept:
    memcpy(at, data, nbytes)
    return at + nbytes


cdef inline char *put_view(char *at, View view, View frame) noexcept:
    at[0] = view.code
    at[1] = address_of(view) & 15
    if view.is_contiguous and view.size == frame.size:
        at[2] = -1
        return at + 3
    at[2] = view.ndim
    return put(at + 3, view.extents, 2 * view.ndim * sizeof(int64_t))


cdef Job new_job(View frame):
    cdef Job job = Job.__new__(Job)
    job.runtime = runtime_of(frame)
    job.frame = frame
    job.outputs = []
    job.inputs = []
    job.scalars = []
    job.fold = -1
    return job


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Job:
    """An expression with its operands. Each `add_` method returns the encoded value."""

    cdef int add_input(self, View view) except -1:
        cdef int at
        for at in range(len(self.inputs)):
            if self.inputs[at] is view:
                return INPUT + at
        assert len(self.inputs) < MAX_OPERANDS
        self.inputs.append(view)
        return INPUT + len(self.inputs) - 1

    cdef int add_scalar(self, Scalar scalar) except -1:
        assert len(self.scalars) < MAX_OPERANDS
        self.scalars.append(scalar)
        return SCALAR + len(self.scalars) - 1

    cdef int add_step(self, int op, int promoted, int code, int a, int b, int c) except -1:
        assert self.step_count < MAX_STEPS
        cdef uint8_t *row = self.steps + 6 * self.step_count
        row[0], row[1], row[2], row[3], row[4], row[5] = op, promoted, code, a, b, c
        self.step_count += 1
        return STEP + self.step_count - 1

    cdef int add_output(self, View view, int value) except -1:
        assert len(self.outputs) < MAX_OUTPUTS
        self.results[len(self.outputs)] = value
        self.outputs.append(view)
        return value

    cdef Plan known_plan(self):
        """Return the plan for this job if there is one already."""
        cdef char *at = key_room
        at[0], at[1], at[2] = len(self.outputs), len(self.inputs), len(self.scalars)
        at[3], at[4], at[5] = self.step_count, self.fold, self.frame.ndim
        at = put(at + 6, self.frame.extents, self.frame.ndim * sizeof(int64_t))
        at = put(at, self.steps, 6 * self.step_count)
        at = put(at, self.results, len(self.outputs))
        if self.fold >= 0:
            at = put(at, &self.axes, sizeof(self.axes))
            at = put(at, &self.correction, sizeof(self.correction))
        for operand in self.outputs:
            at = put_view(at, <View>operand, self.frame)
        for operand in self.inputs:
            at = put_view(at, <View>operand, self.frame)
        for operand in self.scalars:
            at[0] = (<Scalar>operand).code
            at += 1
        self.key = key_room[:at - key_room]
        return <Plan>self.runtime.plans.get(self.key)

    cdef object expression(self):
        return decode(
            bytes([(<View>view).code for view in self.inputs]),
            bytes([(<Scalar>scalar).code for scalar in self.scalars]),
            (<char *>self.steps)[:6 * self.step_count],
            (<char *>self.results)[:len(self.outputs)],
        )

    cdef Plan make_plan(self, bint wait):
        """Plan a job that `known_plan` did not know. This may compile, so hold no lock."""
        request = Request(
            self.expression(),
            self.frame.shape,
            self.outputs,
            self.inputs,
            None if self.fold < 0 else folds.TABLE[self.fold],
            tuple([axis for axis in range(self.frame.ndim) if self.axes >> axis & 1]),
            self.correction,
        )
        cdef Plan plan = self.runtime.plan(request, wait)
        if plan is not None:
            self.runtime.plans.keep(self.key, plan)
        return plan

    cdef int run(self, Plan plan, object name) except -1:
        """Give the outputs their memory, and launch on behalf of function `name`."""
        cdef Runtime runtime = self.runtime
        cdef Queue queue = runtime.current()
        cdef list operands = self.outputs + self.inputs
        cdef int64_t nbytes
        cdef View scratch
        cdef int launched
        for operand in operands:
            runtime.provide((<View>operand).buffer, queue, name)
        for operand in self.scalars:
            operands.append(operand)
        for nbytes in plan.scratch:
            scratch = runtime.reserve(UINT8, 1, &nbytes, name)
            runtime.provide(scratch.buffer, queue, name)
            operands.append(scratch)
        launched = plan.start(operands, queue)
        runtime.launches += launched
        return 0

    cdef int report(self, Plan plan, object reason) except -1:
        """Tell the listeners, if there are any, that the job ran."""
        cdef View view
        cdef int64_t nbytes = 0, distinct
        cdef int axis
        if not listeners:
            return 0
        for view in self.outputs + self.inputs:
            distinct = view.itemsize
            for axis in range(view.ndim):
                distinct *= view.extents[axis] if view.steps[axis] else 1
            nbytes += distinct
        device = str(self.runtime.device)
        ops = tuple([step.op.name for step in self.expression().steps])
        trace.emit(trace.Record("kernel", plan.name, device, nbytes, ops, reason))
        for nbytes in plan.scratch:
            trace.emit(trace.Record("kernel", f"{plan.name} (merge)", device, nbytes))
        return 0


cdef int run_cast(Job job, View target, int value, str name) except -1:
    if target.size == 0:
        return 0
    job.runtime.check()
    job.add_output(target, job.add_step(CAST, target.code, target.code, value, 0, 0))
    cdef Plan plan = job.known_plan()
    if plan is None:
        plan = job.make_plan(True)
    job.run(plan, name)
    return job.report(plan, f"a {name} inside another function")


def copy(View target not None, View source not None):
    """Broadcast and convert `source` into `target`."""
    cdef Job job = new_job(target)
    if not source.same_shape(target):
        source = source.broadcast(target.shape)
    run_cast(job, target, job.add_input(source), "copy")


def fill(View target not None, value):
    """Set every element of `target` to a Python scalar."""
    cdef Job job = new_job(target)
    run_cast(job, target, job.add_scalar(make_scalar(value, target.code)), "fill")
