"""Keeps the release that an upgrade replaces, in DATA/evenkeel/TAG/replaced under the original paths."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Iterable

from ..rules.findings import Finding
from ..rules.releases.versions import Version
from . import charts, drafts, facts, image_cache, journal, packages, system
from .installation import Installation, version_of


def place(installed: Installation, release: Version, path: Path) -> Path:
    return installed.store / release.tag / "replaced" / path.relative_to("/")


def releases(installed: Installation) -> list[str]:
    """Those whose kept binary runs."""
    programs = (folder / installed.program.relative_to("/") for folder in installed.store.glob("*/replaced"))
    return sorted(filter(None, map(version_of, programs)))


def last_before(installed: Installation, target: Version) -> Version | None:
    """The release that the target replaced. No journal names it if a boot or the user made the restart."""
    restart = journal.last_restart()
    named = Version.find(restart.previous) if restart and restart.target == str(target) else None
    older = [release for release in map(Version.parse, releases(installed)) if release < target]
    return named if named and named < target else max(older, default=None)


def keep(installed: Installation, paths: Iterable[Path], target: Version) -> None:
    """`paths` are the files that a swap replaces. The binary is replaced last, so it tells whose they are."""
    live = Path(f"/proc/{system.unit(installed.unit)['MainPID']}/exe")
    # Of a release that was swapped away by hand, only the running binary is left. K3s's is not the installed one.
    programs = [(installed.program, list(paths)), (live, [])]
    is_same = installed.distribution.is_one_program or live.resolve() == installed.program.resolve()
    for program, files in programs[:1] if is_same else programs:
        release = Version.find(version_of(program))
        if release is None or release == target:
            continue
        for path, source in [*zip(files, files), (installed.program, program)]:
            if source.is_file() and not place(installed, release, path).exists():
                system.copy(source, place(installed, release, path))
        # The unpacked runtime image. A newer RKE2 deletes it, and a registry may have dropped the image.
        for folder in installed.data.glob(f"data/{release.tag}-*"):
            system.link_tree(folder, place(installed, release, folder))


def _kept_files(installed: Installation, release: Version) -> dict[Path, Path]:
    """By its original path, each but those of the runtime. The binary comes last."""
    root, runtimes = place(installed, release, Path("/")), place(installed, release, installed.data / "data")
    files = [path for path in root.rglob("*") if path.is_file() and runtimes not in path.parents]
    pairs = [("/" / path.relative_to(root), path) for path in files if not path.name.startswith(".")]
    return dict(sorted(pairs, key=lambda pair: pair[0] == installed.program))


def _is_archive(installed: Installation, path: Path) -> bool:
    return installed.images in path.parents


def prepare(installed: Installation, release: Version) -> None:
    """Do all of `install` that takes space."""
    for folder in place(installed, release, installed.data / "data").glob(f"{release.tag}-*"):
        system.link_tree(folder, installed.data / "data" / folder.name)
    for original, kept in _kept_files(installed, release).items():
        if not _is_archive(installed, original):
            drafts.copy(kept, original, drafts.OLD)


def _drop_newer_charts(installed: Installation, release: Version) -> None:
    """RKE2 copies its charts into server/manifests before etcd starts, and the old release would deploy them all."""
    own = {path.name for path in installed.data.glob(f"data/{release.tag}-*/charts/*.yaml")}
    for path in installed.data.glob("data/*/charts/*.yaml"):
        other = Version.find(path.parent.parent.name)
        if own and path.name not in own and other and other > release:
            (installed.data / "server/manifests" / path.name).unlink(missing_ok=True)


def _restore_archives(installed: Installation, release: Version) -> None:
    """After several hops, the archives of them all lie with the release that was replaced last."""
    for kept in filter(None, (Version.find(folder.name) for folder in installed.store.glob("v*"))):
        for original, path in _kept_files(installed, kept).items() if kept >= release else ():
            if _is_archive(installed, original):
                shutil.move(str(path), original)


def install(installed: Installation, release: Version) -> list[Finding]:
    # Again, as a newer release deletes the old runtime at each of its starts.
    prepare(installed, release)
    image_cache.remove(installed)
    _restore_archives(installed, release)
    files = _kept_files(installed, release)
    drafts.install(files, drafts.OLD)
    drafts.discard(files)
    _drop_newer_charts(installed, release)
    return packages.revert(installed, release)


def discard_drafts(installed: Installation) -> None:
    for release in filter(None, (Version.find(folder.name) for folder in installed.store.glob("v*"))):
        drafts.discard(_kept_files(installed, release))


def drop_newer(installed: Installation, release: Version) -> None:
    """After a rollback: the archives that staging added, and the manifests that a newer K3s has written."""
    for path in facts.archives(installed):
        named = Version.find(path.name)
        if named and named > release and f".{named.tag}." in path.name:
            path.unlink()
    for folder in installed.store.glob("*/staged"):
        shutil.rmtree(folder)
    if installed.distribution.is_one_program:
        charts.drop_packaged(installed)
