from tests.support.fake_models import cast  # noqa: F401 (a fixture)
