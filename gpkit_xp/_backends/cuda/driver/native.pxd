from libc.stdint cimport uintptr_t


# Each function returns a status, which is 0 for success.
cdef struct Driver:
    int (*get_context)(uintptr_t *) noexcept nogil
    int (*set_context)(uintptr_t) noexcept nogil
    int (*wait_for_stream)(uintptr_t) noexcept nogil
    int (*wait_for_event)(uintptr_t) noexcept nogil
    int (*record)(uintptr_t, uintptr_t) noexcept nogil
    int (*new_event)(uintptr_t *, unsigned) noexcept nogil
    int (*new_pinned)(char **, size_t, unsigned) noexcept nogil
    int (*copy_up)(uintptr_t, char *, size_t, uintptr_t) noexcept nogil
    int (*copy_down)(char *, uintptr_t, size_t, uintptr_t) noexcept nogil
    int (*get_attributes)(unsigned, int *, unsigned **, char *) noexcept nogil
    int (*launch)(
        uintptr_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, uintptr_t,
        void **, void **,
    ) noexcept nogil

cdef Driver driver


cdef inline uintptr_t enter(uintptr_t context) noexcept nogil:
    # Returns the context to restore, if another one was current: it is its library's device.
    cdef uintptr_t previous = 0
    driver.get_context(&previous)
    if previous == context:
        return 0
    driver.set_context(context)
    return previous


cdef inline void leave(uintptr_t previous) noexcept nogil:
    if previous:
        driver.set_context(previous)
