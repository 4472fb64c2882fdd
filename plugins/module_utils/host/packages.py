"""RKE2 from RPMs. Installing restarts a running service, so staging only downloads, and the restart installs."""

from __future__ import annotations

import re
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Collection, Sequence

from ..rules.findings import RERUN, Failure, Finding, warning
from ..rules.releases import rpms
from ..rules.releases.rpms import Package
from ..rules.releases.versions import Version
from . import detection, system
from .installation import Installation, version_of

MANAGERS = ("dnf", "yum", rpms.ZYPPER)
DOWNLOAD_SECONDS, INSTALL_SECONDS = 1500, 600
VERSION_LOCKS = (Path("/etc/dnf/plugins/versionlock.list"), Path("/etc/yum/pluginconf.d/versionlock.list"))
OTHER_LOCKS = (Path("/etc/zypp/locks"), Path("/etc/dnf/dnf.conf"), Path("/etc/yum.conf"))
_NONE = re.compile("is not (installed|owned by)")
REPOSITORY_SKIPPED = 106
AS_FILE = "--queryformat=%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}.rpm\\n"


def _query(*arguments: str | Path) -> list[Package]:
    """A database that cannot be read must not pass for an empty one."""
    said = system.run(["rpm", "--query", AS_FILE, *arguments], is_answer=lambda _, said: bool(_NONE.search(said)))
    return list(filter(None, map(Package.of, said.splitlines())))


def _own() -> list[Package]:
    """The last of each name. An install that was cut off leaves two."""
    return [each for name in rpms.OWN for each in _query(name)[-1:]]


def installed(installation: Installation) -> list[str]:
    """As file names. Empty unless the program belongs to an RPM."""
    asks = system.find_program("rpm") and installation.program.exists()
    owners = {each.name for each in _query("--file", installation.program)} if asks else set()
    if owners - set(rpms.OWN):
        raise detection.unsupported(f"{installation.program} belongs to the package {min(owners)}, not to upstream's.")
    if owners and system.find_program("transactional-update"):
        raise detection.unsupported("RKE2's RPMs change here only through transactional-update and a reboot.")
    return [each.file for each in _own()] if owners else []


def files() -> list[Path]:
    """What an upgrade replaces, which leaves out the configuration."""
    listed = system.run(["rpm", "--query", "--list", *(each.name for each in _own())]).splitlines()
    return [Path(name) for name in listed if name.startswith("/usr/") and Path(name).is_file()]


def _manager() -> str:
    found = next(filter(system.find_program, MANAGERS), None)
    if found is None:
        raise detection.unsupported(f"RKE2 is installed from RPMs here, and there is none of {', '.join(MANAGERS)}.")
    return found


def _run(command: Sequence[str], seconds: float) -> None:
    """zypper has no switch to pass over its locks. Those that are not about RKE2 have been checked at staging."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "zypp.conf")
        settings.write_text(f"{system.text_of(Path('/etc/zypp/zypp.conf'))}\n[main]\nlocksfile.apply = false\n")
        variables = {"ZYPP_CONF": str(settings), "ZYPP_LOCK_TIMEOUT": "120"}
        # Another repository that is down does not matter: the trial shows whether all is there.
        system.run(command, seconds, "", lambda status, __: status == REPOSITORY_SKIPPED, **variables)


def _copy_repositories(manager: str, release: Version, folder: Path) -> bool:
    """Return whether the copy differs from the host's own."""
    own, differs = Path("/etc/zypp/repos.d" if manager == rpms.ZYPPER else "/etc/yum.repos.d"), False
    for path in own.glob("*.repo"):
        text = f"{system.text_of(path)}\n"
        moved = rpms.for_minor(text, release)
        system.replace(folder / path.name, moved.encode())
        differs |= moved != text
    return differs


def _download(release: Version, folder: Path, *, again: bool) -> None:
    """From the host's repositories, or else from a copy of them that points at the release's minor version."""
    manager, work = _manager(), folder.with_name("downloading")
    command = partial(rpms.download, manager, [each.name for each in _own()], release, str(work / "files"), again=again)
    shutil.rmtree(work, ignore_errors=True)
    (work / "whole").mkdir(parents=True)
    try:
        try:
            _run(command(""), DOWNLOAD_SECONDS)
        except Failure:
            if not _copy_repositories(manager, release, work / "repos"):
                raise
            _run(command(str(work / "repos")), DOWNLOAD_SECONDS)
        for path in list((work / "files").rglob("*.rpm")):
            system.sync(path.rename(work / "whole" / path.name))
        (work / "whole").rename(folder)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _refusal(installation: Installation, problem: str, remedy: str) -> Failure:
    return Failure(Finding("rpm-unusable", installation.node_name, problem, f"{remedy}, then {RERUN}."))


def _said(failure: Failure) -> str:
    return failure.findings[0].problem.partition("` ")[2]


def _verb(release: Version) -> str:
    """The database names the release already if the old files were restored without their packages."""
    held = {each.holds for each in _own()}
    if held == {release}:
        return "reinstall"
    return "downgrade" if _manager() == "yum" and any(each and each > release for each in held) else "install"


def _install(release: Version, folder: Path, *, trial: bool = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        paths = sorted(map(str, folder.glob("*.rpm")))
        _run(rpms.install(_manager(), _verb(release), paths, scratch, trial=trial), INSTALL_SECONDS)


def _try(installation: Installation, target: Version, folder: Path) -> None:
    new = {each.name: each for path in folder.glob("*.rpm") for each in _query("--package", path)}
    for name in (each.name for each in _own()):
        if name not in new or new[name].holds != target:
            raise _refusal(installation, f"There is no package {name} of {target} to install.", "add it")
    locks = [system.text_of(path) for path in (*VERSION_LOCKS, *OTHER_LOCKS)]
    for name in new:
        if not name.startswith("rke2-") and rpms.is_held(name, locks):
            raise _refusal(installation, f"{target} needs a newer {name}, which is locked.", "upgrade that yourself")
    _install(target, folder, trial=True)


def _take_given(given: Collection[Path], folder: Path) -> None:
    """A policy is installed only if the one that is there will not do."""
    chosen = [path for path in given if path.name.startswith(rpms.OWN)]
    for policy in rpms.POLICIES:
        if system.attempt(["rpm", "--upgrade", "--test", "--replacepkgs", *chosen]) is None:
            chosen += [path for path in given if path.name.startswith(policy)]
    for path in chosen:
        system.replace(folder / path.name, path.read_bytes())


def _kept(installation: Installation, release: Version) -> Path:
    return installation.store / release.tag / "packages"


def _is_installed(installation: Installation, release: Version) -> bool:
    return {each.holds for each in _own()} == {release} and version_of(installation.program) == str(release)


def _keep(folder: Path, kept: Path) -> None:
    """For the way back from a later hop, which is staged before these are installed."""
    shutil.rmtree(kept, ignore_errors=True)
    system.link_tree(folder, kept)


def stage(installation: Installation, target: Version, given: Collection[Path], folder: Path) -> None:
    """Fill the folder, and prove by a trial that its packages install. `given` came from the controller."""
    before = _own()[0].holds
    if _is_installed(installation, target):
        # Someone has upgraded the packages, and only the clean restart is left.
        folder.mkdir()
        return
    try:
        if given:
            _take_given(given, folder)
        else:
            _download(target, folder, again=before == target)
        _try(installation, target, folder)
    except Failure as failure:
        if failure.findings[0].id != "command-failed":
            raise
        remedy = "add them to the host's repositories or to a folder in evenkeel_artifacts; install what else they need"
        raise _refusal(
            installation, f"Cannot get the RPMs of {target}: {_manager()} {_said(failure)}", remedy
        ) from None
    _keep(folder, _kept(installation, target))
    # For the way back. Without them the old files are restored all the same.
    if before and before != target and not given and not _kept(installation, before).exists():
        try:
            _download(before, _kept(installation, before), again=True)
        except Failure:
            return


def install(installation: Installation, release: Version, folder: Path) -> None:
    """Call with the service stopped. A version lock moves along, or it would hold the host to what it no longer has."""
    # Twice, if an install that was cut off has left one package's record ahead of its files.
    for __ in range(2):
        if not _is_installed(installation, release):
            _install(release, folder)
    present = [*_own(), *_query("rke2-selinux")]
    for path in {path.resolve() for path in VERSION_LOCKS if path.exists()}:
        locks = path.read_text()
        moved = rpms.move_locks(locks, {each.name: f"{each.version}-{each.release}" for each in present})
        if moved != locks:
            system.replace(path, moved.encode(), path.stat().st_mode & 0o777)
    system.attempt(["sync", "--file-system", installation.program])


def revert(installation: Installation, release: Version) -> list[Finding]:
    """Call once the old files are in place. It only makes the database agree, and so must not stop the start."""
    why = "the old packages were not to be had"
    try:
        if not installed(installation) or {each.holds for each in _own()} == {release}:
            return []
        if _kept(installation, release).exists():
            install(installation, release, _kept(installation, release))
            return []
    except Failure as failure:
        why = failure.findings[0].problem
    problem = f"The files of {release} are back, but rpm still lists the newer release: {why}."
    return [warning("rpm-database-newer", installation.node_name, problem, "the next upgrade fixes that.")]
