"""What a backup holds."""

from __future__ import annotations

from dataclasses import dataclass, field

# A server with REMOTE runs only a control plane, and uses the other servers' etcd.
ETCD, SQLITE, EXTERNAL, REMOTE = "etcd", "sqlite", "external", "remote"
FILES = {ETCD: "etcd.snapshot", SQLITE: "state.db"}
TOKEN, RECORD = "token", "backup.json"


@dataclass(frozen=True)
class Backup:
    """`releases` is what each node ran then, and `addresses` are the servers'. `sums` leaves out the token."""

    id: str
    taken: str
    target: str
    releases: dict[str, str]
    addresses: dict[str, list[str]] = field(default_factory=dict)
    longhorn: bool = False
    datastore: str = ETCD
    folder: str = ""
    size: int = 0
    sums: dict[str, str] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        return [*self.sums, TOKEN, RECORD]

    def place(self, host: str) -> dict[str, str]:
        """As a report lists it."""
        return {"id": self.id, "host": host, "folder": self.folder, "taken": self.taken}
