"""Commands, systemd units and files that are replaced whole."""

from __future__ import annotations

import hashlib
import os
import subprocess
from pathlib import Path
from typing import Sequence

from ..rules.findings import Failure, Finding

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def environment(**extra: str) -> dict[str, str]:
    return {**os.environ, "PATH": f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}".lstrip(":"), "LC_ALL": "C", **extra}


def run(command: Sequence[str | Path], timeout: float = 60, stdin: str = "", **variables: str) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            env=environment(**variables),
            check=False,
        )
    except subprocess.TimeoutExpired:
        problem = f"did not end within {timeout:g}s"
    except OSError as error:
        problem = f"cannot run: {error.strerror}"
    else:
        if done.returncode == 0:
            return done.stdout
        problem = f"exited with {done.returncode}: {(done.stderr or done.stdout).strip()[-600:]}"
    raise Failure(Finding("command-failed", words[0], f"`{' '.join(words)}` {problem}"))


def attempt(command: Sequence[str | Path], timeout: float = 60, stdin: str = "") -> str | None:
    """For commands whose failure is an answer."""
    try:
        return run(command, timeout, stdin)
    except Failure:
        return None


def unit(name: str) -> dict[str, str]:
    keys = "LoadState,ActiveState,UnitFileState,MainPID,ExecStart,FragmentPath,Environment,EnvironmentFiles"
    properties = dict.fromkeys(keys.split(","), "")
    for line in run(["systemctl", "show", f"--property={keys}", name]).splitlines():
        key, _, value = line.partition("=")
        properties[key] = f"{properties.get(key, '')}\n{value}".strip()
    return properties


def log_tail(name: str, lines: int) -> str:
    return (attempt(["journalctl", f"--unit={name}", f"--lines={lines}", "--no-pager", "--output=cat"]) or "").strip()


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(path: Path, content: bytes, mode: int = 0o600) -> None:
    """After a power cut the file is either as it was or whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.evenkeel")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fchmod(file.fileno(), mode)
        os.fsync(file.fileno())
    draft.replace(path)
    sync_folder(path.parent)


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def text_of(path: Path) -> str:
    """The content of a file that may be absent."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return ""
