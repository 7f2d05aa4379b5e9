"""The graph of a copy or a fill that no call has recorded."""

from .._runtime.view import Scalar, View
from .graph import Argument, Flag, Graph, Kind, Read, Value


def copy_graph(target: View, source: View | Scalar) -> Graph:
    """Return the graph that sets views like `target` to views or scalars like `source`."""
    graph, dtype = [_stored(target)], target.dtype
    operand: Read | Argument
    if isinstance(source, View):
        graph.append(_stored(source))
        operand = Read(1, 0, source.broadcast(target.shape).strides)
    else:
        operand = Argument(0, source.dtype)
    patch = graph[0]._replace(
        kind=Kind.UPDATE,
        flags=Flag.WANTED | Flag.SOLE_HEIR | Flag.PATCH,
        promoted=dtype,
        result=dtype,
        shape=target.shape,
        operands=(operand,),
        region=Read(0, 0, target.strides),
    )
    return [*graph, patch]


def _stored(view: View) -> Value:
    span = sum(abs(stride) * (n - 1) for n, stride in zip(view.shape, view.strides, strict=True))
    return Value(Kind.STORED, view.dtype, span + 1, misalignment=view.address % 16)
