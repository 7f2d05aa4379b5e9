"""`host_copies` catches the downloads that nobody asked for by name."""

import pickle
import sys
import threading

import numpy as np
import pytest
from helpers import dev

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp import extensions as ext

gpu = pytest.mark.devices("opencl", "cuda")
DOWNLOADS = {
    "__array__": np.asarray,
    "__dlpack__": lambda x: np.from_dlpack(x, device="cpu"),
    "from_dlpack": lambda x: xp.from_dlpack(x, device="cpu"),
    "tolist": lambda x: gnp.asarray(x).tolist(),
    "pickling": pickle.dumps,
    "a conversion to cpu": lambda x: xp.asarray(x, device="cpu"),
}


@gpu
@pytest.mark.parametrize("cause", DOWNLOADS)
def test_each_way_down_is_caught_beyond_a_few_elements(device, cause):
    download, x = DOWNLOADS[cause], dev(np.arange(17.0))
    download(x)
    with ext.host_copies("error"):
        download(x[:16])
        with pytest.raises(ext.HostCopyError, match=rf"{cause} copies float64\[17\] from {device}"):
            download(x)
        with ext.host_copies("allow"):
            download(x)
    with ext.host_copies("warn"), pytest.warns(ext.HostCopyWarning, match=cause):
        download(x)


@pytest.mark.devices("opencl")
def test_our_own_routes_by_the_host_are_caught(device):
    with ext.host_copies("error"), pytest.raises(ext.HostCopyError, match="factorization"):
        xp.linalg.inv(dev(np.eye(5)))


def test_what_is_asked_for_by_name_is_exempt(device):
    x = dev(np.arange(100.0))
    with ext.host_copies("error"):
        assert ext.to_numpy(x)[99] == float(x.to_device("cpu")[99]) == 99
        assert "99." in repr(x)


@pytest.mark.devices("cpu")
def test_nothing_is_downloaded_from_the_cpu(device):
    with ext.host_copies("error"):
        assert np.asarray(xp.ones(100)).sum() == 100


@gpu
def test_the_line_of_the_user_and_that_of_the_library_are_named(device):
    x = dev(np.arange(100.0))
    with ext.host_copies("warn"), pytest.warns(ext.HostCopyWarning) as caught:
        line, _ = sys._getframe().f_lineno, np.ediff1d(x)
    assert (caught[0].filename, caught[0].lineno) == (__file__, line)
    assert f"at {__file__}:{line}, through {np.__path__[0]}" in str(caught[0].message)


@gpu
def test_a_block_is_for_its_thread_and_the_variable_for_all(device, monkeypatch):
    x, outcomes = dev(np.arange(100.0)), []

    def download():
        try:
            outcomes.append(np.asarray(x).size)
        except (ext.HostCopyError, ValueError) as error:
            outcomes.append(type(error))

    for setting in ("", "error", "loud"):
        monkeypatch.setenv("GPKIT_HOST_COPIES", setting)
        with ext.host_copies("error"):
            thread = threading.Thread(target=download)
            thread.start()
            thread.join()
    assert outcomes == [100, ext.HostCopyError, ValueError]


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="mode must be 'allow', 'warn' or 'error', got 'raise'"):
        ext.host_copies("raise")
