"""The strict face says where to find NumPy's names, and the manual lists names that exist."""

import operator
import re
from pathlib import Path

import pytest

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp._api import spellings

MODULES = [(xp, gnp), (xp.linalg, gnp.linalg), (xp.fft, gnp.fft)]
DOCS = Path(__file__).parents[2] / "docs"


def check_advice(owner, name):
    with pytest.raises(AttributeError, match=r"gpkit_xp\.numpy.* has it") as error:
        getattr(owner, name)
    for spelling in re.findall(r"\bxp\.([\w.]+)", str(error.value)):
        operator.attrgetter(spelling)(xp)


@pytest.mark.parametrize(("strict_module", "lenient"), MODULES)
def test_every_other_name_has_advice_that_is_true(strict_module, lenient):
    for name in set(lenient.__all__) - set(dir(strict_module)) - {"special"}:
        check_advice(strict_module, name)
    module = strict_module.__name__
    for name in (*spellings._SPELLINGS[module], *spellings._NAMES[module]):
        assert hasattr(lenient, name)


@pytest.mark.devices("cpu")
def test_every_other_attribute_has_advice(device):
    x = xp.ones(2)
    others = {name for name in dir(gnp.ndarray) if not name.startswith("_")} - set(dir(x))
    assert others == set(spellings._ATTRIBUTES)
    for name in others:
        check_advice(x, name)


@pytest.mark.devices("cpu")
def test_the_messages(device):
    for owner, name, ending in [
        (xp, "concatenate", "the standard spells it xp.concat, and gpkit_xp.numpy has it"),
        (xp, "median", "it is not in the standard, but gpkit_xp.numpy has it"),
        (xp, "busday_count", "has no attribute 'busday_count'"),
        (
            xp.ones(2),
            "sum",
            "spells it xp.sum, and gpkit_xp.numpy.asarray(x) gives an array that has it",
        ),
        (xp.ones(2), "other", "has no attribute 'other'"),
        (xp.ones(2), "__cuda_array_interface__", "on cpu has no __cuda_array_interface__"),
    ]:
        with pytest.raises(AttributeError, match=re.escape(ending) + "$"):
            getattr(owner, name)


def names_in_table(page, heading, column):
    section = (DOCS / page).read_text().split(heading)[1].split("\n## ")[0]
    cells = [line.split("|")[column] for line in section.splitlines() if line.startswith("| ")]
    return {name for cell in cells for name in re.findall(r"`([\w.]+)`", cell)}


def is_present(name):
    owner, _, rest = name.partition(".")
    if owner == "a":
        return hasattr(gnp.ndarray, rest)
    return any(hasattr(one, owner) for one in (gnp, gnp.ndarray, gnp.ufunc))


def test_the_manual_knows_what_is_present():
    present = names_in_table("numpy.md", "## What it has", 2)
    assert {name for name in present if not is_present(name)} == {"isnat"}
    absent = names_in_table("migrating.md", "lacks\n", 1)
    assert {name for name in absent if is_present(name)} == {"ndarray", "pad"}
