"""A long job's progress: a bar on a terminal, and a few plain lines in a log."""

import math
import shutil
import time
from typing import Any, Self, TextIO

_LINES_A_STAGE = 4


class Progress:
    def __init__(self, stream: TextIO, *, fewest: int = 0, transient: bool = False) -> None:
        """Stages of under `fewest` items are not shown. A transient bar is erased at its end."""
        self._stream, self._fewest, self._transient = stream, fewest, transient
        self._began = time.monotonic()
        self._bar: Any = None
        self._logged: set[tuple[str, int]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def report(self, stage: str, done: int, total: int) -> None:
        from tqdm import tqdm  # Not at the top, so that help is quick.

        if total < self._fewest:
            return
        is_terminal = self._stream.isatty()
        line = tqdm.format_interval(time.monotonic() - self._began) + "  {desc}"
        if total:
            line += (" {bar:24}" if is_terminal else ":") + " {n:,} of {total:,}"
        if self._bar is None or self._bar.desc != stage:
            self.__exit__()
            self._bar = tqdm(
                desc=stage,
                initial=done,
                total=total,
                bar_format=line,
                file=self._stream,
                leave=not self._transient,
                # In a log, tqdm only keeps the pace and never draws.
                delay=0 if is_terminal else math.inf,
                ascii="░█",
                miniters=0,
                smoothing=0,
                # Given, because tqdm draws nothing on a terminal that reports no size.
                ncols=shutil.get_terminal_size().columns - 1,
                nrows=shutil.get_terminal_size().lines,
            )
        bar = self._bar
        is_under_way = bar.initial < done < total
        bar.total, bar.bar_format = total, line + ", about {remaining} left" * is_under_way
        bar.update(done - bar.n)
        mark = (stage, done * _LINES_A_STAGE // max(total, 1))
        if not is_terminal and mark not in self._logged:
            self._logged.add(mark)
            if is_under_way or not self._transient:
                print(tqdm.format_meter(**bar.format_dict | {"ncols": None}), file=self._stream)
                self._stream.flush()

    def clear(self) -> None:
        """Make room for other output. The next report draws the bar again."""
        if self._bar is not None and self._stream.isatty():
            self._bar.clear()
