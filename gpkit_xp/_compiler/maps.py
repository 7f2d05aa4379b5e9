"""Plans the launches of a group without parallel folds.

Pieces with the same instructions and strides share a *body* of code, and one launch runs many
pieces of several bodies, each on groups of its own.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._spec.shapes import ceil_div, ceil_pow2, floor_pow2
from . import sources
from .axes import Axis, collapse, divider
from .facts import Facts
from .lowering import Code
from .programs import Program, Store, is_wide
from .writer import (
    VECTOR_BYTES,
    Access,
    Call,
    Writer,
    accesses_along,
    most_copies,
    moves_vectors,
    starts_of,
)

BATCH = 8  # the most single elements of each operand that a thread has in flight
ROUND = 1 << 20  # points that the pieces of a launch do together before they all move on
MINOR = 16  # a body with this many times fewer points than the largest is not unrolled

TILE_UNROLL = 16  # elements of a tile for each thread, if one 4-byte input is transposed
SECTOR = 32  # bytes that the memory system writes at once
TILE_BYTES = 24  # the most that the transposed inputs may take for each element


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


def plan(facts: Facts, programs: Sequence[Program]) -> list[Call]:
    """Return the launches that run `programs`."""
    pieces = [_piece_of(program) for program in programs if program.instructions]
    pieces.sort(key=lambda piece: -piece.size)
    if len(pieces) == 1 and (across := _axis_to_transpose(pieces[0])) is not None:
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
    rounds = min(ceil_div(sum(piece.size for body in bodies for piece in body), ROUND), 256)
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


def _is_flat(axes: list[Axis], k: int) -> bool:
    stride = 1
    for axis in reversed(axes):
        if axis.strides[k] != stride and axis.extent > 1:
            return False
        stride *= axis.extent
    return True


def _items(program: Program) -> list[Store | int]:
    return [*program.stores, *program.operands]


def _unrolling(
    facts: Facts, lead: _Piece, accesses: list[Access], bodies: list[list[_Piece]]
) -> _Unrolling:
    if lead.size * MINOR < bodies[0][0].size:
        return _Unrolling(1, 1, 1)
    starts = starts_of(facts.graph, lead.program, _items(lead.program))
    copies = most_copies(lead.program)
    width = VECTOR_BYTES // max([start[1] for start in starts if start], default=4)
    # One vector a thread fills the memory system. A second spreads the cost of finding many views.
    unroll = 2 if accesses.count(Access.UNIT) > 2 else 1
    # A lone piece keeps the path for vectors in any case, so that an alignment builds nothing.
    is_alone = len(bodies) == len(bodies[0]) == 1
    may_load_vectors = is_alone or moves_vectors(lead.axes, len(lead.axes) - 1, starts, width)
    is_strided = any(a == Access.STRIDED and s for a, s in zip(accesses, starts, strict=True))
    has_lookups = any(i.code == Code.LOOKUP for i in lead.program.instructions)
    if is_strided or has_lookups or not may_load_vectors or copies < min(width, 4):
        batch = min(2 * width, BATCH, copies)
        return _Unrolling(1, batch, batch)
    width = min(width, copies)
    unroll = min(unroll, copies // width)
    return _Unrolling(width, unroll, min(width * unroll, BATCH))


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
    accesses = [
        Access.FLAT if all(_is_flat(piece.axes, k) for piece in body) else access
        for k, access in enumerate(accesses_along(lead.axes[-1]))
    ]
    width, unroll, batch = _unrolling(facts, lead, accesses, bodies)
    records: list[list[int]] = []
    for piece in reversed(body):
        starts = starts_of(facts.graph, piece.program, _items(piece.program))
        vector = moves_vectors(piece.axes, len(piece.axes) - 1, starts, width)
        own = ceil_div(piece.size, facts.target.threads * width * unroll * rounds)
        dividers = [number for axis in piece.axes for number in divider(axis.extent)]
        records.insert(
            0, [groups, own, piece.size, vector, *dividers, *_own_numbers(piece.program)]
        )
        groups += own
    first = writer.add_numbers(number for record in records for number in record)
    defines = {
        "GK_V": width,
        "GK_U": unroll,
        "GK_BATCH": batch,
        "GK_PIECES": len(body),
        "GK_FIRST_PIECE": first,
        "GK_PIECE_NUMBERS": len(records[0]),
        **_operands(writer, lead, accesses, width, "piece", 4 + 3 * len(lead.axes)),
    }
    return sources.scoped(defines, sources.read("portable/map/map_body.h")), groups


def _own_numbers(program: Program) -> list[int]:
    """Return where each store and operand starts, then the numbers of the instructions."""
    numbers = [number for instruction in program.instructions for number in instruction.numbers]
    return [form.constant for form in program.forms] + numbers


def _operands(
    writer: Writer, piece: _Piece, accesses: list[Access], width: int, base: str, at: int
) -> dict[str, object]:
    """Return the macros for a program whose `_own_numbers` lie at `base + at`."""
    program, macros = piece.program, []
    for k, (item, access) in enumerate(zip(_items(program), accesses, strict=True)):
        strides = tuple([axis.strides[k] for axis in piece.axes])
        macros.append(writer.operand(program, item, access, width, f"{base} + {at + k}", strides))
    at += len(macros)
    lines = []
    for number, instruction in enumerate(program.instructions):
        lines.append(writer.define(program.instructions, number, f"{base} + {at}"))
        at += len(instruction.numbers)
    lines += [f"IN(w{k}) = v{store.source};" for k, store in enumerate(program.stores)]
    return {
        "GK_NDIM": len(piece.axes),
        "GK_OUTPUTS(X)": " ".join(macros[: len(program.stores)]),
        "GK_INPUTS(X)": " ".join(macros[len(program.stores) :]),
        "GK_EVAL(IN)": " \\\n    ".join(lines),
    }


def _axis_to_transpose(piece: _Piece) -> int | None:
    """Return the axis along which a transposed input is dense, if a tile would help."""
    program, axes = piece
    if axes[-1].extent < TILE_UNROLL or not program.stores or most_copies(program) < 4:
        return None
    for k, number in enumerate(program.operands, len(program.stores)):
        if program.instructions[number].code == Code.LOAD and abs(axes[-1].strides[k]) > 1:
            for at, axis in enumerate(axes[:-1]):
                if abs(axis.strides[k]) == 1 and axis.extent >= 4:
                    return at
    return None


def _tiled(facts: Facts, piece: _Piece, transposed_axis: int) -> Call:
    program, threads = piece.program, facts.target.threads
    axes = list(piece.axes)
    axes.insert(-1, axes.pop(transposed_axis))
    *batch, down, across = axes
    accesses = accesses_along(across)
    staged = 0  # bytes for each element
    for k, number in enumerate(program.operands, len(program.stores)):
        code, dtype = program.instructions[number][:2]
        is_dense = accesses[k] == Access.STRIDED and abs(down.strides[k]) == 1
        if code == Code.LOAD and is_dense and staged + dtype.itemsize <= TILE_BYTES:
            accesses[k] = Access.TRANSPOSED
            staged += dtype.itemsize
    unroll = TILE_UNROLL // (1 if staged <= 4 else 2 if staged <= 8 else 4)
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
    own = writer.add_numbers(_own_numbers(program))
    defines = {
        "GK_V": 1,
        "GK_U": unroll,
        "GK_BATCH": min(unroll, BATCH, most_copies(program)),
        **_operands(writer, _Piece(program, axes), accesses, 1, "0", own),
    }
    source = writer.source("portable/map/map_tiles.h", defines, {})
    groups = math.prod(axis.extent for axis in (*batch, *tiles))
    return writer.call(source, "gk_map_tiles", groups, {})
