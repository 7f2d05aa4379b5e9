"""The base set covers the standard's calls, and `--warm` builds it. No GPU is needed."""

import json
import re
from pathlib import Path

import pytest
from processes import finish, script, start

from gpkit_xp._backends.cuda.architecture import Architecture

pytestmark = pytest.mark.devices("cpu")

# Runs the command line with a base set of the two sources that one selection needs.
WARM = """
from gpkit_xp import __main__ as command
from gpkit_xp._backends.cuda import base_set
from gpkit_xp._backends.gpu import selection
base_set.PARTS[:] = [(0, base_set.each(selection.variants, [xp.float32]))]
sys.argv[1:] = {!r}.split()
sys.exit(command.main())
"""


def warm(arguments, status=0, **environment):
    return finish(script(WARM.format(arguments), **environment), status)


@pytest.mark.parametrize("seed", [0, 1])
def test_drawn_calls_wait_for_no_kernel_outside_it(stub, seed):
    sweep = Path(__file__).parents[1] / "support" / "drawn_calls.py"
    report = json.loads(finish(start(sweep, str(seed), **stub))[0])
    assert report["outside"] == []
    # The sweep has neither NVIDIA's libraries, nor random arrays, nor NumPy's functions.
    unused = {"cuda/linalg/library_layouts.h", "portable/random/sampling.h"}
    unused |= {"portable/random/rejection.h", "portable/gather/scatter_add.h"}
    unused |= {f"portable/sort/{name}.h" for name in ("radix_select", "partition", "even_bins")}
    assert set(report["unused files"]) <= unused
    assert report["share"] > 0.4


@pytest.mark.parametrize(("capability", "has_skinny"), [((9, 0), True), ((7, 5), False)])
def test_each_source_is_in_it_once(capability, has_skinny):
    backend = Architecture(capability)
    sources = list(backend.base_set())
    assert len({backend._unit_of(source)[2] for source in sources}) == len(sources)
    assert any("skinny" in getattr(source, "path", "") for source in sources) == has_skinny


def test_warming_needs_no_driver_and_serves_a_later_process(stub, tmp_path):
    output, _ = warm("--warm --arch sm_90 --arch 8.6", GPKIT_CACHE_DIR=tmp_path)
    for name in ("sm_90", "sm_86"):
        assert re.findall(rf"{name}: (\d) of 2 kernels", output) == ["0", "1", "2"]
    environment = stub | {"GPKIT_CACHE_DIR": tmp_path}
    assert re.findall(r"cuda:0: (\d) of 2", warm("--warm", **environment)[0]) == ["2"]


@pytest.mark.parametrize(
    ("arguments", "environment", "status", "words"),
    [
        ("--warm cpu", {}, 0, "cpu has no kernels to build"),
        ("--warm", {"GPKIT_DEVICE": "cpu"}, 0, "cpu has no kernels to build"),
        ("--warm", {"STUB_GPUS": 0}, 1, "an architecture, as in --warm --arch sm_90"),
        ("--warm cuda:3", {}, 1, "there is no device cuda:3"),
        ("--warm", {"GPKIT_CACHE_DIR": "/dev/null"}, 1, "set GPKIT_CACHE_DIR"),
        ("--warm --arch sm_60", {}, 2, "7.5 or more, such as sm_90"),
        ("--warm --arch hopper", {}, 2, "such as sm_90 or 9.0, got 'hopper'"),
        ("--arch sm_90", {}, 2, "--arch needs --warm"),
    ],
)
def test_warming_says_why_it_builds_nothing(stub, arguments, environment, status, words):
    output = "".join(warm(arguments, status, **stub | environment))
    assert words in output
    assert "Traceback" not in output
