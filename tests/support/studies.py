"""Small studies for tests."""

from django.contrib.auth.models import User
from django.utils import timezone

from evaluations.catalog import library
from evaluations.models import Session, Study
from evaluations.studies import enrolment, launch


def draft_study(name="pilot", tasks=2, **design):
    """The first starter tasks, with `solution` and `noop`, and raters as the user."""
    keys = list(library.ensure_starter().tasks.values_list("key", flat=True)[:tasks])
    usual = {
        "task_packs": ["starter"],
        "task_keys": keys,
        "agents": ["solution", "noop"],
        "user_kinds": ["rater"],
    }
    return Study.objects.create(name=name, **usual | design)


def enrol(study, rater, languages=("en",)):
    """`rater` is a user, or the name of one to find or make."""
    if isinstance(rater, str):
        rater, _ = User.objects.get_or_create(username=rater)
    enrolment.enrol(study, rater, languages, enrolment.consent_text(study))
    return rater


def launched_study(name="pilot", tasks=2, raters=("ann", "bo", "cy"), **design):
    """Gives the study and its raters."""
    study = draft_study(name, tasks, **design)
    people = [enrol(study, rater) for rater in raters]
    launch.launch_study(study)
    return study, people


def end_session(session, outcome="passed", **columns):
    """In its row only, for tests that read no trace."""
    ended = {"stage": "ended", "outcome": outcome, "ended_at": timezone.now()}
    Session.objects.filter(pk=session.pk).update(**ended | columns)
    session.refresh_from_db()
    return session
