"""Commands, systemd units and files that are replaced whole."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from ..rules.findings import Failure, Finding

LABEL = "security.selinux"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def environment(**extra: str) -> dict[str, str]:
    return {**os.environ, "PATH": f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}".lstrip(":"), "LC_ALL": "C", **extra}


def find_program(name: str) -> str | None:
    return shutil.which(name, path=environment()["PATH"])


def start(
    command: Sequence[str | Path], streams: Sequence[Any] = (subprocess.DEVNULL,) * 3, **variables: str
) -> subprocess.Popen[bytes]:
    stdin, stdout, stderr = streams
    words = [str(word) for word in command]
    return subprocess.Popen(
        words, stdin=stdin, stdout=stdout, stderr=stderr, env=environment(**variables), start_new_session=True
    )


def run(
    command: Sequence[str | Path],
    timeout: float = 60,
    stdin: str = "",
    is_answer: Callable[[int, str], bool] = lambda _, __: False,
    **variables: str,
) -> str:
    """`is_answer` tells, from its status and output, whether a command that did not exit with 0 has still worked."""
    try:
        child = start(command, (subprocess.PIPE,) * 3, **variables)
        said, complained = (each.decode(errors="replace") for each in child.communicate(stdin.encode(), timeout))
    except subprocess.TimeoutExpired:
        # With all that it started, and without waiting: what is stuck in a dead mount may never end.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        problem = f"did not end within {timeout:g}s"
    except OSError as error:
        problem = f"cannot run: {error.strerror}"
    else:
        if child.returncode == 0 or is_answer(child.returncode, said):
            return said
        problem = f"exited with {child.returncode}: {(complained or said).strip()[-600:]}"
    raise Failure(Finding("command-failed", str(command[0]), f"`{' '.join(map(str, command))}` {problem}"))


def attempt(command: Sequence[str | Path], timeout: float = 60, stdin: str = "") -> str | None:
    """For commands whose failure is an answer."""
    try:
        return run(command, timeout, stdin)
    except Failure:
        return None


def unit(name: str) -> dict[str, str]:
    keys = "LoadState,ActiveState,UnitFileState,MainPID,FragmentPath,Environment,EnvironmentFiles"
    keys += ",SubState,Job,InvocationID,ExecStart,DropInPaths"
    keys += ",ExecMainStartTimestampMonotonic,ActiveEnterTimestampMonotonic,NRestarts"
    properties = dict.fromkeys(keys.split(","), "")
    for line in run(["systemctl", "show", f"--property={keys}", name]).splitlines():
        key, __, value = line.partition("=")
        properties[key] = f"{properties.get(key, '')}\n{value}".strip()
    return properties


def started_at(name: str) -> float:
    """As the clock read then, if systemd has left a mark: a host without a battery sets its clock after the boot."""
    with contextlib.suppress(OSError):
        return os.lstat(f"/run/systemd/units/invocation:{name}").st_mtime
    return time.time() - time.monotonic() + int(unit(name)["ExecMainStartTimestampMonotonic"] or 0) / 1e6


def crashes_and_uptime(properties: dict[str, str]) -> tuple[int, float]:
    """How often systemd has restarted a unit by itself since its last start, and for how long it has been active."""
    since = int(properties["ActiveEnterTimestampMonotonic"] or 0) / 1e6
    return int(properties["NRestarts"] or 0), time.monotonic() - since if properties["ActiveState"] == "active" else 0


def boot_id() -> str:
    return text_of(Path("/proc/sys/kernel/random/boot_id"))


def start_unit(name: str) -> None:
    attempt(["systemctl", "reset-failed", name])
    # The units have no start time-out, so a blocking start could hang for ever.
    run(["systemctl", "start", "--no-block", name])


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _carry_label(old: Path, new: Path) -> None:
    """K3s's installer labels its binary by hand, and outside the usual folders restorecon would undo that."""
    with contextlib.suppress(OSError, AttributeError):
        os.setxattr(new, LABEL, os.getxattr(old, LABEL))


def write(path: Path, content: bytes, mode: int, label_of: Path) -> None:
    """A file that could not be written whole is removed, as it may be what fills the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            _carry_label(label_of, path)
            os.fsync(file.fileno())
    except OSError as error:
        with contextlib.suppress(OSError):
            path.unlink()
        raise OSError(error.errno, error.strerror, str(label_of)) from error


def replace(path: Path, content: bytes, mode: int = 0o600) -> None:
    """After a power cut the file is either as it was or whole. It keeps its SELinux label."""
    draft = path.with_name(f".{path.name}.evenkeel")
    write(draft, content, mode, label_of=path)
    draft.replace(path)
    sync(path.parent)


def copy(source: Path, destination: Path) -> None:
    replace(destination, source.read_bytes(), source.stat().st_mode & 0o777)


def link_tree(source: Path, destination: Path) -> None:
    """Links cost no space. The folder appears whole or not at all."""

    def link(old: str, new: str) -> None:
        try:
            os.link(old, new)
        except OSError:
            copy(Path(old), Path(new))

    if not destination.exists():
        draft = destination.with_name(".evenkeel-draft")
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(source, draft, symlinks=True, copy_function=link)
        draft.rename(destination)


def sha256(path: Path, also: Callable[[bytes], object] = len) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
            also(block)
    return digest.hexdigest()


def text_of(path: Path) -> str:
    """The content of a file that may be absent."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return ""
