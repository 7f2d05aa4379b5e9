"""Dask arrays whose chunks are arrays of `gpkit_xp.numpy`."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import gpkit_xp.numpy as gnp

pytestmark = [pytest.mark.devices("cpu", "cuda"), pytest.mark.filterwarnings("error:.*on the host")]
VALUES = np.random.default_rng(0).normal(size=(40, 12))

CALLS = {
    "map": lambda x: np.exp(x) * x + np.where(x > 0, x, 2),
    "sum": lambda x: x.sum(0),
    "mean": lambda x: x.mean(),
    "std": lambda x: x.std(1),
    "max": lambda x: x.max(0),
    "nanmean": lambda x: np.nanmean(x, 0),
    "argmax": lambda x: x.argmax(0),
    "cumsum": lambda x: x.cumsum(0),
    "matmul": lambda x: x.T @ x,
    "tensordot": lambda x: np.tensordot(x, x, (0, 0)),
    "einsum": lambda x: np.einsum("ij,ij->j", x, x),
    "slices": lambda x: np.concatenate([x[3:33:2], x[[1, 30, 2]]]).reshape(-1, 3, 4),
    "mask": lambda x: x[x[:, 0] > 0],
    "stack": lambda x: np.stack([x, x + 1]).astype("float32"),
    "roll": lambda x: np.diff(np.roll(x, 3, 0), axis=1),
    "pad": lambda x: np.pad(x, 1),
    "histogram": lambda x: np.histogram(x, 5, (-2, 2))[0],
    "bincount": lambda x: np.bincount((x[:, 0] > 0).astype(int), minlength=2),
    "median": lambda x: np.median(x, 0),
    "svd": lambda x: np.linalg.svd(x[:, :6])[1],
    "fft": lambda x: np.fft.fft(x[:, :6]),
}


def chunked():
    return da.from_array(gnp.array(VALUES), chunks=(20, 6), asarray=False)


def check(result, expected):
    assert type(result) is gnp.ndarray
    assert result.device == gnp.empty(0).device
    np.testing.assert_allclose(result.get(), expected, rtol=1e-6, atol=1e-12, strict=True)


@pytest.mark.parametrize("name", CALLS)
def test_on_threads(device, name, monkeypatch):
    monkeypatch.setenv("GPKIT_HOST_COPIES", "error")
    check(CALLS[name](chunked()).compute(scheduler="threads"), CALLS[name](VALUES))


def test_rechunk_and_overlap(device, monkeypatch):
    monkeypatch.setenv("GPKIT_HOST_COPIES", "error")
    x = chunked().rechunk((8, 12))
    rises = x.map_overlap(lambda chunk: chunk - np.roll(chunk, 1, 0), (1, 0), boundary="periodic")
    check(rises.compute(scheduler="synchronous"), VALUES - np.roll(VALUES, 1, 0))


def test_on_worker_processes(device):
    def where_it_ran(chunk):
        assert type(chunk) is gnp.ndarray and str(chunk.device).startswith(device)
        return gnp.full((1, 1), os.getpid(), like=chunk)

    options = {"n_workers": 2, "threads_per_worker": 1, "env": {"GPKIT_DEVICE": device}}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        Client(cluster) as client,
    ):
        x = da.from_array(VALUES, chunks=(20, 6)).map_blocks(gnp.asarray).persist()
        pids = x.map_blocks(where_it_ran, chunks=(1, 1), meta=gnp.empty((0, 0), int)).compute()
        assert set(pids.ravel().tolist()) <= set(client.run(os.getpid).values()) - {os.getpid()}
        for name in ("map", "std", "matmul"):
            check(CALLS[name](x).compute(), CALLS[name](VALUES))
