import pytest

from evaluations.fleet.choice import obstacle
from evaluations.fleet.offers import Offer
from evaluations.models import Host, Task
from tests.support.fleet import add_host
from vmcontrol.interfaces import Software

pytestmark = pytest.mark.django_db
STUDIO = Software(programs=("blender", "gimp"), modules=("pptx",), blender="3.4")


@pytest.mark.parametrize(
    ("need", "named"),
    [
        ("program:gimp", ""),
        ("python:pptx", ""),
        ("blender:2.93", ""),
        ("blender:3.4", ""),
        ("program:code", "the program code"),
        ("python:gimp", "the Python module gimp"),
        ("blender:3.10", "Blender 3.10 or later"),
    ],
)
def test_a_need_is_judged_by_what_a_hosts_image_has(need, named):
    add_host("other", Offer(image="lab", software=STUDIO), Offer(image="unknown"))
    task = Task(key="t", needs=[need])
    refusal = obstacle(task, "libvirt", "lab", Host.objects.all())
    assert refusal.partition(", which")[0] == (named and f"The task t needs {named}")
    assert obstacle(task, "libvirt", "unknown", Host.objects.all()) == ""


def test_the_sandbox_has_the_hosts_programs_but_not_its_services():
    task = Task(key="t", needs=["program:python", "program:xdotool", "program:systemctl"])
    refusal = obstacle(task, "sandbox", "", Host.objects.none())
    assert refusal.startswith("The task t needs the program systemctl, which the sandbox desktop")


@pytest.mark.parametrize(
    ("network", "refusal"),
    [
        ("default", "The task t needs"),
        ("none", "The task t needs a network, and its guardrails allow none."),
        ("allowlist", ""),
        ("open", ""),
    ],
)
def test_network_rules_decide_whether_a_task_has_a_network(network, refusal):
    found = obstacle(Task(key="t", needs=["network"]), "sandbox", "", Host.objects.none(), network)
    assert found.startswith(refusal)
    assert bool(found) == bool(refusal)


@pytest.mark.parametrize("network", ["default", "none"])
@pytest.mark.parametrize("proxy", [False, True])
def test_a_refusal_says_when_the_need_of_a_network_is_only_a_guess(network, proxy):
    public = {"related_apps": [], "snapshot": "", "trajectory": "", "evaluator": {}}
    definition = public | {"instruction": "Install Spotify.", "proxy": proxy}
    task = Task(key="t", needs=["network"], definition=definition)
    refusal = obstacle(task, "sandbox", "", Host.objects.none(), network)
    assert ('"needs_network": false' in refusal) == (not proxy)


def test_rules_that_cannot_be_enforced_are_refused_with_the_cause(monkeypatch):
    task = Task(key="t", needs=[])
    monkeypatch.setattr("vmcontrol.proxy.squid.program", lambda: None)
    assert "Squid" in obstacle(task, "sandbox", "", Host.objects.none(), "allowlist")
    assert obstacle(task, "sandbox", "", Host.objects.none(), "none") == ""
    add_host("older", Offer(image="lab"))
    assert "too old" in obstacle(task, "libvirt", "lab", Host.objects.all(), "none")
