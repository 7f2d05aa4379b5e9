"""Running a script in a new interpreter, for what a process does once: start, fork and exit."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import gpkit_xp

_PRELUDE = "import os, sys\nimport numpy as np\nimport gpkit_xp as xp\nE = xp.extensions\n"
# Begins a script that runs on the stub driver and looks at it.
OPEN_STUB = """
import ctypes
stub = ctypes.CDLL("libcuda.so.1")
def live(name):
    return ctypes.c_long.in_dll(stub, "stub_" + name).value
def fails(kind, work):
    try:
        work()
    except kind as error:
        return str(error)
    raise AssertionError("no error")
"""


def start(*arguments, **environment):
    """Start Python on the package under test. A variable that is given as None is unset."""
    paths = (str(Path(gpkit_xp.__file__).parents[1]), os.environ.get("PYTHONPATH"))
    merged = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))} | environment
    return subprocess.Popen(
        [sys.executable, "-X", "faulthandler", *arguments],
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def script(code, **environment):
    """Start `code`, which may use `os`, `sys`, `np`, `xp` and `E` for the extensions."""
    return start("-c", _PRELUDE + textwrap.dedent(code), **environment)


def finish(process, status=0):
    """Return the output and the error output of a process that must end with `status`."""
    with process:
        try:
            output, errors = process.communicate(timeout=240)
        finally:
            process.kill()
    assert process.returncode == status, f"status {process.returncode}\n{output}\n{errors}"
    return output, errors


def run(code, **environment):
    """Return the output of `code`, which must succeed and print no error or warning."""
    output, errors = finish(script(code, **environment))
    assert not errors
    return output
