"""From the key of a graph to the launches of each of its steps."""

import math

from . import maps, reductions, scans
from .drafts import Draft, StepPlan
from .facts import Facts
from .graph import Flag, Graph, Kind
from .lowering import Code
from .programs import Program, program_of
from .schedule import Task, schedule
from .sources import Source
from .target import Target


def plan_steps(graph: Graph, target: Target) -> Draft:
    """Schedule `graph`, and write its kernels. It may raise `Unschedulable`."""
    draft = [_plan_step(task) for task in schedule(graph, target)]
    texts: dict[Source, Source] = {}  # steps that share a kernel then share its source
    for step in draft:
        step.calls[:] = [
            c._replace(source=texts.setdefault(c.source, c.source)) for c in step.calls
        ]
    return draft


def _plan_step(task: Task) -> StepPlan:
    facts, parts = task.group.facts, task.group.parts
    graph, outputs = facts.graph, dict(task.outputs)
    programs = [program_of(piece, outputs) for part in parts for piece in part.pieces]
    folds = [graph[n].name for n in task.inlined if facts.is_teamwork(n)]
    if any(i.code == Code.FOLD for i in programs[0].instructions):
        assert parts[0].kept is not None
        calls, scratch = reductions.plan(facts, programs[0], parts[0].kept)
    elif any(i.code == Code.SCAN for i in programs[0].instructions):
        calls, scratch = scans.plan(facts, programs[0])
    else:
        calls, scratch = maps.plan(facts, programs), []
    return StepPlan(
        ", ".join(folds) or "map",
        calls,
        scratch,
        task.outputs,
        task.inputs,
        task.inlined,
        _op_names(facts, task.inlined),
        _bytes_moved(graph, programs),
        any(graph[value].flags & Flag.WANTED for value in outputs),
    )


def _op_names(facts: Facts, inlined: list[int]) -> tuple[str, ...]:
    """Return the ops that a user would know. A plain copy counts only if nothing else is done."""
    names = []
    for number in inlined:
        value, reads = facts.graph[number], facts.reads[number]
        is_copy = value.op.name == "cast" and value.operands[0:1] == tuple(reads[:1]) != ()
        if value.kind >= Kind.MAP and not (
            is_copy and facts.graph[reads[0].value].dtype == value.result
        ):
            names.append(value.op.name)
        if value.kind in (Kind.IOTA, Kind.GATHER) or number in facts.serial:
            names.append(value.name)
    is_fold = any(map(facts.is_teamwork, inlined))
    return tuple(names) or (() if is_fold else ("cast",))


def _bytes_moved(graph: Graph, programs: list[Program]) -> int:
    elements: dict[int, int] = {}
    for program in programs:
        varying: list[set[int]] = []  # the variables that each instruction depends on
        touched: dict[int, list[set[int]]] = {}
        for code, _, arguments, detail, form, _ in program.instructions:
            own = {variable for variable, _ in form.terms} if form else set()
            varying.append(own.union(*[varying[n] for n in arguments]))
            if code in (Code.LOAD, Code.LOOKUP, Code.STORE_IF) and isinstance(detail, int):
                touched.setdefault(detail, []).append(varying[-1])
        for value, form, _ in program.stores:
            touched.setdefault(value, []).append({variable for variable, _ in form.terms})
        for value, accesses in touched.items():
            count = sum(math.prod(program.shape[n] for n in variables) for variables in accesses)
            elements[value] = elements.get(value, 0) + count
    return sum(min(n, graph[at].size) * graph[at].dtype.itemsize for at, n in elements.items())
