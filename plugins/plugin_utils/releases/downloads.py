"""Fills a folder with a release's files. A download that breaks off goes on where it was."""

from __future__ import annotations

import os
import urllib.error
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import IO

from ...module_utils.host.system import sha256
from ...module_utils.rules import quantities
from ...module_utils.rules.findings import RERUN, Failure, Finding
from ...module_utils.rules.releases import artifacts
from ...module_utils.rules.releases.versions import Version
from . import sources, web
from .sources import ATTEMPTS, LARGEST_FILE, LARGEST_LIST, MEBIBYTE

FETCHED, PRESENT, ABSENT, DUE = "fetched", "is there already", "is not published", "would be fetched"


class _BrokenOff(Exception):
    """The network's fault, and not the disk's. Both raise OSError."""


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _blocks(answer: IO[bytes]) -> Iterator[bytes]:
    try:
        yield from iter(lambda: answer.read(MEBIBYTE), b"")
    except web.ERRORS as error:
        raise _BrokenOff(error) from None
    if getattr(answer, "length", 0):
        raise _BrokenOff(OSError("the download broke off"))


@dataclass(frozen=True)
class Download:
    """`place` is the release's URL or folder at the source, and `folder` is where its files are to be."""

    release: Version
    place: str
    folder: Path
    authority: str | None
    progress: Callable[[str, str], None]
    check_mode: bool = False

    def _open(self, name: str, offset: int = 0, method: str = "GET") -> IO[bytes] | None:
        headers = {"Range": f"bytes={offset}-"} if offset else None
        try:
            return sources.open_file(self.place, name, self.authority, method, headers)
        except urllib.error.HTTPError as error:
            if offset and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return self._open(name)
            raise _BrokenOff(error) from None
        except web.ERRORS as error:
            raise _BrokenOff(error) from None

    def _append(self, name: str, part: Path) -> bool:
        """Return whether the source has the file."""
        answer = self._open(name, _size(part))
        if answer is None:
            return False
        # A server may ignore the range, and send the whole file.
        goes_on = getattr(answer, "status", None) == HTTPStatus.PARTIAL_CONTENT
        with answer, part.open("ab" if goes_on else "wb") as file:
            whole = file.tell() + (getattr(answer, "length", 0) or 0)
            for block in _blocks(answer):
                file.write(block)
                if max(file.tell(), whole) > (LARGEST_LIST if name.endswith(".txt") else LARGEST_FILE):
                    part.unlink()
                    raise self._corrupt(name, "it is larger than any such file of a release")
                total = f" of {quantities.show(whole)}" if whole else ""
                self.progress(f"downloading {name}", f"{quantities.show(file.tell())}{total}")
            file.flush()
            os.fsync(file.fileno())
        return True

    def _complete(self, name: str, part: Path) -> bool:
        """An attempt counts only if it gets no further than the ones before."""
        furthest, failures = _size(part), 0
        while True:
            try:
                return self._append(name, part)
            except _BrokenOff as broken:
                failures = 0 if _size(part) > furthest else failures + 1
                furthest = max(furthest, _size(part))
                if failures >= ATTEMPTS:
                    raise self._unreachable(name, broken) from None

    def _unreachable(self, name: str, broken: _BrokenOff) -> Failure:
        shown = web.without_password(self.place)
        reason, remedy = web.explain(broken.args[0], f"{RERUN}: it goes on where it stopped.")
        return Failure(Finding("artifact-unreachable", name, f"Cannot get {name} from {shown}: {reason}.", remedy))

    def _corrupt(self, name: str, why: str) -> Failure:
        problem = f"{name} of {self.release} is corrupt at {web.without_password(self.place)}: {why}."
        return Failure(Finding("artifact-corrupt", name, problem, "fix it there, or take another source."))

    def read_list(self, name: str) -> bytes | None:
        """A list has no checksum to tell a stale or partial copy by, and is small. So it is always fetched whole."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                answer, content = self._open(name), b""
                if answer is None:
                    return None
                with answer:
                    for block in _blocks(answer):
                        content += block
                        if len(content) > LARGEST_LIST:
                            raise self._corrupt(name, "it is larger than any such file of a release")
            except _BrokenOff as broken:
                if attempt == ATTEMPTS:
                    raise self._unreachable(name, broken) from None
            else:
                break
        return content

    def keep_list(self, name: str, content: bytes) -> str:
        path, part = self.folder / name, self.folder / f".{name}.part"
        if path.is_file() and path.read_bytes() == content:
            return PRESENT
        if self.check_mode:
            return DUE
        self.folder.mkdir(parents=True, exist_ok=True)
        part.write_bytes(content)
        part.replace(path)
        return FETCHED

    def _take(self, name: str, wanted: str) -> str:
        path, part = self.folder / name, self.folder / f".{name}.part"
        if self.check_mode:
            try:
                return DUE if self._open(name, method="HEAD") else ABSENT
            except _BrokenOff as broken:
                raise self._unreachable(name, broken) from None
        if part.exists() and sha256(part) == wanted:
            part.replace(path)
            return FETCHED
        # What an earlier run left may be of another file. Then the second attempt begins anew.
        for __ in range(2):
            if not self._complete(name, part):
                return ABSENT
            self.progress(f"checking {name}", "")
            found = sha256(part)
            if found == wanted:
                part.replace(path)
                return FETCHED
            part.unlink()
        raise self._corrupt(name, f"its SHA-256 is {found}, and the checksum list says {wanted}")

    def one_of(self, choices: Sequence[str], sums: dict[str, str]) -> tuple[str, str]:
        """The name that was taken, and what became of it."""
        listed = [name for name in choices if name in sums]
        for name in listed:
            self.progress(f"checking {name}", "")
            if (self.folder / name).is_file() and sha256(self.folder / name) == sums[name]:
                return name, PRESENT
        for name in listed:
            if (outcome := self._take(name, sums[name])) != ABSENT:
                return name, outcome
        problem = f"{web.without_password(self.place)} has no {' or '.join(choices)}."
        raise Failure(Finding("artifact-missing", choices[0], problem, "check the image sets and the source."))

    def files(self, names: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Get each file, and tell its name and what became of it. Each follows its architecture's checksum list."""
        sums: dict[str, str] = {}
        for name in names:
            if not name.endswith(".txt") or name in sums:
                yield self.one_of(artifacts.alternatives(name, self.release), sums)
                continue
            content = self.read_list(name)
            if artifacts.is_checksum_list(name):
                sums.update(self._sums(name, content))
            yield name, ABSENT if content is None else self.keep_list(name, content)

    def _sums(self, name: str, content: bytes | None) -> dict[str, str]:
        if content is None:
            problem = f"{web.without_password(self.place)} has no {name}, so it does not have {self.release}."
            raise Failure(
                Finding("artifact-missing", name, problem, "check the release, its architecture and the source.")
            )
        if sums := artifacts.read_checksums(content):
            return sums
        raise self._corrupt(name, "it holds no SHA-256 sum")
