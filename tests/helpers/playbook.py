"""Runs ansible-playbook as a user would."""

import json
import re

import yaml

from labkit import release
from labkit.commands import Command
from labkit.places import INVENTORY, SWITCH
from labkit.support import until

from . import reports
from .lab import K3S_NEW, K3S_OLD, NEW

K3S = (K3S_OLD, K3S_NEW)


def words(*flags, inventory=INVENTORY, name="upgrade", **variables):
    """Variables are given without their prefix; None leaves one out."""
    variables = {"version": NEW, **variables}
    if "artifacts" not in variables:
        variables["artifacts"] = release.folder_of(variables["version"] if variables["version"] in K3S else NEW)
    given = {f"evenkeel_{key}": f'"{x}"' if " " in str(x) else x for key, x in variables.items() if x is not None}
    settings = [f"--extra-vars={key}={value}" for key, value in given.items()]
    return [
        "ansible-playbook",
        f"--inventory={inventory}",
        *settings,
        *flags,
        name if "." in name else f"evenkeel.cluster.{name}",
    ]


def connection():
    """The variables with which the lab's own inventory reaches its nodes."""
    return yaml.safe_load(INVENTORY.read_text())["all"]["vars"]


def write_inventory(folder, groups):
    (folder / "hosts.yml").write_text(yaml.safe_dump(groups, sort_keys=False))
    return folder / "hosts.yml"


def ad_hoc(host, module, status=0, **options):
    command = ["ansible", f"--inventory={INVENTORY}", host, f"--module-name=evenkeel.cluster.{module}"]
    call = Command([*command, f"--args={json.dumps(options, default=str)}"], None, {})
    assert call.wait() == status, call.output
    return call.output


class Playbook(Command):
    def __init__(self, folder, *flags, env=(), namespace=SWITCH, within=(), **options):
        self.folder = folder
        super().__init__([*within, *words(*flags, **options)], folder, dict(env), namespace)

    @property
    def report(self):
        return reports.checked(json.loads((self.folder / "evenkeel-report/report.json").read_text()))

    @property
    def plan(self):
        return re.findall(r"^  \d+ +(\S+)", self.output, re.MULTILINE)

    def blockers(self):
        return {f"{each['id']}:{each['object']}" for each in self.report["failures"][0]["findings"]}

    def warnings(self):
        return {f"{each['id']}:{each['object']}" for each in self.report["findings"]}

    def roll_back(self, *flags, **options):
        """Start the rollback to the backup that this run took."""
        backup = self.report["backups"][0]["id"]
        return Playbook(self.folder, *flags, name="rollback", artifacts=None, confirm_rollback=backup, **options)

    def results(self):
        return {node["name"]: node["result"] for node in self.report["nodes"]}

    def says(self, text, seconds=600):
        until(repr(text), lambda: text in self.output or self.is_silent, seconds)
        assert text in self.output, self.output

    def _ends_with(self, status):
        assert self.wait() == status, self.output
        return self

    def succeeds(self):
        return self._ends_with(0)

    def fails(self, *texts):
        self._ends_with(2)
        for text in texts:
            assert text in self.output, self.output
        return self
