"""Reads what the next start depends on. It changes nothing, and no file can make it hang or fill the memory."""

from __future__ import annotations

import base64
import contextlib
import errno
import grp
import os
import pwd
import re
import socket
import stat
import threading
from itertools import islice
from pathlib import Path
from typing import Callable, Iterator

from ..rules.hosts import units
from ..rules.starts.start_conditions import (
    DANGLING,
    DEVICE,
    FILE,
    FOLDER,
    MISSING,
    MOST_FILES,
    PIPE,
    STUCK,
    UNREADABLE,
    Conditions,
    File,
    Questions,
    Unit,
    paths_in,
)
from . import system
from .installation import ADMIN_UNITS, Installation

LARGEST, SECONDS = 256 * 1024, 20.0
SYSCTLS, CGROUPS = Path("/proc/sys"), Path("/sys/fs/cgroup")
RUNTIME_UNITS = Path("/run/systemd/system")
COMMAND_FOLDERS = (Path("/usr/local/bin"), Path("/usr/bin"), Path("/opt/bin"))
CLOUD_SETUP = "nm-cloud-setup"
_MOST_LINKS = 40


def _kind(mode: int) -> str:
    kinds = {stat.S_IFREG: FILE, stat.S_IFDIR: FOLDER, stat.S_IFCHR: DEVICE, stat.S_IFBLK: DEVICE}
    return kinds.get(stat.S_IFMT(mode), PIPE)


def _look(path: str, *, send: bool) -> File:
    try:
        kind = _kind(Path(path).stat().st_mode)
        if kind != FILE or not send:
            return File(kind)
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = file.read(LARGEST + 1)
    except FileNotFoundError:
        return File(DANGLING if os.path.lexists(path) else MISSING)
    except (OSError, ValueError):
        return File(UNREADABLE)
    return File(FILE, base64.b64encode(content).decode() if len(content) <= LARGEST else None)


def _drop_ins(folder: Path) -> list[Path]:
    try:
        return sorted(islice((each for each in folder.iterdir() if each.suffix == ".conf"), MOST_FILES))
    except (OSError, ValueError):
        return []


def _files(questions: Questions, of_unit: list[str]) -> dict[str, File]:
    files: dict[str, File] = {}

    def note(path: str, *, send: bool) -> None:
        if path not in files:
            files[path] = File(STUCK)
            files[path] = _look(path, send=send)

    def work() -> None:
        for path in (*of_unit, *questions.tokens, *questions.send, *questions.follow):
            note(path, send=True)
        for folder in questions.folders:
            note(folder, send=False)
            for each in _drop_ins(Path(folder)):
                note(str(each), send=True)
        for path in questions.look:
            note(path, send=False)
        # Only the controller parses YAML, so it cannot ask for these by name.
        for path in questions.follow:
            for named in paths_in(Conditions(files).text(path)):
                note(named, send=False)

    # A call into a dead mount cannot be interrupted, only left behind.
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(SECONDS)
    return files.copy()


def _sysctls(names: list[str]) -> dict[str, str]:
    values = {name: system.text_of(SYSCTLS / name.replace(".", "/")) for name in names}
    return {name: value for name, value in values.items() if value}


def _unknown(names: list[str], look_up: Callable[[str], object]) -> Iterator[str]:
    for name in names:
        try:
            look_up(name)
        except KeyError:
            yield name


def _is_foreign(address: str) -> bool:
    """Bind as etcd will, which also heeds ip_nonlocal_bind. Nothing is sent."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind((address, 0))
    except OSError as error:
        return error.errno == errno.EADDRNOTAVAIL
    return False


def _property(unit: str, name: str) -> str:
    return system.run(["systemctl", "show", "--value", f"--property={name}", unit]).strip()


def _not_reloaded(name: str, state: dict[str, str]) -> list[str]:
    # systemd says yes for every unit once any has been enabled, so a file has to bear it out.
    if _property(name, "NeedDaemonReload") != "yes":
        return []
    loaded = [Path(each) for each in (state["FragmentPath"], *state["DropInPaths"].split()) if each]
    started, names = system.started_at(name), {each.name for each in loaded}
    changed = [each for each in loaded if not each.exists() or each.stat().st_mtime > started]
    for folder in (ADMIN_UNITS, RUNTIME_UNITS):
        for each in (folder / name, *_drop_ins(folder / f"{name}.d")):
            # One with the name of a loaded file may just be hidden by that file.
            if each.exists() and (each.name not in names or each.stat().st_mtime > started):
                changed.append(each)
    return sorted(set(map(str, changed)))


def _replaced_file(installed: Installation) -> str:
    """The unit's file, if the swap overwrites it."""
    written = installed.destination(Path("lib/systemd/system", installed.unit))
    return str(installed.unit_file) if os.path.realpath(written) == os.path.realpath(installed.unit_file) else ""


def _is_enabled(name: str) -> bool:
    """The property UnitFileState is as old as the last daemon-reload."""
    return (system.attempt(["systemctl", "is-enabled", name]) or "").strip() == "enabled"


def _unit(installed: Installation) -> Unit:
    name, program = installed.unit, installed.distribution.name
    state = system.unit(name)
    server = f"{program}.service" if installed.distribution.is_one_program else f"{program}-server.service"
    others = [each for each in (server, f"{program}-agent.service") if each != name]
    files = units.environment_files(state["EnvironmentFiles"])
    commands = _property(name, "ExecStartPre").splitlines()
    return Unit(
        name=name,
        is_masked=state["LoadState"] == "masked" or state["UnitFileState"].startswith("masked"),
        refuses_cloud_setup=any(
            re.search(f"! .*is-enabled.*{CLOUD_SETUP}.*ignore_errors=no", each) for each in commands
        ),
        other_enabled=[each for each in others if _is_enabled(each)],
        not_reloaded=_not_reloaded(name, state),
        environment_files={path: is_required for path, is_required in files if not set(path) & set("*?[")},
        replaced_file=_replaced_file(installed),
    )


def _hops(path: Path) -> list[Path]:
    """Each name on the way from a link to its file."""
    hops = [path]
    while hops[-1].is_symlink() and len(hops) < _MOST_LINKS:
        hops.append(hops[-1].parent / os.readlink(hops[-1]))
    return hops


def _place(path: Path) -> Path:
    """The directory entry that a rename replaces, even if that is a link."""
    return Path(os.path.realpath(path.parent)) / path.name


def _stale_links(installed: Installation) -> dict[str, str]:
    found = {}
    folders = dict.fromkeys(_place(each / "k3s").parent for each in (installed.program.parent, *COMMAND_FOLDERS))
    for link in (folder / name for folder in folders for name in ("kubectl", "crictl", "ctr")):
        with contextlib.suppress(OSError):
            hops = _hops(link)
            follows = any(_place(each) == _place(installed.program) or "current" in each.parts for each in hops)
            if not follows and (hops[-1].samefile(installed.program) or hops[-1].name.startswith("k3s")):
                found[str(link)] = str(_place(hops[-1])) if len(hops) > 1 else f"{installed.program} by a hard link"
    return found


def read(installed: Installation, questions: Questions) -> Conditions:
    unit = _unit(installed)
    is_enabled = ["systemctl", "is-enabled", "--quiet", f"{CLOUD_SETUP}.service"]
    return Conditions(
        files=_files(questions, list(filter(None, [*unit.environment_files, unit.replaced_file]))),
        tokens=questions.tokens,
        sysctls=_sysctls(questions.sysctls),
        missing_users=list(_unknown(questions.accounts, pwd.getpwnam)),
        missing_groups=list(_unknown(questions.accounts, grp.getgrnam)),
        foreign_addresses=list(filter(_is_foreign, questions.addresses)),
        # A hybrid host has this file only under unified/, and counts as v1 for the kubelet too.
        has_cgroup_v1=not (CGROUPS / "cgroup.controllers").exists(),
        has_cloud_setup=unit.refuses_cloud_setup and system.attempt(is_enabled) is not None,
        unit=unit,
        program=str(installed.program),
        stale_links=_stale_links(installed) if installed.distribution.is_one_program else {},
    )
