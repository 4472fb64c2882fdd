"""Imports a release's image archives once, at staging, and keeps them from the service until the host runs it.

The service imports whatever is in agent/images: when it appears, and at every start. So an archive waits in
DATA/evenkeel/TAG/staged until the swap. images.json in that folder says what each archive holds.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from dataclasses import asdict
from pathlib import Path

from ..rules import formats
from ..rules.findings import Failure, Finding
from ..rules.releases import artifacts, image_imports
from ..rules.releases.distributions import RKE2
from ..rules.releases.image_imports import Archive
from ..rules.releases.versions import Version
from . import archive_files, facts, image_cache, image_pins, images, journal, system
from .installation import Installation

RECORD = "images.json"
# The service takes up a new file at once, but only under a name that it knows.
DRAFT = ".evenkeel-draft"


def _read(record: Path) -> list[Archive]:
    stored = journal.read(record)
    return [] if stored is None else [Archive(**each) for each in stored["archives"]]


def _describe(path: Path, file: Path, names: list[str]) -> Archive:
    found = file.stat()
    return Archive(str(path), found.st_size, int(found.st_mtime), names, "" if file == path else str(file))


def _is_at(archive: Archive, place: str) -> bool:
    """Whether the file there is the one that was read."""
    found = Path(place).stat() if Path(place).is_file() else None
    return found is not None and (found.st_size, int(found.st_mtime)) == (archive.size, archive.mtime)


def _known(installed: Installation) -> list[Archive]:
    return [archive for record in installed.store.glob(f"*/staged/{RECORD}") for archive in _read(record)]


def _waits(archive: Archive) -> bool:
    return _is_at(archive, archive.source) and not _is_at(archive, archive.path)


def _put_in_place(source: Path, path: Path) -> None:
    draft = path.with_name(DRAFT)
    draft.unlink(missing_ok=True)
    try:
        os.link(source, draft)
    except OSError:
        shutil.copy2(source, draft)
    draft.replace(path)
    system.sync(path.parent)


def _can_link(installed: Installation, source: Path) -> bool:
    draft = installed.images / DRAFT
    draft.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        os.link(source, draft)
        draft.unlink()
        return True
    return False


def _shares_images(installed: Installation) -> bool:
    """The embedded registry offers other nodes only what the service has imported itself."""
    mirrors = installed.data.glob("agent/etc/containerd/certs.d/*/hosts.toml")
    return any("agent/server-ca.crt" in system.text_of(path) for path in mirrors)


class StagedArchives:
    def __init__(self, installed: Installation, target: Version) -> None:
        self._installed, self._target = installed, target
        self._record = installed.store / target.tag / "staged" / RECORD

    def _note(self, archive: Archive) -> None:
        kept = [each for each in _read(self._record) if each.path != archive.path]
        system.replace(self._record, formats.dump({"archives": [asdict(x) for x in (*kept, archive)]}).encode())

    def _import(self, source: Path) -> list[str]:
        names, runtime = images.load(self._installed, source), f"/rke2-runtime:{self._target.tag}"
        is_complete = artifacts.image_set_of(source.name) in RKE2.complete_sets
        if is_complete and not any(name.endswith(runtime) for name in names):
            problem = f"{source.name} belongs to another release: it lacks the image rancher{runtime}."
            raise Failure(Finding("artifact-wrong-version", source.name, problem, artifacts.REFETCH))
        images.add_further_names(self._installed, names)
        image_pins.hold(self._installed, names)
        return names

    def add(self, source: Path) -> bool:
        """Return whether there was work to do."""
        path = self._installed.images / artifacts.versioned(source.name, self._target)
        known = next((x for x in _read(self._record) if x.source == str(source) and _is_at(x, x.source)), None)
        runs = images.containerd_runs()
        if known and (not runs or image_pins.hold(self._installed, known.images) == set(known.images)):
            return False
        # Some releases never find a time in their cache that has a fraction of a second.
        os.utime(source, (int(source.stat().st_mtime),) * 2)
        # On a node that we left stopped, the service imports the archive when it starts.
        self._note(_describe(path, source, self._import(source) if runs else []))
        # A copy to another disk is too slow for the time when the node is down.
        if not runs or _shares_images(self._installed) or not _can_link(self._installed, source):
            _put_in_place(source, path)
        return True

    @property
    def image_names(self) -> list[str]:
        return [name for archive in _read(self._record) if archive.source for name in archive.images]

    def read_older(self) -> None:
        """Learn what upstream's archives in agent/images hold, so that the target's start can skip them too."""
        known = {each.path for each in _known(self._installed) if _is_at(each, each.path)}
        for path in facts.archives(self._installed) if image_imports.has_cache(self._target) else ():
            if str(path) not in known:
                with contextlib.suppress(*archive_files.UNREADABLE), path.open("rb") as file:
                    self._note(_describe(path, path, archive_files.image_names(archive_files.blocks(file, path.name))))

    def put_in_place(self) -> None:
        for archive in filter(_waits, _read(self._record)):
            _put_in_place(Path(archive.source), Path(archive.path))

    def hold_for_start(self, *, with_older: bool) -> list[Archive]:
        """Return the archives that the target's start may skip. Their images stay pinned through it."""
        if not image_imports.has_cache(self._target) or _shares_images(self._installed) or not images.containerd_runs():
            return []
        known, archives = _known(self._installed), [x for x in _read(self._record) if _is_at(x, x.source)]
        if with_older:
            archives += [each for each in known if _is_at(each, each.path)]
        try:
            # The service adds the user's own archives to the cache, and would skip those too if it had to start twice.
            users = image_pins.of_service(self._installed) - {name for each in known for name in each.images}
            held = image_pins.hold(self._installed, users.union(*(each.images for each in archives)))
        except (Failure, OSError):
            return []
        return [each for each in archives if each.images and held.issuperset(each.images)]


def put_hops_in_place(installed: Installation, after: Version, up_to: Version) -> None:
    """An agent that sits a hop out still runs that hop's add-ons, and does so again after a rollback to it."""
    for release in filter(None, (Version.find(folder.name) for folder in installed.store.glob("v*"))):
        if after < release <= up_to:
            StagedArchives(installed, release).put_in_place()


def hand_back(installed: Installation) -> None:
    """Leave the service's later starts as they would be without us. The images of an archive that waits stay held."""
    image_cache.remove(installed)
    waiting = {name for archive in filter(_waits, _known(installed)) for name in archive.images}
    # The images stay pinned meanwhile, and the next call tries again.
    with contextlib.suppress(Failure, OSError):
        image_pins.hand_back(installed, keep=waiting)
