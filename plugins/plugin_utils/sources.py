"""Gets a release's files onto the controller, from a folder or a mirror, and verifies them."""

from __future__ import annotations

import hashlib
import http.client
import re
import tarfile
import urllib.error
import zlib
from collections.abc import Callable, Collection, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import IO
from urllib.parse import quote

from ansible.module_utils import urls

from ..module_utils.rules import artifacts
from ..module_utils.rules.findings import Failure, Finding
from ..module_utils.rules.hosts import Host
from ..module_utils.rules.versions import Version

STALL_SECONDS = 60
ATTEMPTS = 3
MEBIBYTE = 1 << 20
NETWORK_ERRORS = (OSError, ValueError, http.client.HTTPException, urls.ConnectionError)
REFETCH = "fetch the release's files again."


def without_password(location: str) -> str:
    return re.sub(r"(?<=://).*@", "", location)


class Source:
    """Files lie under LOCATION/VERSION/, as upstream has them, or directly under LOCATION."""

    def __init__(self, location: str, target: Version, downloads: Path, progress: Callable[[str, str], None]) -> None:
        self._target, self._downloads, self._progress = target, downloads, progress
        self._remote = not location or location.lower().startswith(("http://", "https://"))
        escaped = quote(str(target))
        if self._remote:
            base = (location or artifacts.UPSTREAM).rstrip("/").replace(str(target), escaped)
            self._places = [f"{base}/{escaped}", base] if location else [f"{base}/{escaped}"]
        else:
            base = str(Path(re.sub("^file://", "", location)).expanduser().absolute())
            self._places = [*(f"{base}/{name}" for name in (target, target.tag, escaped)), base]
        self.sizes: dict[str, int] = {}
        self._shown = without_password(self._places[-1])

    def _open(self, place: str, name: str, method: str = "GET") -> IO[bytes] | None:
        if not self._remote:
            return Path(place, name).open("rb") if Path(place, name).is_file() else None
        try:
            answer: IO[bytes] = urls.open_url(
                f"{place}/{name}", method=method, timeout=STALL_SECONDS, decompress=False, force_basic_auth="@" in place
            )
        except urllib.error.HTTPError as error:
            # Object stores answer 403 for a file that is not there.
            if error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                return None
            raise
        return answer

    def _checksums(self, architecture: str) -> tuple[str, dict[str, str]]:
        # A "/" in a password would make the user name pass for the host, and the error would quote the rest.
        if self._remote and re.match(r"\w+://[^/@]*:[^@]*[/?#][^@]*@", self._places[0]):
            raise ValueError("the URL is ambiguous; percent-encode its password, and any other @")
        name = artifacts.checksum_list(architecture)
        for place in self._places:
            file = self._open(place, name)
            if file:
                with file:
                    return place, artifacts.read_checksums(file.read(MEBIBYTE))
        others = [] if self._remote else [path.name for path in Path(self._shown).glob(artifacts.checksum_list("*"))]
        if others:
            problem = f"{self._shown} holds {', '.join(others)} but not {name}: it lacks the hosts' architecture."
            raise Failure(Finding("artifact-wrong-architecture", name, problem, f"add the files for {architecture}."))
        problem = f"{self._shown} has no {name} for {self._target}."
        if not self._remote and not Path(self._shown).is_dir():
            problem = f"{self._shown} is not a folder on the controller."
        raise Failure(Finding("artifact-missing", name, problem, "check evenkeel_version and evenkeel_artifacts."))

    def _blocks(self, file: IO[bytes], name: str) -> Iterator[bytes]:
        size = 0
        for block in iter(lambda: file.read(MEBIBYTE), b""):
            size = self.sizes[name] = size + len(block)
            self._progress(f"{'downloading' if self._remote else 'checking'} {name}", f"{size // MEBIBYTE} MiB")
            yield block
        if getattr(file, "length", 0):
            raise OSError("the download broke off")

    def _take(self, place: str, name: str, wanted: str) -> Path | None:
        file = self._open(place, name)
        if file is None:
            return None
        path, digest = Path(place, name), hashlib.sha256()
        with file:
            if self._remote:
                self._downloads.mkdir(parents=True, exist_ok=True)
                path = self._downloads / name
                with path.open("wb") as copy:
                    for block in self._blocks(file, name):
                        copy.write(block)
                        digest.update(block)
            else:
                for block in self._blocks(file, name):
                    digest.update(block)
        if digest.hexdigest() != wanted:
            problem = f"{name} is corrupt: its SHA-256 is {digest.hexdigest()}, and the checksum list says {wanted}."
            raise Failure(Finding("artifact-corrupt", name, problem, REFETCH))
        return path

    def _one_of(self, place: str, sums: dict[str, str], choices: list[str], *, glance: bool) -> tuple[str, str]:
        for name in filter(sums.__contains__, choices):
            if glance and self._remote:
                found = self._open(place, name, "HEAD")
                if found:
                    self.sizes[name] = int(found.headers.get("Content-Length") or 0)  # type: ignore[attr-defined]
                    found.close()
                    return name, ""
                continue
            path = _retrying(lambda: self._take(place, name, sums[name]))  # noqa: B023 (called at once)
            if path:
                return name, str(path)
        listed = "" if set(choices) & set(sums) else " in its checksum list"
        problem = f"{without_password(place)} has no {' or '.join(choices)}{listed}."
        raise Failure(Finding("artifact-missing", choices[0], problem, f"add it from the release {self._target}."))

    def obtain(self, architecture: str, hosts: Collection[Host], *, glance: bool = False) -> dict[str, list[str]]:
        """Return each file's path and SHA-256. A glance only asks a mirror whether it has the image archives."""
        files, findings = {}, []
        image_sets = {each for host in hosts for each in host.image_sets}
        wanted = [artifacts.archive_choices(each, architecture) for each in sorted(image_sets)]
        try:
            place, sums = self._checksums(architecture)
            for choices in [[artifacts.tarball(architecture)], *wanted]:
                try:
                    name, path = self._one_of(place, sums, choices, glance=glance and choices in wanted)
                    if choices not in wanted:
                        _check_tarball(Path(path), architecture)
                    files[name] = [path, sums[name]]
                except Failure as failure:
                    findings += failure.findings
            listing = artifacts.image_list(architecture)
            if any(host.pulls_images for host in hosts) and listing in sums:
                taken = _retrying(lambda: self._take(place, listing, sums[listing]))
                files.update({listing: [str(taken), sums[listing]]} if taken else {})
        except NETWORK_ERRORS as error:
            reason = getattr(error, "reason", error)
            problem = f"Cannot read from {self._shown}: {without_password(str(reason))}."
            remedy = "without a route to it, put the release's files in a folder and name that in evenkeel_artifacts."
            findings.append(Finding("artifact-unreachable", self._shown, problem, remedy if self._remote else ""))
        if findings:
            raise Failure(*findings)
        return files


def _retrying(take: Callable[[], Path | None]) -> Path | None:
    for _ in range(ATTEMPTS - 1):
        try:
            return take()
        except NETWORK_ERRORS:
            continue
    return take()


def _check_tarball(path: Path, architecture: str) -> None:
    try:
        with tarfile.open(path) as tarball:
            program = next(member for member in tarball if Path(member.name) == Path("bin/rke2") and member.isfile())
            found = artifacts.architecture_of(tarball.extractfile(program).read(64))  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError, zlib.error, OSError, StopIteration) as error:
        problem = f"{path.name} is not an RKE2 tarball with bin/rke2 in it."
        raise Failure(Finding("artifact-corrupt", path.name, problem, REFETCH)) from error
    if found not in ("", architecture):
        problem = f"The binary in {path.name} is built for {found}, and the hosts' architecture is {architecture}."
        raise Failure(Finding("artifact-wrong-architecture", path.name, problem, REFETCH))
