"""Runs a NumPy function for any backend: in place on `cpu`, through copies elsewhere."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime import trace
from ..._runtime.backend import Backend
from ..._runtime.view import View


def report(name: str, *moved: View | NDArray[Any]) -> None:
    """Tell `explain` that NumPy has done the work that `Backend.calling` announced."""
    if trace.listeners:
        trace.emit(trace.Record("library", name, "cpu", sum(each.nbytes for each in moved)))


def on_host(
    backend: Backend, name: str, function: Callable[..., Any], *operands: View
) -> tuple[View, ...]:
    """Call `function` on the operands' values, and return its result or results on `backend`."""
    cause = "a factorization or transform that the device has no library for"
    arrays = [
        view.numpy() if backend.kind == "cpu" else backend.to_numpy_for(cause, view)
        for view in operands
    ]
    backend.calling()
    with np.errstate(all="ignore"):
        results = function(*arrays)
    results = results if isinstance(results, tuple) else (results,)
    report(name, *arrays, *results)
    return tuple(map(backend.from_numpy, results))
