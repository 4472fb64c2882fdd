"""What was typed after `ansible-playbook`. Only Ansible's private parts tell that."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

from ansible import context
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.splitter import parse_kv
from ansible.utils.vars import load_extra_vars

OWN_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "playbooks"))


@dataclass(frozen=True)
class CommandLine:
    """`pairs` has each `-e NAME=VALUE ...` as Ansible splits it. The tags include those of Ansible's configuration."""

    playbooks: list[str]
    extra_vars: list[str]
    pairs: list[dict[str, Any]]
    tags: list[str]
    skip_tags: list[str]
    start_at_task: str
    only_lists: bool


def read() -> CommandLine:
    given = context.CLIARGS
    return CommandLine(
        playbooks=list(given.get("args") or ()),
        extra_vars=list(map(str, load_extra_vars(DataLoader()))),
        pairs=[parse_kv(each) for each in given.get("extra_vars") or () if each and each[0] not in "@[{"],
        tags=sorted(set(given.get("tags") or ()) - {"all"}),
        skip_tags=sorted(given.get("skip_tags") or ()),
        start_at_task=given.get("start_at_task") or "",
        only_lists=any(given.get(each) for each in ("listhosts", "listtasks", "listtags", "syntax")),
    )


def _is_only_ours(playbook: str, folder: str) -> bool:
    path = os.path.realpath(os.path.join(folder, playbook))
    if os.path.dirname(path) == OWN_PLAYBOOKS:
        return True
    if not os.path.isfile(path):
        return bool(re.fullmatch(r"evenkeel\.cluster\.[\w.]+", playbook))
    for entry in DataLoader().load_from_file(path):
        imported = [value for key, value in entry.items() if key.rpartition(".")[2] == "import_playbook"]
        has_tags = "tags" in entry or "tags" in (entry.get("vars") or ())
        if has_tags or not imported or not _is_only_ours(imported[0], os.path.dirname(path)):
            return False
    return True


def runs_only_ours(typed: CommandLine) -> bool:
    """Whether it names nothing but our playbooks and untagged imports of them, so that no tag can be the user's."""
    return all(_is_only_ours(playbook, "") for playbook in typed.playbooks)
