import os

import pytest

from vmcontrol.backends.libvirt.states import StateCache
from vmcontrol.files import draft_folder

MIB = 2**20


def add(state_cache, name, used_at):
    with draft_folder(state_cache.root) as draft:
        (draft / "memory").write_bytes(os.urandom(MIB))
        state_cache.add(name, draft)
    os.utime(state_cache.root / name, (used_at, used_at))


def names(state_cache):
    return sorted(state.name for state in state_cache.states())


@pytest.fixture
def state_cache(tmp_path):
    state_cache = StateCache(tmp_path, 5 * MIB // 2)
    add(state_cache, "old", 1)
    add(state_cache, "new", 2)
    return state_cache


def test_the_state_used_longest_ago_makes_room(state_cache):
    with state_cache.using("old"):
        pass
    add(state_cache, "third", 3)
    assert names(state_cache) == ["old", "third"]


def test_a_state_in_use_is_not_collected(state_cache):
    with state_cache.using("old"):
        state_cache.collect(unused_seconds=-1)
    assert names(state_cache) == ["old"]


def test_collecting_removes_a_crashs_draft_and_spares_a_live_one(state_cache):
    (state_cache.root / ".draft-dead").mkdir()
    with draft_folder(state_cache.root) as live:
        (state_cache.root / ".draft-dead-too").mkdir()
        state_cache.collect(unused_seconds=10**12)
        assert list(state_cache.root.glob(".draft-*")) == [live]
    assert names(state_cache) == ["new", "old"]
