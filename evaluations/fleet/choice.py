"""Which desktops can be had, and why one cannot."""

from dataclasses import dataclass
from typing import NamedTuple

from django.conf import settings
from django.db.models import QuerySet

from evaluations.fleet import backends, hosts
from evaluations.fleet.offers import Offer, probe, survey
from evaluations.models import Host, Task
from evaluations.packs.needs import describe_need, is_network_guessed
from vmcontrol.guest.software import NEED_A_SYSTEM

_A_MACHINE = "Virtual machines have that, and the desktop `auto` sends such tasks to one."
_AN_IMAGE = (
    "Build and choose an image that has it: `benchmarks` has what the public tasks need, "
    "and a recipe can add more."
)
_ON_THE_HOST = "Without an image, scripts/install-studio gives the sandbox the usual programs."
_A_NETWORK = (
    "A policy can give it one: use --policy, or a study's guardrails. "
    "Virtual machines also have one where DESKCRAFT_VM_NETWORK is set."
)
_A_GUESS = (
    'That need is a guess from its words, which "needs_network": false in the task overrides.'
)


@dataclass(frozen=True)
class Choice:
    backend: str
    offer: Offer
    """A default may be out of order, and still be chosen for a task that names an image."""

    @property
    def value(self) -> str:
        return f"{self.backend}:{self.offer.image}".removesuffix(":")

    @property
    def label(self) -> str:
        image = self.offer.image or backends.kind(self.backend).default_image
        return backends.label(self.backend, image)

    @property
    def follows_task(self) -> bool:
        return not self.offer.image and backends.kind(self.backend).runs_disk_images


class Obstacle(NamedTuple):
    cause: str
    lacking: list[str] | None = None
    """The task's needs that the desktop does not meet. None if it cannot start at all."""


def choices() -> list[Choice]:
    """What some live host can run. With none alive, what this one could."""
    reports = [report for host in hosts.live_hosts() for report in hosts.reports(host)] or survey()
    best: dict[str, Choice] = {}
    for name in backends.KINDS:
        for report in (each for each in reports if each.name == name):
            usable = [offer for offer in report.images if not offer.problem]
            for offer in (report.default, *usable):
                choice = Choice(name, offer)
                if offer.problem and not (usable and choice.follows_task):
                    continue
                best[choice.value] = max(best.get(choice.value, choice), choice, key=_merit)
    return list(best.values())


def _merit(choice: Choice) -> tuple[bool, int]:
    return not choice.offer.problem, len(choice.offer.capabilities)


def obstacle(
    task: Task, backend: str, image: str, others: QuerySet[Host], network: str = "default"
) -> str:
    """Why neither this machine nor any of `others` could run the task there. Empty if one can."""
    found = find_obstacle(task, backend, image, others, network)
    return found.cause if found else ""


def find_obstacle(
    task: Task, backend: str, image: str, others: QuerySet[Host], network: str
) -> Obstacle | None:
    kind = backends.KINDS.get(backend)
    here = probe(backend, image)
    elsewhere = hosts.recorded_offers(others, backend, image)
    if usable := [offer for offer in (here, *elsewhere) if not offer.problem]:
        if not (guarded := [offer for offer in usable if not offer.problem_with(network)]):
            cause = usable[0].problem_with(network).removesuffix(".")
            return Obstacle(f"No {backend} desktop can have the network “{network}”: {cause}.")
        lacking = min((offer.lacks(task.needs, network) for offer in guarded), key=len)
        return Obstacle(_lack(task, backend, image, lacking, network), lacking) if lacking else None
    cause = here.problem
    # What a web server lacks says nothing about the hosts.
    if kind and others.exists() and not others.filter(name=settings.DESKCRAFT_HOST).exists():
        cause = elsewhere[0].problem if elsewhere else kind.missing_image.format(image) or cause
    return Obstacle(f"No {backend} desktop can start: {cause.removesuffix('.')}.")


def needs_a_machine(need: str) -> bool:
    """No sandbox meets it, whatever its image."""
    return need == "sudo" or need.removeprefix("program:") in NEED_A_SYSTEM


def describe_lack(task: Task, backend: str, lacking: list[str]) -> str:
    needs = " and ".join(map(describe_need, lacking))
    return f"The task {task.key} needs {needs}, which the {backend} desktop lacks."


def _lack(task: Task, backend: str, image: str, lacking: list[str], network: str) -> str:
    doubt = [_A_GUESS] if "network" in lacking and is_network_guessed(task.definition) else []
    if network == "none" and "network" in lacking:
        return " ".join(
            [f"The task {task.key} needs a network, and its guardrails allow none.", *doubt]
        )
    remedies = dict.fromkeys(_remedy(need, backend) for need in lacking)
    if _AN_IMAGE in remedies and backend == "sandbox" and not image:
        remedies[_ON_THE_HOST] = None
    return " ".join([describe_lack(task, backend, lacking), *remedies, *doubt])


def _remedy(need: str, backend: str) -> str:
    if backend == "attach" and need in ("network", "sudo"):
        return "Declare what a machine has with `deskcraft machine add --can`."
    if backend == "sandbox" and needs_a_machine(need):
        return _A_MACHINE
    return _A_NETWORK if need == "network" else _AN_IMAGE
