"""What a host says about itself, and whether that amounts to running a release."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any, Collection, Mapping

from ..findings import RERUN, Finding
from ..releases import artifacts
from ..releases.distributions import BY_NAME, RKE2, Distribution
from ..releases.versions import Version, check_step
from . import restart_jobs, services
from .etcd import Member
from .inspections import Inspection


@dataclass
class Rollback:
    """A host's journal of a rollback. The Node `restorer` restores the backup. A later one has a higher `number`.

    `servers_release` may be newer than an agent's own `release`. Format 1 lacks it.
    """

    FORMAT = 2
    BEGUN, STOPPED, RESTORING, RESTORED, STARTED, DONE = "begun", "stopped", "restoring", "restored", "started", "done"
    STATES = (BEGUN, STOPPED, RESTORING, RESTORED, STARTED, DONE)

    id: str
    backup: str
    restorer: str
    release: str
    role: str
    state: str = BEGUN
    attempt: str = ""
    findings: list[dict[str, Any]] = field(default_factory=list)
    number: int = 1
    servers_release: str = ""

    def has_reached(self, state: str) -> bool:
        return self.STATES.index(self.state) >= self.STATES.index(state)


@dataclass(frozen=True)
class Host:
    """`packages` are the RPMs that it is installed from, as file names. `authority` tells its cluster from others.

    `round` is empty if its last restart was an upgrade's. In a rolling reboot or a rotation, it is the id of that.
    """

    node: str
    role: str
    name: str = ""
    machine_id: str = ""
    architecture: str = "amd64"
    addresses: list[str] = field(default_factory=list)
    on_disk: str = ""
    running: str = ""
    service_state: str = "active"
    old_processes: list[str] = field(default_factory=list)
    control_plane: dict[str, str] = field(default_factory=dict)
    etcd: Member | None = None
    image_sets: list[str] = field(default_factory=list)
    pinned: dict[str, str] = field(default_factory=dict)
    last_restart: str = ""
    restart_unfinished: bool = False
    # The tags of the releases that are staged on it.
    staged: list[str] = field(default_factory=list)
    restart_target: str = ""
    restart_previous: str = ""
    restart_state: str = ""
    restart_reverts: bool = False
    heartbeat: str = ""
    datastore: str = ""
    rollback: Rollback | None = None
    inspection: Inspection = field(default_factory=Inspection)
    flavor: str = RKE2.name
    unit: str = ""
    packages: list[str] = field(default_factory=list)
    authority: str = ""
    kubeconfig: str = ""
    api_address: str = "127.0.0.1"
    api_port: int = 6443
    python: str = "python3"
    reached_at_vip: str = ""
    keeps_pods: bool = False
    round: str = ""
    restart_job: str = restart_jobs.UPGRADE
    restart_had_expired: bool = False
    restart_runs: bool = False
    reboot_owed: bool = False
    rebooted: bool = False
    asks_reboot: str = ""
    crashes: int = 0
    up_seconds: float = 0
    failed_proof: bool = False
    pause_image: str = ""
    # It was restarted without killall, and has not come up.
    hangs: bool = False
    # Why its last restart was a revert that it made by itself, if that is so.
    self_revert: str = ""

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Host:
        parts = {
            "etcd": Member(**data["etcd"]) if data["etcd"] else None,
            "rollback": Rollback(**data["rollback"]) if data["rollback"] else None,
            "inspection": Inspection.from_data(data["inspection"]),
        }
        return cls(**{**data, **parts})

    @property
    def is_server(self) -> bool:
        return self.role == "server"

    @property
    def distribution(self) -> Distribution:
        return BY_NAME[self.flavor]

    @property
    def service(self) -> str:
        return self.unit.rpartition(".")[0] or f"{self.flavor}-{self.role}"

    @property
    def crashing(self) -> str:
        return services.crashing(self.service, self.service_state, self.crashes, self.up_seconds)

    @property
    def not_up(self) -> str:
        """Why the service does not count as up, if that is so."""
        return self.crashing or ("" if self.service_state == "active" else f"{self.service} is {self.service_state}")

    @property
    def has_apiserver(self) -> bool:
        return "kube-apiserver" in self.control_plane

    @property
    def pulls_images(self) -> bool:
        return not set(self.image_sets) & set(self.distribution.complete_sets)

    @property
    def settled(self) -> str:
        """The release that it last ran well. The binary on disk may have been swapped since."""
        if self.restart_unfinished and not (self.service_state == "active" and self.running):
            return self.restart_previous
        return self.running or self.on_disk

    @property
    def serves_api(self) -> bool:
        return bool(self.control_plane.get("kube-apiserver")) and not (self.etcd and self.etcd.problem)

    @property
    def rolls_back(self) -> bool:
        return self.rollback is not None and self.rollback.state != Rollback.DONE

    def with_image_sets_of(self, release: Version, charts: Collection[str]) -> Host:
        """`charts` are those that the cluster uses."""
        return replace(self, image_sets=artifacts.sets_for(self.image_sets, release, charts))

    def files_of(self, release: Version) -> list[str]:
        """Upstream's names of the files that it needs, other than RPMs."""
        if self.architecture not in release.distribution.programs:
            return []
        return artifacts.names(
            release, self.architecture, self.image_sets, program=not self.packages, pulls_images=self.pulls_images
        )

    def is_untidy(self, target: Version) -> bool:
        """A newer release stays staged for a later upgrade."""
        return any(each <= target for each in filter(None, map(Version.find, self.staged)))

    def gives_up_for(self, target: Version) -> bool:
        """Whether the target is the release from before an upgrade that is unfinished here."""
        changes_release = self.restart_reverts or self.restart_target != self.restart_previous
        return self.restart_unfinished and changes_release and self.restart_previous == str(target)

    def is_through(self, reboot_id: str) -> bool:
        """Whether this rolling reboot's restart needs no further order."""
        has_started = self.restart_state in ("swapped", "started", "done") and not self.reboot_owed
        came_up = self.rebooted and self.service_state == "active"
        return self.round == reboot_id and not self.failed_proof and (has_started or came_up or self.restart_runs)

    def rollback_in_the_way(self) -> Finding | None:
        if not self.rolls_back:
            return None
        remedy = "finish it: run the playbook evenkeel.cluster.rollback again."
        return Finding("rollback-unfinished", self.node, f"A rollback has begun on {self.node}.", remedy)

    def unfinished_job(self, finishes: Collection[str]) -> Finding | None:
        """`finishes` are the jobs whose restarts the caller may take over."""
        if not self.restart_unfinished or self.restart_job in finishes:
            return None
        problem = f"{self.node} is unfinished: the playbook {self.restart_job} began a restart and did not complete it."
        return Finding("node-unfinished", self.node, problem, "run that playbook again first.")

    def stale_pins(self, target: Version) -> list[Finding]:
        remedy = f"remove the setting, or point it at {target.tag}. An upgrade never edits configuration."
        return [
            Finding("component-pinned", self.node, f"{self.node} pins {key} to {value}.", remedy)
            for key, value in sorted(self.pinned.items())
            if not re.search(re.escape(target.kubernetes) + r"(?!\d)", value)
        ]

    def changes_release(self, release: str) -> Finding | None:
        if self.on_disk == release:
            return None
        problem = f"{self.node} has run {release}, but a restart would start {self.on_disk or 'an unusable binary'}."
        remedy = "upgrade it with evenkeel.cluster.upgrade, or restore the old release and hold its package."
        return Finding("restart-changes-release", self.node, problem, remedy)

    def floating_address(self) -> Finding | None:
        if not self.reached_at_vip:
            return None
        problem = f"SSH reaches {self.node} at {self.reached_at_vip}, a virtual address that its restart moves away."
        remedy = f"give the host's own address in the inventory, then {RERUN}."
        return Finding("host-address-floats", self.name or self.node, problem, remedy)

    def cannot_keep_pods(self, target: Version) -> Finding | None:
        """Kubernetes wants a drain before a kubelet's minor upgrade, and RKE2's control plane is pods."""
        now = Version.find(self.settled)
        if not self.distribution.is_one_program:
            reason = "it runs RKE2, whose old control plane would stay"
        elif now is None or (now.major, now.minor) != (target.major, target.minor):
            reason = f"{target} is not a patch release of its {now or 'unknown release'}"
        else:
            return None
        problem = f"{self.node} cannot restart under its pods: {reason}."
        return Finding("drain-needed", self.node, problem, "turn evenkeel_keep_pods off for it.")

    def cannot_revert(self) -> Finding | None:
        reason = self.inspection.why_no_revert
        return services.not_reverted(self.node, reason) if reason else None

    def obstacles(self, target: Version, *, keep_pods: bool = False, same: bool = False) -> list[Finding]:
        """Why a restart would not bring this host to the target, or back on the `same` release."""
        found = [self.rollback_in_the_way(), self.floating_address()]
        if self.gives_up_for(target):
            return list(filter(None, [*found, self.cannot_revert()]))
        step = check_step(self.node, [self.on_disk, self.running, self.settled], target, server=self.is_server)
        drain = self.cannot_keep_pods(target) if keep_pods else None
        return [*filter(None, [*found, step, drain]), *([] if same else self.stale_pins(target))]

    def shortfalls(self, target: Version) -> list[str]:
        """Every way in which the host does not cleanly run the target."""
        found = []
        if self.on_disk != str(target):
            found.append(f"the installed binary is {self.on_disk or 'unusable'}")
        if self.service_state != "active":
            found.append(f"{self.service} is {self.service_state}")
        elif self.running != str(target):
            found.append(f"the running service is {self.running or 'of an unknown release'}")
        found += [
            f"{component} is {version or 'not running'}"
            for component, version in sorted(self.control_plane.items())
            if version != target.kubernetes
        ]
        if self.reboot_owed:
            found.append("it has not rebooted as it was told to")
        if self.failed_proof:
            found.append("pods did not work on it after its last restart")
        if self.old_processes:
            found.append(f"processes of an older release still run: {', '.join(self.old_processes[:5])}")
        return found
