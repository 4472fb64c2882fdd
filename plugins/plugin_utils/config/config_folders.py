"""Reads the folder evenkeel_config_dir, as it is meant for one host."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ansible.errors import AnsibleError

from ...module_utils.rules.config.sources import LARGEST_FILE
from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.releases.distributions import Distribution
from ..ansible_internals import Context

TEMPLATE, ABSENT, MOST_FILES = ".j2", ".absent", 200
VAULT = b"$ANSIBLE_VAULT"
# What Git, editors and file managers leave behind.
_LITTER = re.compile(r"\..*|.*~|#.*#|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE)


class Wanted(NamedTuple):
    """`content` is None for a file that is to be removed."""

    content: bytes | None
    was_encrypted: bool = False


def _bad(problem: str, remedy: str = "") -> Failure:
    return Failure(Finding("bad-input", "evenkeel_config_dir", problem, remedy))


def _raise(error: OSError) -> None:
    raise error


def _files_in(folder: Path) -> Iterator[Path]:
    count = 0
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        folders[:] = sorted(name for name in folders if not _LITTER.fullmatch(name))
        paths = [Path(parent, name) for name in sorted(names) if not _LITTER.fullmatch(name)]
        count += len(paths) + len(folders)
        if count > MOST_FILES:
            raise _bad(f"{folder} holds more than {MOST_FILES} files and folders.", "name the right folder.")
        yield from paths


def _render(context: Context, host: str, path: Path, content: bytes) -> bytes:
    try:
        return context.render(host, content.decode("utf-8-sig"), str(path.parent)).encode()
    except UnicodeError:
        raise _bad(f"The template {path} is not UTF-8.", "save it as UTF-8.") from None
    except Exception as error:  # noqa: BLE001 (before 2.19, Ansible passes on whatever a filter raises)
        # Ansible may quote the template, and with it a secret.
        undefined = re.search(
            r"'[\w.-]+' is undefined|has no attribute '[\w.-]+'|[Nn]o filter named '[\w.]+'", str(error)
        )
        reason = f": {undefined.group()}" if undefined else ""
        remedy = "correct it. To see Ansible's whole message, give the file to the module ansible.builtin.template."
        raise _bad(f"The template {path} cannot be filled in for {host}{reason}.", remedy) from None


def _read(context: Context, host: str, path: Path) -> Wanted:
    if not path.is_file() or path.stat().st_size > LARGEST_FILE:
        raise _bad(f"{path} is not a plain file of at most {LARGEST_FILE >> 20} MiB.")
    if path.suffix == ABSENT:
        return Wanted(None)
    try:
        content = context.read_file(str(path))
    except AnsibleError:
        raise _bad(f"Ansible cannot read {path}.", "if it is encrypted, give the vault's password.") from None
    content = _render(context, host, path, content) if path.suffix == TEMPLATE else content
    if len(content) > LARGEST_FILE:
        raise _bad(f"{path} gives more than {LARGEST_FILE >> 20} MiB.")
    return Wanted(content, path.read_bytes().startswith(VAULT))


def read(context: Context, host: str, given: str, distribution: Distribution) -> dict[str, Wanted]:
    """By the path on the host."""
    folder, found = Path(given).expanduser().absolute(), dict[str, Wanted]()
    rewritten = (distribution.kubeconfig, f"{distribution.config}/{distribution.name}-pss.yaml")
    if not folder.is_dir():
        remedy = "give the whole path, or one from the folder that ansible-playbook is started in."
        raise _bad(f"evenkeel_config_dir names {folder}, which is not a folder.", remedy)
    try:
        for path in _files_in(folder):
            name = (path.with_suffix("") if path.suffix in (TEMPLATE, ABSENT) else path).relative_to(folder)
            place = f"{distribution.config}/{name}"
            if place in found:
                raise _bad(f"Two files in {folder} stand for {name}.", "remove one of them.")
            if place in rewritten:
                raise _bad(f"The service writes {place} itself at each start.", f"remove {path}.")
            found[place] = _read(context, host, path)
    except OSError as error:
        raise _bad(f"Cannot read {error.filename}: {error.strerror}.") from None
    if not found:
        raise _bad(f"{folder} holds no file.", f"put the files there that {distribution.config} is to have.")
    return found
