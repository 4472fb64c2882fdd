"""What the tasks of one run tell each other. None of it is a secret, and safety rests on none of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils.cluster.probes import Probes
from ...module_utils.rules.config.changes import Difference
from ...module_utils.rules.findings import Finding
from ...module_utils.rules.hosts.backups import Backup
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.inputs.settings import Settings
from ...module_utils.rules.plans.estimates import Durations
from ...module_utils.rules.plans.job_kinds import UPGRADE, JobKind
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.plans.reboots import RollingReboot
from ...module_utils.rules.proofs.baselines import Baseline
from ...module_utils.rules.releases.routes import Hop
from ...module_utils.rules.releases.versions import Version
from ...module_utils.rules.storage import ceph, postgres
from ..releases.sources import Release


@dataclass
class Setup:
    """The run's input. `hosts` are all of the cluster's, and `selected` are those inside --limit."""

    id: str = ""
    kind: JobKind = UPGRADE
    started: str = ""
    settings: Settings = field(default_factory=Settings)
    # The host whose variables hold for the whole run.
    first: str = ""
    hosts: list[str] = field(default_factory=list)
    selected: list[str] = field(default_factory=list)
    # They may turn out to be no nodes, as a bastion does.
    uncertain: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    is_identified: bool = False
    cluster_name: str = ""
    is_awx_job: bool = False
    awx_slice_of: str = ""
    channel: str = ""
    # Whether the playbook has the plays for a route of several hops.
    takes_hops: bool = False
    route: list[Hop] = field(default_factory=list)
    route_troubles: list[Finding] = field(default_factory=list)
    # The index of the hop that is under way.
    hop: int = 0
    report_dir: str = ""
    backup_dir: str = ""


@dataclass(frozen=True)
class Login:
    """How Ansible's ssh plugin reaches a host, without the password."""

    command: list[str]
    has_password: bool


@dataclass
class HostState:
    facts: Host | None = None
    settings: Settings | None = None
    login: Login | None = None
    # Why it is no node of this run, if that is so.
    ignored: Finding | None = None
    bad_variables: list[Finding] = field(default_factory=list)
    unread: list[Finding] = field(default_factory=list)
    start_findings: list[Finding] = field(default_factory=list)
    difference: Difference | None = None
    config_digest: str = ""
    # The fingerprint of its hooks, in a rolling reboot.
    hooks: str = ""
    is_staged: bool = False
    logs: dict[str, str] | None = None


@dataclass(frozen=True)
class ServerRoutes:
    """The addresses at which a server's API answers, and the login for a tunnel where none does."""

    addresses: list[str]
    login: Login | None
    python: str
    local_address: str
    port: int


@dataclass
class Access:
    servers: dict[str, ServerRoutes] = field(default_factory=dict)
    own_route_is_down: bool = False
    # The host among whose registered variables the admin kubeconfig is.
    admin_holder: str = ""


@dataclass
class OperatorBaselines:
    """By cluster, what Rook-Ceph and CloudNativePG had before the run."""

    ceph: dict[str, ceph.Baseline] = field(default_factory=dict)
    postgres: dict[str, postgres.Baseline] = field(default_factory=dict)


@dataclass(frozen=True)
class RollbackPlan:
    id: str
    number: int
    backup: Backup
    api_answers: bool
    # How far earlier runs of this rollback got.
    stopped_hosts: int
    was_restoring: bool


@dataclass(frozen=True)
class Estimate:
    seconds: int
    basis: str


@dataclass
class Plan:
    """`entries` are those of the hop that is under way."""

    entries: list[Entry] = field(default_factory=list)
    hop_started: str = ""
    # Each node's release when the run began, and the nodes that each earlier hop of the run has restarted.
    before: dict[str, str] = field(default_factory=dict)
    restarted: list[list[str]] = field(default_factory=list)
    # How many agents may be upgraded at once, and those that will be.
    width: int = 1
    overlapping: set[str] = field(default_factory=set)
    durations: Durations = field(default_factory=Durations)
    estimate: Estimate | None = None
    # The nodes of each hop after the run's first, and how many releases the hosts lack.
    later_hops: list[list[Entry]] = field(default_factory=list)
    releases_to_copy: int = 0
    # The result of each of the preflight's checks.
    checks: dict[str, str] = field(default_factory=dict)
    pause_reason: str = ""
    is_paused: bool = False
    changes_nothing: bool = False
    needs_lock: bool = False
    # By host.
    to_stage: dict[str, list[Hop]] = field(default_factory=dict)
    to_back_up: list[str] = field(default_factory=list)
    # By host, the release that it ran before the upgrade.
    to_tidy: dict[str, Version] = field(default_factory=dict)
    # The release's charts that the cluster uses. They decide which image sets a hop needs.
    charts: set[str] = field(default_factory=set)
    # By release and architecture.
    releases: dict[tuple[Version, str], Release] = field(default_factory=dict)
    # The path of Longhorn's API, or nothing where it is not installed.
    longhorn: str = ""
    operators: OperatorBaselines = field(default_factory=OperatorBaselines)
    # The hosts whose certificates are renewed before the API is asked, in order.
    expired: list[str] = field(default_factory=list)
    reboot: RollingReboot | None = None
    earlier_reboot: RollingReboot | None = None
    rollback: RollbackPlan | None = None


@dataclass
class LockState:
    is_held: bool = False
    was_held: bool = False
    # The earlier holder's heartbeat, once it has stood still for a whole lease period.
    silent_heartbeat: str = ""
    earlier_stop: str | None = None
    hosts_watched_since: float | None = None


@dataclass
class Probing:
    """The proof of all nodes. `hosts` gives the host of each node that can run a probe, in the plan's order."""

    hosts: dict[str, str] = field(default_factory=dict)
    baseline: Baseline = field(default_factory=Baseline)
    moment: str = ""
    to_probe: list[str] = field(default_factory=list)
    probes: Probes | None = None
    started: float = 0
    # How many proofs the run had made before these.
    earlier: int = 0
    # They fail the proof, together with what the probes find.
    troubles: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class RunningHook:
    """`clock` and `deadline` are seconds since 1970."""

    moment: str
    subject: str
    started: str
    clock: float
    deadline: float


@dataclass
class Hooks:
    # Each file that Ansible can parse, with those of its actions that only the linear strategy can run.
    checked: dict[str, list[str]] = field(default_factory=dict)
    ran: set[str] = field(default_factory=set)
    running: dict[str, RunningHook] = field(default_factory=dict)
    is_overdue: bool = False


@dataclass
class Outcome:
    # Some work cannot wait for the lock, as the API is down.
    has_changed: bool = False
    # Whether any Node may have the taint of one that waits, from this run or from a killed one.
    has_taints: bool = False
    addons_may_roll: bool = False
    addons_were_tried: bool = False
    addons_are_proven: bool = False
    addon_versions: dict[str, str] = field(default_factory=dict)
    is_audited: bool = False
    is_verified: bool = False
    diagnostics: dict[str, str] | None = None
    # When each of the report's files was written, in nanoseconds.
    written: dict[str, int] = field(default_factory=dict)
    # What AWX and the last hooks are given, and where the report is.
    result: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    reported_failures: int = 0
    last_lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FailedStep:
    host: str
    subject: str
    step: str
    headline: str
    findings: list[Finding]
    id: str = ""


@dataclass(frozen=True)
class TimedStep:
    subject: str
    step: str
    started: str
    seconds: float
    ok: bool
