import pytest


@pytest.fixture(autouse=True)
def no_broker(monkeypatch):
    """These tests play the workers' part themselves."""
    monkeypatch.setattr("evaluations.jobs.dispatch._send", lambda *_, **__: True)
