"""Reads the files of `csrc/` and assembles them into one self-contained translation unit."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has the sources inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "_csrc" if (_PACKAGE / "_csrc").is_dir() else _PACKAGE.parent / "csrc"

_INCLUDE = re.compile(r'^#include "([^"]+)"$', re.MULTILINE)


@cache
def read(path: str) -> str:
    """Return `csrc/<path>`, with each `#include "<path>"` replaced by that file."""
    text = (ROOT / path).read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda match: read(match[1]), text)


def assemble(path: str, defines: Mapping[str, object], preamble: str = "") -> str:
    """Return the `defines` as macros, the prelude, the generated `preamble`, then `csrc/<path>`."""
    macros = "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n"
        for name, value in defines.items()
    )
    return "\n".join((macros, read("portable/prelude.h"), preamble, read(path)))
