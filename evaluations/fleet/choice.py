"""Which desktops can be had, and why one cannot."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import QuerySet

from evaluations.fleet import backends, hosts
from evaluations.fleet.offers import Offer, probe, survey
from evaluations.models import Host, Task
from evaluations.packs.needs import describe_need
from evaluations.protocol.plan import DesktopConfig

_REMEDIES = {
    "sudo": "Virtual machines have sudo.",
    "network": (
        "Virtual machines have a network where DESKCRAFT_VM_NETWORK is set, "
        "and a study's guardrails can give one to the sandbox too."
    ),
    "blender": "A recipe can add a newer Blender to an image.",
}
_INSTALL = (
    "The studio image has the usual programs, scripts/install-studio gives them to the sandbox, "
    "and a recipe can add others."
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


def with_task_image(config: DesktopConfig, task: Task) -> DesktopConfig:
    kind = backends.KINDS.get(config.backend)
    if config.image or not (kind and kind.runs_disk_images):
        return config
    return config.model_copy(update={"image": task.image})


def obstacle(
    task: Task, backend: str, image: str, others: QuerySet[Host], network: str = "default"
) -> str:
    """Why neither this machine nor any of `others` could run the task there. Empty if one can."""
    kind = backends.KINDS.get(backend)
    if image and kind and not kind.default_image:
        return f"The {backend} desktop has no images. For {image!r}, choose a virtual machine."
    here = probe(backend, image)
    elsewhere = hosts.recorded_offers(others, backend, image)
    if usable := [offer for offer in (here, *elsewhere) if not offer.problem]:
        if not (guarded := [offer for offer in usable if not offer.problem_with(network)]):
            cause = usable[0].problem_with(network).removesuffix(".")
            return f"No {backend} desktop can have the network “{network}”: {cause}."
        if not (lacking := min((offer.lacks(task.needs, network) for offer in guarded), key=len)):
            return ""
        if network == "none" and "network" in lacking:
            return f"The task {task.key} needs a network, and its guardrails allow none."
        kinds = (need.partition(":")[0] for need in lacking)
        remedies = " ".join(dict.fromkeys(_REMEDIES.get(each, _INSTALL) for each in kinds))
        lack = f"{' and '.join(map(describe_need, lacking))}, which the {backend} desktop lacks"
        return f"The task {task.key} needs {lack}. {remedies}"
    cause = here.problem
    # What a web server lacks says nothing about the hosts.
    if kind and others.exists() and not others.filter(name=settings.DESKCRAFT_HOST).exists():
        cause = elsewhere[0].problem if elsewhere else kind.missing_image.format(image) or cause
    return f"No {backend} desktop can start: {cause.removesuffix('.')}."
