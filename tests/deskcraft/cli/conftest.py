import pytest

from tests.support.installation import Installation


@pytest.fixture
def site(tmp_path):
    """A home whose path is too long for a socket, and awkward in URLs and INI files."""
    return Installation(tmp_path / ("my data ; 100% é " + "x" * 60))
