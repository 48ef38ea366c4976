"""What a design comes to, as its form, its preview, the API and the commands all give it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User

from evaluations.analysis.detectable import Detectable, detectable_in, earlier_spread
from evaluations.analysis.forecast import Forecast, forecast
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.studies.preview import Preview, Staffing
from evaluations.text import counted

_MOST_NAMED = 3


@dataclass
class Outlook:
    plan: Preview
    viewer: User | None = None

    @cached_property
    def staffing(self) -> list[Staffing]:
        return self.plan.staffing()

    @property
    def raters_needed(self) -> int:
        """The fewest, were each to speak every language."""
        return max((each.needed for each in self.staffing), default=0)

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(self.plan, self.viewer)

    @cached_property
    def detectable(self) -> list[Detectable]:
        if not self.plan.runnable:
            return []
        earlier = Results(Scope(packs=self.plan.study.task_packs, viewer=self.viewer))
        spread = earlier_spread(earlier, {each.name for each in self.plan.runnable})
        return detectable_in(self.plan, spread)

    @property
    def warnings(self) -> list[str]:
        study, found = self.plan.study, self.plan.share_warnings
        if keys := self.plan.unmatched:
            named = ", ".join(keys[:_MOST_NAMED]) + ", …" * (len(keys) > _MOST_NAMED)
            found.append(
                f"The packs and filters leave out {counted(len(keys), 'ticked task')}: {named}"
            )
        for amount, budget, words in (
            (self.forecast.cost, study.budget_cost, "${:,g}"),
            (self.forecast.agent_hours, study.budget_hours, "{:,g} working hours"),
        ):
            if budget and (amount.value or 0) > budget:
                said = words.format(budget)
                found.append(f"The estimate is above the budget of {said}, so it may pause early.")
        return found

    def as_json(self) -> dict[str, Any]:
        plan, expected = self.plan, self.forecast
        return {
            "tasks": len(plan.runnable),
            "sessions": plan.sessions,
            "reviews": plan.reviews,
            "comparisons": plan.comparisons,
            "left_out": {
                why: [task.key for task, _ in rows] for why, rows in plan.left_out.items()
            },
            "desktops": plan.frozen.tasks_by_desktop,
            "raters_needed": self.raters_needed,
            "raters_missing": {e.language: e.missing for e in self.staffing if e.missing},
            "drawn_tasks": plan.draw.drawn if plan.draw else None,
            "share_warnings": plan.share_warnings,
            "warnings": self.warnings,
            "rater_hours": expected.rater_hours._asdict(),
            "agent_hours": expected.agent_hours._asdict(),
            "cost": expected.cost._asdict(),
            "rests_on": {each.label: each.basis for each in expected.parts},
            "detectable": [vars(each) for each in self.detectable],
        }
