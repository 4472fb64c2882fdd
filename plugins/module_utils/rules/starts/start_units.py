"""What systemd, or the way the program is installed, has against the next start."""

from __future__ import annotations

import re
from typing import Iterator

from ..drains.pods import listing
from ..findings import RERUN, Finding
from ..hosts import units
from .start_conditions import DEVICE, FILE, Conditions
from .start_findings import doubt, will_not_start

# No release of RKE2 has shipped a unit with a variable, or with a word after the role.
_LOCAL_EDIT = re.compile(r"Environment\s*=|ExecStart\s*=\s*\S+\s+(?:server|agent)\s+\S")


def _environment(node: str, conditions: Conditions) -> Iterator[Finding]:
    name = conditions.unit.name
    for path, is_required in conditions.unit.environment_files.items():
        kind, content = conditions.kind(path), conditions.content(path)
        if is_required and kind not in ("", FILE, DEVICE):
            cause = f"{path}, which `EnvironmentFile` in {name} requires, is {kind}"
            yield will_not_start(node, path, cause, "restore the file")
        why = units.ignored_environment(content) if content else ""
        if why:
            cause = f"systemd ignores settings in {path}, an environment file of {name}: {why.rstrip('.')}"
            yield doubt(node, path, cause, "correct the file, and check that its settings are meant to apply")


def check(node: str, conditions: Conditions, *, reboots: bool) -> Iterator[Finding]:
    unit = conditions.unit
    if unit.is_masked:
        yield will_not_start(node, unit.name, f"{unit.name} is masked", f"run `systemctl unmask {unit.name}`")
    if unit.refuses_cloud_setup and conditions.has_cloud_setup:
        cause = f"nm-cloud-setup.service is enabled, which an `ExecStartPre` of {unit.name} refuses"
        fix = "run `systemctl disable nm-cloud-setup.service nm-cloud-setup.timer`"
        yield will_not_start(node, "nm-cloud-setup.service", cause, fix)
    for other in unit.other_enabled:
        cause = f"{other} is enabled beside {unit.name}, so a reboot may start the wrong one"
        yield (will_not_start if reboots else doubt)(node, other, cause, f"run `systemctl disable {other}`")
    if unit.not_reloaded:
        problem = (
            f"On {node}, {listing(unit.not_reloaded, 3)} changed after systemd loaded {unit.name}."
            " The restart would apply a change that has not been checked."
        )
        remedy = f"check that the change is meant, run `systemctl daemon-reload`, then {RERUN}."
        yield Finding("unit-not-reloaded", node, problem, remedy, waivable=True)
    yield from _environment(node, conditions)


def lost_in_swap(node: str, conditions: Conditions) -> Iterator[Finding]:
    path = conditions.unit.replaced_file
    lines = enumerate(conditions.text(path).splitlines(), 1)
    edit = next((number for number, line in lines if _LOCAL_EDIT.match(line.strip())), None)
    if edit:
        cause = f"{path}, line {edit}, is a local edit, and the upgrade overwrites that file"
        yield doubt(node, path, cause, f"move the edit to a drop-in, with `systemctl edit {conditions.unit.name}`")
    for link, file in conditions.stale_links.items():
        cause = f"{link} is linked to {file}, and would stay on the old release"
        yield doubt(node, link, cause, f"run `ln -sf {conditions.program} {link}`")
