"""Finds shared buffers by address, because another library may hand the same memory to us twice.

Nothing here keeps a buffer alive, and nothing runs Python code, so the GIL is the lock.
"""

from .._runtime.memory cimport Buffer, Pool

from bisect import bisect_left, insort
from weakref import ref

cdef list exported = []  # sorted: (start, end, identity, weak reference)
cdef dict entry_of = {}  # by weak reference, the entry in `exported`
cdef set imported = set()  # weak references


cdef int note_export(Buffer buffer) except -1:
    """Remember a buffer that stays at its address until it dies or is forgotten."""
    cdef size_t start = buffer.block.address
    if start and ref(buffer) not in entry_of:  # an OpenCL buffer has no address
        reference = ref(buffer, remove_export)
        entry_of[reference] = entry = (start, start + buffer.nbytes, id(buffer), reference)
        insort(exported, entry)
    return 0


cdef int forget_export(Buffer buffer) except -1:
    remove_export(ref(buffer))
    return 0


def remove_export(reference):
    entry = entry_of.pop(reference, None)
    if entry is not None:
        del exported[bisect_left(exported, entry[:3])]


cdef Buffer exported_around(Pool pool, size_t address, Py_ssize_t nbytes):
    """Return the exported buffer that starts nearest before these bytes, if it holds them."""
    cdef Py_ssize_t after = bisect_left(exported, (address + 1,))
    if after == 0:
        return None
    _, end, _, reference = exported[after - 1]
    cdef Buffer buffer = reference()
    is_around = buffer is not None and buffer.pool is pool and address + nbytes <= end
    return buffer if is_around else None


cdef int note_import(Buffer buffer) except -1:
    imported.add(ref(buffer, imported.discard))
    return 0


cdef bint has_alias(Buffer buffer) except -1:
    """Whether another buffer, which was imported, may show some of the same memory."""
    cdef Buffer other
    for reference in list(imported):
        other = reference()
        if other is not None and other is not buffer and buffers_overlap(buffer, other):
            return True
    return False
