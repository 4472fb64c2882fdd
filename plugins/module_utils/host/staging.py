"""Puts a verified release beside the live one, and clears up once it runs everywhere.

DATA/evenkeel/TAG/staged holds the release's files as published, and `unpacked/`.
"""

from __future__ import annotations

import os
import shutil
import tarfile
from pathlib import Path, PurePosixPath
from typing import Mapping

from ..rules import artifacts
from ..rules.findings import Failure, Finding
from ..rules.versions import Version
from . import backup, facts, images, previous, system
from .installation import Installation

LARGEST_UNPACKED = 2 << 30
REFETCH = "fetch that release's files again."


class Staging:
    def __init__(self, installed: Installation, target: Version) -> None:
        self._installed, self._target = installed, target
        self.folder = installed.store / target.tag / "staged"
        self.unpacked = self.folder / "unpacked"

    @property
    def tarball_sum(self) -> str:
        """The checksum of the tarball that was unpacked and passed its trial."""
        return system.text_of(self.folder / "tried")

    def _live(self, name: str) -> Path:
        return self._installed.images / artifacts.versioned(name, self._target)

    def missing(self, files: Mapping[str, str]) -> list[str]:
        def held(name: str) -> bool:
            return (self.folder / name).is_file() and system.sha256(self.folder / name) == files[name]

        return [name for name in files if not held(name)]

    def receive(self, uploads: Path, files: Mapping[str, str]) -> None:
        self._installed.store.mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in [name for name in files if (uploads / name).exists()]:
            draft = self.folder / "incoming"
            shutil.copyfile(uploads / name, draft)
            (uploads / name).unlink()
            if system.sha256(draft) != files[name]:
                draft.unlink()
                problem = f"{name} was damaged on its way to the host: its SHA-256 differs."
                raise Failure(Finding("artifact-corrupt", name, problem, "run the same command again."))
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(self.folder / name)

    def prepare(self, files: Mapping[str, str]) -> bool:
        """Try the binary first, so that a wrong release's images are never imported. Return whether work was done."""
        worked = False
        for name in sorted(files, key=artifacts.image_set_of):
            if artifacts.image_set_of(name):
                worked |= self._add_images(name)
            elif self.tarball_sum != files[name]:
                self._unpack(name)
                system.replace(self.folder / "tried", files[name].encode())
                worked = True
        return worked

    def _unpack(self, name: str) -> None:
        (self.folder / "tried").unlink(missing_ok=True)
        shutil.rmtree(self.unpacked, ignore_errors=True)
        with tarfile.open(self.folder / name) as tarball:
            members = [member for member in tarball if not member.isdir()]
            for member in members:
                path = PurePosixPath(member.name)
                if path.is_absolute() or ".." in path.parts or not member.isfile():
                    problem = f"{name} holds {member.name!r}, which is not a plain file inside the archive."
                    raise Failure(Finding("artifact-corrupt", name, problem, REFETCH))
            if sum(member.size for member in members) > LARGEST_UNPACKED:
                raise Failure(Finding("artifact-corrupt", name, f"{name} unpacks to more than 2 GiB.", REFETCH))
            for member in members:
                content = tarball.extractfile(member).read()  # type: ignore[union-attr]
                system.replace(self.unpacked / member.name, content, 0o755 if member.mode & 0o100 else 0o644)
        program = self.unpacked / "bin/rke2"
        found = Version.find(system.run([program, "--version"]))
        if found != self._target:
            problem = f"The binary in {name} says that it is {found or 'no RKE2 release'}, not {self._target}."
            remedy = f"point evenkeel_artifacts at the files of {self._target}."
            raise Failure(Finding("artifact-wrong-version", name, problem, remedy))

    def _add_images(self, name: str) -> bool:
        staged, live = self.folder / name, self._live(name)
        if live.exists() and (live.samefile(staged) or system.sha256(live) == system.sha256(staged)):
            return False
        # On a node that we left stopped, RKE2 imports the archive when it starts.
        if images.containerd_runs():
            images.load(self._installed, staged)
            runtime = f"/rke2-runtime:{self._target.tag}"
            found = any(each.endswith(runtime) for each in images.present(self._installed))
            if artifacts.image_set_of(name) in artifacts.RUNTIME_SETS and not found:
                problem = f"{name} belongs to another release: it lacks the image rancher{runtime}."
                raise Failure(Finding("artifact-wrong-version", name, problem, REFETCH))
        # RKE2 takes up a new file at once, but only under a name that it knows.
        draft = live.with_name(".evenkeel-draft")
        draft.unlink(missing_ok=True)
        try:
            os.link(staged, draft)
        except OSError:
            shutil.copyfile(staged, draft)
        draft.replace(live)
        system.sync(live.parent)
        return True

    def tidy(self) -> None:
        """Keep what the last upgrade replaced, its image archives included, and nothing older."""
        before = previous.last_before(self._installed, self._target)
        kept = self._installed.store / (before.tag if before else "previous")
        archives = facts.archives(self._installed)
        current = [path for path in archives if f".{self._target.tag}." in path.name]
        renewed = {artifacts.image_set_of(path.name) for path in current}
        for path in archives:
            if path not in current and artifacts.image_set_of(path.name) in renewed:
                aside = kept / "replaced" / path.relative_to("/")
                aside.parent.mkdir(parents=True, exist_ok=True)
                aside.unlink(missing_ok=True)
                shutil.move(str(path), aside)
        for folder in set(self._installed.store.iterdir()) - {self._installed.store / backup.FOLDER}:
            shutil.rmtree(folder / "staged" if folder == kept else folder, ignore_errors=True)


def require_writable(installed: Installation) -> None:
    for folder in (installed.program.parent, installed.data):
        if not os.access(folder, os.W_OK):
            remedy = "mount it writable, or let Ansible become root on this host."
            raise Failure(Finding("not-writable", str(folder), f"{folder} is not writable.", remedy))
