"""What a lowered group costs, and whether one kernel can run it."""

from collections.abc import Callable, Sequence

from .._spec import ops
from . import affine, fold_layout
from .affine import Footprint, Form
from .facts import Facts
from .graph import Kind
from .lowering import BetterStored, Code, Conflict, Instruction, Piece, TooLarge
from .parts import Part

_SECTOR = 32  # bytes that the memory system moves at once
_FIXED_PARAMETER_BYTES = 192  # of a kernel's own numbers, and of padding


class Hazard(Conflict):
    """A patch would overwrite what another thread has yet to read."""


def require_runnable(facts: Facts, parts: Sequence[Part], members: Sequence[int]) -> None:
    """Raise unless one kernel, or one for each few pieces, can compute `parts`."""
    pieces = [piece for part in parts for piece in part.pieces]
    if len(pieces) > facts.tuning.most_pieces:
        raise TooLarge
    if len(facts.graph) - len(facts.stored) > 1 or len(members) > 1:
        for piece in pieces:
            _require_room(facts, piece)
    for storage in {facts.storage[member] for member in members if member in facts.patches}:
        if has_hazard(pieces, storage, lambda value, s=storage: facts.storage[value] == s):
            raise Hazard
    if any(facts.graph[member].kind == Kind.SCAN for member in members):
        _require_light(facts, pieces[0])
    elif parts[0].kept is not None:
        fold_layout.require_runnable(facts, parts[0])


def _require_light(facts: Facts, piece: Piece) -> None:
    """A scan unrolls far and has few threads, so it can take in only little, and no transposes."""
    tuning = facts.tuning
    (scan,) = [i.detail for i in piece.instructions if i.code == Code.SCAN]
    if len(piece.results) == 1 and facts.reads[scan][0].value in facts.stored:
        return
    if sum(_slots(facts, i) for i in piece.instructions) > tuning.most_slots_in_scan:
        raise BetterStored
    for code, dtype, _, _, form, _ in piece.instructions:
        if code == Code.LOOKUP and len(piece.results) > 1:
            raise Conflict  # the stores might gather again
        steps = form.strides(len(piece.shape)) if form and code == Code.LOAD else ()
        if steps and all(steps) and abs(steps[-1]) * dtype.itemsize >= _SECTOR:
            raise BetterStored


def _require_room(facts: Facts, piece: Piece) -> None:
    arrays = {storage for storage, _ in piece.results}
    walks = {form.terms for _, form in piece.results}
    operands, numbers, scalar_bytes = len(piece.results), 0, 0
    arrays_read = set()
    for code, dtype, _, detail, form, own_numbers in piece.instructions:
        if code in (Code.LOAD, Code.LOOKUP):
            arrays_read.add(detail)
        if form is not None:
            operands += 1
            walks.add(form.terms)
        numbers += len(own_numbers) + 3 * (code == Code.FOLD)
        scalar_bytes += dtype.itemsize if code == Code.SCALAR else 0
    numbers += operands + (len(walks) + 3) * max(len(piece.shape), 2)
    is_wide = any(value.size >> 30 for value in facts.graph) or piece.size >> 30
    nbytes = (len(arrays) + len(arrays_read)) * facts.target.array_bytes + scalar_bytes
    nbytes += numbers * (8 if is_wide else 4) + _FIXED_PARAMETER_BYTES
    if operands > facts.tuning.most_operands or nbytes > facts.target.parameter_bytes:
        raise TooLarge


def keeps_value(piece: Piece, form: Form, result: int, is_source: Callable[[int], bool]) -> bool:
    """Whether storing `result` at `form` would leave the source's memory as it is."""
    code, _, _, detail, loaded, _ = piece.instructions[result]
    if code == Code.LOAD:
        return loaded == form and is_source(detail)
    return code == Code.UNDEFINED


def has_hazard(pieces: Sequence[Piece], storage: int, is_source: Callable[..., bool]) -> bool:
    """Whether writing `storage` over the source would change what some other thread reads."""
    writes: list[tuple[Piece, Form, Footprint]] = [
        (piece, form, affine.footprint(form, piece.extents))
        for piece in pieces
        for (target, form), result in piece.results.items()
        if target == storage and not keeps_value(piece, form, result, is_source)
    ]
    for piece in pieces if writes else ():
        for code, _, _, detail, form, _ in piece.instructions:
            if code not in (Code.LOAD, Code.LOOKUP) or detail is None or not is_source(detail):
                continue
            if form is None:
                return True
            read = affine.footprint(form, piece.extents)
            for writer, written, footprint in writes:
                is_own = writer is piece and written == form
                if not is_own and affine.may_overlap(read, footprint):
                    return True
    return False


def cost(facts: Facts, parts: Sequence[Part]) -> float:
    """Estimate the slots that a kernel takes, to choose between two ways of lowering it."""
    tuning, total = facts.tuning, 0.0
    for piece in [piece for part in parts for piece in part.pieces]:
        accesses = [(storage, form) for storage, form in piece.results]
        accesses += [
            (i.detail, i.form) for i in piece.instructions if i.code == Code.LOAD and i.form
        ]
        moved: dict[int, int] = {}
        for value, form in accesses:
            moved[value] = moved.get(value, 0) + _sector_bytes(facts, piece, value, form)
        nbytes = sum(min(n, facts.graph[value].nbytes) for value, n in moved.items())
        slots = sum(_slots(facts, instruction) for instruction in piece.instructions)
        total += nbytes * tuning.slots_per_byte + slots * max(piece.size, tuning.fewest_threads)
    return total


def _sector_bytes(facts: Facts, piece: Piece, value: int, form: Form) -> int:
    itemsize, points = facts.graph[value].dtype.itemsize, 1
    for variable, _ in form.terms:
        points *= piece.extents[variable]
    step = min((abs(coefficient) for _, coefficient in form.terms), default=1)
    return points * min(step * itemsize, _SECTOR)


def _slots(facts: Facts, instruction: Instruction) -> int:
    if instruction.code == Code.APPLY:
        name, promoted = instruction.detail
        return facts.slots(ops.TABLE[ops.OP[name]], promoted)
    if instruction.code in (Code.LOAD, Code.LOOKUP):
        return facts.tuning.slots_per_load
    return len(instruction.arguments)
