"""What differs between an upgrade, a rolling reboot and the other kinds of run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..hosts import restart_jobs
from ..reports import reports
from . import reboots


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
    # The kinds of unfinished restart that it may take over from an earlier run.
    finishes: tuple[str, ...] = (restart_jobs.UPGRADE, restart_jobs.REBOOT)
    # The ConfigMap that lists the nodes that it has done, where neither versions nor files show that.
    record: str = ""
    # The variables that only some kinds use, without their prefix.
    needs: tuple[str, ...] = ()
    uses: tuple[str, ...] = ("reboot", "hook_patch", "keep_pods")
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
    def reboots(self) -> bool:
        return self.name == reports.REBOOT

    @property
    def configures(self) -> bool:
        return self.name == reports.CONFIGURE

    @property
    def rotates(self) -> bool:
        return self.name == reports.ROTATE

    @property
    def takes_out(self) -> bool:
        return self.name == reports.TAKE_OUT

    @property
    def brings_back(self) -> bool:
        return self.name == reports.BRING_BACK

    @property
    def takes_version(self) -> bool:
        return self.needs_version or self.only_shows or (self.follows_servers and not self.keeps_release)


# Whatever the inventory sets them to, a kind that neither needs nor uses one of these gets its default.
PARTICULAR = ("reboot", "hook_patch", "keep_pods", "config_dir", "node", "reason")
_same_release = partial(JobKind, follows_servers=True, restarts_nodes=True, idle="not-needed")
UPGRADE = JobKind(reports.UPGRADE, needs_version=True, stages=True, restarts_nodes=True)
PLAYBOOKS = {
    kind.name: kind
    for kind in (
        UPGRADE,
        JobKind(reports.PREFLIGHT, reports.PLANNED, needs_version=True),
        JobKind(reports.STAGE, reports.STAGED, needs_version=True, stages=True),
        _same_release(reports.REBOOT, finished="", finishes=(restart_jobs.REBOOT,), record=reboots.NAME),
        _same_release(
            reports.CONFIGURE,
            finished="configured",
            finishes=(restart_jobs.CONFIGURE,),
            uses=("config_dir", "keep_pods"),
        ),
        _same_release(
            reports.ROTATE,
            finished="rotated",
            finishes=(restart_jobs.ROTATE,),
            record=reboots.ROTATION,
            uses=("keep_pods",),
        ),
        _same_release(reports.TAKE_OUT, finished="taken-out", finishes=(), needs=("node", "reason"), uses=()),
        _same_release(
            reports.BRING_BACK, finished="brought-back", finishes=(restart_jobs.REBOOT,), needs=("node",), uses=()
        ),
        JobKind(reports.VERIFY, reports.VERIFIED, follows_servers=True, idle="verified"),
        JobKind(reports.STATUS, only_shows=True),
        JobKind(reports.ROLLBACK, restores_backup=True, finished="rolled-back"),
    )
}
# The module node_claim, in a playbook without the roles.
LONE_CLAIM = JobKind("node_claim", restarts_nodes=True, has_preflight=False)
