"""The copies and fills inside other primitives. Like a graph, each is interpreted at first."""

from typing import TYPE_CHECKING, cast

from ..._compiler import tape
from ..._runtime.steps import Plan, Step
from ..._runtime.view import Scalar, View
from ..._spec.dtypes import DType

if TYPE_CHECKING:
    from .backend import KernelBackend


class Copy:
    """Sets views like `target` to views like `source`, or to scalars of that dtype."""

    def __init__(self, target: View, source: View | DType) -> None:
        self._plan = Plan()

    def run(self, target: View, source: View | Scalar, what: str) -> None:
        """Launch it. `what` names it for `explain`."""
        steps = self._plan.steps
        step = steps[0] if steps else self._best_step(target, source)
        step.run(target, source, what)

    def _best_step(self, target: View, source: View | Scalar) -> Step:
        backend = cast("KernelBackend", target.backend)
        plan = self._plan
        if plan.tapes is None and (step := _tape_for(backend, target, source)):
            plan.tapes = (step,)
        if plan.tapes is None or tape.count_run(backend, plan, 1, target.size):
            # The compiler is imported only when there is something to compile.
            from ..._compiler.copy_graph import copy_graph
            from ..._compiler.plan import plan_steps
            from .fusion import bind

            plan.draft = plan.draft or plan_steps(copy_graph(target, source), backend.target)
            plan.steps = bind(backend, plan.draft, wait=plan.tapes is None)
        return (plan.steps or plan.tapes or ())[0]


def _tape_for(backend: "KernelBackend", target: View, source: View | Scalar) -> Step | None:
    try:
        return tape.copying_step(target, source)
    except tape.NotBuilt as error:
        is_there = backend.load_interpreter(error.args[0], False)
        return tape.copying_step(target, source) if is_there else None
