"""The feed-forward example, on a file of random blocks."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.devices("cpu", "cuda")
def test_feed_forward_reports_the_errors_of_its_formats(device, tmp_path, monkeypatch, capsys):
    rng, path = np.random.default_rng(0), tmp_path / "blocks.npz"
    shapes = {"x": (9, 144), "w1": (272, 144), "b1": (272,), "w2": (144, 272)}
    shapes |= dict.fromkeys(("b2", "gamma", "beta"), (144,))
    blocks = {name: rng.normal(0, 0.3, (2, *shape)) for name, shape in shapes.items()}
    np.savez(path, **{name: values.astype(np.float16) for name, values in blocks.items()})
    monkeypatch.setattr(sys, "argv", ["feed_forward.py", "--load", str(path)])
    runpy.run_path(f"{Path(__file__).parents[2]}/examples/feed_forward.py")["main"]()
    table = np.loadtxt(capsys.readouterr().out.splitlines()[3:])
    assert len(table) == 2
    assert np.all((table[:, 1] > 1e-3) & (table[:, 1] < 1e-2))  # 8 bits of precision
    assert np.all((table[:, 2] > 1e-2) & (table[:, 2] < 8e-2))  # 4 bits
