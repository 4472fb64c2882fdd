"""The one loop that does all waiting: deadline, progress line, lock renewal and retry of passing errors."""

from __future__ import annotations

import contextlib
import ctypes
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from ..module_utils.rules import durations
from ..module_utils.rules.findings import Failure, Finding, NotYet
from . import terminal

T = TypeVar("T")
PROGRESS_SECONDS = 10
API_PATIENCE = 60
LONGEST_WAIT = 6 * 3600
PR_SET_PDEATHSIG = 1


class Timeout(Failure):
    def __init__(self, seconds: float, *findings: Finding) -> None:
        super().__init__(*findings)
        self.seconds = seconds


def steadily(look: Callable[[], T], seconds: float, subject: str) -> Callable[[], T]:
    """A status that is copied late can look good when it no longer is. Believe it once it has held for a time."""
    since: float | None = None

    def confirm() -> T:
        nonlocal since
        began, since = since or time.monotonic(), None
        answer = look()
        if time.monotonic() - began >= seconds:
            return answer
        since = began
        trouble = NotYet(
            Finding("not-steady", subject, f"All is well, and must stay so for {durations.show(seconds)}.")
        )
        trouble.outlasts_deadline = True
        raise trouble

    return confirm


class Waiter:
    def __init__(self, subject: str, doing: str) -> None:
        self.subject = subject
        self.is_quiet = False
        # How far the whole run is.
        self.position: Callable[[], str] = str
        self._doing, self._detail, self._limit = doing, "", ""
        self._since = time.monotonic()
        self._ended = threading.Event()
        self._interruption: Failure | None = None

    def doing(self, text: str, detail: str = "") -> None:
        """Name what the progress line is about."""
        if text != self._doing:
            self._since = time.monotonic()
        self._doing, self._detail = text, detail

    def _progress(self, show: Callable[[str], None]) -> None:
        if not self.is_quiet:
            clock, position = durations.show(time.monotonic() - self._since) + self._limit, self.position()
            text = f"{self.subject}: {self._doing} ({clock}){f': {self._detail}' if self._detail else ''}"
            show(f"[{position}] {text}" if position else text)

    def every(self, seconds: float, chore: Callable[[], None]) -> None:
        """Do this in the background while the task lasts: the task itself may be stuck in a copy or a request."""

        def repeat() -> None:
            while not self._ended.wait(seconds):
                try:
                    with contextlib.suppress(NotYet):
                        chore()
                except Failure as failure:
                    self._interruption = failure

        threading.Thread(target=repeat, daemon=True).start()

    @contextlib.contextmanager
    def at_work(self) -> Iterator[None]:
        # The run may have been killed while this worker was starting, and then its parent is another already.
        origin = multiprocessing.parent_process()
        parent = origin.pid if origin else os.getppid()

        def die_with_parent() -> None:
            if os.getppid() != parent:
                os.kill(os.getpid(), signal.SIGKILL)

        # From ansible-core 2.19 a worker outlives a SIGKILL of the run, which is how AWX cancels.
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        die_with_parent()
        self.every(0.5, die_with_parent)
        self.every(PROGRESS_SECONDS, partial(self._progress, terminal.log_progress))
        if terminal.LiveLine.is_on:
            self.every(1, partial(self._progress, terminal.show_progress))
        try:
            yield
        finally:
            self._ended.set()

    def until(
        self,
        doing: str,
        look: Callable[[], T],
        timeout: float = API_PATIENCE,
        cap: float = LONGEST_WAIT,
        *,
        period: float = 0,
    ) -> T:
        """Return the first answer of `look`, which raises NotYet as long as there is none.

        Progress starts the deadline afresh, up to `cap`. Without a `period`, a long wait looks less and less often.
        """
        self.doing(doing)
        self._limit, start = "" if math.isinf(timeout) else f" of {durations.show(timeout)}", time.monotonic()
        granted, best = timeout, dict[str, float]()
        try:
            while True:
                if self._interruption:
                    raise self._interruption
                try:
                    return look()
                except NotYet as trouble:
                    waited, more = time.monotonic() - start, len(trouble.findings) - 1
                    if any(score > best.get(key, score) for key, score in trouble.progress.items()):
                        granted = max(granted, min(cap, waited + timeout))
                        self._limit = f" of {durations.show(granted)}"
                    best.update({key: max(score, best.get(key, score)) for key, score in trouble.progress.items()})
                    if trouble.outlasts_deadline:
                        granted = max(granted, waited)
                    elif waited > granted:
                        raise Timeout(granted, *trouble.findings) from None
                    self._detail = trouble.findings[0].problem.partition("\n")[0] + (
                        f" (and {more} more)" if more else ""
                    )
                time.sleep(period or min(2, 0.1 + waited / 50))
        finally:
            self._limit = ""
