"""Gets images into the running containerd, from archives or from the node's registries."""

from __future__ import annotations

import contextlib
import gzip
import socket
import subprocess
import tempfile
import threading
import zlib
from pathlib import Path

from ..rules.findings import Failure, Finding
from ..rules.releases import artifacts
from ..rules.releases.versions import Version
from . import probe, system, unzstd
from .installation import Installation

SOCKET = "/run/k3s/containerd/containerd.sock"
IMPORT_SECONDS, PULL_SECONDS = 1800, 900


def _ctr(installed: Installation, *arguments: str) -> list[str]:
    return [str(installed.runtime / "ctr"), "--address", SOCKET, "--namespace", "k8s.io", "images", *arguments]


def containerd_runs() -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(SOCKET) == 0


def present(installed: Installation) -> list[str]:
    return system.run(_ctr(installed, "list", "--quiet")).split()


def _registry(installed: Installation) -> str:
    return artifacts.registry_of(probe.pause_image(installed))


def pull(installed: Installation, published: list[str], target: Version) -> tuple[bool, list[Finding]]:
    """Through CRI, as the kubelet pulls, so that registries.yaml applies. Return whether any came, and the failures."""
    wanted = artifacts.to_pull(published, present(installed), _registry(installed), target) if containerd_runs() else []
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


def name_for_registry(installed: Installation, before: list[str]) -> None:
    """With system-default-registry, pods ask for other names than an archive has. The service adds those at a start."""
    registry = _registry(installed)
    for name in set(present(installed)) - set(before) if registry != "docker.io" else ():
        if name.startswith("docker.io/rancher/"):
            system.run(_ctr(installed, "tag", "--force", name, registry + name[len("docker.io") :]))


def load(installed: Installation, archive: Path) -> None:
    """The service only logs a failed import, and older releases import only when they start. So we do it ourselves."""
    command, problem = _ctr(installed, "import", "-"), ""
    with archive.open("rb") as file, tempfile.TemporaryFile() as said:
        plain = gzip.GzipFile(fileobj=file) if archive.suffix == ".gz" else file
        blocks = unzstd.blocks(file) if archive.suffix == ".zst" else iter(lambda: plain.read(unzstd.BLOCK), b"")
        ctr = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=said)
        deadline = threading.Timer(IMPORT_SECONDS, ctr.kill)
        deadline.start()
        try:
            with contextlib.suppress(BrokenPipeError), ctr.stdin as pipe:  # type: ignore[union-attr]
                pipe.writelines(blocks)
        except (OSError, EOFError, zlib.error) as error:
            problem = str(error)
        finally:
            ctr.wait()
            deadline.cancel()
        said.seek(0)
        if ctr.returncode and not problem:
            problem = said.read()[-600:].decode(errors="replace").strip() or f"no end after {IMPORT_SECONDS}s"
    if problem:
        remedy = "check the archive, and the free space in the data dir."
        raise Failure(Finding("image-import-failed", archive.name, f"Cannot import {archive.name}: {problem}", remedy))
