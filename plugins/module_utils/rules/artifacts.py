"""The names of a release's files, and what its checksum list and its binary say."""

from __future__ import annotations

import re
from typing import Collection, Iterable

from . import texts
from .versions import Version

UPSTREAM = "https://github.com/rancher/rke2/releases/download"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
ARCHIVE_ENDINGS = (".tar.zst", ".tar.gz")
RUNTIME_SETS = ("rke2-images", "rke2-images-core")
_FURTHER_SETS = "canal calico cilium flannel multus vsphere harvester traefik ingress-nginx"
IMAGE_SETS = (*RUNTIME_SETS, *(f"rke2-images-{name}" for name in _FURTHER_SETS.split()))
_ELF_MACHINES = {3: "386", 22: "s390x", 40: "arm", 62: "amd64", 183: "arm64"}
_ARCHIVE = re.compile(r"(rke2-images(?:-[a-z]+)*)(?![a-z]).*\.(?:tar|tar\.\w+|tgz|tzst)")


def tarball(architecture: str) -> str:
    return f"rke2.linux-{architecture}.tar.gz"


def checksum_list(architecture: str) -> str:
    return f"sha256sum-{architecture}.txt"


def archive_choices(image_set: str, architecture: str) -> list[str]:
    return [f"{image_set}.linux-{architecture}{ending}" for ending in ARCHIVE_ENDINGS]


def image_set_of(file_name: str) -> str:
    """`rke2-images` or `rke2-images-SET` for one of RKE2's archives, whoever named it; else nothing."""
    match = _ARCHIVE.fullmatch(file_name)
    name = re.sub(r"-(linux|amd|arm|v)\b.*", "", match.group(1)) if match else ""
    return name if name in IMAGE_SETS else ""


def image_list(architecture: str) -> str:
    return f"rke2-images-all.linux-{architecture}.txt"


def to_pull(published: Iterable[str], present: Collection[str], target: Version) -> list[str]:
    """The runtime image, and the new release's version of each image that the node has now.

    The names on the node show which registry it uses, and which of the release's many images it needs.
    """
    repositories = {name.rpartition(":")[0] for name in present if "@" not in name}
    pause = sorted(name for name in repositories if re.search(r"/rancher/(mirrored-)?pause$", name))
    # After an import there are both: the published name, and the one under system-default-registry.
    registries = sorted((name.rpartition("/rancher/")[0] for name in pause), key=lambda name: name == "docker.io")
    registry = registries[0] if registries else "docker.io"
    wanted = [f"{registry}/rancher/rke2-runtime:{target.tag}"]
    for name in published:
        local = f"{registry}/rancher/{name.rpartition('/')[2]}"
        wanted += [local] if local.rpartition(":")[0] in repositories else []
    return [name for name in dict.fromkeys(wanted) if name not in present]


def versioned(file_name: str, version: Version) -> str:
    """Upstream's names carry no version, and the running release still needs its own archive."""
    return file_name.replace(".tar", f".{version.tag}.tar", 1)


def read_checksums(content: bytes) -> dict[str, str]:
    text = texts.decode(content)
    lines = (re.fullmatch(r"([0-9a-fA-F]{64})\s+\*?(?:\S*/)?(\S+)", line.strip()) for line in text.splitlines())
    return {line.group(2): line.group(1).lower() for line in lines if line}


def architecture_of(program: bytes) -> str:
    """Read the start of an ELF file. Anything else is left to the trial on the host."""
    if program[:4] != b"\x7fELF":
        return ""
    machine = int.from_bytes(program[18:20], "big" if program[5:6] == b"\x02" else "little")
    return _ELF_MACHINES.get(machine, f"ELF machine {machine}")
