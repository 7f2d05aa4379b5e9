"""The namespace is the standard's: its names, its signatures, and one compared call of each."""

import inspect
from enum import Enum
from operator import attrgetter

import numpy as np
import pytest
from calls import COMPARABLE, FUNCTIONS, STANDARD, arguments, compare_call
from conformance import ALL, compare, oracle

import gpkit_xp as xp

INFO = xp.__array_namespace_info__()


@pytest.mark.parametrize("prefix", STANDARD)
def test_the_names_are_the_standards(prefix):
    module = attrgetter(prefix[:-1])(xp) if prefix else xp
    expected = STANDARD[prefix] if prefix else STANDARD[prefix] | {"extensions"}
    assert set(module.__all__) == expected
    shown = {name for name in dir(module) if not name.startswith("_")}
    assert shown == {name for name in expected if not name.startswith("_")}


def test_extensions_shows_only_what_it_exports():
    extensions = xp.extensions
    assert {name for name in vars(extensions) if not name.startswith("_")} <= set(dir(extensions))
    assert all(hasattr(extensions, name) for name in dir(extensions))


def test_constants():
    np.testing.assert_equal([xp.e, xp.pi, xp.inf, xp.nan], [np.e, np.pi, np.inf, np.nan])
    assert xp.newaxis is None
    assert all(getattr(xp, dtype.name) is dtype for dtype in ALL)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signature(name):
    def layout(library):
        parameters = inspect.signature(attrgetter(name)(library)).parameters.values()
        # Where the standard's default is None, the oracle sometimes has a marker of its own.
        return [
            (p.name, p.kind, None if isinstance(p.default, Enum) else p.default) for p in parameters
        ]

    assert layout(xp) == layout(oracle)
    assert attrgetter(name)(xp).__doc__


@pytest.mark.parametrize("name", COMPARABLE)
def test_every_function_agrees_with_the_oracle(device, name):
    assert compare_call(name, arguments(name)) is not None


@pytest.mark.parametrize("version", [None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12"])
def test_api_version(device, version):
    assert xp.ones(1).__array_namespace__(api_version=version) is xp
    assert xp.__array_api_version__ == "2025.12"


@pytest.mark.parametrize("version", ["2020.12", "2026.12", "2025", "draft", "", 2025.12])
def test_an_unknown_api_version_is_refused(version):
    with pytest.raises(ValueError, match=r"^__array_namespace__: .*2025\.12"):
        xp.ones(1, device="cpu").__array_namespace__(api_version=version)


def test_inspection(device):
    assert INFO.default_device() == xp.ones(1).device
    assert INFO.default_device() in INFO.devices()
    assert INFO.capabilities() == oracle.__array_namespace_info__().capabilities()

    def table(xp, method, **options):
        return sorted(getattr(xp.__array_namespace_info__(), method)(**options).items())

    assert compare(table, "default_dtypes")
    for kind in (None, "bool", "integral", "numeric", ("real floating", "bool"), "floating"):
        compare(table, "dtypes", kind=kind)
