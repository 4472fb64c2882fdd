"""A command on the lab's network that can be read, held between Ansible's tasks, frozen and killed."""

from __future__ import annotations

import contextlib
import os
import secrets
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from . import cluster, network
from .places import LAB, STATE, SWITCH
from .support import until


def _family(pid: int) -> Iterator[int]:
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in listing.read_text().split():
                yield from _family(int(child))


def _command_line(pid: int) -> bytes:
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


class Command:
    """Starts at once. A variable that is None is taken out of its environment."""

    def __init__(
        self, words: Sequence[str], folder: Path | None, variables: Mapping[str, object], namespace: str = SWITCH
    ) -> None:
        # The same output in the checkout as anywhere else.
        plain = {"ANSIBLE_NOCOLOR": "1", "ANSIBLE_STDOUT_CALLBACK": "default", "PYTHONUNBUFFERED": "1"}
        environment = {**cluster.environment(), **plain, **variables}
        self.lines: list[str] = []
        self.times: list[float] = []
        with network.inside(namespace):
            self.process = subprocess.Popen(
                words,
                cwd=folder,
                env={key: str(value) for key, value in environment.items() if value is not None},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            for line in output:
                self.lines.append(line)
                self.times.append(time.monotonic())

    @property
    def output(self) -> str:
        return "".join(self.lines)

    @property
    def is_silent(self) -> bool:
        """Whether its output has ended."""
        return not self._reader.is_alive()

    def wait(self, seconds: float = 1200) -> int:
        try:
            self.process.wait(seconds)
        finally:
            if self.process.poll() is None:
                self.signal_all(signal.SIGKILL)
                self.process.wait()
        self._reader.join(10)
        return self.process.returncode

    def kill(self) -> None:
        """As AWX cancels a job. Its workers, which are forks of it, must then end by themselves."""
        os.kill(self.process.pid, signal.SIGSTOP)
        line = _command_line(self.process.pid)
        forks = [pid for pid in _family(self.process.pid) if line and _command_line(pid) == line]
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        try:
            until("the killed run's workers to end", lambda: line not in map(_command_line, forks), 10)
        finally:
            for pid in forks:
                with contextlib.suppress(ProcessLookupError):
                    if _command_line(pid) == line:
                        os.kill(pid, signal.SIGKILL)

    def signal_all(self, number: int) -> None:
        """Ansible's workers have process groups of their own."""
        for pid in _family(self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)


class Controller(Command):
    """An ansible-playbook with a user name and temporary folders of its own, that waits for leave before each task."""

    def __init__(self, words: Sequence[str]) -> None:
        name = self.name = f"controller-{secrets.token_hex(2)}"
        home = STATE / "controllers" / name
        home.mkdir(parents=True)
        self._gate = socket.socket(socket.AF_UNIX)
        self._gate.bind(str(home / "gate"))
        self._gate.listen()
        self._waiting: socket.socket | None = None
        variables = {"ANSIBLE_CALLBACK_PLUGINS": LAB / "callbacks", "LAB_GATE": home / "gate", "LOGNAME": name}
        super().__init__(words, None, {**variables, "ANSIBLE_LOCAL_TEMP": home, "TMPDIR": home})

    def is_held(self, seconds: float) -> bool:
        """Wait this long for it to stand between two tasks."""
        if not self._waiting and select.select([self._gate], [], [], seconds)[0]:
            self._waiting = self._gate.accept()[0]
        return self._waiting is not None

    def proceed(self) -> None:
        if self._waiting:
            self._waiting.close()
        self._waiting = None

    def set_free(self) -> None:
        self.proceed()
        self._gate.close()
