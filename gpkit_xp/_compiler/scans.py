"""Plans the launches of a group with a scan. Only its loads and stores are generated."""

import math
from collections.abc import Sequence

from . import maps, scan_layout, sources
from .affine import Form
from .axes import Axis, collapse
from .drafts import Call
from .facts import Facts
from .graph import Value
from .lowering import Code
from .programs import Program, Store, is_wide, pruned
from .scan_layout import Layout
from .writer import Access, Writer, moves_vectors, starts_of

_SCRATCH = ~0


def plan(facts: Facts, program: Program) -> tuple[list[Call], list[int]]:
    """Return the launches that run `program`, and the bytes of their scratch memory."""
    instructions = program.instructions
    (at,) = [n for n, instruction in enumerate(instructions) if instruction.code == Code.SCAN]
    value, (element,) = facts.graph[instructions[at].detail], instructions[at].arguments
    assert value.fold is not None
    shape = _lines_of(value)
    gap = (value.size - value.points) // shape[0]  # the results leave room for an initial one
    arithmetic = instructions[element].dtype, value.dtype, value.fold.combine
    layout = scan_layout.lay_out(facts.target, shape, gap, *arithmetic)

    loading = pruned(program._replace(stores=[]), [element])
    after = [*instructions[:at], instructions[at]._replace(arguments=()), *instructions[at + 1 :]]
    storing = pruned(program._replace(instructions=after), [])
    if gap:
        (store,) = storing.stores
        store = store._replace(form=Form(gap, ((0, 1),)))
        storing = Program((value.size - gap,), storing.instructions, [store])
    if _is_plain(loading) and _is_plain(storing):
        calls = _plain_calls(layout, storing.stores[0], loading.instructions[0].detail)
    else:
        calls = _generated_calls(facts, layout, loading, storing)
    return calls, [layout.scratch_bytes] if layout.scratch_bytes else []


def _lines_of(scan: Value) -> tuple[int, int, int]:
    (axis,) = scan.axes
    return math.prod(scan.shape[:axis]), scan.shape[axis], math.prod(scan.shape[axis + 1 :])


def _axes_of(program: Program) -> list[Axis]:
    strides = [form.strides(len(program.shape)) for form in program.forms]
    axes = [Axis(n, tuple([one[at] for one in strides])) for at, n in enumerate(program.shape)]
    return collapse(axes, len(strides))


def _is_plain(program: Program) -> bool:
    """Whether it only loads a stored array from its start, or only stores the scan's results."""
    if len(program.instructions) > 1 or len(program.forms) != 1:
        return False
    (first,), (form,) = program.instructions, program.forms
    is_access = first.code == Code.SCAN or (first.code == Code.LOAD and form.constant == 0)
    return is_access and maps.is_flat(_axes_of(program), 0)


def _plain_calls(layout: Layout, store: Store, source: int) -> list[Call]:
    """These kernels are in the base set."""
    arrays = (store.value, source, _SCRATCH if layout.scratch_bytes else None)
    first = store.form.constant
    return [
        Call(layout.source, name, groups, arrays, layout.job(digit, first), (), layout.threads)
        for name, groups, digit in layout.launches
    ]


def _generated_calls(
    facts: Facts, layout: Layout, loading: Program, storing: Program
) -> list[Call]:
    writer = Writer(facts.graph, is_wide([loading, storing]))
    writer.add_numbers([*layout.lines, 0])
    element = {"GK_ELEMENT": f"v{len(loading.instructions) - 1}"}
    sections = {
        "load": _access(writer, layout, loading, "portable/scan/generated_load.h", element),
        "store": _access(writer, layout, storing, "portable/scan/generated_store.h", {}),
        "kernels": layout.source.preamble + sources.read(layout.source.path),
    }
    defines = dict(layout.source.defines) | {"GK_SCRATCH": writer.array(_SCRATCH)}
    defines |= writer.passing_macros()
    source = "#undef GK_THREADS\n" + writer.source("portable/scan/generated.h", defines, sections)
    scratch = {} if layout.scratch_bytes else {_SCRATCH: None}
    calls = []
    for name, groups, digit in layout.launches:
        writer.numbers[len(layout.lines)] = digit
        calls.append(writer.call(source, name, groups, scratch)._replace(threads=layout.threads))
    return calls


def _access(
    writer: Writer, layout: Layout, program: Program, path: str, defines: dict[str, str]
) -> str:
    """Return the functions of `path` for `program`."""
    axes = _axes_of(program)
    items: Sequence[Store | int] = [*program.stores, *program.operands]
    accesses = maps.accesses_of([axes])
    starts = starts_of(writer.graph, program, items)
    is_vector = moves_vectors(axes, len(axes) - 1, starts, layout.width)
    streams = [
        f"X({writer.array(program.instructions[n].detail)}, {k})"
        for k, (n, access) in enumerate(zip(items, accesses, strict=True))
        if isinstance(n, int) and access == Access.FLAT and starts[k]
    ]
    macros = {
        "GK_V": layout.width,
        "GK_IS_VECTOR": f"GK_NUMBER({writer.add_numbers([is_vector])})",
        "GK_AXES": writer.add_axes(axes),
        "GK_STARTS": (own := writer.add_numbers(maps.own_numbers(program))),
        "GK_STREAMS(X)": " ".join(streams),
        **maps.operand_macros(writer, program, axes, accesses, layout.width, "0", own),
    }
    return sources.scoped(macros | defines, sources.read(path))
