from .._runtime.memory cimport Buffer, Pool


cdef int note_export(Buffer buffer) except -1
cdef int forget_export(Buffer buffer) except -1
cdef Buffer exported_around(Pool pool, size_t address, Py_ssize_t nbytes)
cdef int note_import(Buffer buffer) except -1
cdef bint has_alias(Buffer buffer) except -1


cdef inline bint buffers_overlap(Buffer a, Buffer b) noexcept:
    if a.pool is not b.pool or a.block is None or b.block is None:
        return False
    cdef size_t first = a.block.address, second = b.block.address
    return first < second + b.nbytes and second < first + a.nbytes
