"""Generates the interpreting kernels from the op table and the fold table."""

from .._spec import dtypes, folds, ops
from .._spec.dtypes import C_TYPES, from_code
from . import fold_source, opcodes, sources, tape
from .opcodes import Opcode
from .render import render_cast, render_op


def source(level: int, arrays: int, words: int, has_float64: bool) -> str:
    """Return the source of the kernel of `level`, for tapes with so many `arrays` and `words`."""

    def among(table: dict[int, Opcode]) -> dict[int, Opcode]:
        absent = 0 if has_float64 else dtypes.DOUBLE.mask
        return {
            number: opcode
            for number, opcode in table.items()
            if opcode.level <= level
            and not (absent >> opcode.operand | absent >> opcode.result) & 1
        }

    instructions = [_instruction(*item) for item in among(opcodes.instructions()).items()]
    reductions = [_fold(*item) for item in among(opcodes.reductions()).items()]
    macros = {
        "GK_WIDE": 0,
        "GK_LEVEL": level,
        "GK_CELL_BYTES": 16 if level == opcodes.COMPLEX else 8,
        "GK_ARRAYS": arrays,
        "GK_WORDS": words,
        "GK_PARAMETERS": "".join(f"GK_ARRAY(u8, p{k}), " for k in range(arrays))
        + "GK_JOB gk_job job",
        "GK_LIST_ARRAYS": " ".join(
            f"GK_BIND(u8, p{k}); arrays[{k}] = p{k};" for k in range(arrays)
        ),
        "GK_CASES": " \\\n    ".join(case for _, case in instructions),
        "GK_FOLDS(X)": " \\\n    ".join(case for _, case in reductions),
        **tape.format_macros(),
    }
    functions = [function for function, _ in instructions + reductions]
    header, kernel = sources.read("portable/map/index.h"), sources.read("portable/tape/tape.h")
    return sources.join(macros, header, *functions, kernel)


def _instruction(number: int, opcode: Opcode) -> tuple[str, str]:
    """Return an instruction's function, and its case of the switch."""
    op, operand, result = ops.TABLE[opcode.row], C_TYPES[opcode.operand], C_TYPES[opcode.result]
    types = ["b8"] * op.has_condition + [operand] * (op.arity - op.has_condition)
    if op.name == "cast":
        name = f"cast_{operand}_{result}"
        function = render_cast(name, from_code(opcode.operand), from_code(opcode.result))
    else:
        name = f"{op.name}_{operand}"
        function = render_op(name, op.name, from_code(opcode.operand))
    if op.slots > ops.DIVISION or (opcode.level == opcodes.COMPLEX and op.slots > 1):
        # One copy of a long function, not one for each of a thread's points.
        function = function.replace(f"GK_FN {result} {name}(", f"GK_COLD {result} {name}(")
    return function, f"GK_APPLY{op.arity}({number}, {name}, {result}, {', '.join(types)})"


def _fold(number: int, opcode: Opcode) -> tuple[str, str]:
    fold = folds.TABLE[opcode.row].name, from_code(opcode.operand), from_code(opcode.result)
    types = f"{C_TYPES[opcode.operand]}, {C_TYPES[opcode.result]}"
    case = f"X({number}, {fold_source.suffix_of(*fold)}, {types})"
    return fold_source.render_fold(*fold, False), case
