"""Which releases a folder on the controller holds, and where."""

from __future__ import annotations

import contextlib
import gzip
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO
from urllib.parse import quote

from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.releases import artifacts
from ...module_utils.rules.releases.distributions import Distribution
from ...module_utils.rules.releases.rpms import Package
from ...module_utils.rules.releases.versions import Version

DAMAGE = (tarfile.TarError, EOFError, zlib.error, OSError, ValueError, RecursionError)
LARGEST_HEADER, ALL_HEADERS, BLOCK = 8 << 10, 4 << 20, 1 << 20
# A binary also names the versions of its libraries, but only its own with a "+".
_STAMP = re.compile(rb"v1\.\d+\.\d+(?:-rc\d+)?\+(?:rke2r|k3s)\d")


def base_of(location: str) -> Path:
    return Path(re.sub("^file://", "", location)).expanduser().absolute()


def subfolders(location: str, target: Version) -> list[str]:
    return [f"{base_of(location)}/{name}" for name in (target, target.tag, quote(str(target)))]


class _Tarball(gzip.GzipFile):
    """tarfile reads a member's name and attributes whole, however long the header says that they are."""

    header_bytes_left: int | None = ALL_HEADERS

    def read(self, size: int | None = -1) -> bytes:
        if self.header_bytes_left is not None:
            if size is None or not 0 <= size <= min(LARGEST_HEADER, self.header_bytes_left):
                name = Path(self.name).name
                limits = f"{LARGEST_HEADER >> 10} KiB for one file, or {ALL_HEADERS >> 20} MiB for all"
                problem = f"The names and attributes in {name} take more than {limits}."
                raise Failure(Finding("artifact-corrupt", name, problem, artifacts.REFETCH))
            self.header_bytes_left -= size
        return super().read(size)


@contextlib.contextmanager
def program_in(path: Path, distribution: Distribution) -> Iterator[IO[bytes]]:
    """The binary that a release's main file is, or holds."""
    if distribution.is_one_program:
        with path.open("rb") as file:
            yield file
        return
    with contextlib.suppress(*DAMAGE), _Tarball(path) as stream, tarfile.open(fileobj=stream, mode="r:") as tarball:
        members = artifacts.plain_files(path.name, tarball)
        stream.header_bytes_left = None
        for member in members:
            if Path(member.name) == Path("bin/rke2"):
                yield tarball.extractfile(member)  # type: ignore[misc]
                return
    problem = f"{path.name} is not an RKE2 tarball with bin/rke2 in it."
    raise Failure(Finding("artifact-corrupt", path.name, problem, artifacts.REFETCH))


def _stamps(program: IO[bytes]) -> Iterator[bytes]:
    """A stamp may lie across two blocks."""
    tail = b""
    while block := program.read(BLOCK):
        yield from _STAMP.findall(tail + block)
        tail = block[-64:]


def _stamped(path: Path, distribution: Distribution) -> list[Version | None]:
    with program_in(path, distribution) as program:
        return [Version.find(stamp.decode()) for stamp in set(_stamps(program))]


def _lying_in(base: Path, distribution: Distribution) -> Iterator[Version | None]:
    for path in filter(Path.is_file, base.iterdir()):
        if package := Package.of(path.name):
            yield package.holds
        elif path.name in distribution.programs.values():
            yield from _stamped(path, distribution)


def _in_subfolders(base: Path, _distribution: Distribution) -> Iterator[Version | None]:
    for path in filter(Path.is_dir, base.iterdir()):
        with contextlib.suppress(ValueError):
            yield Version.parse(path.name)


def _listed(
    location: str, distribution: Distribution, read: Callable[[Path, Distribution], Iterator[Version | None]]
) -> set[Version]:
    try:
        return {each for each in read(base_of(location), distribution) if each and each.distribution == distribution}
    except OSError as error:
        problem = f"Cannot read the folder {base_of(location)} on the controller: {error.strerror}."
        raise Failure(Finding("artifact-missing", location, problem, "check evenkeel_artifacts.")) from None


def _is_absent(location: str) -> bool:
    """A folder that is yet to be filled holds nothing. Whoever needs a file from it says so."""
    return not base_of(location).exists()


def lying_in(location: str, distribution: Distribution) -> set[Version]:
    """Those whose files lie directly in the folder."""
    return set() if _is_absent(location) else _listed(location, distribution, _lying_in)


def at_hand(location: str, distribution: Distribution) -> set[Version]:
    return set() if _is_absent(location) else offered(location, distribution)


def offered(location: str, distribution: Distribution) -> set[Version]:
    """Those in subfolders of their name too. A mirror cannot be listed."""
    return _listed(location, distribution, _in_subfolders) | lying_in(location, distribution)
