import pytest

from tests.support.vms import cleared, libvirt_backend


@pytest.fixture
def make_backend(tmp_path, request):
    def make(**options):
        clearing = cleared(libvirt_backend(tmp_path / "vms", **options))
        request.addfinalizer(lambda: clearing.__exit__(None, None, None))
        return clearing.__enter__()

    return make


@pytest.fixture
def backend(make_backend):
    return make_backend()
