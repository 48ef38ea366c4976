import pytest

from evaluations.protocol.commands import CommandRefusedError, allowed_commands
from evaluations.protocol.plan import AgentConfig, Origin
from tests.support.sessions.protocol import CLICK, Table, make_plan


def begun(**plan):
    return Table(make_plan().model_copy(update=plan)).step(CLICK)


@pytest.mark.parametrize(
    ("why", "reason", "cause"),
    [
        ("agent_failing", "agent_failing", "They wrote: “Sorry.”"),
        ("leaving", "stopped", "The rater had to leave. They wrote: “Sorry.”"),
    ],
)
def test_the_raters_answer_decides_how_the_session_ends(why, reason, cause):
    end = begun().command("stop", " Sorry. ", why=why, by_its_rater=True).state.end
    assert (end.outcome, end.end_reason, end.cause) == ("cancelled", reason, cause)


def test_a_rater_must_say_why_once_the_agent_has_begun_and_not_before():
    with pytest.raises(CommandRefusedError, match="say why"):
        begun().command("stop", by_its_rater=True)
    table = Table(make_plan()).settle()
    with pytest.raises(CommandRefusedError, match="none can be failing"):
        table.command("stop", why="agent_failing", by_its_rater=True)
    assert table.command("stop", by_its_rater=True).state.end.end_reason == "stopped"


@pytest.mark.parametrize("barred", [(), ("stop",)])
def test_nobody_elses_stop_is_barred_or_held_against_the_agent(barred):
    assert (
        begun(barred=barred).command("stop", why="agent_failing").state.end.end_reason == "stopped"
    )


@pytest.mark.parametrize("why", [None, "agent_failing", "leaving", "broken"])
def test_no_answer_gets_round_a_bar_on_stopping(why):
    with pytest.raises(CommandRefusedError, match="does not let raters stop"):
        begun(barred=("stop",)).command("stop", why=why, by_its_rater=True)


def test_a_branch_can_always_be_stopped_with_no_question():
    table = begun(barred=("stop",), origin=Origin(session="parent", step=1))
    assert table.command("stop", by_its_rater=True).state.end.end_reason == "stopped"


def test_a_bar_on_taking_over_leaves_the_conversation_and_a_baseline_as_they_are():
    table = begun(barred=("take_over",))
    assert allowed_commands(table.state) == ["message", "interrupt", "pause", "stop"]
    with pytest.raises(CommandRefusedError, match="does not let raters take over"):
        table.command("take_control")
    baseline = {"barred": ("take_over",), "agent": AgentConfig(kind="human")}
    assert Table(make_plan().model_copy(update=baseline)).settle().state.driving_since
