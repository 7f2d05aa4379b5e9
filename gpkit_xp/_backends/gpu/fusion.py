"""Gets the draft of a graph from the cache or the compiler, and binds its steps to kernels."""

import pickle
import sys
from functools import partial
from typing import TYPE_CHECKING

from ..._compiler import cache, drafts
from ..._compiler.drafts import Draft
from ..._runtime.steps import Launch, Plan, Step
from .backend import KernelBackend

if TYPE_CHECKING:
    from ..._compiler.builds import Build


def prepare(backend: KernelBackend, plan: Plan, key: bytes, wait: bool) -> None:
    """Do what `Backend.prepare` does. Until a worker has planned it, the draft is that build."""
    if not isinstance(plan.draft, list):
        plan.draft = _draft_for(backend, key, plan, wait)
    if isinstance(plan.draft, list):
        plan.is_refused = not plan.draft
        plan.steps = bind(backend, plan.draft, wait) or None
        plan.draft = None if plan.steps else plan.draft


def _draft_for(backend: KernelBackend, key: bytes, plan: Plan, wait: bool) -> "Draft | Build":
    target = backend.target
    build: Build | None = plan.draft
    # A graph that may never come again is not worth importing the compiler for.
    if len(key) < target.fusion.least_remembered_key and (wait or plan.runs > 1):
        return drafts.make(key, target)
    pickled = cache.load(drafts.key_of(key, target)) if build is None else build.outcome
    if (
        pickled is None
        and not wait
        and backend.builds_in_workers
        and backend.build_queue.has_workers
    ):
        build = build or _planning(backend, key)
        backend.build_queue.submit(build)
        return build
    # If a worker has failed, planning here raises its error, or shows that it was the worker's own.
    draft: Draft = pickle.loads(
        pickled if isinstance(pickled, bytes) else drafts.make_and_store(key, target)
    )
    return draft


def _planning(backend: KernelBackend, key: bytes) -> "Build":
    from ..._compiler.builds import Build
    from ..._compiler.worker import PlanOrder

    def start_kernels(build: Build) -> None:
        if isinstance(build.outcome, bytes):
            draft: Draft = pickle.loads(build.outcome)
            backend.build_ahead({call.source for step in draft for call in step.calls})
        backend.builds_done += 1

    target = backend.target
    order = PlanOrder(key, pickle.dumps(target), tuple(sys.path), str(cache.directory().parent))
    return Build(order, partial(drafts.make_and_store, key, target), start_kernels)


def bind(backend: KernelBackend, draft: Draft, wait: bool) -> tuple[Step, ...] | None:
    """Return the steps of `draft`, or without `wait` None if a kernel is not built yet."""
    names = list(dict.fromkeys((call.source, call.name) for step in draft for call in step.calls))
    kernels = dict(zip(names, backend.generated_kernels(names, wait), strict=True))
    if None in kernels.values():
        return None
    last_step = {value: at for at, step in enumerate(draft) for value in step.inputs + step.inlined}
    steps = []
    for at, step in enumerate(draft):
        launches = []
        for source, name, groups, arrays, job, scalars, threads in step.calls:
            kernel = kernels[source, name]
            assert kernel is not None
            launches.append(
                Launch(kernel, groups, threads or backend.group_size, arrays, job, scalars)
            )
        done = [value for value in step.inputs + step.inlined if last_step[value] == at]
        summary = (step.name, step.nbytes, step.ops, step.is_wanted)
        steps.append(
            Step(launches, step.scratch, step.outputs, step.inputs, step.inlined, done, summary)
        )
    return tuple(steps)
