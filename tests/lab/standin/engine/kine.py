"""Stands in for kine: the cluster's objects live in server/db/state.db, a real SQLite database in WAL mode.

The apiserver talks to an etcd that is only a cache. Each start makes that equal to the database, so a database that
is lost or replaced takes the cluster's objects with it.
"""

from __future__ import annotations

import atexit
import base64
import sqlite3
import threading
from contextlib import closing
from typing import Any

from . import payload
from .agent import supervise
from .config import Config
from .kube import keep_doing
from .support import request, until

CACHE = "http://127.0.0.1:12379"
EVERYTHING = {"key": "AA==", "range_end": "AA=="}
_saving = threading.Lock()


def _call(verb: str, body: dict[str, str]) -> Any:
    return request(f"{CACHE}/v3/kv/{verb}", None, body)


def _cached() -> dict[str, str]:
    """What has a lease is short-lived, and stays in the cache."""
    return {each["key"]: each["value"] for each in _call("range", EVERYTHING).get("kvs", ()) if "lease" not in each}


def start(config: Config) -> str:
    file = config.data / "server/db/state.db"
    file.parent.mkdir(exist_ok=True)
    flags = [f"--data-dir={config.agent}/kine-cache", "--listen-peer-urls=http://127.0.0.1:12380"]
    flags += [f"--listen-client-urls={CACHE}", f"--advertise-client-urls={CACHE}"]
    supervise(payload.programs(), ["etcd", *flags], config.agent / "logs/kine.log")
    database = sqlite3.connect(file, check_same_thread=False)
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS kine (name TEXT PRIMARY KEY, value)")
    with closing(database.execute("SELECT name, value FROM kine")) as rows:
        stored = {base64.b64encode(name.encode()).decode(): value for name, value in rows}
    cached = until("the cache", lambda: [_cached()])[0]
    for key in cached.keys() - stored.keys():
        _call("deleterange", {"key": key})
    for key, value in stored.items() - cached.items():
        _call("put", {"key": key, "value": value})

    def save() -> None:
        nonlocal stored
        with _saving, database:
            now = _cached()
            for key in stored.keys() - now.keys():
                database.execute("DELETE FROM kine WHERE name = ?", [base64.b64decode(key).decode()])
            for key, value in now.items() - stored.items():
                database.execute("REPLACE INTO kine VALUES (?, ?)", [base64.b64decode(key).decode(), value])
            stored = now

    keep_doing(save, 1)
    atexit.register(save)
    return CACHE
