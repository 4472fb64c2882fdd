"""Gets images into the running containerd, from archives or from the node's registries."""

from __future__ import annotations

import contextlib
import json
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Iterable, Iterator

from ..rules.findings import Failure, Finding
from ..rules.releases import artifacts, image_imports
from ..rules.releases.versions import Version
from . import archive_files, probe, system
from .installation import Installation

SOCKET = "/run/k3s/containerd/containerd.sock"
IMPORT_SECONDS, PULL_SECONDS = 1800, 900
CALLS_AT_ONCE = 8


@dataclass(frozen=True)
class Image:
    digest: str
    labels: list[str]


def ctr(installed: Installation, *arguments: str) -> list[str]:
    return [str(installed.runtime / "ctr"), "--address", SOCKET, "--namespace", "k8s.io", *arguments]


def run_each(commands: Iterable[list[str]]) -> None:
    with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        list(pool.map(system.run, commands))


def containerd_runs() -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(SOCKET) == 0


def _table(installed: Installation, kind: str) -> list[list[str]]:
    return [line.split() for line in system.run(ctr(installed, kind, "list")).splitlines()[1:]]


def present(installed: Installation) -> dict[str, Image]:
    """By name."""
    return {row[0]: Image(row[2], row[-1].split(",")) for row in _table(installed, "images")}


def registry(installed: Installation) -> str:
    return artifacts.registry_of(probe.pause_image(installed))


def pull(installed: Installation, published: list[str], target: Version) -> tuple[bool, list[Finding]]:
    """Through CRI, as the kubelet pulls, so that registries.yaml applies. Return whether any came, and the failures."""
    wanted = artifacts.to_pull(published, present(installed), registry(installed), target) if containerd_runs() else []
    endpoints = [f"--{service}-endpoint=unix://{SOCKET}" for service in ("runtime", "image")]
    failures = []
    for image in wanted:
        try:
            system.run([installed.runtime / "crictl", *endpoints, "pull", image], PULL_SECONDS)
        except Failure as failure:
            reason = failure.findings[0].problem.rpartition("\n")[2].rpartition("` ")[2]
            remedy = "add it to the registry. In an air gap, give the node's archives upstream's names."
            failures.append(
                Finding("image-pull-failed", image, f"Cannot pull {image}: {reason}", remedy, waivable=True)
            )
    return len(failures) < len(wanted), failures


def _local(installed: Installation, command: str) -> list[str]:
    """containerd 2 would use its transfer service, which needs overlayfs. containerd 1.6 lacks the flag."""
    words = ctr(installed, "images", command)
    return [*words, "--local"] if "--local" in system.run([*words, "--help"]) else words


def _copied(source: Iterator[bytes], pipe: IO[bytes]) -> Iterator[bytes]:
    for block in source:
        pipe.write(block)
        yield block


def load(installed: Installation, archive: Path) -> list[str]:
    """Import an archive without unpacking it, as the service does, and return its images' names."""
    command, problem = [*_local(installed, "import"), "--no-unpack", "-"], ""
    names: list[str] = []
    with archive.open("rb") as file, tempfile.TemporaryFile() as said:
        source = archive_files.blocks(file, archive.name)
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=said)
        deadline = threading.Timer(IMPORT_SECONDS, child.kill)
        deadline.start()
        try:
            with contextlib.suppress(BrokenPipeError), child.stdin as pipe:  # type: ignore[union-attr]
                names = archive_files.image_names(_copied(source, pipe))
                pipe.writelines(source)
        except archive_files.UNREADABLE as error:
            problem = str(error)
        finally:
            child.wait()
            deadline.cancel()
        said.seek(0)
        if child.returncode and not problem:
            problem = said.read()[-600:].decode(errors="replace").strip() or f"no end after {IMPORT_SECONDS}s"
    if problem:
        remedy = "check the archive, and the free space in the data dir."
        raise Failure(Finding("image-import-failed", archive.name, f"Cannot import {archive.name}: {problem}", remedy))
    return names


def add_further_names(installed: Installation, names: Iterable[str]) -> None:
    found, tag = present(installed), [*_local(installed, "tag"), "--force"]
    digests = {name: found[name].digest for name in names if name in found}
    wanted = image_imports.further_names(digests, registry(installed))
    run_each([*tag, name, further] for further, name in wanted.items() if further not in found)


def unpack_successors(installed: Installation, names: Iterable[str]) -> None:
    """Unpack the new version of each image that runs here. Whatever fails is unpacked when its pod starts."""
    found, containers = present(installed), _table(installed, "containers")
    running = {found[row[1]].digest for row in containers if row[1] in found}
    repositories = {image_imports.repository(name) for name, image in found.items() if image.digest in running}
    successors = {found[x].digest for x in names if x in found and image_imports.repository(x) in repositories}
    described = system.attempt(ctr(installed, "containers", "info", containers[0][0])) if containers else None
    for digest in sorted(successors - running) if described else ():
        snapshotter = f"--snapshotter={json.loads(str(described))['Snapshotter']}"
        system.attempt(ctr(installed, "snapshots", snapshotter, "unpack", digest), IMPORT_SECONDS)
