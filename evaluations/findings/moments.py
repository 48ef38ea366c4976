"""The steps behind a count, each with the screen that the agent saw."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce

from evaluations.analysis.trial_rows import TrialRow
from evaluations.findings.counts import Cause
from evaluations.models import Event, Finding, Session
from evaluations.sessions.exportable import exportable


class Moment(NamedTuple):
    trial: TrialRow
    title: str
    """Its task's."""
    finding: Finding | None
    """The session's first of this kind."""
    more: int
    step: int | None
    last_step: int
    """The session's, or 0 if it has no screen to show."""
    screen: int | None
    """The `seq` of an observation."""


def moments_of(cause: Cause, trials: Sequence[TrialRow]) -> list[Moment]:
    """One for each of a page's trials, in two queries. Without a step, it is the last screen."""
    ids = [trial.id for trial in trials if trial.id]
    seen = Event.objects.filter(kind="screen_observed").values("seq")
    own = seen.filter(session=OuterRef("session"))
    # Another harness may have saved no screen before the first action.
    screen = Coalesce(
        Subquery(own.filter(seq__lt=OuterRef("seq")).order_by("-seq")[:1]),
        Subquery(own.filter(seq__gt=OuterRef("seq")).order_by("seq")[:1]),
    )
    rows = exportable(Finding.objects.filter(session__in=ids, source=cause.source, name=cause.name))
    found = defaultdict(list)
    for each in rows.annotate(screen=screen).order_by("id"):
        found[each.session_id].append(each)
    last = Subquery(seen.filter(session=OuterRef("pk")).order_by("-seq")[:1])
    sessions = Session.objects.filter(id__in=ids).annotate(screen=last)
    about = {row[0]: row for row in sessions.values_list("id", "task__title", "steps", "screen")}
    moments = []
    for trial in trials:
        if trial.id is None or trial.id not in about:  # It was deleted meanwhile.
            continue
        (_, title, steps, last_screen), findings = about[trial.id], found[trial.id]
        first = min(findings, key=lambda each: (each.step is None, each.step), default=None)
        moments.append(
            Moment(
                trial,
                title or trial.task.identity[1],
                first,
                more=max(0, len(findings) - 1),
                step=first.step if first else None,
                last_step=steps if last_screen else 0,
                screen=(first and first.screen) or last_screen,
            )
        )
    return moments
