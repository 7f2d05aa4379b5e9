"""Reads the files of `csrc/` and assembles them into one self-contained translation unit."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has the sources inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "_csrc" if (_PACKAGE / "_csrc").is_dir() else _PACKAGE.parent / "csrc"

_INCLUDE = re.compile(r'^#include "([^"]+)"$', re.MULTILINE)


class Variant(NamedTuple):
    """A file of `csrc/`, and all else that decides what is built from it."""

    path: str
    defines: tuple[tuple[str, object], ...]
    preamble: str
    options: tuple[str, ...]


# What one run of a compiler builds. A string is a generated source.
Source: TypeAlias = Variant | str


def variant(
    path: str, preamble: str = "", options: Sequence[str] = (), **defines: object
) -> Variant:
    """Return `csrc/<path>` with `defines` as macros, after the generated `preamble`."""
    return Variant(path, tuple(defines.items()), preamble, tuple(options))


@cache
def read(path: str) -> str:
    """Return `csrc/<path>`, with each `#include "<path>"` replaced by that file."""
    text = (ROOT / path).read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda match: read(match[1]), text)


@cache
def generator_version() -> str:
    """Return what changes whenever a file changes that a generated source can depend on."""
    topics = ("", "fold", "map", "maths", "maths/special", "scan", "tape")
    folders = [_PACKAGE / "_compiler", _PACKAGE / "_spec", ROOT / "cuda/scan"]
    folders += [ROOT / "portable" / topic for topic in topics]
    files = [entry for folder in folders for entry in os.scandir(folder) if entry.is_file()]
    return repr(sorted((entry.path, entry.stat().st_mtime_ns) for entry in files))


def macros(defines: Mapping[str, object]) -> str:
    """Return a `#define` for each of `defines`."""
    return "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n"
        for name, value in defines.items()
    )


def scoped(defines: Mapping[str, object], text: str) -> str:
    """Return `text`, with `defines` as macros for its length alone."""
    names = [name.partition("(")[0] for name in defines]
    return f"\n{macros(defines)}{text}" + "".join(f"#undef {name}\n" for name in names)


def join(defines: Mapping[str, object], *texts: str) -> str:
    """Return the `defines` as macros, the prelude, then `texts`."""
    return "\n".join((macros(defines), read("portable/prelude.h"), *texts))


def assemble(path: str, defines: Mapping[str, object], preamble: str = "") -> str:
    """Return the `defines` as macros, the prelude, the generated `preamble`, then `csrc/<path>`."""
    return join(defines, preamble, read(path))


def unit_of(source: Source, common: Mapping[str, object]) -> tuple[str, tuple[str, ...]]:
    """Return the text of `source` with a device's `common` macros, and the compiler's options."""
    if isinstance(source, str):
        return macros(common) + source, ()
    defines = {**common, **dict(sorted(source.defines))}
    return assemble(source.path, defines, source.preamble), source.options
