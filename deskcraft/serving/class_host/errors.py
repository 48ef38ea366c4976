"""What went wrong in a lab's class, in words for the lab."""

from __future__ import annotations

import ast
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import textwrap
import traceback
from pathlib import Path

OUR_FOLDER = f"{Path(__file__).parent}{os.sep}"


class UnusableError(Exception):
    """The message names the cause, and a traceback would add nothing."""


def describe(error: BaseException, doing: str) -> str:
    if isinstance(error, UnusableError):
        return str(error)
    whole = traceback.TracebackException.from_exception(error)
    ours = (OUR_FOLDER, importlib.__file__, ast.__file__, "<frozen")
    whole.stack[:] = [frame for frame in whole.stack if not frame.filename.startswith(ours)]
    # Between words, since half of a key would not be recognised and hidden.
    summary = f"{doing} raised {type(error).__name__}: {error}".splitlines()[0]
    summary = textwrap.shorten(summary, 300, placeholder=" …", break_on_hyphens=False)
    if isinstance(error, ModuleNotFoundError):
        summary += f". Install it for {sys.executable}, or name another with --agent-python."
    return f"{summary}\n{''.join(whole.format())}".strip() if whole.stack else summary
