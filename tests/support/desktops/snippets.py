from contextlib import closing
from threading import Event

from vmcontrol.actions import button_of
from vmcontrol.snippets.process import Exit, SnippetProcess


def run_snippet(desktop, source, *, isolated=True):
    """Performs all that it asks for. Gives those actions, and its end."""
    actions = []
    with closing(SnippetProcess(desktop.guest, source, isolated=isolated)) as process:
        while not isinstance(came := process.advance(Event()), Exit):
            desktop.perform(came, pairs=any(map(button_of, actions)))
            desktop.flush()
            actions.append(came)
    return actions, came
