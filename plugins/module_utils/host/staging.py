"""Puts a verified release beside the live one, and clears up once it runs everywhere.

DATA/evenkeel/TAG/staged holds the release's files as published, and what is to be installed: `unpacked/` or
`packages/`.
"""

from __future__ import annotations

import os
import shutil
import tarfile
from pathlib import Path
from typing import Mapping

from ..rules import formats
from ..rules.findings import Failure, Finding, refuse
from ..rules.hosts import host_checks
from ..rules.releases import artifacts
from ..rules.releases.versions import Version
from . import backup, facts, images, packages, previous, runtime, staged_archives, system
from .installation import Installation
from .staged_archives import StagedArchives

CHANNEL = "channel.json"


class Staging:
    def __init__(self, installed: Installation, target: Version) -> None:
        self._installed, self._target = installed, target
        self.folder = installed.store / target.tag / "staged"
        self.unpacked, self.packages = self.folder / "unpacked", self.folder / "packages"
        self.archives = StagedArchives(installed, target)

    @property
    def tarball_sum(self) -> str:
        """Identifies what has passed its trial: the checksums of the tarball, the binary or the given RPMs."""
        return system.text_of(self.folder / "tried")

    def missing(self, files: Mapping[str, str]) -> list[str]:
        def held(name: str) -> bool:
            return (self.folder / name).is_file() and system.sha256(self.folder / name) == files[name]

        return [name for name in files if not held(name)]

    def _make_folder(self) -> None:
        self._installed.store.mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(parents=True, exist_ok=True)

    def receive(self, uploads: Path, files: Mapping[str, str]) -> None:
        self._make_folder()
        for name in [name for name in files if (uploads / name).exists()]:
            draft = self.folder / "incoming"
            # Not a rename: the user who logged in could still write to that file.
            with draft.open("wb") as file:
                found = system.sha256(uploads / name, file.write)
                file.flush()
                os.fsync(file.fileno())
            (uploads / name).unlink()
            if found != files[name]:
                draft.unlink()
                problem = f"{name} was damaged on its way to the host: its SHA-256 differs."
                raise Failure(Finding("artifact-corrupt", name, problem, "run the same command again."))
            draft.replace(self.folder / name)

    def prepare(self, files: Mapping[str, str]) -> bool:
        """Try the binary first, so that a wrong release's images are never imported. Return whether work was done."""
        programs = sorted(name for name in files if not artifacts.image_set_of(name))
        mark = " ".join(files[name] for name in programs) or "from the repositories"
        worked = self.tarball_sum != mark or (self.packages.exists() and not any(self.packages.iterdir()))
        if worked:
            self._make_folder()
            (self.folder / "tried").unlink(missing_ok=True)
            for folder in (self.unpacked, self.packages):
                shutil.rmtree(folder, ignore_errors=True)
            if all(name.endswith(".rpm") for name in programs):
                packages.stage(self._installed, self._target, [self.folder / name for name in programs], self.packages)
            else:
                self._unpack(programs[0])
            system.replace(self.folder / "tried", mark.encode())
        for name in sorted(set(files) - set(programs)):
            worked |= self.archives.add(self.folder / name)
        return worked

    def stand_for(self, channel: str) -> None:
        """Until the upgrade is over, this release is what the channel means."""
        system.replace(self.folder / CHANNEL, formats.dump({"channel": channel, "release": str(self._target)}).encode())

    def _unpack(self, name: str) -> None:
        distribution = self._target.distribution
        program = self.unpacked / "bin" / distribution.name
        if distribution.is_one_program:
            program.parent.mkdir(parents=True)
            os.link(self.folder / name, program)
            program.chmod(0o755)
        else:
            with tarfile.open(self.folder / name) as tarball:
                for member in artifacts.plain_files(name, tarball):
                    content = tarball.extractfile(member).read()  # type: ignore[union-attr]
                    system.replace(self.unpacked / member.name, content, 0o755 if member.mode & 0o100 else 0o644)
        found = Version.find(system.run([program, "--version"]))
        if found != self._target:
            problem = f"The binary in {name} says that it is {found or 'no release'}, not {self._target}."
            remedy = f"point evenkeel_artifacts at the files of {self._target}."
            raise Failure(Finding("artifact-wrong-version", name, problem, remedy))

    def unpack_for_start(self) -> None:
        """Do now what the target's start would do while the node is down."""
        runtime.stage(self._installed, self._target)
        self.archives.read_older()
        if self.archives.image_names and images.containerd_runs():
            images.unpack_successors(self._installed, self.archives.image_names)

    def superseded(self) -> list[Path]:
        """The live image archives that the target has its own of."""
        archives = facts.archives(self._installed)
        current = [path for path in archives if f".{self._target.tag}." in path.name]
        renewed = {artifacts.image_set_of(path.name) for path in current}
        older = [path for path in archives if path not in current and not self._is_newer(path.name)]
        return [path for path in older if artifacts.image_set_of(path.name) in renewed]

    def _is_newer(self, name: str) -> bool:
        named = Version.find(name)
        return named is not None and named > self._target

    def tidy(self, origin: Version) -> None:
        """Keep what the hops since `origin` have replaced, its image archives included, and nothing older."""
        before = previous.last_before(self._installed, self._target)
        previous.discard_drafts(self._installed)
        # If a boot or the user started the target, no swap has done this.
        self.archives.put_in_place()
        kept = self._installed.store / (before.tag if before else "previous")
        for path in self.superseded():
            aside = kept / "replaced" / path.relative_to("/")
            aside.parent.mkdir(parents=True, exist_ok=True)
            aside.unlink(missing_ok=True)
            shutil.move(str(path), aside)
        for folder in set(self._installed.store.iterdir()) - {self._installed.store / backup.FOLDER}:
            release = Version.find(folder.name)
            was_replaced = release and origin <= release < self._target and (folder / "replaced").exists()
            if not self._is_newer(folder.name):
                shutil.rmtree(folder / "staged" if was_replaced or folder == kept else folder, ignore_errors=True)
        staged_archives.hand_back(self._installed)


def channels(installed: Installation) -> dict[str, str]:
    """The newest release that is staged for each."""
    records = [formats.load(system.text_of(path), str(path)) for path in installed.store.glob(f"*/staged/{CHANNEL}")]
    return {each["channel"]: each["release"] for each in sorted(records, key=lambda x: Version.parse(x["release"]))}


def read_only(installed: Installation) -> list[str]:
    folders = [installed.program.parent, installed.data]
    folders += [] if installed.distribution.is_one_program else [installed.unit_file.parent]
    return [str(folder) for folder in folders if not os.access(folder, os.W_OK)]


def require_writable(installed: Installation) -> None:
    refuse(host_checks.not_writable(installed.node_name, folder) for folder in read_only(installed))
