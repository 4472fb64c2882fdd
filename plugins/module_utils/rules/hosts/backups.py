"""What a backup holds."""

from __future__ import annotations

from dataclasses import dataclass, field

# A server with REMOTE runs only a control plane, and uses the other servers' etcd.
ETCD, SQLITE, EXTERNAL, REMOTE = "etcd", "sqlite", "external", "remote"
FILES = {ETCD: "etcd.snapshot", SQLITE: "state.db"}
TOKEN, RECORD = "token", "backup.json"
FORMAT = 2


@dataclass(frozen=True)
class Backup:
    """`releases` is what each node ran then, and `addresses` are the servers'. `sums` leaves out the token.

    `target` is the release of the hop that it was taken for, and `destination` that of the last hop.
    """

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
    destination: str = ""

    @property
    def leads_to(self) -> str:
        """A backup of format 1 has no destination, as its upgrade had one hop."""
        return self.destination or self.target

    @property
    def files(self) -> list[str]:
        return [*self.sums, TOKEN, RECORD]

    def place(self, host: str) -> dict[str, str]:
        """As a report lists it."""
        return {"id": self.id, "host": host, "folder": self.folder, "taken": self.taken, "target": self.target}
