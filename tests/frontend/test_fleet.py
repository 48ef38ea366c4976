import io

import pytest
from PIL import Image

from evaluations.agents.registry import parse_spec
from evaluations.catalog import library
from evaluations.fleet import backends, hosts
from evaluations.fleet.offers import Offer
from evaluations.models import Session
from evaluations.protocol.plan import DesktopConfig
from evaluations.sessions import control
from evaluations.store import traces
from tests.support.fleet import add_host
from tests.support.images import hollow_image
from tests.support.sessions.recorded import COLOURS, record, working

FLEET = "/admin/evaluations/host/"


@pytest.fixture
def live(people):
    session = record(people["rater"], working(2))
    Session.objects.update(desktop_host="alpha", desktop_name="one")
    return session


def queue(backend, image=""):
    task = library.ensure_starter().tasks.first()
    desktop = DesktopConfig(backend=backend, image=image)
    plan = control.plan_session(task, parse_spec("noop"), with_rater=False, desktop=desktop)
    return control.start_session(task, plan)


def test_any_researcher_finds_it_from_the_index_and_it_says_when_there_is_nothing(visit):
    client = visit("researcher")
    assert f'href="{FLEET}"' in client.get("/admin/").text
    assert f'href="{FLEET}"' in client.get("/admin/evaluations/", follow=True).text
    page = client.get(FLEET).text
    for words in ("No desktop is running", "No session is waiting", "No host has reported"):
        assert words in page


def test_images_on_a_host_without_libvirt_are_not_shown_as_broken(
    visit, settings, tmp_path, monkeypatch
):
    settings.DESKCRAFT_VM_IMAGES = tmp_path
    build = hollow_image(backends.image_store()).build
    monkeypatch.setattr("vmcontrol.backends.libvirt.hypervisor.PATH", str(tmp_path))
    hosts.record_this_host()
    page = visit("researcher").get(FLEET).text
    assert (page.count(f"Build {build}"), page.count("is not installed")) == (1, 1)
    assert "Unusable" not in page


@pytest.mark.parametrize("who", ["anonymous", "rater"])
def test_no_one_else_sees_or_destroys_anything(who, visit, live):
    client = visit(who)
    for address in ("", f"{live.id}/destroy/"):
        assert client.get(FLEET + address).url.startswith("/admin/login/")
    assert client.post(f"{FLEET}{live.id}/destroy/").url.startswith("/admin/login/")
    assert not traces.load_state(live.id).end


def test_it_counts_capacity_and_says_what_each_queued_session_waits_for(visit, live):
    add_host("alpha", Offer(image="base", room=0, detail="<b>"), slots=1)
    beta = add_host("beta", Offer(image="studio", room=1))
    for desktop in (["libvirt"], ["sandbox"], ["libvirt", "studio"]):
        queue(*desktop)
    beta.delete()
    add_host("beta", Offer(image="studio", room=1), silent_for=120)
    page = visit("researcher").get(FLEET)
    fleet = page.context["fleet"]
    assert [(view.alive, view.used, view.free) for view in fleet.hosts] == [(1, 1, 0), (0, 0, 0)]
    assert [row.note for row in fleet.queue] == [
        "Room for this desktop",
        "A free slot",
        "A live host that has this desktop",
    ]
    assert "Silent for 2" in page.text
    assert "under a minute" in page.text
    assert "&lt;b&gt;" in page.text


def test_a_thumbnail_is_the_last_screen_scaled_down(visit, live):
    client = visit("researcher")
    address = f"/sessions/{live.id}/thumbnails/{live.last_seq}/"
    assert f'src="{address}"' in client.get(FLEET).text
    picture = Image.open(io.BytesIO(client.get(address).content))
    assert picture.size == (640, 360)
    assert picture.getpixel((9, 9)) == pytest.approx(COLOURS[2], abs=4)
    assert client.get(f"/sessions/{live.id}/thumbnails/1/").status_code == 404


def test_destroying_is_confirmed_first_and_safe_to_repeat(visit, live):
    client, address = visit("researcher"), f"{FLEET}{live.id}/destroy/"
    assert "Destroy this desktop?" in client.get(address).text
    assert not traces.load_state(live.id).end
    assert "alpha will destroy its desktop" in client.post(address, follow=True).text
    assert "no desktop any more" in client.post(address, follow=True).text
    end = traces.load_state(live.id).end
    assert (end.outcome, end.cause) == ("error", "A researcher destroyed the desktop.")
    assert end.actor.startswith("rater:")
