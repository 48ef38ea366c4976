"""A scanner's answers, and the findings that its yeses become."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, F, QuerySet

from evaluations.analysis.trial_groups import Results, Scope
from evaluations.models import Finding, Scan, ScanAnswer, Scanner

LOST = "The worker was lost during the request, which may have been billed."
State = ScanAnswer.State
SHOWN_STATES = (State.YES, State.NO, State.FAILED)
COLUMNS = (
    *("scanner", "version", "labelled_by", "model", "session", "task", "agent"),
    *("answer", "steps", "explanation", "error", "unseen"),
)


def visible(viewer: User | None) -> QuerySet[ScanAnswer]:
    """Those of each scanner's present version, about sessions that results show this person."""
    return ScanAnswer.objects.present(Results(Scope(viewer=viewer)).sessions)


def listed(scanner: Scanner, viewer: User | None, state: str = "") -> QuerySet[ScanAnswer]:
    rows = visible(viewer).filter(scanner=scanner, **({"state": state} if state else {}))
    related = rows.select_related("scanner", "session__task").defer("session__task__definition")
    return related.order_by("-session__created_at", "pk")


def tallies(scanners: Iterable[Scanner], viewer: User | None) -> dict[int, dict[str, int]]:
    """For each scanner, how many answers have each state."""
    found = {each.pk: {state.value: 0 for state in SHOWN_STATES} for each in scanners}
    rows = visible(viewer).filter(scanner__in=list(found)).values_list("scanner", "state")
    for scanner, state, count in rows.annotate(Count("pk")).order_by():
        found[scanner][state] = count
    return found


def as_data(answer: ScanAnswer) -> dict[str, Any]:
    scanner, session = answer.scanner, answer.session
    values = (
        *(scanner.name, answer.version, "model", scanner.answered_by),
        *(str(session.id), session.task.key, session.agent),
        *(answer.state, answer.steps, answer.explanation, answer.error, answer.unseen),
    )
    return dict(zip(COLUMNS, values, strict=True))


def as_rows(answers: Iterable[ScanAnswer]) -> Iterator[Iterable[object]]:
    yield COLUMNS
    for answer in answers:
        yield (as_data(answer) | {"steps": " ".join(map(str, answer.steps))}).values()


def findings_of(scanner: Scanner) -> QuerySet[Finding]:
    return Finding.objects.filter(source=Finding.Source.SCANNER, name=scanner.name)


def write_findings(scanner: Scanner, answers: Iterable[ScanAnswer]) -> None:
    Finding.objects.bulk_create(
        Finding(
            session_id=answer.session_id,
            source=Finding.Source.SCANNER,
            name=scanner.name,
            step=step,
            seq=seq,
            note=answer.explanation,
        )
        for answer in answers
        for step, seq in answer.cited
    )


def rewrite_findings(scanner: Scanner) -> None:
    findings_of(scanner).delete()
    write_findings(scanner, scanner.answers.filter(version=scanner.version, state=State.YES))


def fail_unanswered(scan: int) -> None:
    """Its requests under way will get no answer. They stay charged at their ceilings."""
    asking = ScanAnswer.objects.filter(scan=scan, state=State.ASKING)
    lost = asking.update(state=State.FAILED, error=LOST)
    under_way = Scan.objects.filter(pk=scan, in_flight__gt=0)
    under_way.update(in_flight=0, is_estimated=True, done=F("done") + lost)
