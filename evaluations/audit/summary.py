"""An audit's results by domain."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from evaluations.audit.results import Result
from evaluations.models import Task


class Tally:
    def __init__(self, domain: str, results: Sequence[Result]) -> None:
        self.domain = domain
        self.tasks = len(results)
        self.ready = sum(result.task.status == Task.Status.READY for result in results)
        self.set_up = sum(result.set_up for result in results)
        self.verdict = sum(result.score is not None for result in results)
        self.reasons = dict(Counter(r.reason for r in results if r.score is None).most_common())
        """One for each task without a verdict, the commonest first."""

    @property
    def rest(self) -> str:
        return "; ".join(f"{reason} ({count})" for reason, count in self.reasons.items())


def by_domain(results: Sequence[Result]) -> list[Tally]:
    domains = defaultdict(list)
    for result in results:
        domains[result.task.domain].append(result)
    return [Tally(domain, domains[domain]) for domain in sorted(domains)]


def count_findings(results: Sequence[Result]) -> dict[str, int]:
    """How many tasks have each kind."""
    codes = (code for each in results for code in sorted({found.code for found in each.findings}))
    return dict(Counter(codes).most_common())
