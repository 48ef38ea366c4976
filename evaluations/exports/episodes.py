"""One session, as the formats read it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef

from evaluations.exports.judgements import Judgements, judgements_of
from evaluations.exports.splits import Split, split_of
from evaluations.exports.trial_standing import Counted, Spent, how_counted
from evaluations.models import Session
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import Plan
from evaluations.protocol.turns import Decision, Label, Turn, turns_of
from evaluations.sessions.exportable import exportable
from evaluations.store import traces

Row = dict[str, Any]
_BATCH = 100
_TOLD = (
    ev.SessionStarted,
    ev.DesktopReady,
    ev.ScreenObserved,
    ev.UserSpoke,
    ev.StepTaken,
    ev.ApprovalAnswered,
    ev.SnippetAsked,
    ev.ActionFinished,
    ev.QuestionAsked,
    ev.TurnEnded,
    ev.RaterActed,
    ev.ActionsSpelled,
    ev.Branched,
    ev.WorkEnded,
    ev.SessionEnded,
)
_TOLD_KINDS = [each.model_fields["kind"].default for each in _TOLD]


def episodes_of(ids: Sequence[UUID], *, secret_files: bool) -> Iterator["Episode"]:
    """In the order given, without any that has been withdrawn meanwhile."""
    rows = exportable(Session.objects.select_related("task__pack", "study", "rater", "assignment"))
    marked = rows.annotate(has_branches=Exists(Session.objects.filter(parent=OuterRef("pk"))))
    # No cursor stays open: SQLite could not write on its connection once another had.
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        sessions = marked.in_bulk(batch)
        judged = judgements_of(list(sessions.values()))
        counted = how_counted(batch)
        for each in batch:
            if (session := sessions.get(each)) and each in counted:
                has_branches = session.has_branches
                yield Episode(session, judged[each], counted[each], secret_files, has_branches)


@dataclass(eq=False)
class Episode:
    session: Session
    judged: Judgements
    counted: Counted
    secret_files: bool
    has_branches: bool

    @cached_property
    def split(self) -> Split:
        return split_of(self.session.task.key)

    @cached_property
    def events(self) -> list[ev.Event]:
        """Only the kinds that turns are made of."""
        rows = self.session.events.filter(kind__in=_TOLD_KINDS).order_by("seq")
        return [ev.parse_event(_whole_text(body)) for body in rows.values_list("body", flat=True)]

    @cached_property
    def spent(self) -> Spent:
        own = (each for each in self.turns if isinstance(each, Decision) and not each.copied)
        steps = sum((each.usage for each in own if each.usage), Usage())
        # Folding a whole trace doubles an export's time, and most often the steps say it all.
        if steps.tokens and steps.tokens == self.counted.tokens:
            return Spent(steps, self.counted.total_cost)
        return Spent.of(traces.load_state(self.session.id))

    @property
    def verdict(self) -> ev.CheckFinished | None:
        """Of its latest check."""
        if recheck := self.session.recheck:
            return recheck.verdict
        last = self.session.events.filter(kind="check_finished").order_by("seq").last()
        return ev.CheckFinished.model_validate(json.loads(last.body)) if last else None

    @property
    def plan(self) -> Plan:
        started = self.events[0]
        assert isinstance(started, ev.SessionStarted)
        return started.plan

    @property
    def screen_size(self) -> tuple[int, int]:
        sizes = (each.size for each in self.events if isinstance(each, ev.DesktopReady))
        return next(sizes, None) or (self.plan.desktop.width, self.plan.desktop.height)

    @property
    def shows_screens(self) -> bool:
        """A program may have shown a secret."""
        return self.secret_files or not self.plan.policy.secrets

    @property
    def involves_a_person(self) -> bool:
        """Known without reading the trace."""
        at_the_console = self.session.rater_id or self.session.user_kind not in ("script", "model")
        return bool(at_the_console or self.judged.ratings or self.has_branches)

    @cached_property
    def about(self) -> Row:
        session, task = self.session, self.session.task
        return {
            "session": str(session.id),
            "study": session.study.name if session.study else None,
            "pack": task.pack.name,
            "task": task.key,
            "domain": task.domain,
            "difficulty": task.difficulty,
            "agent": session.agent,
            "user_kind": session.user_kind,
            "outcome": session.outcome,
            "score": session.score,
            "assisted": session.assisted,
            "off_brief": session.off_brief,
            "parent": str(session.parent_id) if session.parent_id else None,
            **self.counted.fields(),
        }

    @cached_property
    def cells(self) -> Row:
        """`about`, for a table, whose cells hold no structure."""
        about = self.about
        return about | {
            "conditions": json.dumps(about["conditions"]),
            "flags": " ".join(about["flags"]),
        }

    @cached_property
    def turns(self) -> list[Turn]:
        turns = turns_of(self.events, self.plan, with_screens=self.shows_screens)
        steps = {each.step: each for each in turns if isinstance(each, Decision) and each.step}
        labels: dict[int, list[Label]] = defaultdict(list)
        given = list(labels_in(self.judged))
        if self.has_branches:
            given += _hear_branches(self.session, steps, self.session.last_seq)
        for seq, label in dict.fromkeys(given):
            labels[seq].append(label)
        for turn in turns:
            turn.labels = labels.get(turn.seq, [])
            if isinstance(turn, Decision) and turn.question_seq:
                turn.labels = turn.labels + labels.get(turn.question_seq, [])
        return turns

    @property
    def passed(self) -> bool:
        """By its latest check, and that check says something of the work that was asked for."""
        is_doubtful = self.session.off_brief or "touched_check" in self.counted.flags
        return self.counted.latest_outcome == "passed" and not is_doubtful

    def basis_of(self, decision: Decision) -> str | None:
        """Why a model may learn from it, if it may."""
        if decision.copied or not decision.is_sound:
            return None
        if decision.is_praised:
            return "labelled"
        # A person who did the whole task alone is judged by the check, as an agent is.
        if decision.made_by == "person" and not self.plan.agent.is_human:
            return "took"
        return "passed" if self.pass_vouches_for(decision) else None

    def pass_vouches_for(self, decision: Decision) -> bool:
        # Giving up is right only where the work ended with it.
        gave_up_early = decision.claim == "fail" and decision is not self.turns[-1]
        return self.passed and not (decision.corrected or gave_up_early)

    def parent(self) -> "Episode | None":
        ids = [self.session.parent_id] if self.session.parent_id else []
        return next(episodes_of(ids, secret_files=self.secret_files), None)


def labels_in(judged: Judgements) -> Iterator[tuple[int, Label]]:
    for rating in judged.ratings:
        for each in rating["labels"]:
            yield each["seq"], Label(each["label"], rating["rater"])
        if rating["first_mistake"]:
            yield rating["first_mistake"], Label("first_mistake", rating["rater"])


def _hear_branches(
    session: Session, steps: dict[int, Decision], shared: int
) -> Iterator[tuple[int, Label]]:
    """Mark the steps that were rewound from, and give the labels on copies of these events."""
    branches = list(exportable(session.branches.select_related("rater").order_by("created_at")))
    judged = judgements_of(branches) if branches else {}
    for branch in branches:
        step, copied = steps.get(branch.branch_step or 0), shared
        if step and step.seq < shared:
            step.rewound_from, copied = True, step.seq
        yield from (each for each in labels_in(judged[branch.id]) if each[0] < copied)
        yield from _hear_branches(branch, steps, copied)


def _whole_text(body: str) -> object:
    """A trace keeps half a surrogate pair, which UTF-8 and so other tools cannot hold."""
    data = json.loads(body)
    if "\\ud" not in body:
        return data
    return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
