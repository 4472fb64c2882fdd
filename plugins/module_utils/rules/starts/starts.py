"""Will the service start again? The controller asks a host `questions`, and gives its answer to `check`."""

from __future__ import annotations

from typing import Sequence

from ..config.configuration import Configuration
from ..findings import Finding
from ..releases import removed_flags
from ..releases.versions import Version
from . import start_files, start_kernel, start_paths, start_settings, start_tokens, start_units
from .start_conditions import Conditions, Questions
from .start_files import Load

__all__ = ["Conditions", "Questions", "check", "first_of_each", "questions", "registries", "token_files"]


def _paths(configuration: Configuration, *uses: str) -> list[str]:
    return [each.path for each in start_paths.needed(configuration) if each.use in uses]


def questions(configuration: Configuration) -> Questions:
    drop_ins = [each.path for each in start_paths.needed(configuration) if each.key == "kubelet-arg:config-dir"]
    unread = _paths(configuration, start_paths.PLAIN, start_paths.DIRECTORY, start_paths.ANYTHING)
    templates = start_paths.containerd_templates(configuration)
    return Questions(
        look=[*unread, start_settings.etcd_log(configuration)],
        send=[*_paths(configuration, *start_paths.PARSED), *templates, start_kernel.COMMAND_LINE],
        tokens=start_tokens.paths(configuration),
        follow=_paths(configuration, start_paths.REGISTRIES, start_paths.ADMISSION),
        folders=[start_paths.kubelet_drop_ins(configuration), *drop_ins, *start_kernel.SYSCTL_FOLDERS],
        sysctls=list(start_kernel.SYSCTLS),
        accounts=start_kernel.accounts(configuration),
        addresses=start_settings.etcd_addresses(configuration),
    )


def check(
    node: str,
    configuration: Configuration,
    conditions: Conditions,
    load: Load,
    now: Version | None,
    target: Version,
    *,
    reboots: bool,
) -> list[Finding]:
    """`load` parses a YAML file, or raises a Failure. For a plain restart or a reboot, `target` is `now`."""
    kubelet_files = start_kernel.kubelet_files(configuration, conditions, target)
    found = [
        *start_settings.check(node, configuration, conditions, target),
        *removed_flags.check(node, configuration, now, target),
        *start_files.check(node, configuration, conditions, load, kubelet_files),
        *start_tokens.check(node, configuration, conditions),
        *start_kernel.check(node, configuration, conditions, load, target, reboots=reboots),
        *start_units.check(node, conditions, reboots=reboots),
    ]
    if now != target:
        found += start_files.pinned_templates(node, configuration, conditions)
        found += start_units.lost_in_swap(node, conditions)
    return list(dict.fromkeys(found))


def first_of_each(by_hop: Sequence[Sequence[Finding]]) -> list[Finding]:
    """What speaks against one hop mostly speaks against the later ones too, and is told once."""
    found: list[Finding] = []
    for findings in by_hop:
        told = {(each.key, each.blocks) for each in found}
        found += [each for each in findings if (each.key, each.blocks) not in told]
    return found


def token_files(conditions: Conditions) -> list[str]:
    """The secrets that the host's token and password files hold."""
    return list(dict.fromkeys(filter(None, (conditions.text(path).strip() for path in conditions.tokens))))


def registries(configuration: Configuration, conditions: Conditions, load: Load) -> object:
    """The parsed registries.yaml. None if it is absent or unreadable."""
    paths = _paths(configuration, start_paths.REGISTRIES)
    return start_files.parsed(conditions, paths[0], load) if paths else None
