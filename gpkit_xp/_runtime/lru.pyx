"""The bounded cache of plans and kernels.

`functools.lru_cache` would keep its arguments, and a view among them keeps device memory.
"""

cimport cython

from .memory cimport Link, append_link, clear_link, has_links, remove_link


@cython.final
cdef class Entry:
    cdef object key, value
    cdef Link place

    def __cinit__(self):
        clear_link(&self.place)

    def __dealloc__(self):
        remove_link(&self.place)


@cython.final
cdef class LruCache:
    """Holds up to `limit` values, and evicts the one that was used longest ago."""

    def __cinit__(self, Py_ssize_t limit):
        self.limit = limit
        self.entries = {}
        clear_link(&self.by_use)

    def __dealloc__(self):
        remove_link(&self.by_use)

    def __len__(self):
        return len(self.entries)

    cpdef object get(self, object key, object default=None):
        """Return the value for `key`, or `default`."""
        cdef Entry entry = <Entry>self.entries.get(key)
        if entry is None:
            return default
        remove_link(&entry.place)
        append_link(&self.by_use, &entry.place, <void *>entry)
        return entry.value

    cpdef object keep(self, object key, object value):
        """Store and return `value`."""
        cdef Entry entry = Entry.__new__(Entry), oldest
        entry.key, entry.value = key, value
        append_link(&self.by_use, &entry.place, <void *>entry)
        self.entries[key] = entry
        while len(self.entries) > self.limit and has_links(&self.by_use):
            oldest = <Entry>self.by_use.after.owner
            remove_link(&oldest.place)
            self.entries.pop(oldest.key, None)
        return value

    def clear(self):
        """Drop every value."""
        self.entries = {}
