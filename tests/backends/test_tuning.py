"""Which tuning record and which routes a device gets."""

import pytest
from processes import OPEN_STUB, finish, run, script

from gpkit_xp._backends.cuda import cards
from gpkit_xp._runtime.tuning import HOPPER

pytestmark = pytest.mark.devices("cpu")

MB = 1 << 20
H100 = cards.typical((9, 0))


@pytest.mark.parametrize(
    ("capability", "skinny", "cluster", "ahead"),
    [
        ((7, 5), False, 1, 1 * MB),
        ((8, 0), True, 1, 6 * MB),
        ((8, 6), False, 1, 2 * MB),
        ((8, 9), False, 1, 6 * MB),
        ((10, 0), True, 8, 6 * MB),
        ((12, 1), False, 8, 6 * MB),
    ],
)
def test_the_tuning_follows_what_a_card_has(capability, skinny, cluster, ahead):
    card = cards.typical(capability)
    record = cards.tuning_for(card)
    assert (record.measured_on, record.skinny.enabled) == (None, skinny)
    assert (record.norm.max_cluster, record.norm.prefetch_ahead_bytes) == (cluster, ahead)
    assert record.scan.chained_prefetch_tiles == ahead // (64 << 10)
    assert record.skinny.staged_bytes < card.shared_bytes
    assert record.fusion.cache_bytes < card.l2_bytes


def test_only_a_whole_hopper_has_the_measured_record():
    assert cards.tuning_for(H100) is HOPPER
    assert cards.tuning_for(H100._replace(units=114, l2_bytes=60 * MB)) is HOPPER
    assert cards.tuning_for(H100._replace(l2_bytes=6 * MB)).measured_on is None


def test_the_figures_are_the_drivers(stub):
    code = """
    from gpkit_xp._backends import get_backend
    tuning = get_backend().tuning
    print(tuning.skinny.enabled, tuning.fusion.double_slots, tuning.norm.prefetch_ahead_bytes >> 20)
    """
    assert run(code, **stub, STUB_DOUBLE_RATIO=32, STUB_L2_MB=12) == "False 32 4\n"


def test_the_switch_plans_for_another_card_and_builds_for_the_real_one(stub):
    code = """
from gpkit_xp._backends import get_backend
info, backend = E.get_device_info(), get_backend()
xp.linalg.det(xp.asarray(np.eye(20)))
print(info.compute_capability, info.multiprocessor_count, live("most_shared") >> 10)
backend.program("static_assert(__CUDA_ARCH__ == 900 && GK_ARCH == 750);")
"""
    assert run(OPEN_STUB + code, **stub | {cards.SWITCH: "sm_75"}) == "(7, 5) 40 62\n"
    _, errors = finish(script("xp.ones(1, device='cuda')", **stub | {cards.SWITCH: "t4"}), 1)
    assert "must be one of sm_75, sm_80" in errors


def test_the_import_does_not_pay_for_the_records():
    assert run("print('gpkit_xp._runtime.tuning' in sys.modules)") == "False\n"
