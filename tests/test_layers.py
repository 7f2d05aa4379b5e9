"""The Cython files and their stubs keep to the layers that import-linter checks in Python files."""

import re
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
(CONTRACT,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"][
    "contracts"
]
DEPTH = {
    name: depth for depth, layer in enumerate(CONTRACT["layers"]) for name in layer.split(" | ")
}
IMPORT = re.compile(r"^\s*(?:from (\S+) c?import \(?\s*(\w+)|c?import (\S+))", re.MULTILINE)
FILES = sorted(
    str(path.relative_to(ROOT))
    for path in (ROOT / "gpkit_xp").rglob("*")
    if path.suffix in (".pyx", ".pxd", ".pyi")
)


def upward_imports(path, text):
    package = ".".join(Path(path).parts[:-1])
    found = []
    for source, first, plain in IMPORT.findall(text):
        module = plain or f"{resolve_name(source, package)}.{first}"
        root, layer, *_ = *module.split("."), ""
        if root == "gpkit_xp" and DEPTH.get(layer, -1) < DEPTH[Path(path).parts[1]]:
            found.append(module)
    return found


@pytest.mark.parametrize("path", FILES)
def test_imports_point_down(path):
    assert upward_imports(path, (ROOT / path).read_text()) == []


@pytest.mark.parametrize(
    "line",
    [
        "from .._core.array cimport Array",
        "    from .. import _api",
        "import gpkit_xp",
        "from gpkit_xp._backends import (\n    get_backend,\n)",
    ],
)
def test_an_upward_import_is_found(line):
    assert upward_imports("gpkit_xp/_runtime/view.pyx", line)
