"""The fold table: the one definition of each reduction. The C is in csrc/portable/fold/folds.h."""

import math
from typing import NamedTuple

from .dtypes import ALL, FLOATING, NUMERIC, REAL, REAL_FLOATING, Category

# How the dtype of the result follows from that of the operand.
SAME = 0
WIDENED = 1  # integers become 64 bits wide
INDEX = 2
BOOL = 3  # the operand is converted to bool first


class Fold(NamedTuple):
    """One reduction."""

    name: str
    accepts: Category
    result: int
    of_nothing: float | None  # its value over an empty axis, if it has one
    rounds: bool = False  # on floats, its result depends on the order of the elements
    combine: str = ""  # the op that joins two values, if it is a row of the op table


TABLE = (
    Fold("sum", NUMERIC, WIDENED, 0, rounds=True, combine="add"),
    Fold("prod", NUMERIC, WIDENED, 1, rounds=True, combine="multiply"),
    Fold("mean", FLOATING, SAME, math.nan, rounds=True),
    Fold("var", REAL_FLOATING, SAME, math.nan, rounds=True),
    Fold("std", REAL_FLOATING, SAME, math.nan, rounds=True),
    Fold("max", REAL, SAME, None),
    Fold("min", REAL, SAME, None),
    Fold("argmax", REAL, INDEX, None),
    Fold("argmin", REAL, INDEX, None),
    Fold("all", ALL, BOOL, True),
    Fold("any", ALL, BOOL, False),
    Fold("count_nonzero", ALL, INDEX, 0),
    Fold("norm", REAL_FLOATING, SAME, 0, rounds=True),  # the root of the sum of squares
)

# The core names a fold by its position in the table.
FOLD = {fold.name: index for index, fold in enumerate(TABLE)}
