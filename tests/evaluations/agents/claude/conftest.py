import os

import pytest

from tests.support.fake_anthropic import FakeAnthropic


@pytest.fixture(autouse=True)
def fake(monkeypatch):
    """The only provider that these tests can reach."""
    with FakeAnthropic() as fake:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "OPENAI_")) or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        for name, value in fake.environment({}).items():
            monkeypatch.setenv(name, value)
        yield fake
