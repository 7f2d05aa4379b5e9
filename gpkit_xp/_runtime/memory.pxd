cimport cython
from libc.stdint cimport int64_t, uint64_t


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
    cdef bint foreign  # another library owns it
    cdef bint exported  # another library may still have work queued on it


cdef class Buffer


@cython.no_gc
cdef class Work:
    cdef void retire(self) noexcept


@cython.final
cdef class Pool:
    cdef object backend
    cdef public bint caching
    cdef readonly Py_ssize_t capacity, in_use, cached
    cdef public Py_ssize_t limit, peak
    cdef Py_ssize_t held_by_pending  # bytes that only pending work keeps alive
    cdef Py_ssize_t excused  # the part of those that running the work would not free
    # The bytes of pending values that arrays show, which one call at a time would have taken.
    cdef Py_ssize_t promised, promised_peak
    cdef list free
    cdef list resting
    cdef Py_ssize_t resting_bytes

    cdef Buffer reserve(self, Py_ssize_t nbytes)
    cdef Block take(self, Py_ssize_t nbytes, object queue)
    cdef Block _reuse(self, int size_class, object queue)
    cdef bint _is_cluttered(self, Py_ssize_t nbytes) noexcept
    cdef Block _take_larger(self, int size_class, Py_ssize_t nbytes, object queue)
    cdef Block _allocate(self, Py_ssize_t nbytes, int size_class)
    cdef int give(self, Block block) except -1


@cython.final
@cython.no_gc
cdef class Buffer:
    cdef Pool pool
    cdef Block block  # None until it is given memory
    cdef bint borrows  # the block belongs to the earlier value that a pending write replaces
    cdef readonly Py_ssize_t nbytes
    cdef Py_ssize_t holders  # the views that arrays show
    cdef Py_ssize_t pins  # the views through which primitives reach its memory
    cdef bint is_held_by_pending, is_promised

    # Other libraries.
    cdef readonly bint shared  # one may read or write it at any time
    cdef bint exposed  # one has its address for good
    cdef int leases  # the DLPack tensors whose deleters have not run
    cdef uint64_t times_shared
    cdef public object named_queue  # one may hold the address of its stream
    cdef object __weakref__

    # The core's part.
    cdef Work pending  # that will fill it
    cdef Link readers  # the pending work that reads it
    cdef int code  # the dtype that pending work takes its elements for
    cdef bint has_range
    cdef int64_t least, greatest  # of its elements, if it `has_range`
    cdef object memo  # what else is known of them; see `_core/memos.pyx`
    cdef uint64_t visit  # these three belong to the latest walk of the graph
    cdef int number
    cdef int64_t origin

    cdef void recount(self) noexcept


cdef Py_ssize_t block_bytes(Py_ssize_t nbytes) noexcept


cdef inline bint is_fixed(Buffer buffer) noexcept:
    """Whether someone knows the address of `buffer`, so that it cannot move."""
    return buffer.shared or buffer.pins
