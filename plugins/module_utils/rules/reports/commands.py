"""The commands that a user can paste. They are shown and stored, so no value that could be a secret is in them."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ..inputs.settings import NAMES, PREFIX
from ..redaction import redact

LEFT_OUT = "..."
SHOWN = {PREFIX + name for name in (*NAMES, "hosts") if name != "gates"}
# A rollback takes the whole cluster, needs no release, and must not be refused for what an upgrade was given.
FOR_ROLLBACK = {
    PREFIX + name for name in ("hosts", "exclude_nodes", "kubeconfig", "context", "cluster_name", "report_dir")
}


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
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    # A token may stand anywhere in a URL.
    if name not in SHOWN or (text and set(text) & set('@?\n"')) or redact(text) != text:
        text = LEFT_OUT
    return f'{name}="{text}"' if " " in text or "'" in text else f"{name}={text}"


def _variables(command: Command, only: set[str] | None = None) -> list[str]:
    """A variable of the user's own may be what the login needs."""
    found = []
    for each in command.extra_vars:
        if isinstance(each, str):
            found.append(each)
        else:
            names = (name for name in each if only is None or name in only or name.startswith("ansible_"))
            found += [_pair(name, each[name]) for name in names]
    return [word for each in found for word in ("-e", each)]


def again(command: Command) -> str:
    words = [*map(redact, command.access), *command.playbooks, *_variables(command), *command.choices]
    return shlex.join(["ansible-playbook", *words])


def rollback(command: Command, backup_id: str = "") -> str:
    """Without an id, the playbook only says what it would restore."""
    confirmation = ["-e", f"{PREFIX}confirm_rollback={backup_id}"] if backup_id else []
    words = [*map(redact, command.access), "evenkeel.cluster.rollback", *_variables(command, FOR_ROLLBACK)]
    return shlex.join(["ansible-playbook", *words, *confirmation])
