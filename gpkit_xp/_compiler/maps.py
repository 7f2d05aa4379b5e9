"""Plans the launches of a group without parallel folds.

Pieces with the same instructions and strides share a *body* of code, and one launch runs many
pieces of several bodies, each on groups of its own.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._spec.shapes import ceil_div, ceil_pow2, floor_pow2, round_up
from . import sources
from .axes import Axis, collapse, divider
from .drafts import Call
from .facts import Facts
from .lowering import Code
from .programs import Program, Store, is_wide
from .writer import (
    VECTOR_BYTES,
    Access,
    Writer,
    accesses_along,
    most_copies,
    moves_vectors,
    starts_of,
)

SECTOR = 32  # bytes that the memory system writes at once


class _Piece(NamedTuple):
    program: Program
    axes: list[Axis]  # with the strides of `program.forms`

    @property
    def size(self) -> int:
        return math.prod(self.program.shape)


class _Unrolling(NamedTuple):
    """The terms are those of csrc/portable/map/map_body.h."""

    width: int
    unroll: int
    batch: int
    by_rows: bool = False  # it is map_rows.h


def plan(facts: Facts, programs: Sequence[Program]) -> list[Call]:
    """Return the launches that run `programs`."""
    pieces = [_piece_of(program) for program in programs if program.instructions]
    pieces.sort(key=lambda piece: -piece.size)
    if len(pieces) == 1 and (across := _axis_to_transpose(facts, pieces[0])) is not None:
        return [_tiled(facts, pieces[0], across)]
    return list(_launches(facts, _bodies(pieces))) if pieces else []


def _piece_of(program: Program) -> _Piece:
    strides = [form.strides(len(program.shape)) for form in program.forms]
    axes = list(map(Axis, program.shape, zip(*strides, strict=True)))
    axes.sort(key=lambda axis: -abs(axis.strides[0]))
    return _Piece(program, collapse(axes, len(strides)))


def _bodies(pieces: Sequence[_Piece]) -> list[list[_Piece]]:
    """Gather the pieces that can share code. Each gets the axes of the first of its body."""
    bodies: list[list[_Piece]] = []
    alike: dict[object, list[list[_Piece]]] = {}
    for piece in pieces:
        candidates = alike.setdefault(piece.program.structure, [])
        for body in candidates:
            if (axes := _along(body[0].axes, piece.axes)) is not None:
                body.append(piece._replace(axes=axes))
                break
        else:
            bodies.append([piece])
            candidates.append(bodies[-1])
    return bodies


def _along(model: list[Axis], axes: list[Axis]) -> list[Axis] | None:
    """Return `axes` with those that they lack of `model`, unless they have others."""
    left, found = [axis for axis in axes if axis.extent > 1], []
    for axis in model:
        matches = left and left[0].strides == axis.strides
        found.append(left.pop(0) if matches else Axis(1, axis.strides))
    return None if left else found


def _launches(facts: Facts, bodies: list[list[_Piece]]) -> Iterator[Call]:
    """Yield one launch, or as many as the size of the parameters and of the code demand."""
    writer = Writer(facts.graph, is_wide([piece.program for body in bodies for piece in body]))
    points = sum(piece.size for body in bodies for piece in body)
    rounds = min(ceil_div(points, facts.target.maps.round_points), 256)
    is_alone = len(bodies) == len(bodies[0]) == 1
    rounds = 1 if is_alone else rounds
    writer.add_numbers(divider(1))
    sections, groups = [], 0
    # The small pieces get the first groups, so that they do not lengthen the end.
    for body in reversed(bodies):
        section, groups = _section(writer, facts, body, groups, rounds, bodies)
        sections.append(section)
    code = sum(len(body[0].program.instructions) for body in bodies)
    fits = writer.parameter_bytes(facts.target.array_bytes) <= facts.target.parameter_bytes
    if len(bodies) > 1 and not (fits and code <= 2 * facts.tuning.most_instructions):
        yield from _launches(facts, bodies[: len(bodies) // 2])
        yield from _launches(facts, bodies[len(bodies) // 2 :])
    elif len(bodies[0]) > 1 and not fits:
        (body,) = bodies
        yield from _launches(facts, [body[: len(body) // 2]])
        yield from _launches(facts, [body[len(body) // 2 :]])
    else:
        text = "".join(reversed(sections))
        writer.numbers[:3] = divider(groups)
        source = writer.source("portable/map/map.h", {"GK_ALONE": is_alone}, {"bodies": text})
        yield writer.call(source, "gk_map", groups * rounds, {})


def is_flat(axes: list[Axis], k: int) -> bool:
    """Whether the offset of operand `k` follows the flat index."""
    stride = 1
    for axis in reversed(axes):
        if axis.strides[k] != stride and axis.extent > 1:
            return False
        stride *= axis.extent
    return True


def accesses_of(pieces: Sequence[list[Axis]]) -> list[Access]:
    """Return how each operand walks pieces with these axes, which differ only in their extents."""
    return [
        Access.FLAT if all(is_flat(axes, k) for axes in pieces) else access
        for k, access in enumerate(accesses_along(pieces[0][-1]))
    ]


def _items(program: Program) -> list[Store | int]:
    return [*program.stores, *program.operands]


def _unrolling(facts: Facts, lead: _Piece, bodies: list[list[_Piece]]) -> _Unrolling:
    tuning, accesses = facts.target.maps, accesses_along(lead.axes[-1])
    if lead.size * tuning.minor_share < bodies[0][0].size:
        return _Unrolling(1, 1, 1)
    starts = starts_of(facts.graph, lead.program, _items(lead.program))
    copies = most_copies(lead.program, tuning)
    width = VECTOR_BYTES // max([start[1] for start in starts if start], default=4)
    batch = min(2 * width, tuning.batch, copies)
    is_strided = any(a == Access.STRIDED and s for a, s in zip(accesses, starts, strict=True))
    has_lookups = any(i.code == Code.LOOKUP for i in lead.program.instructions)
    needs_singles = is_strided or has_lookups or copies < min(width, 4)
    is_aligned = moves_vectors(lead.axes, len(lead.axes) - 1, starts, width)
    if (needs_singles or not is_aligned) and _suits_rows(facts, lead):
        return _Unrolling(1, 1, min(batch, tuning.row_batch), by_rows=True)
    # A lone piece keeps the path for vectors in any case, so that an alignment builds nothing.
    if needs_singles or not (is_aligned or len(bodies) == len(bodies[0]) == 1):
        return _Unrolling(1, batch, batch)
    # One vector a thread fills the memory system. A second spreads the cost of finding many views.
    views = [k for k, a in enumerate(accesses) if a == Access.UNIT and not is_flat(lead.axes, k)]
    width = min(width, copies)
    unroll = min(2 if len(views) > 2 else 1, copies // width)
    return _Unrolling(width, unroll, min(width * unroll, tuning.batch))


def _suits_rows(facts: Facts, piece: _Piece) -> bool:
    """Whether flat threads would write parts of sectors, or read the same rows again and again."""
    (program, axes), tuning = piece, facts.target.maps
    if len(axes) < 2 or axes[-1].extent < tuning.least_row or axes[-2].extent < tuning.row_batch:
        return False
    if any(i.code == Code.STORE_IF for i in program.instructions) or axes[-1].strides[0] != 1:
        return False
    loaded = [i.detail for i in program.instructions if i.code == Code.LOAD]
    return not is_flat(axes, 0) or len(set(loaded)) < len(loaded)


def _walk(facts: Facts, piece: _Piece, unrolling: _Unrolling) -> tuple[list[int], list[int]]:
    """Return the extents that a piece's flat index runs over, and the two numbers before them."""
    program, axes = piece
    extents = [axis.extent for axis in axes]
    if not unrolling.by_rows:
        starts = starts_of(facts.graph, program, _items(program))
        return extents, [moves_vectors(axes, len(axes) - 1, starts, unrolling.width), 0]
    *outer, rows, columns = extents
    sector = SECTOR // facts.graph[program.stores[0].value].dtype.itemsize
    padded = round_up(columns + sector - 1, sector)
    return [*outer, ceil_div(rows, unrolling.batch), padded], [rows, columns]


def _section(
    writer: Writer,
    facts: Facts,
    body: list[_Piece],
    groups: int,
    rounds: int,
    bodies: list[list[_Piece]],
) -> tuple[str, int]:
    """Return the code of a body whose groups follow `groups` others, and where they end."""
    lead = body[0]
    width, unroll, batch, by_rows = unrolling = _unrolling(facts, lead, bodies)
    every_axes = [piece.axes for piece in body]
    accesses = accesses_along(lead.axes[-1]) if by_rows else accesses_of(every_axes)
    records: list[list[int]] = []
    for piece in reversed(body):
        extents, fields = _walk(facts, piece, unrolling)
        size = math.prod(extents)
        own = ceil_div(size, facts.target.threads * width * unroll * rounds)
        dividers = [number for extent in extents for number in divider(extent)]
        records.insert(0, [groups, own, size, *fields, *dividers, *own_numbers(piece.program)])
        groups += own
    first = writer.add_numbers(number for record in records for number in record)
    defines = {
        "GK_V": width,
        "GK_U": unroll,
        "GK_BATCH": batch,
        "GK_PIECES": len(body),
        "GK_FIRST_PIECE": first,
        "GK_PIECE_NUMBERS": len(records[0]),
        **operand_macros(writer, *lead, accesses, width, "piece", 5 + 3 * len(lead.axes)),
    }
    path = "portable/map/map_rows.h" if by_rows else "portable/map/map_body.h"
    return sources.scoped(defines, sources.read(path)), groups


def own_numbers(program: Program) -> list[int]:
    """Return where each store and operand starts, then the numbers of the instructions."""
    numbers = [number for instruction in program.instructions for number in instruction.numbers]
    return [form.constant for form in program.forms] + numbers


def operand_macros(
    writer: Writer,
    program: Program,
    axes: list[Axis],
    accesses: list[Access],
    width: int,
    base: str,
    at: int,
) -> dict[str, object]:
    """Return the macros for a program whose `own_numbers` lie at `base + at`."""
    macros = []
    for k, (item, access) in enumerate(zip(_items(program), accesses, strict=True)):
        strides = tuple([axis.strides[k] for axis in axes])
        macros.append(writer.operand(program, item, access, width, f"{base} + {at + k}", strides))
    at += len(macros)
    lines = []
    for number, instruction in enumerate(program.instructions):
        lines.append(writer.define(program.instructions, number, f"{base} + {at}"))
        at += len(instruction.numbers)
    lines += [f"IN(w{k}) = v{store.source};" for k, store in enumerate(program.stores)]
    return {
        "GK_NDIM": len(axes),
        "GK_OUTPUTS(X)": " ".join(macros[: len(program.stores)]),
        "GK_FIRST_OUTPUT(X)": "".join(macros[:1]),
        "GK_INPUTS(X)": " ".join(macros[len(program.stores) :]),
        "GK_EVAL(IN)": " \\\n    ".join(lines),
    }


def _axis_to_transpose(facts: Facts, piece: _Piece) -> int | None:
    """Return the axis along which a transposed input is dense, if a tile would help."""
    (program, axes), tuning = piece, facts.target.maps
    is_narrow = axes[-1].extent < tuning.tile_unroll
    if is_narrow or not program.stores or most_copies(program, tuning) < 2:
        return None
    for k, number in enumerate(program.operands, len(program.stores)):
        if program.instructions[number].code == Code.LOAD and abs(axes[-1].strides[k]) > 1:
            for at, axis in enumerate(axes[:-1]):
                if abs(axis.strides[k]) == 1 and axis.extent >= 4:
                    return at
    return None


def _tiled(facts: Facts, piece: _Piece, transposed_axis: int) -> Call:
    program, threads, tuning = piece.program, facts.target.threads, facts.target.maps
    axes = list(piece.axes)
    axes.insert(-1, axes.pop(transposed_axis))
    *batch, down, across = axes
    accesses = accesses_along(across)
    staged = 0  # bytes for each element
    for k, number in enumerate(program.operands, len(program.stores)):
        code, dtype = program.instructions[number][:2]
        is_dense = accesses[k] == Access.STRIDED and abs(down.strides[k]) == 1
        if code == Code.LOAD and is_dense and staged + dtype.itemsize <= tuning.tile_bytes:
            accesses[k] = Access.TRANSPOSED
            staged += dtype.itemsize
    unroll = tuning.tile_unroll // (1 if staged <= 4 else 2 if staged <= 8 else 4)
    area = threads * unroll
    # Each end of a row may write part of a sector, so ragged rows get wider tiles.
    itemsize = facts.graph[program.stores[0].value].dtype.itemsize
    side = floor_pow2(math.isqrt(area))
    rows = side // 2 if down.strides[0] * itemsize % SECTOR else side
    rows = max(min(rows, ceil_pow2(down.extent)), area // ceil_pow2(across.extent))
    rows = min(max(rows, unroll), threads)
    columns = area // rows
    tiles = [Axis(ceil_div(across.extent, columns), ()), Axis(ceil_div(down.extent, rows), ())]

    writer = Writer(facts.graph, is_wide([program]))
    writer.add_numbers([rows.bit_length() - 1, columns.bit_length() - 1, SECTOR // itemsize - 1])
    writer.add_axes([*tiles, *axes])
    own = writer.add_numbers(own_numbers(program))
    defines = {
        "GK_V": 1,
        "GK_U": unroll,
        "GK_BATCH": min(unroll, tuning.batch, most_copies(program, tuning)),
        **operand_macros(writer, program, axes, accesses, 1, "0", own),
    }
    source = writer.source("portable/map/map_tiles.h", defines, {})
    groups = math.prod(axis.extent for axis in (*batch, *tiles))
    return writer.call(source, "gk_map_tiles", groups, {})
