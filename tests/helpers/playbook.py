"""Runs ansible-playbook as a user would."""

import json
import os
import re
import signal
import subprocess
import threading
import time

from labkit import cluster, release
from labkit.places import INVENTORY
from labkit.support import until

from .lab import NEW


class Playbook:
    """Starts at once. Variables are given without their prefix; None leaves one out."""

    def __init__(self, folder, *flags, inventory=INVENTORY, name="evenkeel.cluster.upgrade", env=(), **variables):
        variables = {"version": NEW, **variables}
        if "artifacts" not in variables:
            variables["artifacts"] = release.folder_of(NEW)
        settings = [f"--extra-vars=evenkeel_{key}={value}" for key, value in variables.items() if value is not None]
        environment = {**cluster.environment(), "ANSIBLE_NOCOLOR": "1", "PYTHONUNBUFFERED": "1", **dict(env)}
        self.folder, self.lines, self.times = folder, [], []
        self._process = subprocess.Popen(
            ["ansible-playbook", f"--inventory={inventory}", *settings, *flags, name],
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

    def _read(self):
        with self._process.stdout as output:
            for line in output:
                self.lines.append(line)
                self.times.append(time.monotonic())

    @property
    def output(self):
        return "".join(self.lines)

    @property
    def report(self):
        return json.loads((self.folder / "evenkeel-report/report.json").read_text())

    @property
    def plan(self):
        return re.findall(r"^  \d+ +(\S+)", self.output, re.MULTILINE)

    @property
    def is_silent(self):
        """Whether every process that shared its output has ended."""
        return not self._reader.is_alive()

    def results(self):
        return {node["name"]: node["result"] for node in self.report["nodes"]}

    def says(self, text, seconds=600):
        until(repr(text), lambda: text in self.output or self.is_silent, seconds)
        assert text in self.output, self.output

    def kill(self):
        """As AWX cancels a job."""
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _ends_with(self, status):
        try:
            self._process.wait(1200)
        finally:
            if self._process.poll() is None:
                self.kill()
        self._reader.join(10)
        assert self._process.returncode == status, self.output
        return self

    def succeeds(self):
        return self._ends_with(0)

    def fails(self, *texts):
        self._ends_with(2)
        for text in texts:
            assert text in self.output, self.output
        return self
