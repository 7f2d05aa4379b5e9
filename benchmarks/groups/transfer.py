"""Copies of ordinary, pageable host memory to the device and back."""

from collections.abc import Callable, Iterator

from gpkit_xp._core import Array
from gpkit_xp.extensions import to_numpy

from .. import data
from ..case import Case, Group, Sizes


def upload(name: str, make_array: Callable[[], Array]) -> Case:
    return Case(
        name,
        lambda: [to_numpy(make_array())],
        lambda xp, a: xp.asarray(a),
        {
            "torch": lambda torch, a: torch.from_numpy(a).cuda(),
            "jax": None,
            "numpy": lambda _, a: a.copy(),
        },
        tolerance=0,
        launches=False,
    )


def download(name: str, make_array: Callable[[], Array]) -> Case:
    return Case(
        name,
        lambda: [make_array()],
        lambda _, a: to_numpy(a),
        {
            "cupy": lambda _, a: a.get(),
            "torch": lambda _, a: a.cpu().numpy(),
            "jax": None,  # it keeps the host's copy from the first call
            "pyopencl": lambda _, a: a.get(),
            "numpy": lambda _, a: a.copy(),
        },
        tolerance=0,
        launches=False,
    )


def cases(size: Sizes) -> Iterator[Case]:
    yield upload("upload vec", lambda: data.uniform(size.vec))
    yield download("download vec", lambda: data.uniform(size.vec))


GROUP = Group(cases, ("cupy", "torch"), rate="transfer")
