"""Runs a NumPy function for any backend: in place on `cpu`, through copies elsewhere."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._runtime.backend import Backend
from ..._runtime.view import View


def on_host(backend: Backend, function: Callable[..., Any], *operands: View) -> tuple[View, ...]:
    """Call `function` on the operands' values, and return its result or results on `backend`."""
    cause = "a factorization or transform that the device has no library for"
    arrays = [
        view.numpy() if backend.kind == "cpu" else backend.to_numpy_for(cause, view)
        for view in operands
    ]
    with np.errstate(all="ignore"):
        results = function(*arrays)
    return tuple(map(backend.from_numpy, results if isinstance(results, tuple) else (results,)))
