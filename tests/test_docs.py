"""The `>>>` examples of the README, the manual and the docstrings run and print what they show.

The `pycon` blocks of a page share one scope. A comment such as `<!-- devices: cuda -->` on the line
before a block keeps it to those kinds of device.
"""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import sklearn

import gpkit_xp as xp
import gpkit_xp.numpy as gnp

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(?:<!-- devices: ([a-z ]+) -->\n)?```pycon\n(.*?)^```", re.M | re.S)
PAGES = [
    str(path.relative_to(ROOT))
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if ">>>" in path.read_text()
]


def docstrings():
    strict = (xp, xp.linalg, xp.fft, xp.special, xp.extensions, xp.extensions.random)
    for module in (*strict, gnp, gnp.linalg, gnp.fft):
        for name in module.__all__:
            member = getattr(module, name)
            is_numpys = member is getattr(np, name, None)
            if (inspect.isclass(member) or inspect.isroutine(member)) and not is_numpys:
                for test in doctest.DocTestFinder().find(member, module=False):
                    if test.examples:
                        yield pytest.param(test.docstring, id=f"{module.__name__}.{test.name}")


def run(text, name, scope, line=0):
    test = doctest.DocTestParser().get_doctest(text, {}, name, name, line)
    test.globs = scope
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    failed, _ = runner.run(test, out=report.append, clear_globs=False)
    assert not failed, "".join(report)


@pytest.mark.parametrize("page", PAGES)
def test_page(device, page):
    text, scope = (ROOT / page).read_text(), {"xp": xp, "np": np, "__name__": "__main__"}
    assert ">>> " not in BLOCK.sub("", text), "an example outside a pycon block would not run"
    with sklearn.config_context():  # undoes what the page sets
        for block in BLOCK.finditer(text):
            if block[1] is None or device.partition(":")[0] in block[1].split():
                run(block[2], page, scope, text.count("\n", 0, block.start(2)))


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("text", list(docstrings()))
def test_docstring(device, text):
    run(text, "docstring", {"xp": xp, "np": np, "gnp": gnp})
