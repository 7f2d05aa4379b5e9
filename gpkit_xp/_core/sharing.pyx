"""When another library may touch a buffer. Work on such memory never waits."""

cimport cython

from .._runtime.memory cimport Buffer, has_links
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport PINNED, SHOWN, View
from .flushing cimport compute, run_readers, run_work

cdef enum:
    # Taking a buffer back waits for the device, which one call between two exports does not repay.
    USES_TO_TAKE_BACK = 4


cdef int share(Buffer buffer, str reason) except -1:
    """Store `buffer` and its readers, because another library is about to see its memory."""
    while buffer.pending is not None or has_links(&buffer.readers):
        compute(buffer, f"it {reason}")
        run_readers(buffer, f"an array that it reads {reason}")
    buffer.shared = not buffer.exclusive
    buffer.has_range = False
    buffer.uses_since_export = 0
    buffer.block.exported = True
    return 0


cdef int note_use(Buffer buffer) except -1:
    """Count a use of a shared buffer. It is ours again once no library can reach it any more."""
    if buffer.exposed or buffer.exports:
        return 0
    buffer.uses_since_export += 1
    if buffer.uses_since_export >= USES_TO_TAKE_BACK:
        buffer.pool.backend.wait()  # for what a consumer has queued, on any stream
        if buffer.uses_since_export >= USES_TO_TAKE_BACK and buffer.pending is None:
            buffer.shared = buffer.block.exported = False
    return 0


@cython.final
@cython.no_gc
cdef class Lease:
    """Shares the memory of a view with another library for as long as this object lives."""

    cdef readonly View view

    def __cinit__(self, View view not None):
        share(view.buffer, "is exported")
        self.view = view.copy(PINNED)
        view.buffer.exports += 1

    def __dealloc__(self):
        if self.view is not None:
            self.view.buffer.exports -= 1


@cython.final
cdef class Exclusive:
    """A block in which no other library touches some views, so that work on them may wait."""

    cdef list views
    cdef int depth

    def __cinit__(self, list views):
        self.views = [(<View?>view).copy(SHOWN) for view in views]

    def __enter__(self):
        cdef View view, other
        for view in self.views:
            for other in self.views:
                if other.buffer is not view.buffer and may_alias(view.buffer, other.buffer):
                    raise ValueError(
                        "exclusive: two of the arrays were imported one by one, but share memory; "
                        "import it once and take views of that array"
                    )
        self.views = [view for view in self.views if view.buffer.shared or view.buffer.exclusive]
        for view in self.views:
            view.buffer.exclusive += 1
            view.buffer.shared = False
        self.depth += 1

    def __exit__(self, *exception):
        cdef View view
        cdef list buffers = []
        if self.depth == 0:
            raise RuntimeError("exclusive: the block that is left was not entered")
        self.depth -= 1
        for view in self.views:
            view.buffer.exclusive -= 1
            view.buffer.shared = not view.buffer.exclusive
            if view.buffer.shared:
                buffers.append(view.buffer)
        for pool in {(<Buffer>buffer).pool for buffer in buffers}:
            together = [buffer for buffer in buffers if (<Buffer>buffer).pool is pool]
            run_work(<Runtime>(<Buffer>together[0]).pool.backend, together, LEFT)
        for buffer in buffers:
            share(<Buffer>buffer, "is shared again")


cdef str LEFT = "it is shared again"


cdef bint may_alias(Buffer a, Buffer b) noexcept:
    if a.block is None or b.block is None or not (a.block.foreign or b.block.foreign):
        return False
    if a.pool is not b.pool:
        return False
    cdef size_t first = a.block.address, second = b.block.address
    return first < second + b.nbytes and second < first + a.nbytes
