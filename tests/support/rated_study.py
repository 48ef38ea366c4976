"""A running study with recorded sessions, whose reviews are claimed through the real queue."""

from django.contrib.auth.models import User

from evaluations.catalog import library
from evaluations.models import Session, Study
from evaluations.protocol import events as ev
from evaluations.studies.judging import submit_rating
from evaluations.studies.queue import next_work
from tests.support.sessions.recorded import failed_check, record, working
from tests.support.studies import enrol


class Cast:
    """Ann runs the sessions, Bo, Cy and Di review them, and Ida is the researcher."""

    def __init__(self, name="pilot", **design):
        self.study = Study.objects.create(name=name, state="running", **design)
        self.task = library.ensure_starter().tasks.first()
        self.ann, self.bo, self.cy, self.di = (
            enrol(self.study, each) for each in ("ann", "bo", "cy", "di")
        )
        researcher = {"is_staff": True, "is_superuser": True}
        self.ida, _ = User.objects.get_or_create(username="ida", defaults=researcher)

    def set(self, **design):
        Study.objects.filter(pk=self.study.pk).update(**design)
        self.study.refresh_from_db()

    def session(self, steps=0, **columns):
        """It failed its check. Without `steps` it has a bare one, and no screens to encode."""
        work = working(steps) if steps else [ev.DesktopReady(), ev.StepTaken(number=1)]
        session = record(self.ann, [*work, *failed_check()], self.task)
        Session.objects.filter(pk=session.pk).update(study=self.study, **columns)
        return Session.objects.get(pk=session.pk)

    def rate(self, session, rater, success, collaboration=3, comment="", **more):
        if rater != session.rater:
            assert next_work.claim_next(rater).subject == session
        answers = {"success": success, "collaboration": collaboration, "comment": comment}
        return submit_rating.rate_session(session, rater, answers, **more)


def seqs(session, kind):
    return list(session.events.filter(kind=kind).order_by("seq").values_list("seq", flat=True))


# Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability": 4 observers, 12 units.
OBSERVERS = ("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
SESSIONS = [[[int(each) for each in unit if each != "."]] for unit in zip(*OBSERVERS, strict=True)]
