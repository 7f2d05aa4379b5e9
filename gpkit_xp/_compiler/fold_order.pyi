from typing import NamedTuple

from .target import Target

CHUNK: int

class FoldOrder(NamedTuple):
    outputs: int
    length: int
    segments: int
    span: int
    lanes: int
    chunk: int

def order_by_shape(target: Target, shape: tuple[int, ...], axes: tuple[int, ...]) -> FoldOrder: ...
def row_order(target: Target, outputs: int, length: int, chunk: int) -> FoldOrder: ...
def column_order(target: Target, outputs: int, length: int, adjacent: int) -> FoldOrder: ...
def column_slots(target: Target, adjacent: int) -> int: ...
def order_of_merge(target: Target, order: FoldOrder) -> FoldOrder: ...
def positions_by_lane(order: FoldOrder) -> tuple[tuple[int, ...], ...]: ...
