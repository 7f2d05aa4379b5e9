"""Random programs, each run three times in step: fused, unfused, and on `cpu`.

GPKIT_TEST_STEPS sets how many steps to run at least, and GPKIT_TEST_SEEDS over how many tests.
"""

import operator
import os

import hypothesis
import numpy as np
import pytest
from helpers import fusion, host
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import gpkit_xp as xp
from gpkit_xp import _core
from gpkit_xp._api import indexing
from gpkit_xp._core.array import for_export

pytestmark = pytest.mark.devices("opencl", "cuda")

STEPS = int(os.environ.get("GPKIT_TEST_STEPS", "100"))
SEEDS = int(os.environ.get("GPKIT_TEST_SEEDS", "1"))

# IEEE 754 fixes the results of these, so `cpu` has to give the same bits.
ARITHMETIC = [operator.add, operator.sub, operator.mul]
IN_PLACE = [operator.iadd, operator.isub, operator.imul]
EXACT = [
    operator.neg,
    abs,
    lambda x: x * x + x,  # a fused multiply-add would round once
    lambda x: xp.where(x > 1, x, -x),
    lambda x: xp.astype(xp.astype(x, xp.float32) / 3, xp.float64),
    lambda x: xp.sqrt(abs(xp.astype(x, xp.float32))),
    lambda x: xp.astype(x > 0, xp.int8) * 100 + 100,
    lambda x: xp.asarray(x, copy=True),
    lambda x: xp.full_like(x, 3),
]
ROUNDED = [xp.tanh, xp.sin, lambda x: xp.exp(-abs(x)), lambda x: xp.log1p(abs(x))]
VIEWS = [
    lambda x: xp.flip(x),
    lambda x: xp.permute_dims(x, tuple(reversed(range(x.ndim)))),
    lambda x: x[1:, ...],
    lambda x: x[:-1, ...],
    lambda x: x[..., ::2],
    lambda x: x[0, ...],
    lambda x: x[..., :1],
    lambda x: xp.reshape(x, (-1,)),
]

# Most picks fall on recent arrays, which makes chains.
picks = st.one_of(st.integers(0, 1), st.integers(0, 15))
scalars = st.sampled_from([2, -3, 1, 0])
with_arrays = precondition(lambda self: self.live)


def bits(x):
    values = host(x)
    if values.dtype.kind == "f":
        values[np.isnan(values)] = np.nan  # IEEE 754 leaves a NaN's sign and payload open
    return values.dtype, values.shape, values.tobytes()


class Programs(RuleBasedStateMachine):
    """Each entry of `live` is one variable of the program in the three runs, the newest first."""

    device = None
    steps = 0
    shapes = ((5, 5), (8, 8), (36, 36), (3, 700), (2100, 4))

    def __init__(self):
        super().__init__()
        self.live = []
        self.exported = []

    def run(self, function, *variables):
        type(self).steps += 1
        results = []
        for setting, *operands in zip(("force", "0", "0"), *variables, strict=True):
            with fusion(setting):
                results.append(function(*operands))
        return tuple(results)

    def keep(self, variable):
        self.live.insert(0, variable)
        del self.live[16:]

    def pick(self, at):
        return self.live[at % len(self.live)]

    def partner(self, variable, at):
        """A variable that can be written to `variable`, perhaps itself."""
        x = variable[0]
        fitting = [
            other
            for other in self.live
            if other[0].dtype == x.dtype
            and other[0].ndim <= x.ndim
            and all(n in (1, m) for n, m in zip(other[0].shape[::-1], x.shape[::-1], strict=False))
        ]
        return fitting[at % len(fitting)]

    def keep_rounded(self, results, tolerance):
        """Keep a result that `cpu` rounds in its own way, and give `cpu` the device's value."""
        fused, unfused, on_cpu = results
        got, expected = host(unfused), host(on_cpu)
        comparable = np.isfinite(tolerance) & np.isfinite(expected)
        with np.errstate(all="ignore"):
            assert np.all((abs(got - expected) <= tolerance) | ~comparable)
        self.keep((fused, unfused, xp.asarray(got, device="cpu")))

    def check(self, variable):
        fused, unfused, on_cpu = self.run(bits, variable)
        assert fused == unfused, "fusion changed a result"
        assert unfused == on_cpu, "the device and cpu disagree"

    @initialize(data=st.data())
    def start(self, data):
        self.shape = data.draw(st.sampled_from(self.shapes))
        self.create(0, "float32")

    @rule(seed=st.integers(0, 9), dtype=st.sampled_from(["float32", "float64", "int32"]))
    def create(self, seed, dtype):
        values = np.random.default_rng(seed).normal(0, 3, self.shape).astype(dtype)
        devices = (self.device, self.device, "cpu")
        self.keep(self.run(lambda d: xp.asarray(values, device=d, copy=True), devices))

    @with_arrays
    @rule(a=picks, function=st.sampled_from(EXACT))
    def apply(self, a, function):
        self.keep(self.run(function, self.pick(a)))

    @with_arrays
    @rule(a=picks, function=st.sampled_from(ROUNDED))
    def apply_rounded(self, a, function):
        results = self.run(lambda x: function(xp.astype(x, xp.float32)), self.pick(a))
        self.keep_rounded(results, 1e-5 * (1 + abs(host(results[2]))))

    @with_arrays
    @rule(a=picks, b=picks, function=st.sampled_from(ARITHMETIC))
    def combine(self, a, b, function):
        self.keep(self.run(function, self.pick(a), self.partner(self.pick(a), b)))

    @with_arrays
    @rule(a=picks, scalar=scalars, function=st.sampled_from(ARITHMETIC))
    def combine_with_scalar(self, a, scalar, function):
        self.keep(self.run(lambda x: function(scalar, x), self.pick(a)))

    @with_arrays
    @rule(a=picks, function=st.sampled_from(VIEWS))
    def view(self, a, function):
        x = self.pick(a)[0]
        if x.ndim and x.shape[0] > 1:
            self.keep(self.run(function, self.pick(a)))

    @with_arrays
    @rule(a=picks, b=picks, function=st.sampled_from(IN_PLACE))
    def update(self, a, b, function):
        self.run(function, self.pick(a), self.partner(self.pick(a), b))

    @with_arrays
    @rule(a=picks, b=picks)
    def assign(self, a, b):
        self.run(lambda x, y: x.__setitem__(..., y), self.pick(a), self.partner(self.pick(a), b))

    @with_arrays
    @rule(a=picks, b=picks, function=st.sampled_from(ARITHMETIC))
    def assign_a_function_of_itself(self, a, b, function):
        def assign(x, y):
            x[...] = value = function(-x, y)
            return value

        self.keep(self.run(assign, self.pick(a), self.partner(self.pick(a), b)))

    @with_arrays
    @rule(a=picks, scalar=scalars)
    def assign_through_mask(self, a, scalar):
        self.run(lambda x: x.__setitem__(x > 0, scalar), self.pick(a))

    @with_arrays
    @rule(a=picks, scalar=scalars)
    def assign_through_indices(self, a, scalar):
        def scatter(x):
            x[(xp.zeros(1, dtype=xp.int64, device=x.device),) * x.ndim] = scalar

        if self.pick(a)[0].ndim:
            self.run(scatter, self.pick(a))

    @with_arrays
    @rule(
        a=picks,
        name=st.sampled_from(["sum", "mean", "var", "max", "argmin"]),
        axis=st.sampled_from([None, 0, -1]),
    )
    def reduce(self, a, name, axis):
        values = host(self.pick(a)[2]).astype(np.float64)
        options = {"axis": axis if values.ndim else None, "keepdims": True}

        def fold(x):
            x = x if xp.isdtype(x.dtype, "real floating") else xp.astype(x, xp.float32)
            return getattr(xp, name)(x, **options)

        with np.errstate(all="ignore"):
            size = {
                "sum": abs(values).sum(**options),
                "mean": abs(values).mean(**options),
                "var": (values**2).mean(**options),
            }.get(name, 0)
        # Near the top of float32 the order of a sum decides whether it overflows.
        tolerance = np.where(size < 1e30, 1e-5 * size + 1e-37, np.inf)
        self.keep_rounded(self.run(fold, self.pick(a)), tolerance)

    @with_arrays
    @rule(a=picks)
    def export(self, a):
        self.exported.append(self.run(for_export, self.pick(a)))

    @precondition(lambda self: self.exported)
    @rule(a=picks, scalar=scalars)
    def write_as_another_library(self, a, scalar):
        views = self.exported[a % len(self.exported)]
        self.run(lambda view: view.backend.fill(view, scalar), views)

    @with_arrays
    @rule(a=picks)
    def drop(self, a):
        del self.live[a % len(self.live)]

    @with_arrays
    @rule(a=picks, b=picks)
    def evaluate(self, a, b):
        self.run(xp.extensions.evaluate, self.pick(a), self.pick(b))

    @with_arrays
    @rule(a=picks)
    def read(self, a):
        self.check(self.pick(a))

    def teardown(self):
        counted = type(self).steps
        for variable in self.live:
            self.check(variable)
        type(self).steps = counted


def run_programs(device, seed, steps, **attributes):
    machine = type("Programs", (Programs,), {"device": device, "steps": 0, **attributes})
    settings = hypothesis.settings(
        max_examples=max(steps // 50, 3),
        stateful_step_count=40,
        phases=[hypothesis.Phase.generate],
        report_multiple_bugs=False,
    )
    while machine.steps < steps:
        run_state_machine_as_test(hypothesis.seed(seed)(machine), settings=settings)
        seed += SEEDS
    return machine.steps


@pytest.mark.parametrize("seed", range(SEEDS))
def test_fused_and_unfused_programs_give_the_same_bits_and_agree_with_cpu(device, seed):
    print(f"{run_programs(device, seed, -(-STEPS // SEEDS))} steps")


def test_the_programs_find_a_disabled_write_gate(device, monkeypatch):
    for module in (_core, indexing):
        monkeypatch.setattr(module, "for_write", _core.for_read, raising=False)
    # Every rule builds kernels, so the search keeps to a few of them.
    wanted = ("create", "combine_with_scalar", "assign_through_indices", "drop", "read")
    rules = [name for name, f in vars(Programs).items() if hasattr(f, "hypothesis_stateful_rule")]
    others = {name: None for name in rules if name not in wanted}
    with pytest.raises(AssertionError, match="fusion changed a result"):
        run_programs(device, 0, 2000, shapes=((5, 5),), **others)
