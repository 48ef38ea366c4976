import pytest

from evaluations.checks.packcode import environment
from tests.support.checks.tasks import sandbox
from vmcontrol.backends.sandbox import SandboxBackend


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    with sandbox(SandboxBackend(tmp_path_factory.mktemp("desktops"))) as desktop:
        yield desktop


@pytest.fixture(scope="module")
def dead_desktop(tmp_path_factory):
    backend = SandboxBackend(tmp_path_factory.mktemp("desktops"))
    with sandbox(backend) as desktop:
        backend.destroy("checks")
        yield desktop


@pytest.fixture
def no_libraries(monkeypatch, tmp_path_factory):
    """For packages that need only the standard library: the real list is a large download."""
    monkeypatch.setattr(environment, "_LIBRARIES", empty := tmp_path_factory.mktemp("libraries"))
    return empty
