"""The start page, on a web server whose hosts are other machines."""

import html

import pytest

from evaluations.catalog import library
from evaluations.fleet.offers import Offer
from evaluations.models import Session, Study
from tests.support.fleet import add_host
from tests.support.pages import started_plan
from tests.support.tasks import task, write_pack

SUDO = [{"type": "execute", "parameters": {"command": "sudo true"}}]


@pytest.fixture
def post(visit, tmp_path):
    add_host(
        "alpha", Offer(image="studio", capabilities=["sudo"]), Offer(image="mine", detail="/srv")
    )
    add_host("beta", Offer(image="torn", problem="the image is damaged"))
    add_host("dead", Offer(image="base"), silent_for=600)
    tasks = {
        "plain": task(),
        "admin": task(config=SUDO),
        "online": task(proxy=True),
        "own": task(image="mine"),
        "odd": task(image="odd"),
        "torn": task(image="torn"),
    }
    pack = library.import_pack(write_pack(tmp_path / "p", pack={"image": "studio"}, **tasks))

    def post(key, desktop):
        form = {"task": pack.tasks.get(key=key).pk, "agent": "noop", "desktop": desktop}
        return visit("rater").post("/start/", form)

    return post


def test_only_what_a_live_host_can_run_is_offered(post, visit, settings):
    settings.DESKCRAFT_DESKTOP = "libvirt"
    page = visit("rater").get("/start/")
    offered = [choice.value for choice in page.context["form"].desktops]
    assert offered == ["sandbox", "libvirt", "libvirt:studio", "libvirt:mine"]
    assert '<option value="libvirt" selected' in page.text
    assert '<option value="libvirt:studio" data-has="sudo"' in page.text
    assert "/srv" not in page.text
    assert "/srv" in visit("researcher").get("/start/").text


@pytest.mark.parametrize(
    ("key", "desktop", "image"),
    [
        ("plain", "libvirt", "studio"),
        ("admin", "libvirt", "studio"),
        ("own", "libvirt", "mine"),
        ("own", "libvirt:studio", "studio"),
        ("own", "sandbox", ""),
    ],
)
def test_a_choice_beats_the_task_which_beats_the_pack(post, key, desktop, image):
    assert started_plan(post(key, desktop)).desktop.image == image


@pytest.mark.parametrize(
    ("key", "desktop", "cause"),
    [
        ("admin", "sandbox", "needs sudo, which the sandbox desktop lacks. Virtual machines have"),
        ("online", "libvirt", "where DESKCRAFT_VM_NETWORK is set"),
        ("odd", "libvirt", "no host has the image 'odd': run `deskcraft image build odd`"),
        ("torn", "libvirt", "the image is damaged"),
        ("plain", "libvirt:base", "no longer on offer"),
    ],
)
def test_a_desktop_that_cannot_run_the_task_is_refused_with_the_cause(post, key, desktop, cause):
    response = post(key, desktop)
    assert response.status_code == 400
    assert cause in html.unescape(response.text)
    assert not Session.objects.exists()


def test_a_task_that_needs_the_network_is_offered_once_a_study_can_give_it_one(visit, tmp_path):
    tabs = {"type": "chrome_open_tabs", "parameters": {"urls_to_open": ["https://example.test"]}}
    stored = library.import_pack(write_pack(tmp_path / "p", online=task(config=[tabs]))).tasks.get()
    assert "network" in stored.needs

    def is_offered(name):
        return stored in visit(name).get("/start/").context["tasks"]

    assert not is_offered("researcher")
    Study.objects.create(name="online", policy={"network": "open"})
    assert (is_offered("researcher"), is_offered("rater")) == (True, False)
