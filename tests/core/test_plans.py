"""The cache of plans: what counts as the same call, and what goes when it is full."""

import numpy as np
from helpers import dev

from gpkit_xp._backends import get_backend
from gpkit_xp._core import for_read
from gpkit_xp._runtime.lru import LruCache


def test_the_value_that_was_used_longest_ago_is_evicted():
    cache = LruCache(3)
    for key in "abc":
        cache.keep(key, key.upper())
    cache.get("a")
    cache.keep("b", "again")
    cache.keep("d", "D")
    assert [cache.get(key) for key in "abcd"] == ["A", "again", None, "D"]
    cache.clear()
    assert (len(cache), cache.keep("e", 1), cache.get("e"), cache.get("a")) == (0, 1, 1, None)


def test_a_plan_serves_the_views_that_are_laid_out_alike(device):
    backend, made = get_backend(device), []

    def plan(*arguments):
        made.append(None)

    def is_new(*arguments):
        before = len(made)
        backend.plan_for(plan, *arguments)
        return len(made) > before

    x = dev(np.zeros((8, 64), np.float32))
    top, bottom = for_read(x[:2, :]), for_read(x[4:6, :])
    assert is_new(top, bottom, 1)
    assert not is_new(bottom, top, 1)
    assert is_new(top, bottom, 2)
    assert is_new(top, top, 1)
    assert is_new(top, bottom.reinterpret(np.dtype("int32")), 1)
    assert is_new(top, for_read(x[4::2, :]), 1)
    assert is_new(top, for_read(x[4:6, :-1]), 1)
    assert is_new(top, for_read(x[4:6, 1:]), 1)
