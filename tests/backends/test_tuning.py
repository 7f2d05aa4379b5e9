"""Which tuning record a device gets."""

import pytest
from processes import run

from gpkit_xp._runtime import tuning


@pytest.mark.parametrize(
    ("capability", "card", "skinny", "cluster"),
    [((8, 9), None, False, 1), ((9, 0), "NVIDIA H200", True, 8), ((10, 0), None, False, 8)],
)
def test_each_architecture_has_its_record(capability, card, skinny, cluster):
    record = tuning.for_cuda(capability)
    assert (record.measured_on, record.skinny.enabled) == (card, skinny)
    assert record.norm.max_cluster == cluster


def test_the_import_does_not_pay_for_the_records():
    assert run("print('gpkit_xp._runtime.tuning' in sys.modules)") == "False\n"
