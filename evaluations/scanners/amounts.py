"""Tokens and money: expected, allowed or spent."""

from dataclasses import dataclass
from math import ceil, isfinite

from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import AgentConfig, Prices
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.sessions.budget import Spent

MOST_TOKENS, MOST_DOLLARS = 10**12, 10**6


@dataclass(frozen=True)
class Amount:
    tokens: int
    cost: float | None
    """In US dollars. None if the model has no price."""

    @classmethod
    def of(cls, usage: Usage, prices: Prices | None) -> "Amount":
        return cls(usage.tokens, (usage.cost(prices) or 0) if prices else None)

    @classmethod
    def at_most(cls, usage: Usage, prices: Prices | None) -> "Amount":
        """A provider may cache the input unasked, and charge more for that."""
        cached = Usage(cache_write_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
        return max(cls.of(usage, prices), cls.of(cached, prices), key=lambda each: each.cost or 0)

    def __add__(self, other: "Amount") -> "Amount":
        cost = None if self.cost is None else max(0, self.cost + (other.cost or 0))
        return Amount(max(0, self.tokens + other.tokens), cost)

    def __mul__(self, factor: float) -> "Amount":
        return Amount(ceil(self.tokens * factor), self.cost and self.cost * factor)

    def __str__(self) -> str:
        tokens = f"{self.tokens:,} tokens"
        return tokens if self.cost is None else f"{dollars(self.cost)} ({tokens})"

    @property
    def cost_text(self) -> str:
        return dollars(self.cost)


@dataclass(frozen=True)
class Budget:
    tokens: int | None = None
    cost: float | None = None

    def __str__(self) -> str:
        parts = (self.cost and dollars(self.cost), self.tokens and f"{self.tokens:,} tokens")
        return " and ".join(part for part in parts if isinstance(part, str))

    def check(self, config: AgentConfig) -> None:
        if self.tokens is None and self.cost is None:
            raise ScannerRefusedError("Give a budget, in US dollars or in tokens.")
        if self.tokens is not None and not 0 < self.tokens <= MOST_TOKENS:
            raise ScannerRefusedError(f"A budget in tokens is from 1 to {MOST_TOKENS:,}.")
        if self.cost is None:
            return
        if not (isfinite(self.cost) and 0 < self.cost <= MOST_DOLLARS):
            raise ScannerRefusedError(f"A budget in dollars is above 0, up to {MOST_DOLLARS:,}.")
        if not config.prices:
            raise ScannerRefusedError(
                f"The price of {config.name} is unknown, so a budget in dollars cannot be kept. "
                "Give one in tokens, or store the model’s prices."
            )

    def covers(self, amount: Amount) -> bool:
        has_tokens = self.tokens is None or amount.tokens <= self.tokens
        return has_tokens and (self.cost is None or (amount.cost or 0) <= self.cost)


def dollars(cost: float | None) -> str:
    return Spent(None, cost, 0).cost_text
