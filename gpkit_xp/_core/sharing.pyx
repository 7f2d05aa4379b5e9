"""When another library may touch a buffer. Work on such memory waits only under a promise."""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport llabs

from .._runtime.memory cimport Buffer, has_links
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport MAX_NDIM, SHOWN, View
from .addresses cimport (
    buffers_overlap,
    exported_around,
    forget_export,
    has_alias,
    note_export,
    note_import,
)
from .flushing cimport compute, run_readers, run_work

cdef list promises = []  # those of all the `Exclusive` blocks that have been entered


cdef int settle(Buffer buffer, str reason) except -1:
    """Store `buffer` and the work that reads it."""
    while buffer.pending is not None or has_links(&buffer.readers):
        compute(buffer, f"it {reason}")
        run_readers(buffer, f"an array that it reads {reason}")
    return 0


cdef int share(Buffer buffer) except -1:
    """Get `buffer` ready for another library to see its memory."""
    settle(buffer, "is exported")
    buffer.shared = buffer.block.exported = True
    buffer.has_range, buffer.memo = False, None
    buffer.times_shared += 1
    return note_export(buffer)


cdef int take_back(Buffer buffer) except -1:
    """Make a shared buffer ours alone, if no other library can reach it any more."""
    if buffer.exposed or buffer.leases or buffer.pending is not None:
        return 0
    cdef Runtime runtime = <Runtime>buffer.pool.backend
    times_shared = buffer.times_shared
    # A consumer may have work queued on any stream. Every later use of the memory follows this one.
    runtime.use(buffer, runtime.current())
    runtime.follow_device(runtime.current())
    if buffer.times_shared == times_shared and buffer.pending is None:  # other threads may have run
        buffer.shared = buffer.block.exported = False
        forget_export(buffer)
    return 0


def import_buffer(Runtime backend not None, size_t address, Py_ssize_t nbytes, int itemsize, owner):
    """Return a buffer that holds these bytes of another library, which `owner` keeps alive.

    Memory that we exported comes back as the buffer that it was. Otherwise each round trip would
    keep the one before it alive.
    """
    cdef Promise promise
    cdef Buffer buffer = exported_around(backend.pool, address, nbytes)
    if buffer is not None and (address - buffer.block.address) % itemsize == 0:
        compute(buffer, "it is imported")
        backend.use(buffer, backend.current())  # the producer has ordered this queue
        return buffer
    buffer = backend.pool.adopt(address, nbytes, owner)
    if backend.fuses:
        note_import(buffer)
        for promise in list(promises):
            if buffers_overlap(buffer, promise.view.buffer):
                promise.holds = False
                settle(promise.view.buffer, "is imported again")
    return buffer


@cython.final
@cython.no_gc
cdef class Lease:
    """Shares the memory of a view with another library for as long as this object lives."""

    cdef readonly View view

    def __cinit__(self, View view not None):
        self.view = view.copy(SHOWN)
        view.buffer.leases += 1
        share(view.buffer)

    def __dealloc__(self):
        if self.view is not None:
            self.view.buffer.leases -= 1


@cython.final
cdef class Promise:
    """That no other library touches the elements of a view."""

    cdef View view
    cdef bint holds  # not if we reach them through another buffer too
    # Its bytes, as axes in the order of falling stride. Axes that continue each other are one.
    cdef int ndim
    cdef int64_t start
    cdef int64_t strides[MAX_NDIM + 1]
    cdef int64_t extents[MAX_NDIM + 1]

    def __cinit__(self, View view not None):
        self.view = view.copy(SHOWN)
        self.start = first_byte(view)
        axes = [(1, view.itemsize)]
        for step, extent in sorted(zip(map(abs, view.strides), view.shape)):
            if step == 0 or extent == 1:
                continue
            inner_stride, inner_extent = axes[-1]
            if step * view.itemsize == inner_stride * inner_extent:
                axes[-1] = inner_stride, inner_extent * extent
            else:
                axes.append((step * view.itemsize, extent))
        self.ndim = len(axes)
        for at, (stride, extent) in enumerate(reversed(axes)):
            self.strides[at], self.extents[at] = stride, extent

    cdef bint covers(self, View view) noexcept:
        """Whether all bytes of `view` are surely among ours.

        It writes the start and each stride of `view` as steps along our axes, and adds them up.
        """
        cdef int64_t[MAX_NDIM + 1] strides, reaches
        cdef int64_t start = first_byte(view) - self.start, last
        cdef int axis, ours
        if start < 0:
            return False
        for axis in range(view.ndim):
            strides[axis] = llabs(view.steps[axis]) * view.itemsize
            reaches[axis] = view.extents[axis] - 1
        strides[view.ndim], reaches[view.ndim] = 1, view.itemsize - 1
        for ours in range(self.ndim):
            last = start // self.strides[ours]
            start %= self.strides[ours]
            for axis in range(view.ndim + 1):
                last += reaches[axis] * (strides[axis] // self.strides[ours])
                strides[axis] %= self.strides[ours]
            if last >= self.extents[ours]:
                return False
        return True


cdef int64_t first_byte(View view) noexcept:
    """Return the least offset of `view` in its buffer."""
    cdef int64_t offset = view.offset
    cdef int axis
    for axis in range(view.ndim):
        offset += min(view.steps[axis], 0) * (view.extents[axis] - 1) * view.itemsize
    return offset


cdef bint is_promised(View view) noexcept:
    cdef Promise promise
    for promise in promises:
        if promise.view.buffer is view.buffer and promise.holds and promise.covers(view):
            return True
    return False


@cython.final
cdef class Exclusive:
    """A `with` block in which no other library touches some views, so work on them may wait."""

    cdef list promises
    cdef int depth

    def __cinit__(self, list views):
        self.promises = [Promise(view) for view in views if view.size]

    def __enter__(self):
        cdef Promise promise
        for promise in self.promises:
            promise.holds = not has_alias(promise.view.buffer)
        promises.extend(self.promises)
        self.depth += 1

    def __exit__(self, *exception):
        if self.depth == 0:
            raise RuntimeError("exclusive: the block that is left was not entered")
        self.depth -= 1
        for promise in self.promises:
            promises.remove(promise)
        try:
            self.settle_all()
        except KeyboardInterrupt:
            self.settle_all()  # the other library must find its values all the same
            raise

    cdef int settle_all(self) except -1:
        cdef dict by_device = {}
        cdef Promise promise
        for promise in self.promises:
            if promise.view.buffer.shared:
                by_device.setdefault(promise.view.backend, []).append(promise.view.buffer)
        # The writes go first, and together, so that they may share kernels.
        for runtime, buffers in by_device.items():
            run_work(<Runtime>runtime, buffers, "it is shared again")
        for buffers in by_device.values():
            for buffer in buffers:
                settle(<Buffer>buffer, "is shared again")
        return 0
