"""What a study has spent, against what it may."""

from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from evaluations.models import Study


@dataclass(frozen=True)
class Spent:
    """None is unknown. A partial figure is a lower bound."""

    tokens: int | None
    cost: float | None
    hours: float
    tokens_are_partial: bool = False
    cost_is_partial: bool = False

    def __str__(self) -> str:
        hours = f"{self.hours:,.1f}"
        return f"Tokens: {self.tokens_text}. Cost: {self.cost_text}. Working hours: {hours}."

    @property
    def tokens_text(self) -> str:
        return _figure(self.tokens, "{:,}", is_partial=self.tokens_are_partial)

    @property
    def cost_text(self) -> str:
        form = "${:.4f}" if self.cost and self.cost < 0.1 else "${:,.2f}"
        return _figure(self.cost, form, is_partial=self.cost_is_partial)


def _figure(amount: float | None, form: str, *, is_partial: bool) -> str:
    if amount is None:
        return "unknown"
    return ("≥\N{NO-BREAK SPACE}" if is_partial else "") + form.format(amount)


def spent(study: Study) -> Spent:
    uncounted = Q(usage_is_partial=True) | Q(unmeasured__icontains="tokens")
    unpriced = Q(cost=None, tokens__gt=0)
    sums = study.own_sessions.filter(imported_from="").aggregate(
        all_tokens=Sum("tokens", default=0),
        all_cost=Sum("cost", default=0),
        seconds=Sum("working_seconds", default=0),
        lack_tokens=Count("pk", filter=uncounted),
        lack_cost=Count("pk", filter=uncounted | unpriced),
    )
    tokens, cost = sums["all_tokens"], sums["all_cost"]
    return Spent(
        tokens=tokens if tokens or not sums["lack_tokens"] else None,
        cost=cost if cost or not sums["lack_cost"] else None,
        hours=sums["seconds"] / 3600,
        tokens_are_partial=bool(tokens and sums["lack_tokens"]),
        cost_is_partial=bool(cost and sums["lack_cost"]),
    )


def exhaustion(study: Study) -> str:
    """Which budget has run out. Empty while none has."""
    if not (study.budget_tokens or study.budget_cost or study.budget_hours):
        return ""
    so_far = spent(study)
    for used, budget, words in (
        (so_far.tokens, study.budget_tokens, "{:,} tokens"),
        (so_far.cost, study.budget_cost, "${:,g}"),
        (so_far.hours, study.budget_hours, "{:,g} working hours"),
    ):
        if budget and (used or 0) >= budget:
            return f"The study {study} has spent its budget of {words.format(budget)}."
    return ""
