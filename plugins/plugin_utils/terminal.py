"""The collection's own lines. Ansible's display takes them from each worker to the terminal, and to its log."""

from __future__ import annotations

import shutil
import time

from ansible.utils.display import Display

GOOD, WARNING, BAD = "green", "yellow", "red"
ERASE_LINE = "\x1b[K"


class LiveLine:
    """The last line of a terminal, which a wait rewrites. The callback turns it on before any worker is forked."""

    is_on = False

    @classmethod
    def show(cls, text: str) -> None:
        """The cursor returns to the line's start, so that whatever is printed next takes its place."""
        if cls.is_on:
            fitting = text[: shutil.get_terminal_size().columns - 1]
            Display().display(f"{fitting}{ERASE_LINE}\r", screen_only=True, newline=False)


def rows(text: str) -> int:
    """How many rows it takes, as long lines wrap."""
    return sum(len(line) // shutil.get_terminal_size().columns + 1 for line in text.splitlines())


def _stamped(text: str) -> str:
    return f"{time.strftime('%H:%M:%S')} {text}"


def say(text: str, color: str | None = None) -> None:
    LiveLine.show("")
    Display().display(_stamped(text), color)


def show_progress(text: str) -> None:
    LiveLine.show(_stamped(text))


def log_progress(text: str) -> None:
    """A terminal with a live line has shown it already."""
    Display().display(_stamped(text), log_only=LiveLine.is_on)
