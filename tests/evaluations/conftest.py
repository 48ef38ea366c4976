import pytest

from evaluations.imports.batch import Options
from evaluations.imports.importing import at_path, run_import


@pytest.fixture
def stored_files(settings, tmp_path):
    """Gives storage a folder of its own, and lists what is in it."""
    settings.MEDIA_ROOT = tmp_path / "storage"
    return lambda: [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


@pytest.fixture
def bring(db, settings, tmp_path):
    """Imports a path, or a file of this content, into storage of the test's own."""
    settings.MEDIA_ROOT = tmp_path / "storage"

    def bring(source, file="results.csv", **options):
        if isinstance(source, str | bytes):
            content = source.encode() if isinstance(source, str) else source
            (source := tmp_path / file).parent.mkdir(exist_ok=True)
            source.write_bytes(content)
        return run_import(at_path(source), Options(**options))

    return bring


@pytest.fixture
def cast(monkeypatch):
    """Gives a fake model for a spec."""
    # The fakes import the providers' SDKs, which takes seconds.
    from tests.support.agents.fake_models import casting

    with casting(monkeypatch) as cast:
        yield cast
