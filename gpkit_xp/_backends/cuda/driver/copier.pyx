"""Copies to and from the host.

The bus is several times as fast as one core's `memcpy`, and a download also pays a page fault for
each new page. So in a large copy several threads each move chunks through a lane of two pinned
slots, filling or draining one while the other is on the bus.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy

from .native cimport driver, enter, leave


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t *, void *, void *(*)(void *) noexcept nogil, void *)


cdef extern from * nogil:
    size_t fetch_and_add "__sync_fetch_and_add"(size_t *, size_t)


cdef enum:
    SLOT = 2 << 20  # a huge page, so that no two threads fault on the same one
    LANES = 8
    WITHOUT_TIMING = 2  # a flag of cuEventCreate
    MEMORY_TYPE = 2  # of CUpointer_attribute


cdef bint is_pinned(char *address) noexcept nogil:
    cdef int attribute = MEMORY_TYPE
    cdef unsigned memory_type = 0
    cdef unsigned *result = &memory_type
    driver.get_attributes(1, &attribute, &result, address)
    return memory_type != 0


cdef struct Copy:
    uintptr_t context, stream, device
    char *host
    size_t nbytes
    bint upward
    size_t chunk
    size_t taken  # chunks that some thread has begun


cdef struct Lane:
    char *slots
    uintptr_t events[2]  # each follows the last copy that used its slot
    Copy *copy
    int status
    # Each lane but the first has a thread, for good. These locks serve it as semaphores.
    bint has_thread
    PyThread_type_lock start, done


cdef size_t next_chunk(Copy *copy, size_t *start) noexcept nogil:
    """Claim a chunk and return its size, or 0 at the end. Chunks are aligned on the host."""
    cdef size_t skew = <uintptr_t>copy.host % copy.chunk
    cdef size_t end = (fetch_and_add(&copy.taken, 1) + 1) * copy.chunk - skew
    start[0] = end - min(end, copy.chunk)
    return min(end, copy.nbytes) - start[0] if start[0] < copy.nbytes else 0


cdef int send_chunks(Lane *lane) noexcept nogil:
    cdef Copy *copy = lane.copy
    cdef size_t start, size = next_chunk(copy, &start)
    cdef int turn = 0, status = 0
    while size and not status:
        status = driver.wait_for_event(lane.events[turn])
        if not status:
            memcpy(lane.slots + turn * SLOT, copy.host + start, size)
            status = (
                driver.copy_up(copy.device + start, lane.slots + turn * SLOT, size, copy.stream)
                or driver.record(lane.events[turn], copy.stream)
            )
        turn = 1 - turn
        size = next_chunk(copy, &start)
    return status


cdef int fetch_chunks(Lane *lane) noexcept nogil:
    cdef Copy *copy = lane.copy
    cdef size_t start, size, earlier_start = 0, earlier_size = 0
    cdef int turn = 0, status = 0
    while not status:
        size = next_chunk(copy, &start)
        if size:
            slot = lane.slots + turn * SLOT
            status = (
                driver.wait_for_event(lane.events[turn])  # an upload on another stream may need it
                or driver.copy_down(slot, copy.device + start, size, copy.stream)
                or driver.record(lane.events[turn], copy.stream)
            )
        turn = 1 - turn
        if earlier_size and not status:
            status = driver.wait_for_event(lane.events[turn])
            memcpy(copy.host + earlier_start, lane.slots + turn * SLOT, earlier_size)
        if not size:
            break
        earlier_start, earlier_size = start, size
    return status


cdef void work(Lane *lane) noexcept nogil:
    lane.status = send_chunks(lane) if lane.copy.upward else fetch_chunks(lane)


cdef void *serve(void *argument) noexcept nogil:
    cdef Lane *lane = <Lane *>argument
    while PyThread_acquire_lock(lane.start, WAIT_LOCK):
        enter(lane.copy.context)
        work(lane)
        PyThread_release_lock(lane.done)
    return NULL


cdef bint prepare(Lane *lane, bint needs_thread) noexcept nogil:
    """Make what `lane` lacks, and return whether it is complete."""
    cdef pthread_t thread
    cdef int turn
    for turn in range(2):
        if not lane.events[turn] and driver.new_event(&lane.events[turn], WITHOUT_TIMING):
            return False
    if lane.slots == NULL and driver.new_pinned(&lane.slots, 2 * SLOT, 0):
        return False
    if needs_thread and not lane.has_thread:
        lane.has_thread = not pthread_create(&thread, NULL, serve, lane)
    return lane.has_thread or not needs_thread


cdef int copy_directly(Copy *copy) noexcept nogil:
    if not copy.upward:
        return (
            driver.copy_down(copy.host, copy.device, copy.nbytes, copy.stream)
            or driver.wait_for_stream(copy.stream)
        )
    cdef int status = driver.copy_up(copy.device, copy.host, copy.nbytes, copy.stream)
    # The driver has taken its own copy of ordinary memory by now, but reads pinned memory late.
    if not status and is_pinned(copy.host):
        return driver.wait_for_stream(copy.stream)
    return status


cdef PyThread_type_lock new_lock(bint held) except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError()
    if held:
        PyThread_acquire_lock(lock, WAIT_LOCK)
    return lock


cdef list copiers = []  # their threads never end, so they must not either


@cython.final
cdef class Copier:
    """Copies between the host and one context. It pins memory as it needs it, and keeps that."""

    cdef uintptr_t context
    cdef Lane lanes[LANES]
    cdef char *small
    cdef PyThread_type_lock lanes_lock, small_lock
    cdef size_t threads
    # The fields of `TransferTuning`, which are needed without the GIL.
    cdef size_t thread_share, least_chunk, small_download

    def __cinit__(self, uintptr_t context, size_t cores, tuning):
        self.context = context
        self.thread_share = tuning.thread_share
        self.least_chunk = tuning.least_chunk
        self.small_download = tuning.small_download
        self.threads = min(cores, <size_t>LANES)
        self.lanes_lock, self.small_lock = new_lock(False), new_lock(False)
        for at in range(LANES):
            self.lanes[at].start, self.lanes[at].done = new_lock(True), new_lock(True)
        copiers.append(self)

    def upload(self, uintptr_t target, source, uintptr_t stream):
        """Queue a copy of the contiguous `source`, which may change at once. Return a status."""
        return self.run(source, target, stream, True)

    def download(self, target, uintptr_t source, uintptr_t stream):
        """Fill the contiguous `target` after the work on `stream`, and wait. Return a status."""
        return self.run(target, source, stream, False)

    cdef int run(self, object array, uintptr_t device, uintptr_t stream, bint upward) except -1:
        cdef Py_buffer host
        cdef Copy copy
        cdef uintptr_t previous
        cdef int status
        PyObject_GetBuffer(array, &host, PyBUF_SIMPLE if upward else PyBUF_WRITABLE)
        copy = Copy(self.context, stream, device, <char *>host.buf, host.len, upward, SLOT, 0)
        with nogil:
            previous = enter(self.context)
            status = self.route(&copy)
            leave(previous)
        PyBuffer_Release(&host)
        return status

    cdef int route(self, Copy *copy) noexcept nogil:
        cdef int status = 0
        if copy.upward:
            if copy.nbytes < self.thread_share or is_pinned(copy.host):
                return copy_directly(copy)
        elif copy.nbytes <= self.small_download:
            if not PyThread_acquire_lock(self.small_lock, NOWAIT_LOCK):
                return copy_directly(copy)
            status = self.fetch_small(copy)
            PyThread_release_lock(self.small_lock)
            return status
        else:
            status = driver.wait_for_stream(copy.stream)  # rather than have every thread spin
        if not status:
            PyThread_acquire_lock(self.lanes_lock, WAIT_LOCK)
            status = self.copy_in_lanes(copy)
            PyThread_release_lock(self.lanes_lock)
        return status

    cdef int fetch_small(self, Copy *copy) noexcept nogil:
        if self.small == NULL and driver.new_pinned(&self.small, self.small_download, 0):
            return copy_directly(copy)
        cdef int status = (
            driver.copy_down(self.small, copy.device, copy.nbytes, copy.stream)
            or driver.wait_for_stream(copy.stream)
        )
        memcpy(copy.host, self.small, copy.nbytes)
        return status

    cdef int copy_in_lanes(self, Copy *copy) noexcept nogil:
        cdef size_t wanted = min(self.threads, 1 + copy.nbytes // self.thread_share)
        cdef size_t count = 0, at
        while copy.chunk > self.least_chunk and copy.chunk * 4 * wanted > copy.nbytes:
            copy.chunk //= 2
        # Where pinned memory or threads run out, fewer lanes will do.
        while count < wanted and prepare(&self.lanes[count], count > 0):
            self.lanes[count].copy = copy
            if count:
                PyThread_release_lock(self.lanes[count].start)
            count += 1
        if not count:
            return copy_directly(copy)
        work(&self.lanes[0])
        cdef int status = self.lanes[0].status
        for at in range(1, count):
            # A thread that has not woken yet is not waited for: its work is done.
            if not PyThread_acquire_lock(self.lanes[at].start, NOWAIT_LOCK):
                PyThread_acquire_lock(self.lanes[at].done, WAIT_LOCK)
                status = status or self.lanes[at].status
        return status
