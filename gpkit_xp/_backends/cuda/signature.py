"""The parameters of a user's CUDA kernel: types from the compiler, names from the text."""

import re
import struct
from typing import NamedTuple

from ..._compiler import sources

_MARK = b"gpkit signature\0"
_PROBE_FILE = "gpkit-signature"
_PARAMETER = struct.Struct("8I")
_COMMENTS = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_TYPE_WORD = re.compile(
    r"bool|char|short|int|long|unsigned|signed|float|double|void|const|volatile|__restrict(__)?"
)
_DTYPES = {"b": "bool", "E": "bfloat16", "4": "float8_e4m3fn", "5": "float8_e5m2"}
_PREFIXES = {"i": "int", "u": "uint", "f": "float"}


class Parameter(NamedTuple):
    """One parameter. For a pointer, the fields from `is_const` on describe what it points to."""

    name: str | None
    is_pointer: bool
    is_const: bool
    dtype: str | None  # its name, or for a vector its component's; None for void or a struct
    size: int  # 0 if unknown, as for void
    alignment: int
    is_number: bool


class Signature(NamedTuple):
    """A kernel's name in its binary, and its parameters."""

    symbol: str
    parameters: tuple[Parameter, ...]


def with_probe(source: str, func: str) -> str:
    """Return `source` with code that leaves the parameter types of `func` in the binary."""
    probe = sources.read("cuda/signature.h")
    return f'{source}\n\n#line 1 "{_PROBE_FILE}"\n#define GK_ENTRY ::{func}\n{probe}'


def blames_probe(log: str) -> bool:
    """Whether the first error in the compiler's `log` lies in what `with_probe` added."""
    first = re.search(r"^.*\berror\b.*$", log, re.MULTILINE)
    return first is not None and first[0].startswith(_PROBE_FILE)


def kernel_names(source: str) -> list[str]:
    """Return the names that `source` appears to declare `__global__`."""
    pattern = r"\b__global__\b[^;{]*?\b(?!__\w+__)(\w+)\s*\("
    return list(dict.fromkeys(re.findall(pattern, _COMMENTS.sub(" ", source))))


def _declarations(text: str) -> list[str]:
    """Split the text after an opening parenthesis at its own commas, up to the closing one."""
    parts, depth = [""], 0
    for character in text:
        if character == ")" and depth == 0:
            break
        depth += (character in "([<{") - (character in ")]>}")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _name(declaration: str) -> str | None:
    bare = re.sub(r"\[.*?\]", "", declaration.partition("=")[0])
    match = re.search(r"\S[\s*&)]*?(?<![\w:])(\w+)[\s)]*$", bare)
    return match[1] if match and not _TYPE_WORD.fullmatch(match[1]) else None


def _names(source: str, func: str, count: int) -> list[str | None]:
    """Return the parameters' names, or None for each if macros hide them or leave any doubt."""
    text = _COMMENTS.sub(" ", source)
    pattern = rf"\b__global__\b[^;{{]*?\b{func.rpartition('::')[2]}\s*\("
    found = {
        tuple(map(_name, parts))
        for match in re.finditer(pattern, text)
        if len(parts := _declarations(text[match.end() :])) == count
    }
    named = [names for names in found if any(names)]
    return list(named[0]) if len(named) == 1 else [None] * count


def _symbol(binary: bytes, func: str) -> str | None:
    parts = func.split("::")
    mangled = "".join(f"{len(part)}{part}" for part in parts)
    prefix = rf"(?:_ZL?{mangled}|_ZN(?:\d+_GLOBAL__N_\w*?)?{mangled}E)"
    name = rf"({parts[-1]}|{prefix}\w+)"
    # Of all functions, only a kernel is an entry, or has a section of constants for its parameters.
    pattern = rf"\.entry {name}\(" if _is_ptx(binary) else rf"\.nv\.constant0\.{name}\0"
    match = re.search(pattern.encode(), binary)
    return match[1].decode() if match else None


def _is_ptx(binary: bytes) -> bool:
    return not binary.startswith(b"\x7fELF")


def _table_in_ptx(ptx: bytes) -> bytes:
    """PTX spells the probe's constant as a list of bytes, less the zeros at its end."""
    size, numbers = re.findall(rb"\bgk_signature\[(\d+)\] = \{(.*?)\}", ptx)[0]
    return bytes(map(int, numbers.split(b","))).ljust(int(size), b"\0")


def read(binary: bytes, source: str, func: str) -> Signature | None:
    """Return the signature from the build of `with_probe`, or None if `func` is no kernel."""
    symbol = _symbol(binary, func)
    if symbol is None:
        return None
    data = _table_in_ptx(binary) if _is_ptx(binary) else binary
    start = data.index(_MARK) + len(_MARK)
    (count,) = struct.unpack_from("I", data, start)
    rows = _PARAMETER.iter_unpack(data[start + 4 : start + 4 + count * _PARAMETER.size])
    parameters = []
    for name, row in zip(_names(source, func, count), rows, strict=True):
        is_pointer, is_const, whole, size, alignment, letter, itemsize, _ = row
        kind = chr(letter)
        dtype = f"{_PREFIXES[kind]}{8 * itemsize}" if kind in _PREFIXES else _DTYPES.get(kind)
        is_number = dtype is not None and whole == letter
        parameters.append(
            Parameter(name, bool(is_pointer), bool(is_const), dtype, size, alignment, is_number)
        )
    return Signature(symbol, tuple(parameters))
