"""What a scan would send and cost, worked out before anything is sent."""

from dataclasses import dataclass
from math import ceil
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Avg

from evaluations.models import ScanAnswer, Scanner, StoredAgent
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import AgentConfig
from evaluations.scanners import editing, requests
from evaluations.scanners.amounts import Amount, Budget
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.scanners.scope import ScanScope, has_steps, sendable
from evaluations.text import counted

MEASURED = 12
"""So many traces are read, from the shortest to the longest, and stand for all."""
USUAL_SAMPLE, LARGEST_SAMPLE = 20, 40
_MARGIN = 1.5


@dataclass(frozen=True)
class Quote:
    scanner: Scanner | None
    """None for a request for tags."""
    model: StoredAgent | None
    config: AgentConfig
    scope: ScanScope
    sessions: list[UUID]
    """Those that would be sent."""
    expected: Amount
    ceiling: Amount
    """The most that one request could use."""
    without_steps: int
    without_consent: int
    version: str = ""
    answered: int = 0
    retried: int = 0
    outdated: bool = False
    """The stored model has changed since the scanner's answers were given."""

    @property
    def suggested(self) -> Budget:
        roomy = self.expected * _MARGIN + self.ceiling
        if roomy.cost:
            return Budget(cost=ceil(roomy.cost * 100) / 100)
        return Budget(tokens=ceil(roomy.tokens / 1000) * 1000)

    def as_data(self) -> dict[str, Any]:
        return {
            "traces": len(self.sessions),
            "expected": vars(self.expected),
            "request_ceiling": vars(self.ceiling),
            "suggested_budget": vars(self.suggested),
            "answered": self.answered,
            "retried": self.retried,
            "without_steps": self.without_steps,
            "without_consent": self.without_consent,
            "notes": self.notes,
        }

    @property
    def summary(self) -> str:
        if not self.sessions:
            return "There is no trace to send."
        traces = counted(len(self.sessions), "trace")
        return f"Sending {traces} to {self.config.name} takes about {self.expected}."

    @property
    def headroom(self) -> str:
        return (
            "A request is sent only if the rest of the budget covers the most that it could use: "
            f"about {self.ceiling}."
        )

    @property
    def notes(self) -> list[str]:
        counts = {
            "Answered already, and not paid for again": self.answered,
            "Asked again, because their calls failed": self.retried,
            "Left out, because they have no steps": self.without_steps,
            "Left out, because their raters have not agreed to scanners": self.without_consent,
        }
        notes = [f"{words}: {count:,}." for words, count in counts.items() if count]
        if self.outdated:
            notes.append("The stored model has changed. This scan sets the present answers aside.")
        if not self.config.prices:
            notes.append(f"The price of {self.config.name} is unknown, so the budget is in tokens.")
        return notes


def of_scan(scanner: Scanner, scope: ScanScope, viewer: User | None) -> Quote:
    config = editing.config_of(scanner.model)
    version = editing.version_of(scanner, config)
    lengths, without_steps, without_consent = _candidates(scope, viewer)
    earlier = scanner.answers.filter(version=version)
    states = dict(earlier.values_list("session", "state"))
    drawn = scope.drawn(lengths)
    due = [each for each in drawn if states.get(each) not in ScanAnswer.GIVEN]

    by_length, count = sorted(due, key=lengths.__getitem__), min(MEASURED, len(due))
    measured = (by_length[(2 * n + 1) * len(due) // (2 * count)] for n in range(count))
    asked = [requests.about_trace(scanner, config, each, dry=True) for each in measured]
    usages = [each.expected for each in asked if each]
    ceilings = [Amount.at_most(each.ceiling, config.prices) for each in asked if each]
    # A model that thinks writes far more than its answer, and only its earlier answers show that.
    written = earlier.filter(output_tokens__gt=0).aggregate(mean=Avg("output_tokens"))["mean"]
    if written:
        usages = [each.model_copy(update={"output_tokens": ceil(written)}) for each in usages]
    expected = Amount.of(sum(usages, Usage()), config.prices) * (len(due) / max(1, len(usages)))
    return Quote(
        scanner,
        scanner.model,
        config,
        scope,
        due,
        expected,
        max(ceilings, key=lambda each: each.tokens, default=expected),
        without_steps,
        without_consent,
        version=version,
        answered=len(drawn) - len(due),
        retried=sum(states.get(each) == ScanAnswer.State.FAILED for each in due),
        outdated=version != scanner.version
        and scanner.answers.filter(version=scanner.version).exists(),
    )


def of_proposal(model: StoredAgent, scope: ScanScope, viewer: User | None) -> Quote:
    """Only failures are drawn, whatever outcomes the scope names."""
    if (sample := scope.sample or USUAL_SAMPLE) > LARGEST_SAMPLE:
        raise ScannerRefusedError(f"Tags are proposed from at most {LARGEST_SAMPLE} traces.")
    config = editing.config_of(model)
    scope = scope.model_copy(update={"outcomes": ("failed",), "sample": sample})
    lengths, without_steps, without_consent = _candidates(scope, viewer)
    request = requests.for_tags(config, drawn := scope.drawn(lengths))
    expected = Amount.of(request.expected if request else Usage(), config.prices)
    ceiling = Amount.at_most(request.ceiling if request else Usage(), config.prices)
    return Quote(
        None, model, config, scope, drawn, expected, ceiling, without_steps, without_consent
    )


def _candidates(scope: ScanScope, viewer: User | None) -> tuple[dict[UUID, int], int, int]:
    """Each one's count of steps, and how many others lack steps, or consent."""
    scope.check(viewer)
    matching = scope.matching(viewer).order_by()
    rows = matching.values_list("id", "steps", has_steps())
    citable = {session: steps for session, steps, is_citable in rows if is_citable}
    allowed = sendable(matching).values_list("id", flat=True)
    lengths = {session: citable[session] for session in allowed if session in citable}
    return lengths, len(rows) - len(citable), len(citable) - len(lengths)
