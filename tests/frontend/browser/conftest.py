import pytest

from tests.support.browser import PATIENCE_MS, Tab, chromium
from tests.support.fake_anthropic import FakeAnthropic
from tests.support.installation import Installation

# Fixtures last for this package only: while Playwright runs, Django refuses database calls.


@pytest.fixture(scope="package")
def fake():
    with FakeAnthropic() as server:
        yield server


@pytest.fixture(autouse=True)
def _no_answers_from_an_earlier_test(fake):
    fake.drop_queued()


@pytest.fixture(scope="package")
def site(tmp_path_factory, fake):
    env = fake.environment({"DESKCRAFT_SCRIPT_PACE": "0.2", "DESKCRAFT_SESSIONS": "2"})
    with Installation(tmp_path_factory.mktemp("site"), env) as installation:
        installation.shell(
            "from django.contrib.auth.models import User\n"
            "User.objects.create_user('rater', password='a password')\n"
            "User.objects.create_user('researcher', password='a password', is_staff=True)"
        )
        yield installation


@pytest.fixture(scope="package")
def browser(pytestconfig):
    with chromium(pytestconfig) as browser:
        yield browser


@pytest.fixture
def open_tab(browser, site):
    """A tab in a browser of its own.

    A script error, a breach of the content security policy or a request elsewhere fails the test.
    """
    contexts, faults = [], []

    def open_tab(name=None):
        context = browser.new_context(base_url=site.url, viewport={"width": 1280, "height": 720})
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        context.on("request", lambda r: r.url.startswith(site.url) or faults.append(r.url))
        tab = Tab(context.new_page())
        if name:
            tab.page.goto("/sign-in/")
            tab.sign_in(name)
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def recorded(site, pytestconfig):
    made = []

    def recorded(*traces):
        """The console's address for each trace, given as Python over `sessions.recorded`."""
        ids = site.shell(
            f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
            "from tests.support.sessions.recorded import *\n"
            "from django.contrib.auth.models import User\n"
            f"for events in [{', '.join(traces)}]:\n"
            "    print(record(User.objects.get(username='rater'), events).id)"
        )
        made.extend(ids.split())
        return [f"/sessions/{each}/" for each in ids.split()]

    yield recorded
    # The unfinished ones would hold the site's slots, and a later file's study would never start.
    site.shell(
        f"from evaluations.models import Session\nSession.objects.filter(id__in={made!r}).delete()"
    )


@pytest.fixture
def run(site, pytestconfig):
    def run(source):
        return site.shell(
            f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
            "from tests.support.sessions.recorded import *\n"
            f"from tests.support.studies import *\n{source}"
        ).strip()

    return run


@pytest.fixture
def launch(run):
    names = []

    def launch(name, rater, **design):
        names.append(name)
        run(
            f"rater = User.objects.create_user({rater!r}, password='a password')\n"
            f"launched_study({name!r}, raters=[rater], **{design!r})"
        )

    yield launch
    run(
        "from evaluations.studies import lifecycle\n"
        f"for study in Study.objects.filter(name__in={names!r}): lifecycle.cancel(study)"
    )
