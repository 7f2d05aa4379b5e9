"""Run many ops as one kernel, so that a test can cover the whole op table in a few builds."""

from typing import NamedTuple

import numpy as np
from helpers import dev, host

from gpkit_xp._backends import get_backend
from gpkit_xp._compiler import sources
from gpkit_xp._compiler.render import render_cast, render_op
from gpkit_xp._core import binary, cast, ternary, unary
from gpkit_xp._spec import dtypes, ops

EVERY_DTYPE = tuple(map(dtypes.from_name, dtypes.NAMES))
CAST = ops.TABLE[ops.OP["cast"]]


class Step(NamedTuple):
    """An op in the dtype `promoted`, of the inputs at the positions `operands`."""

    op: ops.Op
    promoted: np.dtype
    dtype: np.dtype
    operands: tuple


class Expression(NamedTuple):
    """Steps side by side, each with an output."""

    inputs: list
    steps: list

    @property
    def output_dtypes(self):
        return [step.dtype for step in self.steps]


def ops_for(dtype):
    """The rows of the table that take `dtype`, but for `cast`, `where` and the special ones."""
    rows = [op for op in ops.TABLE if op.name not in ("cast", "where") and op not in ops.SPECIAL]
    return [op for op in rows if dtype in op.accepts]


def all_ops(dtype):
    """An expression of three inputs, with an output for each of `ops_for(dtype)`."""
    results = {ops.PROMOTED: dtype, ops.BOOL: dtypes.bool_, ops.COMPONENT: dtypes.real_of(dtype)}
    steps = [Step(op, dtype, results[op.result], (0, 1, 2)[: op.arity]) for op in ops_for(dtype)]
    return Expression([dtype] * 3, steps)


def all_casts(source, targets):
    """An expression of one input, with an output for each of `targets`."""
    return Expression([source], [Step(CAST, dtype, dtype, (0,)) for dtype in targets])


def kernel_source(name, expression):
    """A kernel that maps `expression` over columns, which lie 16 * n bytes apart."""
    types = [dtypes.c_type(dtype) for dtype in (*expression.inputs, *expression.output_dtypes)]
    cells = [f"((GK_GLOBAL {t} *)(columns + 16 * n * {k}))[i]" for k, t in enumerate(types)]
    functions, lines = [], []
    for k, (op, promoted, _, operands) in enumerate(expression.steps, len(expression.inputs)):
        if op is CAST:
            functions.append(render_cast(f"{name}_{k}", expression.inputs[0], promoted))
        else:
            functions.append(render_op(f"{name}_{k}", op.name, promoted))
        lines.append(f"{cells[k]} = {name}_{k}({', '.join(cells[at] for at in operands)});")
    return f"""{"".join(functions)}
        GK_KERNEL(GK_THREADS) {name}(GK_ARRAY(u8, columns), i64 n) {{
            GK_BIND(u8, columns);
            const i64 i = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
            if (i >= n) return;
            {"".join(lines)}
        }}
    """


def program_source(kernels, threads=256):
    """A translation unit with these kernels."""
    return f"#define GK_THREADS {threads}\n{sources.read('portable/prelude.h')}{''.join(kernels)}"


def run(device, expression, *inputs):
    """The outputs of `expression` on 1-D NumPy `inputs`. The cpu runs its steps one by one."""
    if device == "cpu":
        return [host(_run_step(step, inputs)) for step in expression.steps]
    backend, n = get_backend(device), inputs[0].size
    source = program_source([kernel_source("batch", expression)], backend.group_size)
    table = np.zeros((len(inputs) + len(expression.steps), 16 * n), np.uint8)
    for row, values in zip(table, inputs, strict=False):
        row[: values.nbytes] = np.ascontiguousarray(values).view(np.uint8)
    columns = backend.from_numpy(table)
    kernel = backend.entry(backend.program(source), "batch")
    kernel(-(-n // backend.group_size), backend.group_size, columns, n)
    rows = backend.to_numpy(columns)[len(inputs) :]
    return [row.view(t)[:n] for row, t in zip(rows, expression.output_dtypes, strict=True)]


def _run_step(step, inputs):
    operands = [dev(inputs[position]) for position in step.operands]
    if step.op is CAST:
        return cast(*operands, step.dtype)
    if step.op.refuses_negative and step.dtype in dtypes.SIGNED:
        operands[1] = dev(np.maximum(inputs[1], 0))
    return (unary, binary, ternary)[step.op.arity - 1](ops.OP[step.op.name], *operands)


def run_ops(device, a, b=None, c=None):
    """Every op on these operands, by name. Negative integer exponents and counts are undefined."""
    b = a if b is None else b
    results = run(device, all_ops(a.dtype), a, b, b if c is None else c)
    return {op.name: result for op, result in zip(ops_for(a.dtype), results, strict=True)}
