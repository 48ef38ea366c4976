"""The current phase's instruction, as far as the agent may know it."""

from collections.abc import Iterable

from evaluations.protocol import events as ev
from evaluations.protocol.plan import Plan


def instruction_in_force(plan: Plan, events: Iterable[ev.Event]) -> str:
    """A phase's own words, if the agent was given them.

    A user who begins a phase in other words may say as little as "Thursday", so those words
    are added to the instruction before.
    """
    instruction, phase = "", 0
    for event in events:
        if isinstance(event, ev.UserSpoke) and event.phase > phase:
            phase = event.phase
            scripted = plan.phases[phase - 1].instruction
            was_told = event.actor == "script" or scripted in (event.text, event.scripted_text)
            if was_told:
                instruction = event.scripted_text or event.text
            else:
                instruction = f"{instruction}\n\n{event.heard}".lstrip()
    return instruction
