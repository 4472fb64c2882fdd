"""Asks the OS whether it needs a reboot."""

from __future__ import annotations

from pathlib import Path

from ..rules.findings import Failure
from ..rules.inputs import reboot_modes
from . import system

# Of Debian and Ubuntu, and of SUSE.
FLAGS = ("/run/reboot-required", "/var/run/reboot-required", "/run/reboot-needed")
QUERIES = (("needs-restarting", "-r"), ("dnf", "needs-restarting", "-r"))
QUERY_SECONDS = 45


def asked() -> str:
    if any(Path(flag).exists() for flag in FLAGS):
        return reboot_modes.ASKS
    has_flag = any(map(system.find_program, ("apt-get", "zypper")))
    if has_flag or not any(map(system.find_program, ("dnf", "yum"))):
        return reboot_modes.CONTENT
    for command in [each for each in QUERIES if system.find_program(each[0])]:
        try:
            verdict = reboot_modes.verdict_of(system.run(command, QUERY_SECONDS, is_answer=lambda *_: True))
        except Failure:
            continue
        if verdict != reboot_modes.UNKNOWN:
            return verdict
    return reboot_modes.UNKNOWN


def is_due(mode: str) -> bool:
    """Unknown is never done."""
    return mode == reboot_modes.ALWAYS or (mode == reboot_modes.IF_REQUIRED and asked() != reboot_modes.CONTENT)
