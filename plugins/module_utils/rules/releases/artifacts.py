"""The names of a release's files, and what its checksum list and its binary say."""

from __future__ import annotations

import re
import tarfile
from pathlib import PurePosixPath
from typing import Collection, Iterable

from ..findings import Failure, Finding
from .distributions import BY_NAME, RKE2
from .versions import Version

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm", "armv8l": "arm"}
LARGEST_UNPACKED, MOST_MEMBERS = 2 << 30, 1000
REFETCH = "fetch the release's files again."
NGINX_CHART, NGINX_SET, TRAEFIK_SET = "rke2-ingress-nginx", "rke2-images-ingress-nginx", "rke2-images-traefik"
_TRAEFIK_IN_CORE = (1, 36)
_IMAGE_SETS = {name for each in BY_NAME.values() for name in (*each.complete_sets, *each.further_sets)}
_ELF_MACHINES = {3: "386", 22: "s390x", 40: "arm", 62: "amd64", 183: "arm64"}
_ARCHIVE = re.compile(r"((?:rke2|k3s-airgap)-images(?:-[a-z]+)*)(?![a-z]).*\.(?:tar|tar\.\w+|tgz|tzst)")
_SUM = re.compile(r"(?<![0-9a-zA-Z])[0-9a-fA-F]{64}(?![0-9a-zA-Z])")
_LONGEST_LINE, _LONGEST_SHOWN = 4096, 200
# As in `SHA256 (k3s) = SUM` from BSD's tools, and `SHA2-256(k3s)= SUM` from OpenSSL.
_TAGGED = re.compile(r"\s*\\?SHA[\w-]* ?\((.*)\) ?= ?", re.IGNORECASE)
_AROUND_A_NAME = " \t\"'{}[]*=:,;|"


def checksum_list(architecture: str) -> str:
    return f"sha256sum-{architecture}.txt"


def is_checksum_list(name: str) -> bool:
    return name in map(checksum_list, ARCHITECTURES.values())


def first_architecture(names: Collection[str]) -> str:
    return next((each for each in ARCHITECTURES.values() if checksum_list(each) in names), "amd64")


def archive_choices(image_set: str, architecture: str, target: Version) -> list[str]:
    stem = target.distribution.archive.format(set=image_set, architecture=architecture)
    return [stem + ending for ending in target.distribution.endings]


def image_set_of(file_name: str) -> str:
    """The set that one of upstream's archives holds, such as `rke2-images-core`, whoever named it; else nothing."""
    match = _ARCHIVE.fullmatch(file_name)
    name = re.sub(r"-(linux|amd|arm|armhf|v)\b.*", "", match.group(1)) if match else ""
    return name if name in _IMAGE_SETS else ""


def sets_for(present: Collection[str], target: Version, charts: Collection[str]) -> list[str]:
    """The sets that replace a node's own. In RKE2 1.36 Traefik entered the core archive, and ingress-nginx left it."""
    wanted = set(present)
    if (target.major, target.minor) >= _TRAEFIK_IN_CORE:
        wanted -= {TRAEFIK_SET}
        if NGINX_CHART in charts and wanted & set(RKE2.complete_sets):
            wanted.add(NGINX_SET)
    else:
        # A later hop has been staged.
        wanted -= {NGINX_SET}
    return sorted(wanted)


def image_list(architecture: str, target: Version) -> str:
    return target.distribution.image_list.format(architecture=architecture)


def names(
    target: Version, architecture: str, image_sets: Iterable[str], *, program: bool, pulls_images: bool
) -> list[str]:
    """The files that a node needs, each archive under the first name that is looked for."""
    found = [target.distribution.programs[architecture]] if program else []
    found += [archive_choices(each, architecture, target)[0] for each in image_sets]
    return [checksum_list(architecture), *found, *([image_list(architecture, target)] if pulls_images else [])]


def every_name(target: Version) -> set[str]:
    distribution = target.distribution
    sets = (*distribution.complete_sets, *distribution.further_sets)
    return {name for x in distribution.programs for name in names(target, x, sets, program=True, pulls_images=True)}


def alternatives(name: str, target: Version) -> list[str]:
    """An image archive is published with several compressions."""
    stem = name.partition(".tar")[0]
    return [stem + ending for ending in target.distribution.endings] if image_set_of(name) else [name]


def registry_of(pause_image: str) -> str:
    """The pause image in containerd's configuration is named under system-default-registry, as the others are."""
    registry = pause_image.rpartition("/rancher/")[0]
    return "docker.io" if registry in ("", "index.docker.io") else registry


def to_pull(published: Iterable[str], present: Collection[str], registry: str, target: Version) -> list[str]:
    """The runtime image, and the new release's version of each image that the node has now.

    The names on the node show which of the release's many images it needs.
    """
    repositories = {name.rpartition(":")[0] for name in present if "@" not in name}
    wanted = [] if target.distribution.is_one_program else [f"{registry}/rancher/rke2-runtime:{target.tag}"]
    for name in published:
        local = f"{registry}/rancher/{name.rpartition('/')[2]}"
        wanted += [local] if local.rpartition(":")[0] in repositories else []
    return [name for name in dict.fromkeys(wanted) if name not in present]


def versioned(file_name: str, version: Version) -> str:
    """Upstream's names carry no version, and the running release still needs its own archive."""
    return file_name.replace(".tar", f".{version.tag}.tar", 1)


def _checksum(entry: str) -> tuple[str, str] | None:
    """The name follows the sum, as sha256sum writes it, or precedes it: as BSD's tools do, or in JSON or YAML."""
    digest = _SUM.search(entry) if len(entry) <= _LONGEST_LINE else None
    if not digest:
        return None
    before, after = entry[: digest.start()], entry[digest.end() :]
    tagged = _TAGGED.fullmatch(before)
    path = tagged[1] if tagged else after.strip(_AROUND_A_NAME) or before.strip(_AROUND_A_NAME)
    return (re.split(r"[/\\]", path)[-1], digest.group().lower()) if path else None


def read_checksums(content: bytes) -> dict[str, str]:
    """Each file's sum, under its name without the folder."""
    text = re.sub(r"(?:(?<![^\r\n])#|(?<=\s)#(?![0-9]))[^\r\n]*", "", content.decode("utf-8-sig", errors="replace"))
    # JSON may have all its entries on one line.
    entries = re.split(r"""[\r\n]|(?<=["']),(?= ?["'][^"']*["'] ?:)""", text)
    return dict(filter(None, map(_checksum, entries)))


def plain_files(name: str, members: Iterable[tarfile.TarInfo]) -> list[tarfile.TarInfo]:
    """Refuse at the first member that is too much: to find the next, all of it would be decompressed."""
    found, size = [], 0
    for count, member in enumerate(members, 1):
        path, size, problem = PurePosixPath(member.name), size + member.size, ""
        if path.is_absolute() or ".." in path.parts or not (member.isfile() or member.isdir()):
            problem = f"{name} holds {member.name[:_LONGEST_SHOWN]!r}, which is not a plain file inside the archive."
        elif size > LARGEST_UNPACKED or count > MOST_MEMBERS:
            problem = f"{name} unpacks to more than {LARGEST_UNPACKED >> 30} GiB or {MOST_MEMBERS} files."
        if problem:
            raise Failure(Finding("artifact-corrupt", name, problem, REFETCH))
        found += [member] if member.isfile() else []
    return found


def architecture_of(program: bytes) -> str:
    """Read the start of an ELF file. Anything else is left to the trial on the host."""
    if program[:4] != b"\x7fELF":
        return ""
    machine = int.from_bytes(program[18:20], "big" if program[5:6] == b"\x02" else "little")
    return _ELF_MACHINES.get(machine, f"ELF machine {machine}")
