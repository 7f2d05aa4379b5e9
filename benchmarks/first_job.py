"""The process that the `first-run` group times: `python -m benchmarks.first_job LIBRARY JOB ...`.

It prints the seconds from the end of the imports until the last result is on the host, and saves
the results.
"""

import argparse
import importlib
import time
from collections.abc import Iterator

import numpy as np

from .libraries import PEERS, Ours
from .programs import PROGRAMS, calls
from .programs.common import Program
from .results import OURS
from .standard import standard_namespace

DIGITS, TOUR = "digits pipeline", "tour of forty calls"
JOBS = (DIGITS, TOUR, *PROGRAMS)


def _program(job: str) -> Program:
    if job == DIGITS:  # only this job imports scikit-learn, which takes a second
        digits = importlib.import_module(f"{__package__}.programs.digits")
        return digits.digits_inputs, digits.digits
    return (calls.tour_inputs, calls.tour) if job == TOUR else PROGRAMS[job]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=[OURS, "numpy", "cupy", "torch"])
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("size", choices=["full", "tiny"])
    parser.add_argument("results", help="the .npz file to write")
    options = parser.parse_args()

    make_inputs, program = _program(options.job)
    inputs = make_inputs(options.size == "full")
    library_class = Ours if options.library == OURS else PEERS[options.library]
    xp = standard_namespace(library_class.module)

    start = time.perf_counter()
    library = library_class()
    outcome = program(xp, *map(library.from_host, inputs))
    results = outcome if isinstance(outcome, Iterator) else [outcome]
    on_host = [x if isinstance(x, float) else library.to_host(x) for x in results]
    print(time.perf_counter() - start)
    np.savez(options.results, *on_host)


if __name__ == "__main__":
    main()
