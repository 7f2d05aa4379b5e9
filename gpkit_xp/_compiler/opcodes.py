"""What the interpreting kernels can do, numbered. They differ in their *level*.

Each level has all that the one before has, and takes longer to build. To keep them short, ops and
folds exist only in a few *working* dtypes, which give a narrower one the bits that it would have.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .._spec import dtypes, folds, ops

COMMON, REAL, COMPLEX = LEVELS = range(3)

# The opcodes that are neither ops nor casts. 0 ends a list of instructions.
COPY, IOTA, PUT, LOOKUP = range(1, 5)

_CODES = range(len(dtypes.NAMES))
_BOOL, _INT64, _UINT64, _FLOAT32 = map(dtypes.NAMES.index, ("bool", "int64", "uint64", "float32"))
# The first level is kept small, because a new installation waits for it.
_COMMON_DTYPES = {"bool", "int32", "int64", "uint8", "float32", "float64"}
_COMMON_OPS = {
    "where", "add", "subtract", "multiply", "divide", "negative", "abs", "square", "sign",
    "sqrt", "exp", "log", "isnan", "isinf", "isfinite", "maximum", "minimum", "clip",
    "equal", "not_equal", "less", "less_equal", "greater", "greater_equal",
    "bitwise_and", "bitwise_or", "bitwise_invert", "logical_and", "logical_or", "logical_not",
}  # fmt: skip


class Opcode(NamedTuple):
    """An op, a cast or a fold in one dtype. Dtypes are codes."""

    level: int
    row: int  # of the op table or the fold table
    operand: int
    result: int


def _is_in(category: dtypes.Category, code: int) -> bool:
    return bool(category.mask >> code & 1)


@cache
def working(code: int) -> int:
    """Return the dtype that stands in for `code`."""
    if _is_in(dtypes.INTEGER, code):
        return _INT64 if _is_in(dtypes.SIGNED, code) else _UINT64
    return _FLOAT32 if _is_in(dtypes.HALF, code) or _is_in(dtypes.FP8, code) else code


_WORKING = sorted(set(map(working, _CODES)))


def operand_of(op: ops.Op, promoted: int) -> int:
    """Return the dtype in which the interpreter applies `op` for `promoted`."""
    return promoted if op.half and _is_in(dtypes.HALF, promoted) else working(promoted)


def has(op: ops.Op, promoted: int) -> bool:
    """Whether some level can apply `op` in this dtype."""
    is_long = _is_in(dtypes.COMPLEX, promoted) and op.slots > ops.DIVISION and op.name != "exp"
    return op.interpreted and _is_in(op.accepts, promoted) and not is_long


@cache
def _level(*codes: int) -> int:
    if any(_is_in(dtypes.COMPLEX, code) for code in codes):
        return COMPLEX
    return COMMON if _COMMON_DTYPES.issuperset(dtypes.NAMES[code] for code in codes) else REAL


def _casts() -> Iterator[Opcode]:
    """Any other cast goes by a working dtype. Between integers, dropping bits takes no work."""
    for source in _CODES:
        if working(source) != source:
            yield Opcode(_level(source), 0, source, working(source))
            continue
        for target in _CODES:
            is_free = _is_in(dtypes.INTEGER, source) and _is_in(dtypes.INTEGER, target)
            if target != source and not is_free:
                yield Opcode(_level(source, target), 0, source, target)


def _ops() -> Iterator[Opcode]:
    for row, op in enumerate(ops.TABLE):
        is_common = op.name in _COMMON_OPS
        for code in _CODES if op.half else _WORKING:
            if row and has(op, code) and operand_of(op, code) == code:
                result = _BOOL if op.result == ops.BOOL else code
                if op.result == ops.COMPONENT and _is_in(dtypes.COMPLEX, code):
                    result = dtypes.code_of(dtypes.real_of(dtypes.from_code(code)))
                yield Opcode(max(_level(code), COMMON if is_common else REAL), row, code, result)


def _folds() -> Iterator[Opcode]:
    for row, fold in enumerate(folds.TABLE):
        for code in [_BOOL] if fold.accepts == dtypes.ALL else _CODES:
            if _is_in(fold.accepts, code) and working(code) == code:
                level = max(_level(code), REAL if fold.name == "prod" else COMMON)
                yield Opcode(level, row, code, _INT64 if fold.result == folds.INDEX else code)


@cache
def instructions() -> dict[int, Opcode]:
    """Return the ops and the casts by number. They are sorted, so that no level has gaps."""
    return dict(enumerate(sorted([*_casts(), *_ops()]), LOOKUP + 1))


@cache
def reductions() -> dict[int, Opcode]:
    """Return the folds by number."""
    return dict(enumerate(sorted(_folds()), 1))
