import pytest

from tests.support.parts import PARTS, needs_of, part_of
from tests.support.scheduling import SLOW_TESTS


def test_every_slow_test_has_a_part_and_no_part_is_empty(pytestconfig):
    slow = pytestconfig.stash[SLOW_TESTS]
    assert [test for test in slow if not part_of(test)] == [], "see tests/support/parts.py"
    if pytestconfig.args_source is pytest.Config.ArgsSource.TESTPATHS:
        assert set(map(part_of, slow)) == set(PARTS)


@pytest.mark.parametrize(
    ("test", "part"),
    [
        ("vmcontrol/conformance/test_pointer.py::test_a[libvirt-size0]", "vm-pointer"),
        ("vmcontrol/conformance/test_pointer.py::test_a[attached-size0]", "attached"),
        ("frontend/browser/test_story_on_a_vm.py::test_a", "vm-sessions"),
        ("elsewhere/test_new.py::test_a", None),
    ],
)
def test_the_first_part_that_matches_has_the_test(test, part):
    assert part_of(f"tests/{test}") == part


def test_a_part_installs_only_what_it_needs():
    assert (needs_of(["browser"]), needs_of(["vm-pointer", "team"])) == ([], ["image", "servers"])
    assert needs_of([]) == ["consumers", "disks", "image", "programs", "servers", "trainers"]
    with pytest.raises(SystemExit, match="no part 'vm'"):
        needs_of(["vm"])
