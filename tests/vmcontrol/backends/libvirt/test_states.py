import os

import pytest

from vmcontrol.backends.libvirt.states import StateCache
from vmcontrol.files import draft_folder

MIB = 2**20


def add(cache, name, used_at):
    with draft_folder(cache.root) as draft:
        (draft / "memory").write_bytes(os.urandom(MIB))
        cache.add(name, draft)
    os.utime(cache.root / name, (used_at, used_at))


def names(cache):
    return sorted(state.name for state in cache.states())


@pytest.fixture
def cache(tmp_path):
    cache = StateCache(tmp_path, 5 * MIB // 2)
    add(cache, "old", 1)
    add(cache, "new", 2)
    return cache


def test_the_state_used_longest_ago_makes_room(cache):
    with cache.using("old"):
        pass
    add(cache, "third", 3)
    assert names(cache) == ["old", "third"]


def test_a_state_in_use_is_not_collected(cache):
    with cache.using("old"):
        cache.collect(unused_seconds=-1)
    assert names(cache) == ["old"]


def test_collecting_removes_a_crashs_draft_and_spares_a_live_one(cache):
    (cache.root / ".draft-dead").mkdir()
    with draft_folder(cache.root) as live:
        (cache.root / ".draft-dead-too").mkdir()
        cache.collect(unused_seconds=10**12)
        assert list(cache.root.glob(".draft-*")) == [live]
    assert names(cache) == ["new", "old"]
