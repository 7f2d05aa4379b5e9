"""Whole scientific and machine-learning programs, written to the Array API standard alone.

`PROGRAMS[name]` is `(make_inputs, program)`. `make_inputs(full)` gives seeded NumPy arrays, tiny
unless `full`. `program(xp, *arrays)` returns one array and leaves its inputs as they were.
"""

from . import fluids, learning, mechanics, ocean, solvers, statistics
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
