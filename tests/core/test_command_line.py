"""What `python -m gpkit_xp` says when it cannot do what was asked."""

import sys

import pytest

from gpkit_xp import __main__ as command
from gpkit_xp._backends import get_backend


def outcome(monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", ["gpkit_xp", *arguments])
    try:
        status = command.main()
    except SystemExit as stop:
        status = stop.code
    return status, "".join(capsys.readouterr())


def test_a_misspelt_device_gets_the_names(monkeypatch, capsys):
    status, text = outcome(monkeypatch, capsys, "gpu")
    assert status == 2
    assert "expected cpu, cuda, cuda:N, opencl or opencl:N, got 'gpu'" in text


def test_an_absent_device_fails_once(monkeypatch, capsys):
    status, text = outcome(monkeypatch, capsys, "opencl:999")
    assert status == 1
    assert len(text.partition("opencl:999: FAILED")[2].strip().splitlines()) == 1


@pytest.mark.devices("opencl", "cuda")
def test_ctrl_c_stops_warming_without_a_traceback(device, monkeypatch, capsys):
    def interrupted(backend):
        yield 0, 9
        raise KeyboardInterrupt

    monkeypatch.setattr(type(get_backend(device)), "warm", interrupted)
    status, text = outcome(monkeypatch, capsys, "--warm", device)
    assert status == 130
    assert "0 of 9 kernels" in text and "stopped" in text
