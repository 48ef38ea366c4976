"""Runs without their command."""

from evaluations.agents.registry import parse_spec
from evaluations.catalog import library
from evaluations.guardrails.choice import PolicyChoice
from evaluations.protocol.plan import Limits
from evaluations.sessions.planning import default_desktop
from evaluations.studies import runs


def design_of(**given):
    """`noop` on the first starter task."""
    usual = {
        "tasks": [library.ensure_starter().tasks.first()],
        "agent": parse_spec("noop"),
        "user_model": None,
        "desktop": default_desktop(),
        "rules": "collaborative",
        "limits": Limits(),
        "policy": PolicyChoice(),
    }
    return runs.RunDesign(**usual | given)


def started(design):
    return runs.start(design, runs.preview(design))
