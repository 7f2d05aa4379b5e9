"""The whole programs of `benchmarks/programs`, run unchanged on every library."""

from collections.abc import Iterator

import gpkit_xp as xp

from ..case import COMPILERS, EAGER, Case, Group, Sizes
from ..programs import MORE_PROGRAMS, PROGRAMS
from ..programs.common import Program

# JAX's arrays are immutable.
_ASSIGN_TO_ITEMS = {
    "cavity_flow",
    "cavity_flow_small",
    "conjugate_gradient",
    "epidemic",
    "fdtd",
    "mandelbrot",
    "multigrid",
    "shallow_water",
    "tridiagonal_sweep",
}
# The compilers unroll loops, and take minutes over thousands of calls.
_TOO_LONG_TO_COMPILE = {
    "cavity_flow",
    "cavity_flow_small",
    "multigrid",
    "ode_ensemble_small",
    "tridiagonal_sweep",
}
# JAX, even eager, and torch.compile would compile anew for every step.
_CHANGE_SHAPES = {"binomial_tree", "mandelbrot"}
# A branch on a value ends a compiler's graph.
_BRANCH_ON_VALUES = {"conjugate_gradient"}
# Rounding decides a few near ties, and each moves the next iteration.
_TOLERANCES = {"k_means": 2e-2}


def _case(name: str, program: Program, section: str, size: Sizes) -> Case:
    make_inputs, run = program
    left_out = []
    if name in _ASSIGN_TO_ITEMS:
        left_out += ["jax", "jax.jit"]
    if name in _TOO_LONG_TO_COMPILE:
        left_out += COMPILERS
    if name in _CHANGE_SHAPES:
        left_out += ["jax", *COMPILERS]
    return Case(
        name,
        lambda: [xp.asarray(array) for array in make_inputs(size.full)],
        run,
        dict.fromkeys(left_out),
        _TOLERANCES.get(name),
        section=section,
        more_peers=("numpy",) if section == "small" else (),
        one_graph=name not in _BRANCH_ON_VALUES,
    )


def cases(size: Sizes) -> Iterator[Case]:
    for name, program in PROGRAMS.items():
        yield _case(name, program, "small" if name.endswith("_small") else "large", size)
    for name, program in MORE_PROGRAMS.items():
        yield _case(name, program, "more", size)


GROUP = Group(cases, (*EAGER, *COMPILERS), memory=True, standard=True, takes_offsets=False)
