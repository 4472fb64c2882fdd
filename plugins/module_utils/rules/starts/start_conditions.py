"""What the controller asks a host before a restart, and what the host answers."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, Mapping

# What stands at a path, once links are followed. Each completes the sentence "It is ...".
FILE, FOLDER, DEVICE, MISSING = "a file", "a folder", "a device", "missing"
DANGLING, PIPE = "a link to nothing", "a pipe or a socket"
UNREADABLE, STUCK = "unreadable", "on a file system that does not answer"
MOST_FILES = 100
_ABSOLUTE_PATH = re.compile(r"""(?<=[\s"'])/[^\s"',}\]]{1,4096}""")


def paths_in(text: str) -> list[str]:
    return [match.group() for match in islice(_ABSOLUTE_PATH.finditer(text), MOST_FILES)]


@dataclass(frozen=True)
class Questions:
    """Holds no secret.

    The host says what stands at each path of `look`, and sends the content of `send`, of `tokens`, and of the *.conf
    files in `folders`. It also looks at each absolute path that occurs in the text of a file in `follow`.
    """

    look: list[str] = field(default_factory=list)
    send: list[str] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    follow: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    sysctls: list[str] = field(default_factory=list)
    accounts: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Questions:
        return cls(**data)


@dataclass(frozen=True)
class File:
    """`content` is in base64. It is None for a file that was not asked for, or is too large to send."""

    kind: str
    content: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Unit:
    """The node's systemd unit.

    `other_enabled` are the enabled units of the same distribution beside this one. `not_reloaded` are its files that
    systemd has yet to read. `environment_files` tells of each whether the unit requires it. `replaced_file` is the
    unit's file, if an upgrade overwrites it.
    """

    name: str = ""
    is_masked: bool = False
    refuses_cloud_setup: bool = False
    other_enabled: list[str] = field(default_factory=list)
    not_reloaded: list[str] = field(default_factory=list)
    environment_files: dict[str, bool] = field(default_factory=dict)
    replaced_file: str = ""


@dataclass(frozen=True)
class Conditions:
    """May hold secrets. A path that is not in `files` was not looked at, and so is evidence of nothing.

    `stale_links` maps a command such as /usr/local/bin/kubectl to the K3s file that it would still run after a swap.
    """

    files: dict[str, File] = field(default_factory=dict, repr=False)
    tokens: list[str] = field(default_factory=list)
    sysctls: dict[str, str] = field(default_factory=dict)
    missing_users: list[str] = field(default_factory=list)
    missing_groups: list[str] = field(default_factory=list)
    foreign_addresses: list[str] = field(default_factory=list)
    has_cgroup_v1: bool = False
    has_cloud_setup: bool = False
    unit: Unit = field(default_factory=Unit)
    program: str = ""
    stale_links: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Conditions:
        files = {path: File(**each) for path, each in data["files"].items()}
        return cls(**{**data, "files": files, "unit": Unit(**data["unit"])})

    def kind(self, path: str) -> str:
        return self.files[path].kind if path in self.files else ""

    def content(self, path: str) -> bytes | None:
        encoded = self.files[path].content if path in self.files else None
        return None if encoded is None else base64.b64decode(encoded)

    def text(self, path: str) -> str:
        return (self.content(path) or b"").decode(errors="replace")

    def drop_ins(self, folder: str) -> dict[str, str]:
        """The paths of a folder's *.conf files, by name."""
        paths = [PurePosixPath(each) for each in self.files if each.endswith(".conf")]
        return {path.name: str(path) for path in paths if path.parent == PurePosixPath(folder)}
