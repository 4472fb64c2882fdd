"""Keeps the lock while the user's own tasks run. Without it, a long task would look like a dead run."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path

from ..module_utils.rules.findings import NotYet
from .task import Task

PERIOD = 0.5


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    with contextlib.suppress(OSError):
        return not Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].startswith(" Z")
    return True


def renew_while(task: Task, is_wanted: Callable[[], bool]) -> None:
    """Leave a process behind. It ends when it is no longer wanted, when the lock is lost, or with ansible-playbook.

    Call it before the task's first request to the API: the two processes cannot share a connection.
    """
    task.api  # noqa: B018 (the credentials may have to come over SSH, which the child must not use)
    origin = multiprocessing.parent_process()
    playbook = origin.pid if origin and origin.pid else os.getppid()
    with warnings.catch_warnings():
        # The task's other threads only print and watch, and the child uses nothing of theirs.
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork():
            return
    try:
        while is_wanted() and _is_alive(playbook):
            with contextlib.suppress(NotYet):
                task.renew_if_due()
            time.sleep(PERIOD)
    finally:
        os._exit(0)
