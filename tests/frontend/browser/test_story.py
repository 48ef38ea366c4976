import pytest

from tests.support.browser_story import tell_the_story
from tests.support.installation import Installation


@pytest.fixture
def site(tmp_path, fake):
    """Its own: on the shared site, any earlier sign-in has spent the printed link."""
    with Installation(tmp_path, fake.environment({})) as installation:
        yield installation


@pytest.mark.slow
def test_a_rater_works_with_claude_from_the_sign_in_link_to_the_download(open_tab, site, fake):
    fake.requests.clear()
    tell_the_story(open_tab(), site.printed_link, fake)
