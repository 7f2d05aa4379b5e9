# cython: boundscheck=False, wraparound=False
"""Chooses where to cut a full window of pending work.

The choice depends on the recorded calls alone. So it falls at the same place in every round of a
loop, and the loop needs the same few plans however long it runs.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memset

from .._runtime.memory cimport Buffer, Link, has_links
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport Scalar
from .flushing cimport run_if_room
from .graph cimport Node, reader_at

cdef enum:
    # The calls after the cut stay pending. By then a loop's earlier temporaries have been dropped.
    FIRST_CUT = WINDOW // 4
    LAST_CUT = 3 * WINDOW // 4
    CONTEXT = 32  # calls before a cut that tell it from others with as many live values


cdef int cut_window(Runtime runtime) except -1:
    """Store what is live at the best cut."""
    runtime.lock()
    try:
        live = live_at_best_cut(runtime)
    finally:
        runtime.unlock()
    cdef Py_ssize_t count = runtime.waiting_count
    run_if_room(runtime, live, "too much work was pending")
    if runtime.waiting_count > count - FIRST_CUT // 2:
        runtime.unstorable = runtime.waiting_count - WINDOW // 2
    else:
        runtime.unstorable = 0
    runtime.pool.excused = runtime.pool.held_by_pending
    return 0


cdef list live_at_best_cut(Runtime runtime):
    cdef list nodes = []
    cdef Link *link = runtime.waiting.after
    while link != &runtime.waiting:
        reader_at(link).position = len(nodes)
        nodes.append(reader_at(link))
        link = link.after
    if len(nodes) < WINDOW:  # another thread has been here
        return []
    cdef int first = len(nodes) - WINDOW, at, last, best = 0, live = 0, fewest = 0
    cdef uint64_t context = 0, least_context = 0
    cdef int dying[WINDOW + 1]
    memset(dying, 0, sizeof(dying))
    for at in range(first + LAST_CUT):
        last = last_use(<Node>nodes[at], len(nodes))
        if last >= first:
            live += 1
            dying[last - first] += 1
        if at >= first:
            live -= dying[at - first]
        context = next_context(context, <Node>nodes[at])
        if at + 1 >= first + FIRST_CUT and (not best or live <= fewest):
            if not best or live < fewest or mixed(context) <= least_context:
                best, fewest, least_context = at + 1, live, mixed(context)
    return [
        <Buffer>(<Node>node).buffer
        for node in nodes[:best]
        if last_use(<Node>node, len(nodes)) >= best
    ]


cdef inline int last_use(Node node, int end) noexcept:
    cdef Buffer buffer = <Buffer>node.buffer
    if buffer.holders or not has_links(&buffer.readers):
        return end
    return reader_at(buffer.readers.before).position


cdef inline uint64_t next_context(uint64_t context, Node node) noexcept:
    """Add a call to a hash, from which the call CONTEXT before it has then been shifted out."""
    cdef uint64_t call = node.kind << 10 | node.op << 2 | (type(node.a) is Scalar) << 1
    return (context << 64 // CONTEXT) + mixed(call | (type(node.b) is Scalar))


cdef inline uint64_t mixed(uint64_t bits) noexcept:
    bits *= 0x9E3779B97F4A7C15ULL
    return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9ULL
