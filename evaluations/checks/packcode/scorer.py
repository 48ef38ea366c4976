"""Scoring a task's metrics with its pack's code."""

import base64
from collections.abc import Mapping
from threading import Event
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue, ValidationError

from evaluations.checks import getters
from evaluations.checks.display import displayed, shorten
from evaluations.checks.packcode.environment import PackCode
from evaluations.checks.packcode.relay import Relay, Traffic
from evaluations.checks.packcode.sandbox import CheckerStoppedError, Limits, Sandbox
from evaluations.checks.recording import Probe
from evaluations.packs.checkers import PACKAGE, SCRIPT
from evaluations.packs.evaluator import GETTERS, Getter, Row, VmCommandLine
from evaluations.protocol.events import CheckItem
from vmcontrol.errors import GuestCommandError


class _Reply(BaseModel):
    score: Annotated[float, Field(ge=0, le=1, strict=True)] | None = None
    error: str = ""
    expected: JsonValue = None
    actual: JsonValue = None
    host_programs: Annotated[list[str], Field(max_length=10)] = []


def source_of(row: Row, code: PackCode | None) -> str | None:
    """The pack's code that scores this row. None if the built-in checks do."""
    if code is None:
        return None
    script, package = code.checkers.script, code.checkers.package
    if script and row.metric in script.metrics:
        return SCRIPT
    return PACKAGE if package and row.metric in package.metrics else None


class CheckerProcess:
    """Starts its sandbox when first needed, and anew after a metric that had to be stopped."""

    def __init__(
        self,
        code: PackCode,
        probe: Probe,
        cache: Mapping[str, bytes],
        *,
        limits: Limits,
        read_only: bool,
        cancel: Event,
    ) -> None:
        self._code = code
        self._probe = probe
        self._cache = cache
        self._limits = limits
        self._read_only = read_only
        self._cancel = cancel
        self._running: tuple[Sandbox, Relay] | None = None

    def close(self) -> None:
        if self._running:
            (sandbox, relay), self._running = self._running, None
            relay.close()
            sandbox.close()

    def judge(self, row: Row, warnings: list[str]) -> CheckItem:
        request = self._request(row)
        sandbox, relay = self._running or self._start()
        traffic = relay.traffic = Traffic()
        try:
            reply = _Reply.model_validate_json(sandbox.ask(request, self._cancel))
        except (CheckerStoppedError, ValidationError) as error:
            stopped = isinstance(error, CheckerStoppedError)
            reply = _Reply(error=str(error) if stopped else "the checker's answer is malformed")
            self.close()
        if traffic.fatal:
            raise traffic.fatal
        for name in sorted({*traffic.host_programs, *reply.host_programs}):
            note = f"{row.metric} ran the host's {name[:80]}, so its score may vary by host."
            warnings += [] if note in warnings else [note]
        subject = shorten(_subject(row.result))
        fault = self._fault(row, traffic, subject, warnings) or reply.error
        if reply.score != 1:
            fault = fault or traffic.doubt
        if reply.score is None and not fault:
            fault = "the checker gave no score"
        return CheckItem(
            metric=row.metric,
            subject=subject,
            expected=displayed(
                _written(row.expected) if reply.expected is None else reply.expected
            ),
            actual=displayed(reply.actual),
            score=None if fault else reply.score,
            error=shorten(fault),
            log=sandbox.take_log(),
            lenient_score=reply.score if fault else None,
        )

    def _start(self) -> tuple[Sandbox, Relay]:
        sandbox = Sandbox(self._code, self._limits)
        self._running = sandbox, Relay(sandbox.listeners, self._probe, self._read_only)
        return self._running

    def _request(self, row: Row) -> dict[str, object]:
        in_script = source_of(row, self._code) == SCRIPT
        unsent = {} if self._running else self._cache
        return {
            "cache": {name: base64.b64encode(content).decode() for name, content in unsent.items()},
            "metric": ["script" if in_script else "package", row.metric],
            "getters": [[self._home_of(each, in_script), each] for each in row.getters],
            "options": row.options,
        }

    def _home_of(self, getter: Getter, for_script: bool) -> str:
        script, package = self._code.checkers.script, self._code.checkers.package
        kind = getter["type"]
        if script and kind in script.getters:
            return "script"
        if package and kind in package.getters and not (for_script and kind in GETTERS):
            return "package"
        return "built-in"

    def _fault(self, row: Row, traffic: Traffic, subject: str, warnings: list[str]) -> str:
        """A fault that the pack's code took for bad work. The built-in checks' rule applies."""
        if traffic.faults:
            return traffic.faults[0]
        if not (traffic.command and row.result and row.result["type"] == "vm_command_line"):
            return ""
        try:
            getter = VmCommandLine.model_validate(row.result)
            reading = getters.interpret(getter, traffic.command, self._probe)
        except GuestCommandError as error:
            return str(error) or "the command failed"
        if reading.warning:
            warnings.append(f"{shorten(subject, 120)}: {reading.warning}")
        return ""


def _subject(getter: Getter | None) -> str:
    match getter:
        case {"type": "vm_command_line"}:
            return VmCommandLine.model_validate(getter).line
        case {"path": str(path)}:
            return path
        case {"path": list(paths)}:
            return ", ".join(map(str, paths))
        case _:
            return str(getter["type"]) if getter else ""


def _written(getter: Getter | None) -> JsonValue:
    return getter.get("rules") if getter else None
