"""Keeps what was read from each host's configuration for later tasks, as long as Ansible runs. None of it is secret."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...module_utils.rules.config import host_settings
from ...module_utils.rules.config.sources import Sources
from ...module_utils.rules.starts import starts
from ..ansible_internals import temporary_folder
from . import config_files


def _path(host: str) -> Path:
    return temporary_folder() / "evenkeel-settings" / quote(host, safe="")


def load(host: str) -> dict[str, Any] | None:
    return dict(json.loads(_path(host).read_text())) if _path(host).exists() else None


def learn(host: str, sources: Sources) -> dict[str, Any]:
    configuration = config_files.read(sources)
    known = {
        "fingerprint": sources.fingerprint,
        "settings": host_settings.of(configuration),
        "questions": asdict(starts.questions(configuration)),
    }
    draft = _path(f"draft {os.getpid()}")
    draft.parent.mkdir(exist_ok=True)
    draft.write_text(json.dumps(known))
    draft.replace(_path(host))
    return known
