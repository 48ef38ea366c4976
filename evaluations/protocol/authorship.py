"""Whether a person, a script or a model made something."""

from typing import Literal

from evaluations.protocol.plan import Plan

Maker = Literal["person", "script", "model", "system"]
_MAKERS: dict[str, Maker] = {"rater": "person", "script": "script", "model": "model"}


def maker_of(actor: str, plan: Plan) -> Maker:
    """A remote or imported agent counts as a model."""
    if actor != "agent":
        return _MAKERS.get(actor.partition(":")[0], "system")
    if plan.agent.is_human:
        return "person"
    return "script" if plan.agent.scripted else "model"
