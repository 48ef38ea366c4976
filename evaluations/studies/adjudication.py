"""Disputed sessions, rulings on them, and each session's final human verdict."""

from collections.abc import Collection, Mapping, Sequence
from statistics import median_low
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import QuerySet

from evaluations.accounts.people import is_researcher
from evaluations.models import KnownAnswer, Rating, Ruling, Session, Study
from evaluations.ratings.counting import (
    Given,
    Rated,
    answers_to,
    counted_sessions,
    matches_check,
    standing_ratings,
    with_ratings,
    with_verdict,
)
from evaluations.ratings.rubric import (
    MAX_TEXT_CHARACTERS,
    Answers,
    Question,
    RatingRefusedError,
    Rubric,
    clean_answers,
    compared_question,
    rubric_of,
)
from evaluations.text import storable

# Answers on neighbouring points of a scale do not count as a dispute.
SCALE_GAP = 2


class Dispute:
    def __init__(self, session: Session, ratings: Sequence[Rating], rubric: Rubric) -> None:
        """`session` comes from `with_verdict`."""
        self.session, self.ratings = session, ratings
        self.between_raters = tuple(question for question in rubric if _is_split(question, ratings))
        self.with_check = _defies_check(vars(session)["verdict"], ratings, rubric)


class HumanVerdict:
    def __init__(self, source: str, answers: Answers, rubric: Rubric) -> None:
        self.source = source
        """The highest that gave any answer. Each question takes the highest that answers it."""
        self.answers = answers
        """A question on which the raters have no majority is left out."""
        self.success: bool | None = None
        if (compared := compared_question(rubric)) and compared.key in answers:
            self.success = answers[compared.key] == compared.values[0]


def disputes(study: Study, ids: Sequence[UUID]) -> list[Dispute]:
    rubric, ratings = rubric_of(study), list(standing_ratings().filter(session__in=ids))
    rows = with_verdict(study.sessions.select_related("task", "recheck"))
    sessions = rows.defer("task__definition").in_bulk(ids)
    unsettled = _unsettled({study.pk: rubric})
    given = {key: [each for each in ratings if each.session_id == key] for key in sessions}
    return [Dispute(sessions[k], given[k], unsettled.get(k, rubric)) for k in ids if k in sessions]


def queue(study: Study) -> list[UUID]:
    """The sessions that wait for a ruling, oldest first."""
    return queues([study])[study.pk]


def queues(studies: Collection[Study]) -> dict[int | None, list[UUID]]:
    """By study, in a number of queries that does not grow with them."""
    rubrics: dict[int | None, Rubric] = {study.pk: rubric_of(study) for study in studies}
    unsettled = _unsettled(rubrics)
    rated = Rating.objects.values("session")
    unruled = Session.objects.filter(study__in=studies, rulings=None, id__in=rated)
    found: dict[int | None, list[UUID]] = {pk: [] for pk in rubrics}
    for session in with_ratings(unruled):
        if _is_disputed(session, unsettled.get(session.id, rubrics[session.study_id])):
            found[session.study_id].append(session.id)
    return found


def _unsettled(rubrics: Mapping[int | None, Rubric]) -> dict[UUID, Rubric]:
    """For each known-answer item of these studies, the questions that have no right answer."""
    known = KnownAnswer.objects.filter(session__study__in=list(rubrics))
    return {
        session: tuple(question for question in rubrics[study] if question.key not in answers)
        for session, study, answers in known.values_list("session", "session__study", "answers")
    }


def _is_disputed(session: Rated, questions: Rubric) -> bool:
    return _defies_check(session.verdict, session.ratings, questions) or any(
        _is_split(question, session.ratings) for question in questions
    )


def _is_split(question: Question, ratings: Sequence[Rating | Given]) -> bool:
    places = {question.values.index(answer) for answer in answers_to(question, ratings)}
    gap = SCALE_GAP if question.kind == "scale" and len(question.options) > 2 else 1
    return bool(places) and max(places) - min(places) >= gap


def _defies_check(verdict: str, ratings: Sequence[Rating | Given], rubric: Rubric) -> bool:
    compared = compared_question(rubric)
    return compared is not None and any(
        matches_check(compared, answer, verdict) is False
        for answer in answers_to(compared, ratings)
    )


def rule(session: Session, researcher: User, answers: Mapping[str, object], reason: str) -> Ruling:
    """Store a ruling beside the ratings and any earlier ruling. A resend is stored once."""
    from evaluations.store import traces  # Slow to load, and every report loads this module.

    if not is_researcher(researcher):
        raise RatingRefusedError("Only a researcher can rule.")
    if session.stage != "ended":
        raise RatingRefusedError("A session can be ruled on once it has ended.")
    closed = tuple(question for question in rubric_of(session.study) if question.choices)
    cleaned = clean_answers(closed, answers)
    reason = storable(reason, "").replace("\r\n", "\n").strip()
    if not 0 < len(reason) <= MAX_TEXT_CHARACTERS:
        raise RatingRefusedError(f"Give a reason, of at most {MAX_TEXT_CHARACTERS:,} characters.")
    reason = traces.vault_of(session).redact(reason)
    last = session.rulings.last()
    if last and (last.researcher, last.answers, last.reason) == (researcher, cleaned, reason):
        return last
    return session.rulings.create(researcher=researcher, answers=cleaned, reason=reason)


def final_verdicts(sessions: QuerySet[Session]) -> dict[UUID, HumanVerdict]:
    """By question: the latest ruling, or else the known answer, or else what most raters said.

    A session that nobody has judged is left out, as are practice and withdrawn sessions.
    """
    counted = counted_sessions(sessions)
    rulings = dict(Ruling.objects.filter(session__in=counted).values_list("session", "answers"))
    known = dict(KnownAnswer.objects.filter(session__in=counted).values_list("session", "answers"))
    rated = with_ratings(sessions)
    studies = Study.objects.in_bulk({each.study_id for each in rated if each.study_id})
    rubrics = {pk: rubric_of(study) for pk, study in [(None, None), *studies.items()]}
    verdicts = {}
    for session in rated:
        rubric = rubrics[session.study_id]
        answers = _consensus(rubric, session.ratings)
        answers |= known.get(session.id, {}) | rulings.get(session.id, {})
        if session.id in rulings:
            verdicts[session.id] = HumanVerdict("ruling", answers, rubric)
        elif session.id in known:
            verdicts[session.id] = HumanVerdict("known_answer", answers, rubric)
        elif session.ratings:
            verdicts[session.id] = HumanVerdict("raters", answers, rubric)
    return verdicts


def _consensus(rubric: Rubric, ratings: Sequence[Given]) -> Answers:
    answers: Answers = {}
    for question in rubric:
        if not (given := answers_to(question, ratings)):
            continue
        if question.kind == "scale":
            answers[question.key] = median_low(map(int, given))
        elif given.count(commonest := max(given, key=given.count)) * 2 > len(given):
            answers[question.key] = commonest
    return answers
