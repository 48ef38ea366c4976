"""Keeping a study to the builds of its images that it began with, until a researcher says so."""

import json
from collections.abc import Mapping
from uuid import UUID

from django.db import transaction

from evaluations.fleet import builds
from evaluations.models import Event, Study
from evaluations.protocol.plan import DesktopConfig
from evaluations.studies import enrolment


def pin(study: Study, desktop: DesktopConfig) -> None:
    """At the study's first session of each image. Where hosts differ, its first desktop decides."""
    image = builds.image_of(desktop)
    if image and image not in _pinned(study):
        offered = builds.on_offer(image)
        _pin_first(study, image, offered if len(offered) == 1 else set())


def change(study: Study) -> str:
    """Which of its images has another build now, in words. Empty if none has."""
    for image, pinned in _pinned(study).items():
        if new := builds.on_offer(image).difference(pinned):
            return _in_words(image, sorted(new), pinned)
    return ""


def pause_if_changed(study: Study) -> bool:
    if cause := change(study):
        running = Study.objects.filter(pk=study.pk, state=Study.State.RUNNING)
        running.update(state=Study.State.PAUSED, pause_cause=_pause_cause(cause))
    return bool(cause)


def refusal(session_id: UUID, desktop: Mapping[str, str]) -> str:
    """Why the session may not use this desktop, which has another build. Empty if it may."""
    study = Study.objects.filter(assignments__attempts=session_id).first()
    image, build = desktop.get("image", ""), desktop.get("build", "")
    if not (study and image and build):
        return ""
    if image not in _pinned(study):
        _pin_first(study, image, {build})
    if build in (pinned := _pinned(study)[image]):
        return ""
    pause_if_changed(study)
    return _in_words(image, [build], pinned)


def accept_if_told(study: Study) -> None:
    """Resuming accepts only the change that the pause named."""
    if (cause := change(study)) and study.pause_cause == _pause_cause(cause):
        accept(study)


def accept(study: Study) -> None:
    _add(study, {image: builds.on_offer(image) for image in _pinned(study)})


def _in_words(image: str, new: list[str], pinned: list[str]) -> str:
    now, before = ", ".join(new), ", ".join(pinned)
    return f"The image {image} has a new build, {now}. Its sessions so far had {before}."


def _pause_cause(change: str) -> str:
    return f"{change} If you resume, the results will mix the builds."


def _pinned(study: Study) -> dict[str, list[str]]:
    return dict(study.frozen.get("builds", {}))


def _recorded(study: Study, image: str) -> set[str]:
    """A study that was launched by 0.3 has sessions, but has pinned nothing."""
    ready = Event.objects.filter(session__in=study.own_sessions, kind="desktop_ready")
    facts = (json.loads(body).get("desktop", {}) for body in ready.values_list("body", flat=True))
    return {each["build"] for each in facts if each.get("image") == image and "build" in each}


def _pin_first(study: Study, image: str, found: set[str]) -> None:
    """Of two hosts that try at once, one wins."""
    with transaction.atomic():
        study.frozen = enrolment.locked(study).frozen
        if image not in _pinned(study):
            _add(study, {image: _recorded(study, image) or found})


def _add(study: Study, more: dict[str, set[str]]) -> None:
    with transaction.atomic():
        study.frozen = enrolment.locked(study).frozen
        pinned = _pinned(study)
        pinned |= {
            image: sorted({*pinned.get(image, ()), *new}) for image, new in more.items() if new
        }
        study.frozen["builds"] = pinned
        study.save(update_fields=["frozen"])
