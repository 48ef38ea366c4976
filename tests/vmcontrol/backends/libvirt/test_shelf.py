import os

import pytest

from vmcontrol.backends.libvirt.states import StateShelf
from vmcontrol.files import draft_folder

MIB = 2**20


def add(shelf, name, used_at):
    with draft_folder(shelf.root) as draft:
        (draft / "memory").write_bytes(os.urandom(MIB))
        shelf.add(name, draft)
    os.utime(shelf.root / name, (used_at, used_at))


def names(shelf):
    return sorted(state.name for state in shelf.states())


@pytest.fixture
def shelf(tmp_path):
    shelf = StateShelf(tmp_path, 5 * MIB // 2)
    add(shelf, "old", 1)
    add(shelf, "new", 2)
    return shelf


def test_the_state_used_longest_ago_makes_room(shelf):
    with shelf.using("old"):
        pass
    add(shelf, "third", 3)
    assert names(shelf) == ["old", "third"]


def test_a_state_in_use_is_not_collected(shelf):
    with shelf.using("old"):
        shelf.collect(unused_seconds=-1)
    assert names(shelf) == ["old"]


def test_collecting_removes_a_crashs_draft_and_spares_a_live_one(shelf):
    (shelf.root / ".draft-dead").mkdir()
    with draft_folder(shelf.root) as live:
        (shelf.root / ".draft-dead-too").mkdir()
        shelf.collect(unused_seconds=10**12)
        assert list(shelf.root.glob(".draft-*")) == [live]
    assert names(shelf) == ["new", "old"]
