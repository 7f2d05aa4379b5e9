"""Plans the launches of a group with parallel folds.

Threads go over each row once for every fold that needs an earlier one. What is the same along a row
is computed between those passes.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from .._spec.dtypes import DType, c_type
from .._spec.shapes import ceil_div, ceil_pow2, floor_pow2
from . import fold_layout, fold_order, sources
from .drafts import Call
from .facts import Facts
from .fold_layout import varies_along_row
from .fold_order import FoldOrder
from .lowering import Code
from .programs import Program, Store, is_wide
from .writer import Access, Writer, accesses_along, most_copies, moves_vectors, starts_of

_STATES_IN, _STATES_OUT = ~0, ~1  # the scratch that a launch reads, and that it writes
_HELD_STATE_BYTES = 112  # that a thread has of all its columns
_ORDER_NUMBERS = 9  # at the start of `job.numbers`; see csrc/portable/fold/reduce.h


class Launches(NamedTuple):
    """The launches of one kernel's work, and the bytes of each piece of scratch."""

    calls: list[Call]
    scratch: list[int]


class _Pass(NamedTuple):
    """One walk along the row: the instructions that run at each element, and what they feed."""

    folds: list[int]
    stores: list[Store]
    instructions: list[int]
    recalled: list[int]  # from an earlier pass, through group memory


def plan(facts: Facts, program: Program, kept: int) -> Launches:
    """Return the launches that run `program`, whose variables from `kept` on are folded."""
    return _Kernel(facts, program, kept).launches()


class _Kernel:
    def __init__(self, facts: Facts, program: Program, kept: int) -> None:
        self.facts, self.program, self.threads = facts, program, facts.target.threads
        self.instructions = instructions = program.instructions
        self.stages = fold_layout.stages_of(instructions, kept)
        self.folds = [
            n for n, instruction in enumerate(instructions) if instruction.code == Code.FOLD
        ]
        self.row_stores = [s for s in program.stores if not varies_along_row(s.form, kept)]
        self.element_stores = [s for s in program.stores if varies_along_row(s.form, kept)]
        stores = [(store.form, store.source) for store in program.stores]
        self.count = fold_layout.count_passes(instructions, stores, kept)

        self.items: list[Store | int] = [*program.stores, *program.operands]
        self.starts = starts_of(facts.graph, program, self.items)
        sizes = [start[1] if start else 1 for start in self.starts]
        members = fold_layout.folds_in(facts, instructions)
        accesses = list(zip(program.forms, sizes, strict=True))
        self.layout = fold_layout.lay_out(facts, program.shape, kept, members, accesses, self.count)
        self.axes = [*self.layout.kept, *self.layout.folded]

        self.copies = most_copies(program, facts.target.maps, facts.target.folds.held_bytes)
        self.writer = writer = Writer(facts.graph, is_wide([program]), has_lanes=True)
        writer.add_numbers([0] * _ORDER_NUMBERS)
        writer.add_axes(self.axes)
        self.first_start = writer.add_numbers(form.constant for form in program.forms)
        self.numbers = [str(writer.add_numbers(i.numbers)) for i in instructions]
        self.defined: set[int] = set()  # the instructions that the row's code has so far

    def launches(self) -> Launches:
        layout, order = self.layout, self.layout.order
        defines: dict[str, object] = {
            "GK_NDIM": len(self.axes),
            "GK_KEPT": len(layout.kept),
            "GK_STATE_BYTES": max(map(self._state_bytes, self.folds)),
            "GK_MERGES": self.count == 1,
        }
        if self.count == 1:
            defines["GK_STATES_IN"] = self.writer.array(_STATES_IN)
            defines["GK_STATES_OUT"] = self.writer.array(_STATES_OUT)
            defines["GK_FOLDS(X)"] = self._fold_macros(self.folds)
        kind = "rows" if layout.in_rows else "columns"
        more, sections, groups = self._rows() if layout.in_rows else self._columns()
        if self.count == 1:
            self.defined = set(self.folds)
            sections["results"] = self._row_code(self.row_stores)
        source = self.writer.source(f"portable/fold/reduce_{kind}.h", defines | more, sections)

        # Each merge reads the states that the launch before it wrote, and the last writes results.
        merges = self._merges()
        counts = [ceil_div(merge.outputs * merge.length, 16) * 16 for merge in merges]
        scratch: list[int | None] = [None, *[~k for k in range(len(merges))], None]
        calls = []
        for at, (step, (read, written)) in enumerate(
            zip([order, *merges], pairwise(scratch), strict=True)
        ):
            parts = 0 if written is None else 1 if at else order.segments * layout.shares
            shifts = (step.lanes.bit_length() - 1, step.chunk.bit_length() - 1)
            room = [0, *counts, 0][at : at + 2]
            self.writer.numbers[:_ORDER_NUMBERS] = (*step[:4], *shifts, parts, *room)
            name = "gk_reduce_merge" if at else f"gk_reduce_{kind}"
            groups = ceil_div(step.outputs, self.threads // step.lanes) if at else groups
            calls.append(
                self.writer.call(source, name, groups, {_STATES_IN: read, _STATES_OUT: written})
            )
        state_bytes = sum(map(self._state_bytes, self.folds))
        return Launches(calls, [count * state_bytes for count in counts])

    def _merges(self) -> list[FoldOrder]:
        """Return the merges after the first launch: of a segment's shares, then of segments."""
        order, shares, merges = self.layout.order, self.layout.shares, []
        if shares > 1:
            merges.append(FoldOrder(order.outputs * order.segments, shares, 1, 0, shares, 1))
        if order.segments > 1:
            merges.append(fold_order.order_of_merge(self.facts.target, order))
        return merges

    # The two kernels.

    def _rows(self) -> tuple[dict[str, object], dict[str, str], int]:
        order, tuning = self.layout.order, self.facts.target.folds
        passes, cells, per_lane = self._cached_passes()
        lines = [
            f"GK_SHARED {c_type(dtype)} {name}[{per_lane} * GK_THREADS];"
            for name, dtype in dict(cells.values()).items()
        ]
        body = []
        for one in passes:
            body.append(self._row_code((), self._row_inputs(one)))
            most = 2 if order.outputs > 1 and order.length <= tuning.short_row else 4
            defines = self._pass_macros(one, len(self.axes) - 1, self.layout.chunk, most, cells)
            if self.count > 1:
                defines["GK_FOLDS(X)"] = self._fold_macros(one.folds)
                defines["GK_HAS_FOLDS"] = bool(one.folds)
                lines += [
                    f"GK_SHARED {c_type(self.instructions[n].dtype)} shared{n}[GK_THREADS];"
                    for n in one.folds
                ]
                self.defined.update(one.folds)
            body.append(sources.scoped(defines, sources.read("portable/fold/row_pass.h")))
        if self.count > 1:
            body.append(self._row_code(self.row_stores))
        groups = ceil_div(order.outputs, self.threads // order.lanes) * order.segments
        return {}, {"memory": "\n".join(lines), "passes": "\n".join(body)}, groups

    def _columns(self) -> tuple[dict[str, object], dict[str, str], int]:
        layout, order = self.layout, self.layout.order
        (only,) = self._passes(hoists=False, recalls=False)
        state_bytes = sum(map(self._state_bytes, self.folds))
        # The states take the registers, and those of a whole group must fit its memory.
        width = min(floor_pow2(_HELD_STATE_BYTES // state_bytes) or 1, fold_order.CHUNK)
        width = min(width, self.copies)
        most = 8 if state_bytes <= 8 else 4
        defines = self._pass_macros(only, len(layout.kept) - 1, width, most, {})
        bands = ceil_div(order.outputs, self.threads * layout.shares // order.lanes * width)
        fields = [bands, layout.shares.bit_length() - 1, layout.lanes_first]
        defines |= {
            "GK_COLUMN_NUMBERS": self.writer.add_numbers(fields),
            "GK_CHUNKED": order.chunk > 1,
        }
        return defines, {}, bands * order.segments * layout.shares

    # Passes.

    def _passes(self, hoists: bool, recalls: bool) -> list[_Pass]:
        """With `hoists`, a pass leaves out what is the same along the row."""
        passes, earlier = [], set[int]()
        for at in range(self.count):
            folds = [n for n in self.folds if self.stages[n].after == at + 1]
            stores = [s for s in self.element_stores if self.stages[s.source].after == at]
            waiting = [self.instructions[n].arguments[0] for n in folds] + [
                s.source for s in stores
            ]
            computed, recalled = set[int](), set[int]()
            while waiting:
                number = waiting.pop()
                if number in computed or (hoists and not self.stages[number].is_element):
                    continue
                if number in earlier:
                    recalled.add(number)
                else:
                    computed.add(number)
                    waiting += self.instructions[number].arguments
            earlier |= computed if recalls else set()
            passes.append(_Pass(folds, stores, sorted(computed), sorted(recalled)))
        return passes

    def _cached_passes(self) -> tuple[list[_Pass], dict[int, tuple[str, DType]], int]:
        """Return the passes, where each recalled value is kept, and how many a lane keeps."""
        order, target = self.layout.order, self.facts.target
        passes = self._passes(hoists=True, recalls=True)
        per_lane = max(
            ceil_pow2(ceil_div(order.length, order.lanes * order.chunk) * order.chunk), 8
        )
        last_use = {number: at for at, one in enumerate(passes) for number in one.recalled}
        cells: dict[int, tuple[str, DType]] = {}
        free_from: dict[tuple[str, DType], int] = {}
        for at, one in enumerate(passes):
            for number in filter(last_use.__contains__, one.instructions):
                dtype = self.instructions[number].dtype
                spare = [
                    cell for cell, free in free_from.items() if free <= at and cell[1] == dtype
                ]
                cells[number] = spare[0] if spare else (f"kept{len(free_from)}", dtype)
                free_from[cells[number]] = last_use[number]
        nbytes = sum(dtype.itemsize for _, dtype in free_from) * per_lane * self.threads
        others = 2 * sum(map(self._state_bytes, self.folds)) * self.threads
        if nbytes <= min(target.folds.row_cache_bytes, target.local_memory - others):
            return passes, cells, per_lane
        return self._passes(hoists=True, recalls=False), {}, 0

    def _row_inputs(self, one: _Pass) -> list[int]:
        needed = [
            n
            for number in one.instructions + one.folds
            for n in self.instructions[number].arguments
        ]
        needed += [store.source for store in one.stores]
        return [number for number in needed if not self.stages[number].is_element]

    def _pass_macros(
        self, one: _Pass, inner: int, width: int, most: int, cells: dict[int, tuple[str, DType]]
    ) -> dict[str, object]:
        """Return the macros for a pass in which threads lie along axis `inner`."""
        writer, program, in_rows = self.writer, self.program, self.layout.in_rows
        operands = [n for n in one.instructions if self.instructions[n].form]
        fixed = [n for n in operands if not self.stages[n].is_element]
        items: list[Store | int] = [*one.stores, *[n for n in operands if n not in fixed]]
        places = [self.items.index(item) for item in items]
        axes = [
            axis._replace(strides=tuple([axis.strides[k] for k in places])) for axis in self.axes
        ]
        accesses, starts = accesses_along(axes[inner]), [self.starts[k] for k in places]
        copies = self.copies
        is_strided = any(a == Access.STRIDED and s for a, s in zip(accesses, starts, strict=True))
        if in_rows and (is_strided or copies < width):
            width = 1
        vector = moves_vectors(axes, inner, starts, width)
        vector &= self.layout.order.chunk == width if in_rows else axes[inner].extent % width == 0
        streamed = sum(
            start[1]
            for start, a in zip(starts, accesses, strict=True)
            if start and a != Access.REPEAT
        )
        ops = [n for n in one.instructions if self.instructions[n].code == Code.APPLY]
        most = 2 if len(items) > 2 or len(ops) > 4 else most
        unroll = self.facts.target.folds.bytes_in_flight // max(streamed * width, 1)
        unroll = max(min(unroll, most, copies // width), 1)

        macros = [
            writer.operand(
                program, item, access, width, str(self.first_start + k), self._strides(k)
            )
            for item, access, k in zip(items, accesses, places, strict=True)
        ]
        lines = [
            f"const {c_type(cells[n][1])} v{n} = GK_CELL({cells[n][0]});" for n in one.recalled
        ]
        lines += [
            writer.define(self.instructions, n, self.numbers[n], f"x{n}[v]" * (n in fixed))
            for n in one.instructions
        ]
        lines += [f"GK_CELL({cells[n][0]}) = v{n};" for n in one.instructions if n in cells]
        lines += [f"IN(w{program.stores.index(s)}) = v{s.source};" for s in one.stores]
        return {
            "GK_V": width,
            "GK_U": unroll,
            "GK_BATCH": min(12 if unroll > 2 else 4, copies),
            "GK_IS_VECTOR": f"GK_NUMBER({writer.add_numbers([vector])})",
            "GK_OUTPUTS(X)": " ".join(macros[: len(one.stores)]),
            "GK_INPUTS(X)": " ".join(macros[len(one.stores) :]),
            "GK_FIXED(X)": " ".join(self._fixed_operand(n, inner) for n in fixed),
            "GK_EVAL(IN)": " \\\n    ".join(lines),
        }

    def _fixed_operand(self, number: int, inner: int) -> str:
        k = self.items.index(number)
        access, start = accesses_along(self.axes[inner])[k], str(self.first_start + k)
        return self.writer.operand(self.program, number, access, 1, start, self._strides(k))

    def _strides(self, k: int) -> tuple[int, ...]:
        return tuple([axis.strides[k] for axis in self.axes])

    # Folds, and the code between passes.

    def _element_dtype(self, fold: int) -> DType:
        return self.instructions[self.instructions[fold].arguments[0]].dtype

    def _state_bytes(self, fold: int) -> int:
        (value,) = fold_layout.folds_in(self.facts, [self.instructions[fold]])
        assert value.fold is not None
        return fold_layout.state_bytes(value.fold, self._element_dtype(fold))

    def _fold_macros(self, folds: Sequence[int]) -> str:
        macros, before = [], 0
        for number in folds:
            instruction, element = self.instructions[number], self._element_dtype(number)
            (value,) = fold_layout.folds_in(self.facts, [instruction])
            suffix = self.writer.fold(value.name, element, value.dtype)
            divisor = self.writer.divisor(element, self.layout.order.length, value.correction)
            fields = (
                number,
                suffix,
                c_type(value.dtype),
                instruction.arguments[0],
                divisor,
                before,
            )
            macros.append(f"X({', '.join(map(str, fields))})")
            before += self._state_bytes(number)
        return " ".join(macros)

    def _row_code(self, stores: Sequence[Store], needed: Iterable[int] = ()) -> str:
        """Return the statements that compute `needed` for the row, and that make `stores`."""
        missing, waiting = set[int](), [*needed, *[store.source for store in stores]]
        while waiting:
            number = waiting.pop()
            if number not in self.defined and number not in missing:
                missing.add(number)
                waiting += self.instructions[number].arguments
        self.defined |= missing
        lines = []
        for number in sorted(missing):
            code, _, _, detail, form, _ = self.instructions[number]
            text = self._row_offset(number) if form else ""
            if code == Code.LOAD:
                text = f"{self.writer.array(detail)}[{text}]"
            lines.append(self.writer.define(self.instructions, number, self.numbers[number], text))
        for store in stores:
            target = f"{self.writer.array(store.value, True)}[{self._row_offset(store)}]"
            lines.append(f"if (stores_results) {target} = v{store.source};")
        return "\n    ".join(lines)

    def _row_offset(self, item: Store | int) -> str:
        k = self.items.index(item)
        strides = self.writer.strides(self._strides(k))
        terms = [
            f"(gk_offset)at[{d}] * GK_NUMBER({strides + d})" for d in range(len(self.layout.kept))
        ]
        return " + ".join([f"GK_NUMBER({self.first_start + k})", *terms])
