"""Has the compiler plan a graph for a device, and binds the plan's steps to built kernels."""

from typing import cast

from ..._compiler.graph import Argument, Flag, Graph, Kind, Read, Value, decode
from ..._compiler.plan import StepPlan, plan_steps
from ..._compiler.schedule import Unschedulable
from ..._runtime.steps import Launch, Plan, Step
from ..._runtime.view import Scalar, View
from .backend import KernelBackend


def prepare(backend: KernelBackend, plan: Plan, key: bytes, wait: bool) -> None:
    """Do what `Backend.prepare` does."""
    draft: list[StepPlan] | None = plan.draft
    if draft is None:
        try:
            draft = plan.draft = plan_steps(decode(key), backend.target)
        except Unschedulable:
            plan.is_refused = True
            return
    steps = _bind(backend, draft, wait)
    if steps is not None:
        plan.steps, plan.draft = steps, None


def prepare_copy(plan: Plan, target: View, source: View | Scalar, wait: bool) -> None:
    """Do the same for setting views like `target` to views or scalars like `source`."""
    backend = cast("KernelBackend", target.backend)
    plan.draft = plan.draft or plan_steps(_copy_graph(target, source), backend.target)
    plan.steps = _bind(backend, plan.draft, wait)


def _copy_graph(target: View, source: View | Scalar) -> Graph:
    graph, dtype = [_stored(target)], target.dtype
    operand: Read | Argument
    if isinstance(source, View):
        graph.append(_stored(source))
        operand = Read(1, 0, source.broadcast(target.shape).strides)
    else:
        operand = Argument(0, source.dtype)
    patch = graph[0]._replace(
        kind=Kind.UPDATE,
        flags=Flag.WANTED | Flag.SOLE_HEIR | Flag.PATCH,
        promoted=dtype,
        result=dtype,
        shape=target.shape,
        operands=(operand,),
        region=Read(0, 0, target.strides),
    )
    return [*graph, patch]


def _stored(view: View) -> Value:
    span = sum(abs(stride) * (n - 1) for n, stride in zip(view.shape, view.strides, strict=True))
    return Value(Kind.STORED, view.dtype, span + 1, misalignment=view.address % 16)


def _bind(backend: KernelBackend, draft: list[StepPlan], wait: bool) -> tuple[Step, ...] | None:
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
