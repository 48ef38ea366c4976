"""Scoring an evaluator's metrics, each by the built-in checks or by the pack's code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from threading import Event
from typing import Self

from evaluations.checks import getters, metrics
from evaluations.checks.cache import task_cache
from evaluations.checks.display import displayed, shorten
from evaluations.checks.downloads import DownloadError
from evaluations.checks.packcode import CheckerProcess, Limits, PackCode, source_of
from evaluations.checks.recording import Probe
from evaluations.packs import TaskSpec
from evaluations.packs.checkers import PACKAGE, Files
from evaluations.packs.evaluator import Comparison, Evaluator, Row
from evaluations.packs.fields import GuestCommand
from evaluations.protocol.events import Blame, CheckItem
from vmcontrol.errors import GuestCommandError


@dataclass(frozen=True)
class Findings:
    items: Sequence[CheckItem] = ()
    score: float | None = None
    error: str = ""
    checker: str = "built-in"
    blame: Blame = "unknown"
    """For `error`."""


class MetricScorer:
    def __init__(
        self,
        task: TaskSpec,
        assets: Files,
        probe: Probe,
        outputs: Mapping[str, bytes],
        code: PackCode | None,
        *,
        limits: Limits | None = None,
        read_only: bool = False,
        cancel: Event | None = None,
        blame: Callable[[str, GuestCommand | None], Blame] = lambda *_: "unknown",
    ) -> None:
        self._blame = blame
        self._probe = probe
        self._code = code
        self._cache: dict[str, bytes] = {}
        self._fault = ""
        try:
            self._cache = task_cache(task, assets, outputs)
        except DownloadError as error:
            self._fault = str(error)
        self._checkers = code and CheckerProcess(
            code,
            probe,
            self._cache,
            limits=limits or Limits(),
            read_only=read_only,
            cancel=cancel or Event(),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._checkers:
            self._checkers.close()

    def score(self, evaluator: Evaluator, warnings: list[str]) -> Findings:
        if self._fault:
            return Findings(error=self._fault, blame="task")
        items = [self._score_row(row, warnings) for row in evaluator.rows]
        blames = [
            self._blame(item.error, _command_of(row)) if item.error else None
            for row, item in zip(evaluator.rows, items, strict=True)
        ]
        items = [
            item.model_copy(update={"score": 0.0}) if blame == "agent" else item
            for item, blame in zip(items, blames, strict=True)
        ]
        sources = {source for row in evaluator.rows if (source := source_of(row, self._code))}
        scores = [item.score for item in items]
        if sources == {PACKAGE} and None in scores:
            # Its own harness goes in order, and a crash ends it unless the score is settled.
            scores = [*takewhile(lambda score: score is not None, scores), None]
        score = _combine(scores, evaluator.conjunction)
        return Findings(
            items=items,
            score=score,
            blame=_overall(blames, score, evaluator.conjunction),
            error="; ".join(
                f"{item.metric} could not be evaluated: {item.error}"
                for item in items
                if item.error
            ),
            checker=" and ".join(sorted(sources)) or Findings.checker,
        )

    def _score_row(self, row: Row, warnings: list[str]) -> CheckItem:
        if self._checkers and source_of(row, self._code):
            return self._checkers.judge(row, warnings)
        assert row.comparison, "the caller has seen that nothing is lacking"
        return self._compare(row.comparison, warnings)

    def _compare(self, comparison: Comparison, warnings: list[str]) -> CheckItem:
        item = CheckItem(
            metric=comparison.metric,
            subject=shorten(getters.subject_of(comparison.getter)),
            expected=displayed(metrics.expectation(comparison.rules)),
            score=None,
        )
        try:
            reading = getters.read(comparison.getter, self._probe, self._cache)
        except GuestCommandError as error:
            lenient = float(metrics.judge(comparison.rules, "").passed)
            cause = shorten(str(error)) or "the command failed"
            return item.model_copy(update={"error": cause, "lenient_score": lenient})
        if reading.warning:
            warnings.append(f"{shorten(item.subject, 120)}: {reading.warning}")
        judgement = metrics.judge(comparison.rules, reading.value)
        verdict = {"actual": displayed(judgement.actual), "score": float(judgement.passed)}
        return item.model_copy(update=verdict)


def _command_of(row: Row) -> GuestCommand | None:
    is_one = row.result and row.result["type"] == "vm_command_line"
    return GuestCommand.model_validate(row.result) if is_one else None


def _overall(blames: Sequence[Blame | None], score: float | None, conjunction: str) -> Blame:
    if score is not None:
        return "agent" if score == 0 and "agent" in blames else "unknown"
    # Under "or", the agent could have passed by any metric that works.
    open_metrics = [each for each in blames if each or conjunction == "or"]
    return "task" if set(open_metrics) == {"task"} else "unknown"


def _combine(scores: Sequence[float | None], conjunction: str) -> float | None:
    """None if the score depends on a metric that could not be evaluated."""
    decisive = 0.0 if conjunction == "and" else 1.0
    if decisive in scores:
        return decisive
    known = [score for score in scores if score is not None]
    if not known or len(known) < len(scores):
        return None
    return sum(known) / len(known) if conjunction == "and" else max(known)
