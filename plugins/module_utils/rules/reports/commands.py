"""The commands that a user can paste. They are shown and stored, so no value that could be a secret is in them."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from ..inputs.settings import NAMES, PREFIX
from ..redaction import redact

LEFT_OUT = "..."
NOTE = f"with your own values in place of {LEFT_OUT}"
SHOWN = {*(PREFIX + name for name in (*NAMES, "hosts") if name != "gates"), "ansible_user", "ansible_port"}
# A rollback takes the whole cluster and needs no release, so it has no use for our other variables.
FOR_ROLLBACK = ("hosts", "exclude_nodes", "waivers", "kubeconfig", "context", "cluster_name", "report_dir")


@dataclass(frozen=True)
class Command:
    """`access` are the options for the inventory and the login, and `choices` those such as --limit.

    Each of `extra_vars` is the @FILE that an -e names, or the variables that it gives.
    """

    playbooks: Sequence[str] = ()
    access: Sequence[str] = ()
    choices: Sequence[str] = ()
    extra_vars: Sequence[str | Mapping[str, object]] = field(default_factory=list)


def _pair(name: str, value: object) -> str:
    parts = value if isinstance(value, list) else [] if value is None else [value]
    text = (";" if name == f"{PREFIX}window" else ",").join(map(str, parts))
    # A token may stand anywhere in a URL.
    if name not in SHOWN or re.search('://|[@"\n]', text) or redact(text) != text:
        text = LEFT_OUT
    return f'{name}="{text}"' if " " in text or "'" in text else f"{name}={text}"


def _variables(command: Command, ours: Collection[str] | None = None) -> list[str]:
    """The user's own variables are always kept, as the inventory may need them."""
    found = []
    for each in command.extra_vars:
        if isinstance(each, str):
            found.append(each)
        else:
            names = (x for x in each if ours is None or not x.startswith(PREFIX) or x[len(PREFIX) :] in ours)
            found += [_pair(name, each[name]) for name in names]
    return [word for each in found for word in ("-e", each)]


def leaves_out(text: str) -> bool:
    return f"={LEFT_OUT}" in text


def again(command: Command) -> str:
    return shlex.join(["ansible-playbook", *command.access, *command.playbooks, *_variables(command), *command.choices])


def rollback(command: Command, backup_id: str = "") -> str:
    """Without an id, the playbook only says what it would restore."""
    confirmation = ["-e", f"{PREFIX}confirm_rollback={backup_id}"] if backup_id else []
    words = [*command.access, "evenkeel.cluster.rollback", *_variables(command, FOR_ROLLBACK)]
    return shlex.join(["ansible-playbook", *words, *confirmation])
