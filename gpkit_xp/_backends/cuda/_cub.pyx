"""Calls CUB's radix sort. The module exists only where nvcc built it; see cub_sort.h."""

from libc.stdint cimport uint32_t, uintptr_t


cdef extern from "cub_sort.h" nogil:
    ctypedef struct gk_radix_job:
        void *scratch
        size_t scratch_bytes
        const void *keys
        void *sorted_keys
        const uint32_t *tags
        uint32_t *sorted_tags
        uint32_t count
        int key_bytes
        int floats
        int bits
        void *stream

    const char *gk_radix_sort(gk_radix_job *job)


def radix_sort(
    uintptr_t scratch,
    size_t scratch_bytes,
    uintptr_t keys,
    uintptr_t sorted_keys,
    uintptr_t tags,
    uintptr_t sorted_tags,
    uint32_t count,
    int key_bytes,
    bint floats,
    int bits,
    uintptr_t stream,
):
    """Queue a sort or, if `scratch` is 0, only return its size. Failure is a RuntimeError."""
    cdef gk_radix_job job
    cdef const char *error
    job.scratch = <void *>scratch
    job.scratch_bytes = scratch_bytes
    job.keys = <const void *>keys
    job.sorted_keys = <void *>sorted_keys
    job.tags = <const uint32_t *>tags
    job.sorted_tags = <uint32_t *>sorted_tags
    job.count = count
    job.key_bytes = key_bytes
    job.floats = floats
    job.bits = bits
    job.stream = <void *>stream
    with nogil:
        error = gk_radix_sort(&job)
    if error != NULL:
        raise RuntimeError(error.decode("ascii", "replace"))
    return job.scratch_bytes
