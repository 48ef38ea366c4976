import pytest

from tests.support.desktops.network import HOSTS, serving
from tests.support.vms import BACKENDS, cleared


@pytest.fixture(scope="module")
def hosts_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("names") / "hosts"
    path.write_text(HOSTS)
    return path


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request, hosts_file, tmp_path_factory):
    with cleared(request.param(tmp_path_factory.mktemp("desktops"), hosts_file=hosts_file)) as made:
        yield made


@pytest.fixture
def site():
    with serving() as served:
        yield served
