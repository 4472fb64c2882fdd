"""Replaces the installed files with the staged ones, each by a rename, or has the package manager do so."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..rules.releases.versions import Version
from . import drafts, packages, previous, runtime, system
from .installation import DEFAULT_PREFIX, Installation
from .staging import Staging


class Swap:
    def __init__(self, installed: Installation, target: Version) -> None:
        self._installed, self._target = installed, target
        staged = Staging(installed, target)
        unpacked, self._packages = staged.unpacked, staged.packages
        self._program = unpacked / "bin" / target.distribution.name
        sources = sorted(filter(Path.is_file, unpacked.rglob("*")), key=lambda path: path.name == "rke2")
        places = {source: installed.destination(source.relative_to(unpacked)) for source in sources}
        self._files = {new: old for new, old in places.items() if not (old.suffix == ".env" and old.exists())}

    def keep_old_files(self) -> None:
        replaced = packages.files() if self._packages.exists() else self._files.values()
        previous.keep(self._installed, replaced, self._target)

    def prepare(self) -> None:
        self.keep_old_files()
        runtime.put_in_place(self._installed, self._target)
        try:
            for source, destination in self._files.items():
                content = source.read_bytes()
                if source.suffix == ".service" or source.name == "rke2-uninstall.sh":
                    content = content.replace(bytes(DEFAULT_PREFIX), bytes(self._installed.prefix))
                drafts.write(destination, drafts.NEW, content, source.stat().st_mode & 0o777)
        except OSError:
            drafts.discard(self._files.values())
            raise

    def unpack(self) -> None:
        """The last step before the service stops."""
        if self._target.distribution.is_one_program:
            runtime.unpack_k3s(self._installed, self._program)

    def install(self) -> None:
        if self._packages.exists():
            packages.install(self._installed, self._target, self._packages)
        unlabelled = [path for path in self._files.values() if not path.exists()]
        drafts.install(self._files.values(), drafts.NEW)
        if unlabelled:
            system.attempt(["restorecon", "-i", *unlabelled])

    def set_old_archives_aside(self) -> None:
        """A start imports every archive before the kubelet runs."""
        before = previous.last_before(self._installed, self._target)
        if before is None:
            return
        for path in Staging(self._installed, self._target).superseded():
            aside = previous.place(self._installed, before, path)
            # Across filesystems it is left for the end of the run: a copy is slow, and may be cut off.
            with contextlib.suppress(OSError):
                aside.parent.mkdir(parents=True, exist_ok=True)
                # A rename onto another link of the same file would do nothing.
                aside.unlink(missing_ok=True)
                path.rename(aside)
