"""What every backend must do. To put a new one to the test, add it to BACKENDS."""

import pytest

from tests.support.desktops.probing import Probe, running
from tests.support.vms import BACKENDS, cleared


@pytest.fixture(scope="module", params=BACKENDS)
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
