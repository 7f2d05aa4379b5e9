"""How threads carry out the folds of a kernel: along rows or along columns, and in what passes."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from .._spec import dtypes, folds
from . import fold_order
from .affine import Form
from .axes import Axis, collapse
from .facts import Facts
from .fold_order import FoldOrder
from .graph import Value
from .lowering import BetterStored, Code, Conflict, Instruction
from .parts import Part

VECTOR_BYTES = 16


class Stage(NamedTuple):
    """When an instruction can run."""

    after: int  # passes over the row, whose folds it needs
    is_element: bool  # it differs along the row


class Layout(NamedTuple):
    """The axes have the strides of the forms that were laid out."""

    kept: list[Axis]
    folded: list[Axis]
    order: FoldOrder
    in_rows: bool  # neighbouring threads are neighbouring lanes of one result
    chunk: int  # that a lane would like to load at once
    shares: int = 1  # the groups among which the lanes of a segment are divided
    lanes_first: bool = False
    is_pairwise: bool = False  # a thread uses each load for several results


def stages_of(instructions: Sequence[Instruction], kept: int) -> list[Stage]:
    """Return the stage of each instruction, if the variables from `kept` on are folded."""
    stages: list[Stage] = []
    for code, _, arguments, _, form, _ in instructions:
        after = max([stages[n].after for n in arguments], default=0)
        if code == Code.FOLD:
            stages.append(Stage(after + 1, False))
        else:
            is_element = varies_along_row(form, kept) if form else False
            stages.append(Stage(after, is_element or any(stages[n].is_element for n in arguments)))
    return stages


def varies_along_row(form: Form, kept: int) -> bool:
    """Whether a position depends on a folded variable."""
    return bool(form.terms) and form.terms[-1][0] >= kept


def count_passes(
    instructions: Sequence[Instruction], stores: Sequence[tuple[Form, int]], kept: int
) -> int:
    """Return how often threads go over each row."""
    stages = stages_of(instructions, kept)
    stored = [stages[source].after + 1 for form, source in stores if varies_along_row(form, kept)]
    return max([1, *[stage.after for stage in stages], *stored])


def require_runnable(facts: Facts, part: Part) -> None:
    """Raise unless the folds of `part` can share one kernel, and gain by it."""
    (piece,), kept = part.pieces, part.kept
    assert kept is not None
    members = folds_in(facts, piece.instructions)
    if len(members) > facts.tuning.most_folds:
        raise Conflict
    stores = [(form, source) for (_, form), source in piece.results.items()]
    loads = [
        (i.form, i.dtype.itemsize) for i in piece.instructions if i.code == Code.LOAD and i.form
    ]
    passes = count_passes(piece.instructions, stores, kept)
    layout = lay_out(facts, part.shape, kept, members, loads, passes)
    lying = _lying(part.shape, kept, loads)
    if passes > 1 and (layout.order.segments > 1 or _adjacent(part.shape, kept, lying) > 1):
        raise Conflict
    if passes > 1 and not any(varies_along_row(form, kept) for form, _ in stores):
        apart = lay_out(facts, part.shape, kept, members[:1], loads, 1)
        if apart.is_pairwise:
            raise Conflict  # loading for one result at a time costs more than computing twice
    inner = layout.folded[-1] if layout.in_rows or layout.lanes_first else layout.kept[-1]
    is_inlined = any(read.value not in facts.stored for read in members[0].reads)
    if is_inlined and part.size >= facts.target.folds.least_transposed:
        for (form, itemsize), step in zip(loads, inner.strides, strict=True):
            is_dense = any(abs(stride) == 1 for _, stride in form.terms)
            is_far = abs(step) * itemsize >= VECTOR_BYTES
            if is_dense and is_far and _elements(form, part.shape) == part.size:
                raise BetterStored  # neighbouring threads would read far apart


def folds_in(facts: Facts, instructions: Sequence[Instruction]) -> list[Value]:
    """Return the value behind each instruction that threads fold together."""
    return [facts.graph[i.detail] for i in instructions if i.code == Code.FOLD]


def lay_out(
    facts: Facts,
    shape: tuple[int, ...],
    kept: int,
    members: Sequence[Value],
    accesses: Sequence[tuple[Form, int]],
    passes: int,
) -> Layout:
    """Lay out folds over `shape`. `accesses` are positions, each with the size of its elements."""
    target, lead = facts.target, members[0]
    strides = [form.strides(len(shape)) for form, _ in accesses]
    every = [Axis(n, tuple([one[at] for one in strides])) for at, n in enumerate(shape)]
    outputs, length = math.prod(shape[:kept]), math.prod(shape[kept:])
    lying = _lying(shape, kept, accesses)
    adjacent = _adjacent(shape, kept, lying)
    # Exact folds follow the memory, unless a sibling has an order to keep.
    is_bound = passes > 1 or any(map(_rounds, members))
    counts = is_bound or any(value.fold and value.fold.name.startswith("arg") for value in members)
    along = range(kept, len(shape)) if counts else [at for at in reversed(lying) if at >= kept]
    folded = collapse([every[at] for at in along], len(accesses))
    results = collapse([every[at] for at in reversed(lying) if at < kept], len(accesses))

    chunk = fold_order.CHUNK
    if is_bound:
        order = fold_order.order_by_shape(target, lead.shape, lead.axes)._replace(outputs=outputs)
        is_by_columns = _is_by_columns(lead)
    elif is_by_columns := adjacent > 1:
        order = fold_order.column_order(target, outputs, length, adjacent)
    else:
        chunk = _free_chunk(accesses, folded[-1], outputs)
        order = fold_order.row_order(target, outputs, length, chunk)

    streams = any(4 * _elements(form, shape) > outputs * length for form, _ in accesses)
    if passes == 1 and not streams and _suits_pairs(facts, results, folded, order):
        order = order if is_bound else fold_order.column_order(target, outputs, length, outputs)
        shares = max(order.lanes * target.folds.column_slots // target.threads, 1)
        return Layout(results, folded, order, False, 1, shares, is_pairwise=True)
    if passes > 1 or not streams:
        return Layout(results, folded, order, True, 1 if is_by_columns else chunk)
    if is_by_columns:
        return Layout(results, folded, order, False, 1, lanes_first=adjacent == 1)
    if adjacent == 1 or outputs * length < target.folds.least_transposed:
        return Layout(results, folded, order, True, chunk)
    shares = max(order.lanes * fold_order.column_slots(target, adjacent) // target.threads, 1)
    return Layout(results, folded, order, False, 1, shares)


def _free_chunk(accesses: Sequence[tuple[Form, int]], row: Axis, outputs: int) -> int:
    """Return the elements of the longest vector that an exact fold can load along `row`."""
    if any(step not in (0, 1) for step in row.strides):
        return 1
    sizes = [itemsize for (_, itemsize), step in zip(accesses, row.strides, strict=True) if step]
    chunk = VECTOR_BYTES // max(sizes, default=VECTOR_BYTES // fold_order.CHUNK)
    shorter = math.gcd(chunk, row.extent)
    return shorter if outputs > 1 and shorter > 1 else chunk


def _suits_pairs(facts: Facts, kept: list[Axis], folded: list[Axis], order: FoldOrder) -> bool:
    """Whether a fold pairs each of many results with each of many elements, as distances do.

    Neighbouring results then share their loads, unless a row's lanes can load vectors anyway.
    """
    tuning, inner = facts.target.folds, kept[-1]
    is_large = order.outputs * order.length >= tuning.least_pairs
    if not is_large or min(inner.extent, order.length) < tuning.least_paired:
        return False
    moving = [k for k in range(len(inner.strides)) if any(axis.strides[k] for axis in folded)]
    has_vectors = order.chunk > 1 and all(folded[-1].strides[k] in (0, 1) for k in moving)
    return not has_vectors and not any(inner.strides[k] for k in moving)


def _rounds(value: Value) -> bool:
    assert value.fold is not None and value.result is not None
    return value.fold.rounds and value.result in dtypes.FLOATING


def _is_by_columns(fold: Value) -> bool:
    innermost = [axis for axis, extent in enumerate(fold.shape) if extent > 1]
    return bool(innermost) and innermost[-1] not in fold.axes


def _elements(form: Form, shape: tuple[int, ...]) -> int:
    return math.prod(shape[variable] for variable, _ in form.terms)


def _lying(shape: tuple[int, ...], kept: int, accesses: Sequence[tuple[Form, int]]) -> list[int]:
    """Return the variables, innermost first, as the largest operand lies in memory."""
    by_shape = list(reversed(range(len(shape))))
    largest = max([form for form, _ in accesses], key=lambda f: _elements(f, shape), default=None)
    if largest is None or 4 * _elements(largest, shape) <= math.prod(shape):
        return by_shape
    strides = largest.strides(len(shape))
    return sorted(by_shape, key=lambda at: abs(strides[at]) or math.inf)


def _adjacent(shape: tuple[int, ...], kept: int, lying: list[int]) -> int:
    """Return how many results lie side by side before the first folded variable."""
    return math.prod(shape[at] for at in takewhile(lambda at: at < kept, lying))


def state_bytes(fold: folds.Fold, element: dtypes.DType) -> int:
    """Return at least the size of the gk_state of csrc/portable/fold/folds.h."""
    if fold.name in ("var", "std"):
        return 5 * element.itemsize
    if fold.name == "norm":
        return 3 * element.itemsize
    if fold.name == "mean":
        return 2 * element.itemsize
    if fold.name == "prod" and element in dtypes.FLOATING:
        return 2 * max(element.itemsize, 8)
    return 16 if fold.result == folds.INDEX else element.itemsize
