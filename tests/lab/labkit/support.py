"""Commands, waits and the build cache."""

from __future__ import annotations

import hashlib
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from .places import CACHE

T = TypeVar("T")


class LabError(Exception):
    """A failure that the command prints as one message, without a traceback."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: str | Path, stdin: str = "") -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(f"`{shlex.join(words)}` exited with {done.returncode}:\n{done.stderr.strip()[-3000:]}")
    return done.stdout


def until(what: str, look: Callable[[], T | None], seconds: float = 120) -> T:
    """Return the first true answer of `look`."""
    deadline = time.monotonic() + seconds
    last = ""
    while True:
        try:
            if answer := look():
                return answer
        except (OSError, LabError) as error:
            last = f" Last error: {error}"
        if time.monotonic() > deadline:
            raise LabError(f"Waited {seconds:g}s in vain for {what}.{last}")
        time.sleep(0.2)


def fingerprint(*inputs: str | Path) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
    return digest.hexdigest()[:10]


def cached(name: str, key: str, build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills. A build that was cut off, or has another key, is thrown away."""
    home = CACHE / name
    folder = home / key
    if not folder.exists():
        say(f"Building {name}")
        shutil.rmtree(home, ignore_errors=True)
        draft = home / "draft"
        draft.mkdir(parents=True)
        build(draft)
        draft.rename(folder)
    return folder
