"""Builds a release's RPMs and their repository, with Debian's rpm tools."""

from __future__ import annotations

import shutil
from pathlib import Path

from . import release, software
from .places import LAB
from .support import cached, fingerprint, run

SPEC = LAB / "bundle/rke2.spec"


def repository(version: str, fault: str = "") -> Path:
    """Each minor version needs a newer rke2-selinux."""
    tarball = release.folder_of(version, fault) / release.TARBALL

    def build(folder: Path) -> None:
        root = software.node_root("dnf")
        work = root / "tmp/build"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        shutil.copy(SPEC, work)
        shutil.copy(tarball, work)
        macros = {
            "_topdir": "/tmp/build",
            "_rpmfilename": "%%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
            "tarball": f"/tmp/build/{tarball.name}",
            "rpm_version": version[1:].replace("+", "~"),
            "policy": f"0.{version.split('.')[1]}",
        }
        defined = [f"--define={name} {value}" for name, value in macros.items()]
        run("chroot", root, "rpmbuild", "-bb", *defined, f"/tmp/build/{SPEC.name}")
        run("chroot", root, "createrepo_c", "/tmp/build/RPMS")
        shutil.copytree(work / "RPMS", folder, dirs_exist_ok=True)
        shutil.rmtree(work)

    return cached("-".join(filter(None, ["rpms", version, fault])), fingerprint(str(tarball), Path(__file__)), build)
