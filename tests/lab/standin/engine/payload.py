"""K3s is one file. It unpacks its programs into the data dir, and then becomes the `k3s` among them."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .build import FAULT, RELEASE

SELF = Path("/proc/self/exe")


def is_packed() -> bool:
    with zipfile.ZipFile(SELF) as archive:
        return "inner" in archive.namelist()


def programs() -> Path:
    return SELF.resolve().parent


def _unpack(folder: Path) -> None:
    print(f"Preparing data dir {folder}", flush=True)
    draft = Path(f"{folder}-tmp")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    with zipfile.ZipFile(SELF) as archive:
        for name in (name for name in archive.namelist() if name.startswith("layers/")):
            subprocess.run(["tar", "--zstd", "-xC", draft], input=archive.read(name), check=True)
        (draft / "bin/k3s").write_bytes(archive.read("inner"))
    (draft / "bin/k3s").chmod(0o755)
    # The links move only here, so they are stale once an older release runs again.
    current = folder.with_name("current")
    if current.is_symlink():
        current.rename(folder.with_name("previous"))
    current.symlink_to(folder)
    draft.rename(folder)


def unpack_and_run(data: Path, program: str, words: Sequence[str]) -> NoReturn:
    folder = data / "data" / hashlib.sha256(f"{RELEASE}{FAULT}".encode()).hexdigest()
    if not folder.exists():
        _unpack(folder)
    os.execv(folder / "bin" / program, [program, *words])
