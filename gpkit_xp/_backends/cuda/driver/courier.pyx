"""Downloads of a few bytes by `csrc/cuda/courier.h`, which is quicker than the driver's copy."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from ...._runtime.launch cimport Argument, Geometry, Kernel, array_argument
from ...._runtime.runtime cimport Queue, keep_pace
from ...._runtime.view cimport View
from .native cimport driver, enter, leave

cdef enum:
    # Looks at a word, for some tens of microseconds. Then the driver waits, and sees a fault too.
    MOST_LOOKS = 100_000


@cython.final
cdef class Courier:
    """Serves one download at a time. `words` is pinned memory, twice the size of the largest."""

    cdef Kernel kernel
    cdef uintptr_t context
    cdef uint64_t *words
    cdef unsigned threads
    cdef bint is_busy

    def __cinit__(self, Kernel kernel not None, uintptr_t context, uintptr_t words):
        self.kernel, self.context, self.words = kernel, context, <uint64_t *>words
        self.threads = kernel.backend.group_size

    def download(self, target, View source not None):
        """Do what `Copier.download` does, or return None if another thread has the courier."""
        cdef Py_buffer host
        cdef Queue queue = self.kernel.backend.current()
        cdef int status
        keep_pace(self.kernel.backend)
        if self.is_busy:
            return None
        PyObject_GetBuffer(target, &host, PyBUF_WRITABLE)
        self.is_busy = True
        try:
            self.send(source, host.len, queue)
            with nogil:
                status = self.receive(<char *>host.buf, host.len, queue.handle)
            return status
        finally:
            self.is_busy = False
            PyBuffer_Release(&host)

    cdef int send(self, View source, int64_t nbytes, Queue queue) except -1:
        cdef unsigned count = (nbytes + 3) // 4
        cdef Geometry shape
        cdef Argument arguments[3]
        shape.grid = [(count + self.threads - 1) // self.threads, 1, 1]
        shape.block = [self.threads, 1, 1]
        shape.shared = 0
        arguments[0] = Argument(NULL, 0, &self.words, sizeof(self.words))
        arguments[1] = array_argument(source)
        arguments[2] = Argument(NULL, 0, &nbytes, sizeof(nbytes))
        memset(self.words, 0, count * sizeof(uint64_t))
        return self.kernel.launch(&shape, arguments, 3, queue)

    cdef int receive(self, char *target, int64_t nbytes, uintptr_t stream) noexcept nogil:
        cdef volatile uint64_t *words = self.words
        cdef int64_t at, looks = 0
        cdef uint32_t four
        cdef int status
        for at in range((nbytes + 3) // 4):
            while not words[at] and looks < MOST_LOOKS:
                looks += 1
            if not words[at]:
                previous = enter(self.context)
                status = driver.wait_for_stream(stream)
                leave(previous)
                if status:
                    return status
            four = <uint32_t>words[at]
            memcpy(target + 4 * at, &four, min(4, nbytes - 4 * at))
        return 0
