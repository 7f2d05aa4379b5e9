from libc.stdint cimport uintptr_t

from ...._runtime.launch cimport Geometry


cdef struct LaunchAttribute:  # CUlaunchAttribute
    int name
    int padding
    int value[16]


cdef struct LaunchConfig:  # CUlaunchConfig
    Geometry shape
    uintptr_t stream
    LaunchAttribute *attributes
    unsigned attribute_count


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
    int (*launch)(LaunchConfig *, uintptr_t, void **, void **) noexcept nogil

cdef Driver driver
cdef uintptr_t first_context  # of GPU 0, once it is made

cdef enum:
    UNCHANGED = 1  # no context has this address


cdef inline uintptr_t enter(uintptr_t context) noexcept nogil:
    # Returns what `leave` must restore: to other libraries, the current context is their device.
    cdef uintptr_t previous = 0
    driver.get_context(&previous)
    if previous == context:
        return UNCHANGED
    driver.set_context(context)
    # With no context they use GPU 0, so that one may stay, and later calls need not switch.
    return UNCHANGED if not previous and context == first_context else previous


cdef inline void leave(uintptr_t previous) noexcept nogil:
    if previous != UNCHANGED:
        driver.set_context(previous)
