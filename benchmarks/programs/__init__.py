"""Whole scientific and machine-learning programs, written to the Array API standard alone.

`PROGRAMS[name]` is `(make_inputs, program)`. `make_inputs(full)` gives seeded NumPy arrays, tiny
unless `full`. `program(xp, *arrays)` returns one array and leaves its inputs as they were.
`MORE_PROGRAMS` is a second table like it, from other fields, which is reported apart.
"""

from . import (
    electromagnetics,
    finance,
    fluids,
    images,
    learning,
    mechanics,
    ocean,
    solvers,
    statistics,
)
from .common import Program

PROGRAMS: dict[str, Program] = {
    "cavity_flow": (fluids.cavity_flow_inputs, fluids.cavity_flow),
    "shallow_water": (fluids.shallow_water_inputs, fluids.shallow_water),
    "lattice_boltzmann": (fluids.lattice_boltzmann_inputs, fluids.lattice_boltzmann),
    "tridiagonal_sweep": (ocean.tridiagonal_sweep_inputs, ocean.tridiagonal_sweep),
    "conjugate_gradient": (solvers.conjugate_gradient_inputs, solvers.conjugate_gradient),
    "equation_of_state": (ocean.equation_of_state_inputs, ocean.equation_of_state),
    "nbody": (mechanics.nbody_inputs, mechanics.nbody),
    "group_by": (statistics.group_by_inputs, statistics.group_by),
    "kalman_batch": (statistics.kalman_batch_inputs, statistics.kalman_batch),
    "transformer_block": (learning.transformer_block_inputs, learning.transformer_block),
    "cavity_flow_small": (fluids.cavity_flow_small_inputs, fluids.cavity_flow_small),
    "ode_ensemble_small": (mechanics.ode_ensemble_small_inputs, mechanics.ode_ensemble_small),
}

MORE_PROGRAMS: dict[str, Program] = {
    "option_paths": (finance.option_paths_inputs, finance.option_paths),
    "binomial_tree": (finance.binomial_tree_inputs, finance.binomial_tree),
    "k_means": (learning.k_means_inputs, learning.k_means),
    "mlp_training": (learning.mlp_training_inputs, learning.mlp_training),
    "fdtd": (electromagnetics.fdtd_inputs, electromagnetics.fdtd),
    "multigrid": (solvers.multigrid_inputs, solvers.multigrid),
    "sinkhorn": (solvers.sinkhorn_inputs, solvers.sinkhorn),
    "pagerank": (solvers.pagerank_inputs, solvers.pagerank),
    "spectral_vorticity": (fluids.spectral_vorticity_inputs, fluids.spectral_vorticity),
    "weno_burgers": (fluids.weno_burgers_inputs, fluids.weno_burgers),
    "edge_detection": (images.edge_detection_inputs, images.edge_detection),
    "game_of_life": (images.game_of_life_inputs, images.game_of_life),
    "mandelbrot": (images.mandelbrot_inputs, images.mandelbrot),
    "viterbi": (statistics.viterbi_inputs, statistics.viterbi),
    "epidemic": (statistics.epidemic_inputs, statistics.epidemic),
}
