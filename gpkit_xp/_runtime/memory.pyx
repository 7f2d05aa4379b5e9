"""Buffers, and the pool that recycles their memory."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_SetInterrupt

cdef enum:
    SMALLEST = 512
    STEPS = 8  # size classes per doubling, so rounding wastes an eighth at most
    CLASSES = 64 * STEPS
    NEAR = 8  # how far to look for a block that this queue used last
    RESTING_BLOCKS = 256
    RESTING_BYTES = 64 << 20
    ALWAYS_CACHED = 256 << 20
    LEAST_CLUTTER = 16 << 20
    PLENTIFUL = 16  # memory is, while the pool has less than one part in this many of the limit


cdef inline int size_class_of(Py_ssize_t nbytes, Py_ssize_t *rounded) noexcept:
    cdef int doublings = 0
    cdef Py_ssize_t steps = (max(nbytes, 1) + SMALLEST - 1) // SMALLEST
    while steps > 2 * STEPS:
        steps = (steps + 1) // 2
        doublings += 1
    rounded[0] = (steps * SMALLEST) << doublings
    return doublings * STEPS + steps


cdef Py_ssize_t block_bytes(Py_ssize_t nbytes) noexcept:
    """Return the size of the block that a pool takes for `nbytes`."""
    cdef Py_ssize_t rounded
    size_class_of(nbytes, &rounded)
    return rounded


@cython.final
@cython.no_gc
cdef class Block:
    """One allocation of the device."""


@cython.no_gc
cdef class Work:
    """What a buffer knows of the work that will fill it."""

    cdef void retire(self) noexcept:
        """Leave the graph, though the call that recorded it may still hold it."""


@cython.final
@cython.no_gc
@cython.freelist(512)
cdef class Buffer:
    """The memory behind some arrays. It returns to its pool when the last of them dies."""

    def __dealloc__(self):
        if self.pending is not None:
            self.pending.retire()
        if self.is_held_by_pending:
            self.pool.held_by_pending -= self.nbytes
            self.pool.excused = min(self.pool.excused, self.pool.held_by_pending)
        if self.block is None or self.borrows:
            return
        try:
            if self.block.foreign:
                self.pool.backend.release_foreign(self.block.handle, self.block.queue)
            else:
                self.pool.give(self.block)
        except KeyboardInterrupt:
            PyErr_SetInterrupt()  # a destructor cannot raise it, so it is delivered again

    cdef void recount(self) noexcept:
        """Bring the pool's totals up to date, after a change to its views, work or block."""
        cdef bint is_promised = self.holders and self.block is None and self.pending is not None
        cdef bint is_held = (
            not (self.holders or self.pins) and self.block is not None and has_links(&self.readers)
        )
        if is_promised != self.is_promised:
            self.is_promised = is_promised
            self.pool.promised += self.nbytes if is_promised else -self.nbytes
            self.pool.promised_peak = max(self.pool.promised_peak, self.pool.promised)
        if is_held != self.is_held_by_pending:
            self.is_held_by_pending = is_held
            self.pool.held_by_pending += self.nbytes if is_held else -self.nbytes
            self.pool.excused = min(self.pool.excused, self.pool.held_by_pending)

    @property
    def address(self):
        return 0 if self.block is None else self.block.address

    @property
    def handle(self):
        return self.block.handle

    def __getbuffer__(self, Py_buffer *view, int flags):
        if self.pool.backend.kind != "cpu":
            raise BufferError("this memory is not on the host")
        PyBuffer_FillInfo(view, self, <void *>self.block.address, self.nbytes, 0, flags)


@cython.final
cdef class Pool:
    """Keeps freed blocks by size class: the driver takes as long to allocate as to launch.

    Its state changes only between calls into Python, so the GIL is its lock.
    """

    def __init__(self, backend, Py_ssize_t capacity, bint caching):
        self.backend = backend
        self.capacity = self.limit = capacity
        self.caching = caching
        self.free = [[] for _ in range(CLASSES)]
        self.resting = []

    cdef Buffer reserve(self, Py_ssize_t nbytes):
        """Return a buffer that has no memory yet."""
        cdef Buffer buffer = Buffer.__new__(Buffer)
        buffer.pool = self
        buffer.nbytes = nbytes
        buffer.code = -1
        clear_link(&buffer.readers)
        return buffer

    def adopt(self, size_t address, Py_ssize_t nbytes, owner):
        """Return a buffer over another library's memory, which `owner` keeps alive."""
        cdef Buffer buffer = self.reserve(nbytes)
        cdef Block block = Block.__new__(Block)
        block.address = address
        block.handle = owner
        block.nbytes = nbytes
        block.queue = self.backend.queue
        buffer.block = block
        buffer.shared = buffer.exposed = block.foreign = True
        return buffer

    cdef Block take(self, Py_ssize_t nbytes, object queue):
        """Return a block of at least `nbytes`, or None if the device cannot give one."""
        cdef Py_ssize_t rounded
        cdef int size_class
        cdef Block block = None
        if nbytes > self.limit - self.in_use:
            return None
        if self.caching:
            size_class = size_class_of(nbytes, &rounded)
            if rounded <= self.limit - self.in_use:
                block = self._reuse(size_class, queue)
                if block is None and (
                    len(self.resting) > RESTING_BLOCKS or self.resting_bytes > RESTING_BYTES
                ):
                    self.reclaim()
                    block = self._reuse(size_class, queue)
                if block is None and self._is_cluttered(rounded):
                    block = self._take_larger(size_class, rounded, queue)
                if block is None:
                    block = self._allocate(rounded, size_class)
        if block is None:
            block = self._allocate(max(nbytes, 1), -1)
        if block is None:
            self.trim()
            block = self._allocate(max(nbytes, 1), -1)
        if block is not None:
            self.in_use += block.nbytes
            self.peak = max(self.peak, self.in_use)
        return block

    cdef Block _reuse(self, int size_class, object queue):
        cdef list blocks = <list>self.free[size_class]
        cdef Py_ssize_t last = len(blocks) - 1, at = 0
        cdef Block block
        if last < 0:
            return None
        for at in range(last, max(last - NEAR, -1), -1):
            if (<Block>blocks[at]).queue is queue:
                break
        block = <Block>blocks.pop(at)
        self.cached -= block.nbytes
        return block

    cdef bint _is_cluttered(self, Py_ssize_t nbytes) noexcept:
        """Whether sizes keep changing, as when arrays shrink, and memory is plentiful."""
        if self.in_use + self.cached + 2 * nbytes > self.limit // PLENTIFUL:
            return False
        return self.cached > max(self.peak, LEAST_CLUTTER)

    cdef Block _take_larger(self, int size_class, Py_ssize_t nbytes, object queue):
        """Return a block of up to the next power of two, which then serves all sizes below that."""
        cdef Block block = None
        while block is None and nbytes & (nbytes - 1):
            size_class = size_class_of(nbytes + 1, &nbytes)
            block = self._reuse(size_class, queue)
        return self._allocate(nbytes, size_class) if block is None else block

    cdef Block _allocate(self, Py_ssize_t nbytes, int size_class):
        # Sizes that do not recur must not fill the device with blocks that nobody asks for.
        cdef Py_ssize_t plenty = min(4 * self.peak, self.limit // PLENTIFUL)
        if self.cached and (
            self.cached > max(2 * self.peak, plenty, ALWAYS_CACHED)
            or self.in_use + self.cached + nbytes > self.limit
        ):
            self.trim()
        cdef Block block = Block.__new__(Block)
        try:
            block.address, block.handle = self.backend.allocate(nbytes)
        except MemoryError:
            return None
        block.nbytes = nbytes
        block.size_class = size_class
        return block

    cdef int give(self, Block block) except -1:
        self.in_use -= block.nbytes
        if not self.caching:
            return 0  # its handle owns the memory
        if block.exported:
            # Another library's stream may still be at work on it.
            self.resting.append(block)
            self.resting_bytes += block.nbytes
        elif block.size_class < 0:
            self.backend.release(block.address, block.handle)
            return 0
        else:
            (<list>self.free[block.size_class]).append(block)
        self.cached += block.nbytes
        return 0

    def reclaim(self):
        """Make the blocks that were once exported reusable. If there are any, this waits."""
        cdef Block block
        cdef list blocks = self.resting
        if not blocks:
            return
        self.resting = []
        self.resting_bytes = 0
        try:
            self.backend.wait()
        finally:
            for block in blocks:
                self.cached -= block.nbytes
                self.in_use += block.nbytes
                block.exported = False
                self.give(block)

    def trim(self):
        """Give every unused block back to the device."""
        cdef Block block
        cdef list blocks
        self.reclaim()
        for blocks in self.free:
            while blocks:
                block = blocks.pop()
                self.cached -= block.nbytes
                self.backend.release(block.address, block.handle)
