import pytest
from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS
from tests.support.browser_story import tell_the_story
from tests.support.fake_anthropic import Reply, ask
from tests.support.installation import Installation
from tests.support.vms import vm_environment


@pytest.fixture
def site(tmp_path, fake, request):
    given = getattr(request, "param", {})
    env = fake.environment(vm_environment(DESKCRAFT_DESKTOP="libvirt", **given))
    with Installation(tmp_path, env) as installation:
        yield installation


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_whole_story_on_a_virtual_machine(open_tab, site, fake, request):
    fake.requests.clear()
    tab = open_tab()
    # An emulated guest may have to boot first.
    expect.set_options(timeout=6 * PATIENCE_MS)
    request.addfinalizer(lambda: expect.set_options(timeout=PATIENCE_MS))
    tab.page.set_default_timeout(6 * PATIENCE_MS)
    tell_the_story(tab, site.printed_link, fake)
    backend = site.shell(
        "from evaluations import models\n"
        "from evaluations.store import traces\n"
        "print(traces.load_state(models.Session.objects.get().id).plan.desktop.backend)"
    )
    assert backend == "libvirt"


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("site", [{"DESKCRAFT_PARK_SECONDS": "20"}], indirect=True, ids=["soon"])
def test_the_desktop_is_parked_while_nobody_stirs_and_returns_with_the_mouse(open_tab, site, fake):
    fake.queue(Reply(ask("Which one?")))
    tab = open_tab()
    tab.page.goto(site.printed_link)
    tab.start("04-collect-errors", "Claude")
    expect(tab.banner).to_contain_text("The desktop is put away", timeout=8 * PATIENCE_MS)
    expect(tab.page.locator("#source")).to_have_text("Not live")
    tab.photograph("parked")
    fleet = open_tab()
    fleet.page.goto(site.sign_in_link())
    fleet.open_from_more("Fleet")
    expect(fleet.page.get_by_text("Parked on disk")).to_be_visible()
    fleet.photograph("parked-fleet", full_page=True)
    tab.page.mouse.move(300, 300)
    tab.sees("It waits for your answer")
    expect(tab.conversation).to_contain_text("The desktop is back")
    expect(tab.page.locator("#source")).to_have_text("Live")
    tab.say("The first")
    # It may be on its way to the disk again, and must then come back first.
    expect(tab.banner).to_contain_text("the agent says it is done", timeout=8 * PATIENCE_MS)
    tab.photograph("unparked")
