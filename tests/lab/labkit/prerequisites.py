"""What the lab needs of the machine."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
from pathlib import Path

from .support import LabError, say

PACKAGE_OF = {
    "mmdebstrap": "mmdebstrap",
    "ip": "iproute2",
    "nsenter": "util-linux",
    "unshare": "util-linux",
    "pivot_root": "mount",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
}


def missing_packages() -> list[str]:
    packages = {package for program, package in PACKAGE_OF.items() if not shutil.which(program)}
    if not any(Path("/usr/share/keyrings").glob("debian-archive-keyring.*")):
        packages.add("debian-archive-keyring")
    return sorted(packages)


def require_root() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise LabError("The lab needs Linux on x86-64. `make check` runs anywhere.")
    if os.geteuid():
        raise LabError("The lab needs root, to create namespaces and cgroups. Run it with sudo.")


def ensure() -> None:
    require_root()
    if missing_packages() and shutil.which("apt-get"):
        say(f"Installing {', '.join(missing_packages())}")
        quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        for step in (["update"], ["install", "--yes", "--no-install-recommends", *missing_packages()]):
            subprocess.run(["apt-get", "-qq", *step], env=quiet, stdout=subprocess.DEVNULL, check=False)
    if missing := missing_packages():
        raise LabError(f"The lab needs these packages (by their Debian names): {', '.join(missing)}.")
    if "overlay" not in Path("/proc/filesystems").read_text():
        raise LabError("The lab needs the overlay file system. Run `modprobe overlay`.")
