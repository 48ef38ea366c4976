"""Running a trusted pack's own checkers, in a sandbox that reaches only the session's guest."""

from evaluations.checks.packcode.environment import CheckerSetupError, PackCode, install
from evaluations.checks.packcode.sandbox import Limits, try_sandbox
from evaluations.checks.packcode.scorer import CheckerProcess, source_of

__all__ = [
    "CheckerProcess",
    "CheckerSetupError",
    "Limits",
    "PackCode",
    "install",
    "source_of",
    "try_sandbox",
]
