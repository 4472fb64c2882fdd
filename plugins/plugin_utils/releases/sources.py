"""Gets a release's files onto the controller, from a folder or a mirror, and verifies them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import urllib.error
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import IO
from urllib.parse import quote

from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.releases import artifacts, rpms
from ...module_utils.rules.releases.artifacts import REFETCH
from ...module_utils.rules.releases.versions import Version
from . import folders, web
from .web import without_password

ATTEMPTS = 3
RESAVE = f"if it was saved as UTF-16, save it as UTF-8. Otherwise {REFETCH}"
MEBIBYTE, LARGEST_FILE, LARGEST_LIST = 1 << 20, 16 << 30, 1 << 20
# Each file's path on the controller, and its SHA-256.
Release = dict[str, list[str]]


def places_of(location: str, target: Version) -> tuple[list[str], str]:
    """The release's own folders or URLs, in the order in which they are tried, and the one that holds them."""
    if location and not web.is_url(location):
        return folders.subfolders(location, target), str(folders.base_of(location))
    escaped = quote(str(target))
    base = (location or target.distribution.releases).rstrip("/").replace(str(target), escaped)
    return [f"{base}/{escaped}"], base


def open_file(
    place: str, name: str, authority: str | None, method: str = "GET", headers: Mapping[str, str] | None = None
) -> IO[bytes] | None:
    """Nothing, if it is not there."""
    if not web.is_url(place):
        return Path(place, name).open("rb") if Path(place, name).is_file() else None
    try:
        return web.request(f"{place}/{name}", authority, method, headers)
    except urllib.error.HTTPError as error:
        # Object stores answer 403 for a file that is not there.
        if error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
            return None
        raise


def has_files(location: str, release: Version, architecture: str, authority: str) -> bool:
    """In a folder or under a URL of the release's own name."""
    for place in places_of(location, release)[0]:
        if found := open_file(place, artifacts.checksum_list(architecture), web.authority_file(authority), "HEAD"):
            found.close()
            return True
    return False


class Source:
    """Files lie under LOCATION/VERSION/, as upstream has them, or else `directly` under LOCATION."""

    def __init__(
        self,
        location: str,
        target: Version,
        downloads: Path,
        progress: Callable[[str, str], None],
        authority: str = "",
        *,
        directly: bool = True,
    ) -> None:
        self._target, self._downloads, self._progress = target, downloads, progress
        self._remote, self._authority = not location or web.is_url(location), web.authority_file(authority)
        own, base = places_of(location, target)
        self._places = [*own, base] if location and directly else own
        self.sizes: dict[str, int] = {}
        self._shown = without_password(base if location else own[0])

    def _open(self, place: str, name: str, method: str = "GET") -> IO[bytes] | None:
        return open_file(place, name, self._authority, method)

    def _needed(self, hosts: Collection[Host]) -> str:
        names = dict.fromkeys(name for host in hosts for name in host.files_of(self._target))
        return f"Of {self._target}, the hosts need {', '.join(names)}."

    def _checksums(self, architecture: str, hosts: Collection[Host]) -> tuple[str, dict[str, str]]:
        name = artifacts.checksum_list(architecture)
        for place in self._places:
            file = self._open(place, name)
            if file:
                with file:
                    sums = artifacts.read_checksums(b"".join(self._blocks(file, name)))
                # It takes no room on the hosts.
                self.sizes.pop(name, None)
                if not sums:
                    problem = f"{name} in {without_password(place)} holds no SHA-256 sum that can be read as UTF-8."
                    raise Failure(Finding("artifact-corrupt", name, problem, RESAVE))
                return place, sums
        lists = artifacts.checksum_list("*")
        for place in [] if self._remote else self._places:
            if others := sorted(path.name for path in Path(place).glob(lists)):
                problem = f"{place} holds {', '.join(others)} but not {name}: it lacks the hosts' architecture."
                remedy = f"add the files for {architecture}."
                raise Failure(Finding("artifact-wrong-architecture", name, problem, remedy))
        problem = f"{self._shown} has no {name} for {self._target}. {self._needed(hosts)}"
        raise Failure(Finding("artifact-missing", name, problem, "check evenkeel_version and evenkeel_artifacts."))

    def _blocks(self, file: IO[bytes], name: str) -> Iterator[bytes]:
        size, largest = 0, LARGEST_LIST if name.endswith(".txt") else LARGEST_FILE
        announced = (getattr(file, "length", 0) or 0) if self._remote else os.fstat(file.fileno()).st_size
        for block in iter(lambda: file.read(MEBIBYTE), b""):
            size = self.sizes[name] = size + len(block)
            if max(size, announced) > largest:
                problem = f"{name} is larger than {largest // MEBIBYTE:,} MiB, which no such file of a release is."
                raise Failure(Finding("artifact-corrupt", name, problem, REFETCH))
            self._progress(f"{'downloading' if self._remote else 'checking'} {name}", f"{size // MEBIBYTE} MiB")
            yield block
        if getattr(file, "length", 0):
            raise OSError("the download broke off")

    def _take_once(self, place: str, name: str) -> list[str] | None:
        file = self._open(place, name)
        if file is None:
            return None
        path, digest = self._downloads / name if self._remote else Path(place, name), hashlib.sha256()
        with file, contextlib.ExitStack() as stack:
            if self._remote:
                self._downloads.mkdir(parents=True, exist_ok=True)
            copy = stack.enter_context(path.open("wb")) if self._remote else None
            for block in self._blocks(file, name):
                digest.update(block)
                if copy:
                    copy.write(block)
        return [str(path), digest.hexdigest()]

    def _take(self, place: str, name: str, wanted: str | None) -> Release:
        """Nothing, if it is not there."""
        for __ in range(ATTEMPTS - 1):
            with contextlib.suppress(*web.ERRORS):
                taken = self._take_once(place, name)
                break
        else:
            taken = self._take_once(place, name)
        if taken and wanted not in (None, taken[1]):
            problem = f"{name} is corrupt: its SHA-256 is {taken[1]}, and the checksum list says {wanted}."
            raise Failure(Finding("artifact-corrupt", name, problem, REFETCH))
        return {name: taken} if taken else {}

    def _size_of(self, place: str, name: str, wanted: str) -> Release:
        found = self._open(place, name, "HEAD")
        if found is None:
            return {}
        self.sizes[name] = int(found.headers.get("Content-Length") or 0)  # type: ignore[attr-defined]
        found.close()
        return {name: ["", wanted]}

    def _one_of(self, place: str, sums: dict[str, str], choices: list[str], *, only_sizes: bool = False) -> Release:
        for name in filter(sums.__contains__, choices):
            if found := (self._size_of if only_sizes and self._remote else self._take)(place, name, sums[name]):
                return found
        listed = "" if set(choices) & set(sums) else " in its checksum list"
        problem = f"{without_password(place)} has no {' or '.join(choices)}{listed}."
        if artifacts.image_set_of(choices[0]) == artifacts.NGINX_SET:
            problem += " The cluster uses ingress-nginx, whose images are not in the core archive from v1.36 on."
        raise Failure(Finding("artifact-missing", choices[0], problem, f"add it from the release {self._target}."))

    def _program(self, place: str, sums: dict[str, str], architecture: str) -> Release:
        name = self._target.distribution.programs[architecture]
        taken = self._one_of(place, sums, [name])
        with folders.program_in(Path(taken[name][0]), self._target.distribution) as program:
            found = artifacts.architecture_of(program.read(64))
        if found not in ("", architecture):
            problem = f"The binary in {name} is built for {found}, and the hosts' architecture is {architecture}."
            raise Failure(Finding("artifact-wrong-architecture", name, problem, REFETCH))
        return taken

    def _packages(self, installed: tuple[str, ...]) -> Release:
        """No list has the checksums of RPMs: rpm checks their own. Without any here, a host asks its repositories."""
        places = [] if self._remote else self._places
        folders_of = {path.name: place for place in places for path in Path(place).glob("*.rpm")}
        chosen = rpms.choose(folders_of, installed, self._target)
        for name in rpms.lacking(folders_of, installed, self._target):
            problem = f"{self._shown} has RPMs of {self._target}, but not {name}."
            raise Failure(Finding("artifact-missing", name, problem, "add it."))
        return {name: self._take(folders_of[name], name, None)[name] for name in chosen}

    def _image_list(self, sums: dict[str, str], architecture: str) -> Release:
        """It only lets a node pull early, so it may be absent. K3s does not list its checksum."""
        name = artifacts.image_list(architecture, self._target)
        taken: Release = {}
        with contextlib.suppress(*web.ERRORS):
            taken = next(filter(None, (self._take(place, name, sums.get(name)) for place in self._places)), {})
        try:
            if taken:
                Path(taken[name][0]).read_text(encoding="utf-8")
        except UnicodeDecodeError:
            raise Failure(Finding("artifact-corrupt", name, f"{name} is not UTF-8 text.", RESAVE)) from None
        return taken

    def _parts(
        self, architecture: str, hosts: Collection[Host], *, only_sizes: bool
    ) -> Iterator[Callable[[], Release]]:
        image_sets = sorted({each for host in hosts for each in host.image_sets})
        needs_program = any(not host.packages for host in hosts)
        sums: dict[str, str] = {}
        if image_sets or needs_program:
            place, sums = self._checksums(architecture, hosts)
            if needs_program:
                yield partial(self._program, place, sums, architecture)
            for each in image_sets:
                choices = artifacts.archive_choices(each, architecture, self._target)
                yield partial(self._one_of, place, sums, choices, only_sizes=only_sizes)
        yield from (partial(self._packages, each) for each in sorted({tuple(x.packages) for x in hosts if x.packages}))
        if any(host.pulls_images for host in hosts):
            yield partial(self._image_list, sums, architecture)

    def obtain(self, architecture: str, hosts: Collection[Host], *, only_sizes: bool = False) -> Release:
        """With `only_sizes`, a mirror is only asked whether it has the image archives, and how large they are."""
        files, findings, self.sizes = {}, [], {}
        if not self._remote and not Path(self._shown).is_dir():
            problem = f"{self._shown} is not a folder on the controller. {self._needed(hosts)}"
            raise Failure(Finding("artifact-missing", self._shown, problem, "check evenkeel_artifacts."))
        if architecture not in self._target.distribution.programs:
            problem = f"{self._target.distribution.title} has no release for the architecture {architecture}."
            raise Failure(Finding("artifact-wrong-architecture", architecture, problem))
        try:
            for part in self._parts(architecture, hosts, only_sizes=only_sizes):
                try:
                    files.update(part())
                except Failure as failure:
                    findings += failure.findings
        except web.ERRORS as error:
            offline = "without a route to it, put the release's files in a folder and name that in evenkeel_artifacts."
            reason, remedy = web.explain(error, offline if self._remote else "")
            findings.append(
                Finding("artifact-unreachable", self._shown, f"Cannot read from {self._shown}: {reason}.", remedy)
            )
        if findings:
            raise Failure(*findings)
        return files
