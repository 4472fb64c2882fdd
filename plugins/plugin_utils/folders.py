"""Which releases a folder on the controller holds, and where."""

from __future__ import annotations

import contextlib
import re
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from ..module_utils.rules import artifacts
from ..module_utils.rules.distributions import Distribution
from ..module_utils.rules.findings import Failure, Finding
from ..module_utils.rules.rpms import Package
from ..module_utils.rules.versions import Version

DAMAGE = (tarfile.TarError, EOFError, zlib.error, OSError)
# A binary also names the versions of its libraries, but only its own with a "+".
_STAMP = re.compile(rb"v1\.\d+\.\d+(?:-rc\d+)?\+(?:rke2r|k3s)\d")


def base_of(location: str) -> Path:
    return Path(re.sub("^file://", "", location)).expanduser().absolute()


def places(location: str, target: Version) -> list[str]:
    base = base_of(location)
    return [*(f"{base}/{name}" for name in (target, target.tag, quote(str(target)))), str(base)]


def program_in(path: Path, distribution: Distribution, size: int = -1) -> bytes:
    """The binary that a release's main file is, or holds."""
    if distribution.is_one_program:
        with path.open("rb") as file:
            return file.read(size)
    with contextlib.suppress(*DAMAGE), tarfile.open(path) as tarball:
        for member in artifacts.plain_files(path.name, tarball):
            if Path(member.name) == Path("bin/rke2"):
                return tarball.extractfile(member).read(size)  # type: ignore[union-attr]
    problem = f"{path.name} is not an RKE2 tarball with bin/rke2 in it."
    raise Failure(Finding("artifact-corrupt", path.name, problem, artifacts.REFETCH))


def _named(base: Path, distribution: Distribution) -> Iterator[Version | None]:
    for path in base.iterdir():
        package = Package.of(path.name)
        if path.is_dir():
            with contextlib.suppress(ValueError):
                yield Version.parse(path.name)
        elif package:
            yield package.holds
        elif path.name in distribution.programs.values():
            stamps = set(_STAMP.findall(program_in(path, distribution)))
            yield from (Version.find(stamp.decode()) for stamp in stamps)


def offered(location: str, distribution: Distribution) -> set[Version]:
    """Those in subfolders of their name, and those whose files lie directly in it. A mirror cannot be listed."""
    try:
        return {each for each in _named(base_of(location), distribution) if each and each.distribution == distribution}
    except OSError as error:
        problem = f"Cannot read the folder {base_of(location)} on the controller: {error.strerror}."
        raise Failure(Finding("artifact-missing", location, problem, "check evenkeel_artifacts.")) from None
