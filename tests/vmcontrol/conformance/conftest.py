"""What every backend must do. To put a new one to the test, add it to KINDS."""

import pytest

from tests.support.desktops.foreign_machines import FreshMachines
from tests.support.desktops.probing import Probe, running
from tests.support.vms import BACKENDS, cleared

KINDS = [*BACKENDS, pytest.param(FreshMachines, id="attached", marks=pytest.mark.slow)]


def pytest_collection_modifyitems(items):
    """Drops the cases that `not_on` names."""

    def applies(item):
        return not any(item.callspec.id in mark.args for mark in item.iter_markers("not_on"))

    items[:] = filter(applies, items)


@pytest.fixture(scope="module", params=KINDS)
def make_backend(request):
    """Takes a state folder."""
    return request.param


@pytest.fixture
def backend(make_backend, tmp_path):
    with cleared(make_backend(tmp_path / "desktops")) as backend:
        yield backend


@pytest.fixture
def desktop(backend):
    with running(backend) as desktop:
        yield desktop


@pytest.fixture(scope="module")
def shared_desktop(make_backend, tmp_path_factory):
    state_dir = tmp_path_factory.mktemp("desktops")
    with cleared(make_backend(state_dir)) as backend, running(backend) as desktop:
        yield desktop


@pytest.fixture
def start_probe(shared_desktop):
    probes = []

    def start(reaction=""):
        probes.append(Probe(shared_desktop, reaction))
        return probes[-1]

    yield start
    for probe in probes:
        probe.close()


@pytest.fixture
def probe(start_probe):
    return start_probe()
