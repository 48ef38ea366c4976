"""Writing a made-up trace, step by step."""

from datetime import datetime, timedelta
from typing import Any, Self

from django.utils import timezone

from evaluations.protocol import events as ev
from evaluations.protocol.calls import AgentAction, Ask, Call, EndTurn, Invalid, Usage
from evaluations.protocol.plan import AgentConfig, Phase, Plan
from vmcontrol.actions import parse_action


def plan_of(**fields: Any) -> Plan:
    usual = {
        "pack": "made-up",
        "task": "task",
        "task_hash": "",
        "interactive": False,
        "phases": (Phase(instruction="Tidy the quarterly report."),),
        "agent": AgentConfig(kind="anthropic", model="alpha", name="alpha"),
        "user": "script",
    }
    return Plan.model_validate(usual | fields)


class Script:
    """Each method adds what the session's loop would record. Screens are given by name."""

    def __init__(self, screen: str, plan: Plan | None = None, user: str = "script") -> None:
        self.plan, self.user, self.screen = plan or plan_of(), user, screen
        self.steps, self.phase = 0, 1
        self.drafts: list[ev.Event] = [ev.SessionStarted(plan=self.plan), ev.DesktopReady()]
        self.say("instruction", self.plan.phases[0].instruction)

    def add(self, *events: ev.Event) -> Self:
        self.drafts += events
        return self

    def see(self, screen: str | None = None) -> Self:
        """By default, the same again."""
        self.screen = screen or self.screen
        return self.add(ev.ScreenObserved(image=self.screen))

    def say(self, purpose: ev.Purpose, text: str, *, next_phase: bool = False) -> Self:
        self.phase += next_phase
        said = ev.UserSpoke(actor=self.user, purpose=purpose, text=text, phase=self.phase)
        return self.add(said).see()

    def decide(self, *actions: AgentAction, why: str = "") -> Self:
        self.steps += 1
        calls = tuple(Call(id=f"{self.steps}.{at}", action=each) for at, each in enumerate(actions))
        usage = Usage(input_tokens=2000, output_tokens=80)
        return self.add(ev.StepTaken(number=self.steps, reasoning=why, calls=calls, usage=usage))

    def act(self, action: dict[str, Any], screen: str | None = None, why: str = "") -> Self:
        self.decide(parse_action(action), why=why)
        started = ev.ActionStarted(step=self.steps, index=0)
        return self.add(started, ev.ActionFinished(step=self.steps, index=0, status="ok")).see(
            screen
        )

    def click(self, x: int, y: int, screen: str | None = None, why: str = "") -> Self:
        return self.act({"action": "left_click", "coordinate": [x, y]}, screen, why)

    def garble(self, error: str = "unknown action 'tap'") -> Self:
        self.decide(Invalid(error=error))
        return self.add(
            ev.ActionFinished(step=self.steps, index=0, status="failed", text=error)
        ).see()

    def ask(self, question: str, answer: str, *, next_phase: bool = False) -> Self:
        self.decide(Ask(text=question)).add(ev.QuestionAsked(text=question))
        return self.say("answer", answer, next_phase=next_phase)

    def claim(self, claim: ev.Claim, text: str = "") -> Self:
        return self.decide(EndTurn(action=claim, text=text)).add(
            ev.TurnEnded(claim=claim, text=text)
        )

    def end(self, reason: ev.WorkEnd, score: float, **check: Any) -> list[ev.Event]:
        outcome: ev.Outcome = "passed" if score >= 1 else "failed"
        return self.add(
            ev.WorkEnded(reason=reason),
            ev.CheckFinished(score=score, **check),
            ev.SessionEnded(outcome=outcome, score=score, end_reason=reason),
        ).stamped()

    def stamped(self, ended: datetime | None = None) -> list[ev.Event]:
        """A second apart."""
        began = (ended or timezone.now()) - timedelta(seconds=len(self.drafts))
        return [
            event.model_copy(update={"seq": seq, "at": began + timedelta(seconds=seq)})
            for seq, event in enumerate(self.drafts, 1)
        ]
