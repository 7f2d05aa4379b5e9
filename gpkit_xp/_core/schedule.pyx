"""Decides when pending work runs. docs/architecture.md states the rules."""

from libc.stdint cimport int64_t

from .._runtime.job cimport CAST, Plan
from .._runtime.memory cimport Link, has_links
from .._runtime.runtime cimport Runtime, Scheduler, runtime_of
from .._runtime.view cimport View
from .graph cimport (
    Chain,
    Node,
    Size,
    become_copy,
    is_pending,
    measure,
    new_chain,
    new_node,
    node_of,
)

import os

from .._spec import folds, ops
from .._runtime import job

cdef enum:
    MAX_NODES = 32
    MAX_INPUTS = 8
    MAX_WAITING = 4096
    # In a result this large, recomputing a broadcast operand costs more than launching it.
    LARGE = 1 << 22
    BROADCAST = 8

cdef enum Mode:
    OFF, ON, FORCE

cdef Mode mode = ON
cdef Plan STORE_FIRST = job.STORE_FIRST
cdef tuple OP_NAMES = tuple([op.name for op in ops.TABLE])
cdef tuple FOLD_NAMES = tuple([row.name for row in folds.TABLE])
cdef dict MODES = {"0": OFF, "1": ON, "force": FORCE}


def set_fusion(str setting):
    """Choose a mode by its value of GPKIT_FUSION, and return the previous one."""
    global mode
    if setting not in MODES:
        raise ValueError(f"GPKIT_FUSION must be 0, 1 or force, got {setting!r}")
    previous = list(MODES)[mode]
    mode = MODES[setting]
    return previous


set_fusion(os.environ.get("GPKIT_FUSION") or "1")


cdef inline View result_of(Link *link):
    return <View>(<Node>link.owner).result


cdef int bound_chain(Node node, int64_t size) except -1:
    """Store operands of `node` until the chain that ends in it is worth one kernel."""
    cdef int at, most
    cdef Size chain
    cdef View longest
    if not (is_pending(node.a) or is_pending(node.b) or is_pending(node.c)):
        return 0
    for at in range(node.arity if size >= LARGE else 0):
        operand = node.operand(at)
        if is_pending(operand) and (<View>operand).size <= size // BROADCAST:
            if measure(node_of(<View>operand)).inputs:
                compute(<View>operand, "it is broadcast into a much larger result")
    while True:
        chain = measure(node)
        if chain.nodes <= MAX_NODES and chain.inputs <= MAX_INPUTS:
            return 0
        most = 0
        for at in range(node.arity):
            operand = node.operand(at)
            if is_pending(operand):
                chain = measure(node_of(<View>operand))
                if chain.nodes > most:
                    longest, most = <View>operand, chain.nodes
        compute(longest, "the chain reached the most ops or inputs of one kernel")


cdef inline bint is_shared(object operand) noexcept:
    return type(operand) is View and (<View>operand).buffer.shared


cdef View defer(Runtime runtime, Node node, int code, int ndim, const int64_t *extents):
    """Return the result of `node`. It is pending unless something forbids that."""
    name = OP_NAMES[node.op]
    cdef View result = runtime.reserve(code, ndim, extents, name)
    if result.size == 0:
        runtime.provide(result.buffer, runtime.current(), name)
        return result
    runtime.make_room(result.buffer.nbytes)
    if runtime.waiting_count >= MAX_WAITING:
        compute(result_of(runtime.waiting.after), "too much work was pending")
    bound_chain(node, result.size)
    if runtime.scheduler is None:
        runtime.scheduler = ChainScheduler()
    node.attach(result)
    if mode == OFF or not runtime.fuses:
        compute(result, "fusion is off on this device")
    elif is_shared(node.a) or is_shared(node.b) or is_shared(node.c):
        compute(result, "it reads memory that another library can write")
    return result


cdef View converted(View view, int code):
    """Return a copy of `view` with the dtype `code`."""
    cdef Node node = new_node(CAST, code, 1, view, None, None)
    return defer(runtime_of(view), node, code, view.ndim, view.extents)


cdef int store_operands(Node node) except -1:
    """Run what `node` waits for, one op at a time."""
    cdef int at
    for at in range(node.arity):
        operand = node.operand(at)
        if is_pending(operand):
            store_operands(node_of(<View>operand))
            compute(<View>operand, "the chain is new, so its fused kernel is not built yet")
    return 0


cdef Chain link_chain(View target, Node node, int code, Folding *folding):
    """Build the job that puts `node`, or the fold of its operand, into `target`."""
    cdef Chain chain
    cdef int value
    if folding == NULL:
        chain = new_chain(target, target.buffer.pending is node)
        value = chain.add_node(node, code)
        if code != target.code:
            value = chain.job.add_step(CAST, target.code, target.code, value, 0, 0)
    else:
        chain = new_chain(<View>node.a, False)
        chain.job.fold = folding.fold
        chain.job.axes = folding.axes
        chain.job.correction = folding.correction
        value = chain.add(node.a) if code == (<View>node.a).code else chain.add_node(node, code)
    chain.job.add_output(target, value)
    return chain


cdef View assigned_whole(View target, Node node):
    """Return the pending operand of `node` if writing `node` makes `target` equal to it."""
    if node.op != CAST or not is_pending(node.a):
        return None
    cdef View source = <View>node.a
    return source if source.code == target.code and source.same_shape(target) else None


cdef int launch(View target, Node node, int code, Folding *folding, str reason) except -1:
    """Run `node`, whose result has the dtype `code`, with its pending operands inlined.

    The job is built and launched under the lock. Whatever else it turns out to need happens outside
    the lock, where other threads may change the graph, and then the job is built again.
    """
    cdef Runtime runtime = runtime_of(target)
    cdef bint storing = target.buffer.pending is node, retried = False, fuse = mode == FORCE
    cdef bint unread
    cdef Chain chain
    cdef Plan plan
    cdef View source
    name = OP_NAMES[node.op] if folding == NULL else FOLD_NAMES[folding.fold]
    while True:
        plan = None
        try:
            runtime.lock()
            try:
                if storing and target.buffer.pending is None:
                    return 0
                chain = link_chain(target, node, code, folding)
                unread = storing or not has_links(&target.buffer.readers)
                source = None if unread else assigned_whole(target, node)
                if chain.blocker is None and (unread or chain.updates(target, source)):
                    plan = chain.job.known_plan()
                if plan is not None and plan is not STORE_FIRST:
                    chain.job.run(plan, name)
                    chain.finish()
                    if source is not None:
                        become_copy(source, target)
            finally:
                runtime.unlock()
        except MemoryError:
            if retried:
                raise
            retried = True
            chain = None
            runtime.run_to_free_memory(True)
            runtime.drop_caches()
            continue
        if plan is STORE_FIRST:
            node.a = converted(<View>node.a, code)
            compute(<View>node.a, "it is transposed, and is about to be reduced")
        elif plan is not None:
            return chain.job.report(plan, reason)
        elif chain.blocker is not None:
            compute(chain.blocker, "it is used a third time")
        elif chain.job.key is None:
            run_reader(target, "an array that it reads is about to be written")
        elif chain.job.make_plan(fuse or chain.fused == 0) is None:
            chain = None
            try:
                store_operands(node)
            except MemoryError:
                fuse = True  # the temporaries do not fit, so wait for the fused kernel


cdef int compute(View view, str reason) except -1:
    """Store `view` if it is pending."""
    if view.buffer.pending is None:
        return 0
    node_of(view).wanted = True
    return launch(view, node_of(view), view.code, NULL, reason)


cdef int compute_all(list views, str reason) except -1:
    """Store `views`. One that another is computed from comes out of the same kernel."""
    cdef View view
    cdef list by_size = []
    for view in views:
        if view.buffer.pending is not None:
            node_of(view).wanted = True
            by_size.append((measure(node_of(view)).nodes, -len(by_size), view))
    by_size.sort()
    while by_size:
        compute(by_size.pop()[2], reason)
    return 0


cdef View last_user(View view):
    """Follow a pending view that no array shows to the one result that it serves."""
    cdef Link *readers = &view.buffer.readers
    while view.buffer.holders == 0 and has_links(readers):
        view = result_of(readers.before)
        readers = &view.buffer.readers
    return view


cdef int run_reader(View view, str reason) except -1:
    """Store the oldest pending work that reads the buffer of `view`, if there is any."""
    if has_links(&view.buffer.readers):
        compute(last_user(result_of(view.buffer.readers.after)), reason)
    return 0


cdef int run_readers(View view, str reason) except -1:
    """Store the pending work that reads the buffer of `view`."""
    while has_links(&view.buffer.readers):
        run_reader(view, reason)
    return 0


cdef int write(View target, Node node, int code) except -1:
    """Put the result of `node`, which broadcasts to `target`, into it. `code` is its dtype."""
    cdef int at
    cdef View operand
    if target.size == 0:
        return 0
    compute(target, "it is about to be written")
    if assigned_whole(target, node) is None:
        # After this only a direct operand can overlap the target.
        run_readers(target, "an array that it reads is about to be written")
    cdef list operands = [node.a, node.b, node.c]
    for at in range(node.arity):
        if type(operands[at]) is View:
            operand = <View>operands[at]
            if operand.overlaps(target) and not operand.same_elements(target):
                operands[at] = converted(operand, operand.code)
                compute(operands[at], "it overlaps the array that it is written to")
    node.a, node.b, node.c = operands
    bound_chain(node, target.size)
    return launch(target, node, code, NULL, "it is written into an array")


cdef int fold(View result, View operand, Folding *folding) except -1:
    """Reduce `operand`, converted as `folding` says, into the new view `result`."""
    cdef Node node = new_node(CAST, folding.promoted, 1, operand, None, None)
    return launch(result, node, folding.promoted, folding, "it is reduced")


cdef list held_results(Runtime runtime):
    cdef list views = []
    cdef Link *link = runtime.waiting.after
    while link != &runtime.waiting:
        if result_of(link).buffer.holders:
            views.append(result_of(link))
        link = link.after
    return views


def flush(Runtime backend not None):
    """Launch all pending work on a device whose result some array shows."""
    compute_all(held_results(backend), "the device was flushed")


cdef class ChainScheduler(Scheduler):
    cdef int run_to_free_memory(self, Runtime runtime, bint tight) except -1:
        cdef View view
        cdef int64_t freed
        cdef list views = held_results(runtime)
        views.reverse()
        while views:
            view = views.pop()
            if view.buffer.pending is None:
                continue
            freed = measure(node_of(view)).held_by_pending
            if freed >= view.buffer.nbytes or (tight and freed):
                try:
                    compute(view, "its inputs kept too much memory alive")
                except MemoryError:
                    continue  # it stays pending, and fails when its value is needed
        return 0
