"""Recorded work as the scheduler sees it: immutable values, each after those that it reads.

The core writes a graph as a key of 64-bit words (`_core/keys.pyx`), and `decode` reads that back.
So a schedule can depend on nothing that its key leaves out.
"""

import math
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from .._spec import folds, ops
from .._spec.dtypes import DType, from_code
from .._spec.folds import Fold
from .._spec.ops import Op


class Kind(IntEnum):
    """How a value comes about. The last five apply their op at each point of their shape."""

    STORED = 0
    EMPTY = 1  # it has no values yet; updates follow
    IOTA = 2  # each element is its own position
    MAP = 3
    FOLD = 4  # the op's results are folded over `axes`
    UPDATE = 5  # the op's results replace a region of an earlier value
    GATHER = 6  # the other operands are indices, which move the first one's read
    SCAN = 7  # the running fold along one of `axes`. A larger `size` leaves out an initial value


class Flag(IntEnum):
    """What the rest of the program means for a value, as bits of its `flags`."""

    WANTED = 1  # it must be stored
    ESCAPES = 2  # an array shows it, or work outside the graph reads it
    REUSABLE = 4  # once the graph has read it, its memory may take another value
    COMPUTED_BEFORE = 8  # an earlier kernel computed it without storing it
    SOLE_HEIR = 16  # of an update: nothing outside the graph needs the value that it replaces
    PATCH = 32  # of an update: it must write its region in place
    MASKED = 64  # of a patch by `where`: it must leave the other elements untouched


class Read(NamedTuple):
    """Where the elements of an operand lie in a value, along the axes of the reader's shape."""

    value: int
    offset: int
    strides: tuple[int, ...]


class Argument(NamedTuple):
    """A Python scalar. Its value reaches the kernel at each launch."""

    position: int
    dtype: DType


class Value(NamedTuple):
    """A contiguous array of `size` elements."""

    kind: Kind
    dtype: DType
    size: int
    flags: int = 0
    misalignment: int = 0  # bytes from the last 16-byte boundary to offset 0
    op: Op = ops.TABLE[0]
    promoted: DType | None = None  # what the op's operands are converted to
    result: DType | None = None  # of the op
    shape: tuple[int, ...] = ()  # that the op runs over
    operands: tuple[Read | Argument, ...] = ()
    region: Read | None = None  # of an update, in the value that it replaces
    fold: Fold | None = None
    axes: tuple[int, ...] = ()
    correction: float = 0.0  # what var and std subtract from the count
    indexed: tuple[tuple[int, int], ...] = ()  # for each index of a gather, an extent and a stride

    @property
    def points(self) -> int:
        """How often the op runs."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def reads(self) -> list[Read]:
        """The array operands, then an update's region."""
        return [read for read in (*self.operands, self.region) if type(read) is Read]

    @property
    def replaced(self) -> int:
        """The value that an update replaces."""
        assert self.region is not None
        return self.region.value

    @property
    def name(self) -> str:
        """The public function that recorded it, or one like it."""
        if self.fold is not None:
            return "cumulative_" * (self.kind == Kind.SCAN) + self.fold.name
        return {Kind.IOTA: "arange", Kind.GATHER: "take"}.get(self.kind, self.op.name)


Graph: TypeAlias = list[Value]

# The low two bits of an operand's word. The rest is a dtype's code, or the value that is read.
SCALAR, DENSE, STRIDED = range(3)
_HEADER = struct.Struct("8B")


def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the strides of a contiguous array."""
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step if extent > 1 else 0)
        step *= extent
    return tuple(reversed(strides))


def decode(key: bytes) -> Graph:
    """Return the graph that the core wrote as `key`."""
    words = iter(memoryview(key).cast("q"))
    arguments: list[Argument] = []
    return [_decode_value(header, words, arguments) for header in words]


def _decode_value(header: int, words: Iterator[int], arguments: list[Argument]) -> Value:
    fields = _HEADER.unpack(struct.pack("q", header))
    kind, code, flags, misalignment, row, promoted, result, ndim = fields
    value = Value(Kind(kind), from_code(code), next(words), flags, misalignment)
    if kind == Kind.STORED:
        return value
    shape = tuple([next(words) for _ in range(ndim)])

    def operand() -> Read | Argument:
        number, form = divmod(next(words), 4)
        if form == SCALAR:
            arguments.append(Argument(len(arguments), from_code(number)))
            return arguments[-1]
        if form == DENSE:
            return Read(number, 0, dense_strides(shape))
        return Read(number, next(words), tuple([next(words) for _ in shape]))

    op = ops.TABLE[row]
    arity = op.arity if kind >= Kind.MAP else 0
    if kind in (Kind.FOLD, Kind.SCAN):
        fold, bits = folds.TABLE[next(words)], next(words)
        (correction,) = struct.unpack("d", struct.pack("q", next(words)))
        axes = tuple([axis for axis in range(ndim) if bits >> axis & 1])
        value = value._replace(fold=fold, axes=axes, correction=correction)
    elif kind == Kind.GATHER:
        indexed = tuple([(next(words), next(words)) for _ in range(next(words))])
        value, arity = value._replace(indexed=indexed), 1 + len(indexed)
    operands = tuple([operand() for _ in range(arity)])
    region = operand() if kind == Kind.UPDATE else None
    assert not isinstance(region, Argument)
    return value._replace(
        op=op,
        promoted=from_code(promoted),
        result=from_code(result),
        shape=shape,
        operands=operands,
        region=region,
    )
