"""The process of the snippet that is running. Its actions go the way of any other."""

import re
from threading import Event

from evaluations.guardrails.secrets import Vault
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Code
from evaluations.protocol.plain_code import as_run, is_plain
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.sessions.trace_writer import TraceWriter
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import Desktop
from vmcontrol.snippets.inside.supervisor import CUT
from vmcontrol.snippets.process import Exit, SnippetProcess


def start_process(desktop: Desktop, code: Code) -> SnippetProcess:
    """One that passes unasked must not import a file that the agent has saved as `base64.py`."""
    return SnippetProcess(desktop.guest, as_run(code.source), isolated=is_plain(code.source))


def without_cut_secrets(output: str, vault: Vault) -> str:
    """Long output has lost its middle, and no one would recognise the half of a secret."""
    if not vault.known:
        return output
    # Escaped for a URL, a byte takes three characters.
    beside = f".{{0,{3 * max(len(each.encode()) for each in vault.known.values())}}}"
    return re.sub(f"(?s){beside}{re.escape(CUT)}{beside}", CUT, vault.redact(output))


class AgentSnippets:
    def __init__(self, trace: TraceWriter, cancel: Event, desktop: SessionDesktop) -> None:
        self._trace = trace
        self._cancel = cancel
        self._desktop = desktop
        self._process: SnippetProcess | None = None

    def start(self, intent: ev.ActionStarted, code: Code) -> None:
        if not self._trace.append_unless_commanded(intent):
            return
        try:
            self._process = start_process(self._desktop.connected, code)
        except GuestCommandError as error:
            self._finish(str(error), failed=True)

    def run(self) -> None:
        state = self._trace.state
        assert self._process, "a new worker closes the snippet that it finds running"
        assert state.snippet
        self._desktop.connected.flush()
        try:
            came = self._process.advance(self._cancel)
        except GuestCommandError as error:
            self._desktop.connected.check_alive()
            self._finish(str(error), failed=True)
            return
        if isinstance(came, Exit):
            silence = f"It ended with status {came.status}." if came.status else "OK"
            printed = without_cut_secrets(came.output, self._trace.vault)
            self._finish(printed.strip() or silence, failed=came.status != 0)
        elif came:
            place = state.next_place | {"part": state.snippet.parts + 1}
            self._trace.append(ev.SnippetAsked(**place, action=came))

    def end_if_closed(self) -> None:
        if not self._trace.state.snippet:
            self.end()

    def end(self) -> None:
        if process := self._process:
            self._process = None
            process.close()

    def _finish(self, text: str, *, failed: bool) -> None:
        place = self._trace.state.next_place
        self._trace.append(
            ev.ActionFinished(**place, status="failed" if failed else "ok", text=text)
        )
