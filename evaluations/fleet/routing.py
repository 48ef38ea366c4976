"""Sending each task to a desktop that meets its needs: a sandbox if it can, or else a machine."""

from collections import Counter
from collections.abc import Iterable

from django.conf import settings
from django.db.models import QuerySet

from evaluations.fleet import backends, choice
from evaluations.fleet.backends import AUTO as AUTO
from evaluations.fleet.choice import Obstacle
from evaluations.models import Host, Task
from evaluations.protocol.plan import DesktopConfig

_SANDBOX, _MACHINE = "sandbox", "libvirt"


def value_of(config: DesktopConfig) -> str:
    """Such as `sandbox` or `libvirt:studio`."""
    return f"{config.backend}:{config.image}".removesuffix(":")


def with_value(config: DesktopConfig, value: str) -> DesktopConfig:
    backend, _, image = value.partition(":")
    return config.model_copy(update={"backend": backend, "image": image})


def usual() -> tuple[str, str]:
    """The backend and the image that the default gives a task which asks for nothing."""
    backend, _, image = settings.DESKCRAFT_DESKTOP.partition(":")
    return _SANDBOX if backend == AUTO else backend, image


def choices() -> dict[str, str]:
    """What a study can ask for, with the labels."""
    offered = choice.choices()
    images = dict.fromkeys(e.offer.image for e in offered if e.backend in (_SANDBOX, _MACHINE))
    routed = [f"{AUTO}:{image}".removesuffix(":") for image in ("", *images)]
    return {value: label(value) for value in routed} | {each.value: each.label for each in offered}


def label(value: str) -> str:
    backend, _, image = value.partition(":")
    if backend == AUTO:
        return f"As each task needs: {image}".removesuffix(": ")
    return backends.label(backend, image)


def candidates(wanted: DesktopConfig, task: Task) -> list[DesktopConfig]:
    """The desktops that the task may go to, the best first. One that was named stands alone."""
    image = wanted.image or task.image
    if wanted.backend != AUTO:
        kind = backends.KINDS.get(wanted.backend)
        places = [(wanted.backend, image if kind and kind.runs_disk_images else wanted.image)]
    elif wanted.image:
        places = [(_SANDBOX, image), (_MACHINE, image)]
    else:
        places = [(_SANDBOX, image), (_SANDBOX, ""), (_MACHINE, image)]
    return [with_value(wanted, ":".join(place)) for place in dict.fromkeys(places)]


def route(
    task: Task, wanted: DesktopConfig, others: QuerySet[Host], network: str
) -> DesktopConfig | Obstacle:
    """The first desktop that can run the task, or else what hinders the one that came nearest."""
    hindered = []
    for config in candidates(wanted, task):
        if not (found := choice.find_obstacle(task, config.backend, config.image, others, network)):
            return config
        hindered.append((config.backend, found))
    backend, nearest = min(
        hindered, key=lambda each: (each[1].lacking is None, len(each[1].lacking or ()))
    )
    _, last = hindered[-1]
    lacking = nearest.lacking or []
    if last.lacking is None and any(map(choice.needs_a_machine, lacking)):
        return Obstacle(f"{choice.describe_lack(task, backend, lacking)} {last.cause}", lacking)
    return nearest


def tally(values: Iterable[str]) -> dict[str, int]:
    """How many go to each desktop, the busiest first."""
    return dict(Counter(values).most_common())


def in_words(counts: dict[str, int]) -> str:
    """Such as `40 in a sandbox of studio, 2 on a virtual machine of studio`."""
    parts = []
    for value, count in counts.items():
        backend, _, image = value.partition(":")
        place = "in a sandbox" if backend == _SANDBOX else "on a virtual machine"
        parts.append(f"{count:,} {place}" + (f" of {image}" if image else ""))
    return ", ".join(parts)


def announcement(counts: dict[str, int]) -> str:
    """Empty if there is nothing to tell: every task is in a sandbox of the host's programs."""
    return f"Tasks by desktop: {in_words(counts)}." if counts.keys() - {_SANDBOX} else ""
