cimport cython


# A link of a circular list. The list's head is a link with no owner.
cdef struct Link:
    Link *before
    Link *after
    void *owner


cdef inline void clear_link(Link *link) noexcept:
    link.before = link.after = link


cdef inline void append_link(Link *head, Link *link, void *owner) noexcept:
    link.owner = owner
    link.before = head.before
    link.after = head
    head.before.after = link
    head.before = link


cdef inline void remove_link(Link *link) noexcept:
    link.before.after = link.after
    link.after.before = link.before
    clear_link(link)


cdef inline bint has_links(Link *head) noexcept:
    return head.after != head


@cython.final
@cython.no_gc
cdef class Block:
    cdef size_t address
    cdef object handle
    cdef Py_ssize_t nbytes
    cdef int size_class  # -1: not kept for reuse
    cdef object queue  # the last one to use it


cdef class Buffer


@cython.final
cdef class Pool:
    cdef object backend
    cdef public bint caching
    cdef readonly Py_ssize_t capacity, in_use, cached
    cdef public Py_ssize_t limit, peak
    cdef Py_ssize_t held_by_pending  # bytes that only pending work keeps alive
    cdef Py_ssize_t excused  # the part of those that running the work would not free
    cdef list free
    cdef list resting
    cdef Py_ssize_t resting_bytes

    cdef Buffer reserve(self, Py_ssize_t nbytes)
    cdef Block take(self, Py_ssize_t nbytes, object queue)
    cdef Block _reuse(self, int size_class, object queue)
    cdef Block _allocate(self, Py_ssize_t nbytes, int size_class)
    cdef int give(self, Block block, bint shared) except -1


@cython.final
@cython.no_gc
cdef class Buffer:
    cdef Pool pool
    cdef Block block  # None until it is given memory
    cdef readonly Py_ssize_t nbytes
    cdef readonly bint shared
    cdef bint foreign
    cdef bint is_held_by_pending
    # The core's part.
    cdef object pending  # the work that will fill it
    cdef Link readers  # the pending work that reads it
    cdef Py_ssize_t holders  # the arrays that show it

    cdef void set_held_by_pending(self, bint is_held_by_pending) noexcept
