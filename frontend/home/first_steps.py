"""The way from an empty installation to a first study."""

from typing import NamedTuple

from django.contrib.auth.models import User
from django.urls import reverse

from evaluations.catalog import library
from evaluations.models import Pack, Session, StoredAgent


class Step(NamedTuple):
    title: str
    about: str
    action: str
    url: str
    is_done: bool


def first_steps(user: User) -> list[Step]:
    """Without those that this person may not take. For an installation that has no study."""
    own_packs = Pack.objects.filter(placeholder=False).exclude(name__in=library.bundled_names())
    steps = {
        "": Step(
            "Try a session",
            "Watch an agent work on a real desktop, answer it and rate it. It needs no API key.",
            "Start your first session",
            reverse("start"),
            Session.objects.filter(for_audit=False, imported_from="").exists(),
        ),
        "add_storedagent": Step(
            "Add your agent",
            "A model behind an API, or a pool of checkpoints that your own machines serve.",
            "Add an agent",
            reverse("admin:evaluations_storedagent_add"),
            StoredAgent.objects.exists(),
        ),
        "add_pack": Step(
            "Bring your tasks",
            "A zip in OSWorld’s or DeskCraft’s format. Or go on with the bundled ones.",
            "Upload a pack",
            reverse("admin:evaluations_pack_add"),
            own_packs.exists(),
        ),
        "add_study": Step(
            "Design a study",
            "Choose tasks, agents and raters. Its results and findings then appear here.",
            "Design a study",
            reverse("admin:evaluations_study_add"),
            is_done=False,
        ),
    }
    return [
        step for need, step in steps.items() if not need or user.has_perm(f"evaluations.{need}")
    ]
