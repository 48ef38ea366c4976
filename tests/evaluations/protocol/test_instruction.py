"""The instruction in force holds only what the agent has been told."""

import pytest

from evaluations.protocol.instruction import instruction_in_force
from tests.support.sessions.protocol import DONE, Table, make_plan


@pytest.mark.parametrize(
    ("rules", "words", "expected"),
    [
        ("collaborative", "phase 2", "phase 2"),
        ("collaborative", "Thursday", "phase 1\n\nThursday"),
        ("benchmark", "Thursday", "phase 2"),
    ],
)
def test_a_phase_gives_its_own_words_only_if_the_agent_heard_them(rules, words, expected):
    plan = make_plan("agent_done", "agent_done", rules=rules)
    table = Table(plan).step(DONE)
    assert instruction_in_force(plan, table.events) == "phase 1"
    table.command("message", words, seen_seq=table.state.seq, advance=True)
    assert instruction_in_force(plan, table.events) == expected
