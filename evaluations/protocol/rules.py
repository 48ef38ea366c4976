"""Where the rule sets differ."""

from dataclasses import dataclass, replace

EDITION = 2
"""Of the rules, for new sessions. A stored session or a launched study keeps its own."""


@dataclass(frozen=True)
class Rules:
    always_may_ask: bool
    """Otherwise the agent is invited to only in tasks that have an `agent_asks` phase."""
    early_done_continues: bool
    """Ending a turn before the phase's trigger brings the next phase, not the session's end."""
    user_judges_work: bool
    """The user may keep a phase, and has the last word after the last one."""
    user_may_interrupt: bool
    agent_reads_script: bool
    interactive_budget_counts_actions: bool
    answers_uninvited: bool = False
    """In an interactive task, a question is answered even if the agent was not invited to ask."""
    follows_authors_agents: bool = False
    """Each model is set up, told of phases and counted as the benchmark's own agent for it is."""


_BENCHMARK_OF_0_3 = Rules(
    always_may_ask=False,
    early_done_continues=False,
    user_judges_work=False,
    user_may_interrupt=False,
    agent_reads_script=True,
    interactive_budget_counts_actions=True,
)
RULES = {
    "collaborative": Rules(
        always_may_ask=True,
        early_done_continues=True,
        user_judges_work=True,
        user_may_interrupt=True,
        agent_reads_script=False,
        interactive_budget_counts_actions=False,
    ),
    "benchmark": replace(_BENCHMARK_OF_0_3, answers_uninvited=True, follows_authors_agents=True),
}


def is_superseded(name: str, edition: int) -> bool:
    return name == "benchmark" and edition < EDITION


def rules_of(name: str, edition: int) -> Rules:
    return _BENCHMARK_OF_0_3 if is_superseded(name, edition) else RULES[name]


def title_of(name: str, edition: int) -> str:
    """What results call the rule set."""
    return f"{name} (0.3)" if is_superseded(name, edition) else name
