"""The keys by which a task asks for guardrails."""

from typing import Any

from pydantic import field_validator

from evaluations.guardrails.choice import Domains, Entries, SecretNames, TaskSafety
from evaluations.packs.errors import InvalidTaskError, Problem
from evaluations.packs.fields import Part, parse_part
from evaluations.protocol.policy import Risk
from vmcontrol.network import is_address


class _Keys(Part):
    safety_risk: Risk = "low"
    allowed_domains: Domains = ()
    allowed_programs: Entries = ()
    secrets: SecretNames = ()

    @field_validator("safety_risk", mode="before")
    @classmethod
    def _in_any_case(cls, risk: object) -> object:
        return risk.strip().lower() if isinstance(risk, str) else risk

    @field_validator("allowed_domains")
    @classmethod
    def _are_names(cls, domains: tuple[str, ...]) -> tuple[str, ...]:
        if any(map(is_address, domains)):
            raise ValueError("may hold only names: an address is for a study's policy to allow")
        return domains


def parse_safety(definition: dict[str, Any]) -> tuple[TaskSafety, list[Problem]]:
    """A fault here blocks the task, and leaves its earlier sessions readable."""
    given = {key: value for key, value in definition.items() if value is not None}
    try:
        keys = parse_part(_Keys, given, "", "bad_safety")
    except InvalidTaskError as error:
        return TaskSafety(), [Problem("bad_safety", str(error))]
    safety = TaskSafety(
        risk=keys.safety_risk,
        domains=keys.allowed_domains,
        programs=keys.allowed_programs,
        secrets=keys.secrets,
    )
    return safety, []
