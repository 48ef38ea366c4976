"""Each task goes to a desktop that meets its needs, on hosts that are other machines."""

import pytest

from evaluations.audit import start
from evaluations.catalog import library
from evaluations.fleet.offers import BackendReport, Offer
from evaluations.models import Audit, Host
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions.planning import SessionRefusedError, default_desktop, plan_session
from evaluations.studies import editing, launch, runs
from evaluations.studies.preview import preview
from tests.support.fleet import add_host
from tests.support.pack_samples import step
from tests.support.runs import design_of, started
from tests.support.studies import draft_study
from tests.support.tasks import output_is, task, write_pack
from vmcontrol.interfaces import Software

pytestmark = pytest.mark.django_db
BOXED = Offer(image="lab", software=Software(programs=("jq",)))
BOOTED = Offer(image="lab", capabilities=["sudo"], software=Software(programs=("crontab", "jq")))


def offer(sandboxes, machines):
    Host.objects.all().delete()
    host = add_host("other", *machines)
    report = BackendReport(name="sandbox", default=Offer(software=Software()), images=sandboxes)
    host.backends[0] = report.model_dump(mode="json")
    host.save()


@pytest.fixture
def tasks(tmp_path):
    offer([BOXED], [BOOTED])
    definitions = {
        "plain": task(),
        "admin": task(config=[step("execute", command="sudo apt install -y jq")]),
        "cron": task(evaluator=output_is("crontab -l", "")),
        "online": task(proxy=True, evaluator=output_is("crontab -l", "")),
        "own": task(image="lab"),
        "unbuilt": task(image="gone"),
    }
    pack = library.import_pack(write_pack(tmp_path / "p", **definitions))
    return {each.key: each for each in pack.tasks.all()}


def place(stored, kind=None, image=""):
    desktop = default_desktop(kind, image)
    planned = plan_session(stored, AgentConfig(kind="noop"), with_rater=False, desktop=desktop)
    return f"{planned.desktop.backend}:{planned.desktop.image}"


def test_a_task_has_a_sandbox_where_it_can_and_a_machine_where_it_must(tasks, settings):
    places = [place(tasks[key], image="lab") for key in ("plain", "admin", "cron")]
    assert places == ["sandbox:lab", "libvirt:lab", "libvirt:lab"]
    places = [place(tasks[key]) for key in ("plain", "own", "unbuilt")]
    assert places == ["sandbox:", "sandbox:lab", "sandbox:"]
    settings.DESKCRAFT_DESKTOP = "auto:lab"
    assert place(tasks["cron"]) == "libvirt:lab"


def test_a_desktop_that_is_named_is_obeyed(tasks):
    assert place(tasks["plain"], "libvirt", "lab") == "libvirt:lab"
    with pytest.raises(SessionRefusedError, match="program crontab, which the sandbox desktop"):
        place(tasks["cron"], "sandbox")


def test_a_refusal_names_what_the_nearest_desktop_lacks(tasks):
    with pytest.raises(SessionRefusedError, match="A policy can give it one") as refusal:
        place(tasks["online"], image="lab")
    assert refusal.value.label == "needs network"
    with pytest.raises(SessionRefusedError, match=r"lacks\. No libvirt desktop can start: base is"):
        place(tasks["cron"])


def test_a_run_keeps_its_routes_whatever_the_hosts_offer_later(tasks):
    design = design_of(tasks=list(tasks.values()), desktop=default_desktop(image="lab"))
    assert runs.preview(design).desktops == (
        "Tasks by desktop: 3 in a sandbox of lab, 2 on a virtual machine of lab."
    )
    offer([], [BOOTED])
    run = started(design)
    offer([BOXED], [BOOTED])
    assert list(runs.earlier(design)) == [run]
    assert {launch.plan_attempt(each).desktop.backend for each in run.assignments.all()} == {
        "libvirt"
    }


def test_naming_no_desktop_resumes_a_run_in_the_sandbox_but_not_the_reverse():
    named, unnamed = design_of(desktop=default_desktop("sandbox")), design_of()
    first, second = started(named), started(unnamed)
    assert (set(runs.earlier(unnamed)), set(runs.earlier(named))) == ({first, second}, {first})


def test_a_study_routes_its_tasks_and_its_practice(tasks):
    assert editing.choices("desktop")["auto:lab"] == "As each task needs: lab"
    study = draft_study(
        task_packs=["p"],
        task_keys=["plain", "cron"],
        agents=["noop"],
        desktop="auto:lab",
        practice_task=tasks["admin"],
    )
    frozen = preview(study).frozen
    assert frozen.tasks_by_desktop == {"libvirt:lab": 2, "sandbox:lab": 1}
    assert frozen.desktop_of(tasks["admin"]).backend == "libvirt"


def test_an_audit_records_where_each_task_went(tasks):
    for key in ("plain", "cron"):
        start.prepare(tasks[key], default_desktop(image="lab"))
    assert dict(Audit.objects.values_list("task__key", "desktop")) == {
        "plain": "sandbox:lab",
        "cron": "libvirt:lab",
    }
