"""What differs between an upgrade, a rolling reboot and the other kinds of run."""

from __future__ import annotations

from dataclasses import dataclass

from ..reports import reports


@dataclass(frozen=True)
class JobKind:
    """`name` is the playbook's, and `success` is the report's status when all went well."""

    name: str
    success: str = reports.COMPLETE
    needs_version: bool = False
    # Without evenkeel_version, its release is that of the servers.
    follows_servers: bool = False
    stages: bool = False
    restarts_nodes: bool = False
    restores_backup: bool = False
    # It shows what it can read, for any number of clusters, waits for nothing, and writes no report.json.
    only_shows: bool = False
    has_preflight: bool = True
    # The report's word for a node that it has finished, and for one that needed nothing.
    finished: str = "upgraded"
    idle: str = "already-upgraded"

    @property
    def upgrades(self) -> bool:
        return self.stages and self.restarts_nodes

    @property
    def only_stages(self) -> bool:
        return self.stages and not self.restarts_nodes

    @property
    def keeps_release(self) -> bool:
        return self.restarts_nodes and not self.stages

    @property
    def takes_version(self) -> bool:
        return self.needs_version or self.only_shows or (self.follows_servers and not self.keeps_release)


UPGRADE = JobKind(reports.UPGRADE, needs_version=True, stages=True, restarts_nodes=True)
PLAYBOOKS = {
    kind.name: kind
    for kind in (
        UPGRADE,
        JobKind(reports.PREFLIGHT, reports.PLANNED, needs_version=True),
        JobKind(reports.STAGE, reports.STAGED, needs_version=True, stages=True),
        JobKind(reports.REBOOT, follows_servers=True, restarts_nodes=True, finished="", idle="not-needed"),
        JobKind(reports.VERIFY, reports.VERIFIED, follows_servers=True, idle="verified"),
        JobKind(reports.STATUS, only_shows=True),
        JobKind(reports.ROLLBACK, restores_backup=True, finished="rolled-back"),
    )
}
# The module node_claim, in a playbook without the roles.
LONE_CLAIM = JobKind("node_claim", restarts_nodes=True, has_preflight=False)
