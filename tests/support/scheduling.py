"""Which tests run, in what order, and on which of xdist's workers."""

import pytest
from xdist.scheduler import LoadFileScheduling

from tests.support.parts import PARTS, part_of

# The tests of each of these share one `deskcraft up`, so they go to one worker.
TOGETHER = ("tests/frontend/browser/", "tests/evaluations/runner/workers/")
# The long ones start first, so that no worker is left with one at the end.
FIRST = (
    *TOGETHER,
    "tests/faults/",
    "tests/deskcraft/",
    "tests/docs/",
    "tests/evaluations/runner/",
    "tests/releases/",
    "tests/vmcontrol/",
)
SLOW_TESTS = pytest.StashKey[list[str]]()
"""The ids of those that were collected, whether or not they run."""


def pytest_addoption(parser):
    about = "run only the slow tests of this part"
    parser.addoption("--part", action="append", default=[], choices=list(PARTS), help=about)


def pytest_configure(config):
    if config.option.part:
        config.option.markexpr = "slow"


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    config.stash[SLOW_TESTS] = [item.nodeid for item in items if item.get_closest_marker("slow")]
    yield
    if parts := config.option.part:
        items[:] = [item for item in items if part_of(item.nodeid) in parts]
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in FIRST])


class ByFolderOrFile(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return next(filter(nodeid.startswith, TOGETHER), super()._split_scope(nodeid))


def pytest_xdist_make_scheduler(config, log):
    # A part may be a single folder, which would leave the other workers idle.
    if config.option.dist == "loadfile" and not config.option.part:
        return ByFolderOrFile(config, log)
    return None
