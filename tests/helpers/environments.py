"""Further Python environments beside .venv, each with the Python that its ansible-core wants."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

from labkit.places import CHECKOUT

LIBRARIES = (CHECKOUT / "requirements.txt").read_text().split()
WANTED = {
    "oldest": ("3.11", "ansible-core~=2.16.0", "kubernetes==28.1.0", *LIBRARIES),
    "usual": ("3.12", "ansible-core~=2.19.0"),
    "newest": ("3.13", "ansible-core", *LIBRARIES),
    "nodes": ("3.8", "pip"),
    # galaxy-importer pins another ansible-lint than ours.
    "checkers": ("3.13", "ansible-builder~=3.2", "antsibull-docs~=2.28", "galaxy-importer~=0.4.44"),
}


def playbook_program():
    """tests/cores runs the unit tests that start ansible-playbook again, with other releases."""
    return os.environ.get("ANSIBLE_PLAYBOOK_UNDER_TEST") or Path(sys.executable).with_name("ansible-playbook")


async def _install_python(version, folder):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [f"python={version}", "pip"], virtual_packages=machine)
    await rattler.install(records, folder, show_progress=False)


def programs(name):
    """Its folder of programs."""
    (python, *packages), folder = WANTED[name], CHECKOUT / f".venv-{name}"
    mark, wanted = folder / "installed", str(WANTED[name])
    if not mark.exists() or mark.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        asyncio.run(_install_python(python, folder))
        pip = [folder / "bin/python", "-m", "pip", "install", "--quiet", "--quiet"]
        subprocess.run([*pip, *packages], check=True)
        mark.write_text(wanted)
    return folder / "bin"
